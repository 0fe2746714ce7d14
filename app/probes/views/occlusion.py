"""The output for one class while a blank square covers each part of an image in turn."""

from typing import Any

import numpy as np
from pydantic import Field

from ...nn.propagation import Propagation
from ...nn.window import Window
from ...text import UserError
from ...training.run import TrainingRun
from ..image_input import ImageSelection, Index, get_image_set, propagate_image
from ..sampling import get_cached

FRAME_INTERVAL = 20
_MAX_POSITIONS_PER_SIDE = 12


class Params(ImageSelection):
    target: Index | None = None
    """The class to follow. Defaults to the class predicted for the uncovered image."""
    size: int = Field(3, ge=1)
    """The side of the square, in pixels."""


@np.errstate(all="ignore")
def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    """`outputs[row][column]` and `predictions[row][column]` are for the square whose corner is at
    (`offsets[row]`, `offsets[column]`). `baseline` is the output for the uncovered image.
    """
    model, images = run.model, get_image_set(run.model)
    side, size = images.image_shape[-1], params.size
    if size > side:
        raise UserError("errors.invalid.less_than", field="size", lt=side + 1)
    pixels = params.get_pixels(images)[0].reshape(side, side)
    output = propagate_image(model, pixels.ravel()).output
    target = int(output.z.value.argmax()) if params.target is None else params.target
    if target >= len(output.a.value):
        raise UserError("errors.invalid.less_than", field="target", lt=len(output.a.value))
    count = min(Window(size).count_positions(side), _MAX_POSITIONS_PER_SIDE)
    offsets = np.linspace(0, side - size, count).round().astype(int)
    covered = np.tile(pixels / images.max_pixel_value, (count, count, 1, 1))
    for row, column in np.ndindex(count, count):
        top, left = offsets[row], offsets[column]
        covered[row, column, top : top + size, left : left + size] = 0
    propagation = get_cached(
        model,
        "occlusion",
        lambda cached_model: Propagation(cached_model.network, _MAX_POSITIONS_PER_SIDE),
    )
    outputs, predictions = np.empty((count, count)), np.empty((count, count), int)
    for row, batch in enumerate(covered):
        propagation.inputs.value[:, :count] = batch.reshape(count, -1).T
        propagation.forward.run()
        outputs[row] = propagation.output.a.value[target, :count]
        predictions[row] = propagation.output.z.value[:, :count].argmax(axis=0)
    return {
        "pixels": pixels,
        "white": images.max_pixel_value,
        "target": target,
        "baseline": float(output.a.value[target, 0]),
        "size": size,
        "offsets": offsets,
        "outputs": outputs,
        "predictions": predictions,
    }
