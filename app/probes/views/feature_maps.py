"""Each layer's activations for one image, the predicted class, and the saliency map."""

from typing import Any

import numpy as np

from ...nn.program import Array
from ...nn.propagation import Propagation
from ...nn.tape import Tensor
from ...text import UserError
from ...training.run import TrainingRun
from ..image_input import ImageSelection, Index, get_image_set, propagate_image
from ..quantization import QuantizedArray

FRAME_INTERVAL = 2
MAX_MAPS, MAX_UNITS = 16, 128
_MAX_CELLS = 16_000  # Summed over the maps of one layer.


class Params(ImageSelection):
    target: Index | None = None
    """The class for which `saliency` is computed. Defaults to the predicted class."""


def _quantize_activations(tensor: Tensor) -> QuantizedArray:
    """Quantize a layer's first maps with one shared scale, so that they are comparable."""
    cell_count = int(np.prod(tensor.shape[1:]))
    max_count = (
        MAX_UNITS if len(tensor.shape) == 1 else min(MAX_MAPS, _MAX_CELLS // cell_count or 1)
    )
    return QuantizedArray(
        tensor.view_as_maps(tensor.value)[np.newaxis, :max_count, ..., 0], companding=0.5
    )


def _compute_saliency(propagation: Propagation, target: int) -> Array:
    """Compute dz/dpixel for the output unit `target` by backpropagating to the input.

    The loss's delta is almost zero for a confidently correct prediction, so the backward pass
    starts from a one-hot delta instead.
    """
    delta = propagation.output.z.error
    delta[...] = np.arange(len(delta))[:, np.newaxis] == target
    propagation.backward_from_output.run()
    return propagation.inputs.error[:, 0]


@np.errstate(all="ignore")
def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    """Each of `layers` is (1, maps, rows, columns) or (1, units), truncated to the first few."""
    images = get_image_set(run.model)
    pixels, label = params.get_pixels(images)
    propagation = propagate_image(run.model, pixels)
    outputs = propagation.output.a.value[:, 0].copy()
    predicted_class = int(propagation.output.z.value.argmax())
    target = predicted_class if params.target is None else params.target
    if target >= len(outputs):
        raise UserError("errors.invalid.less_than", field="target", lt=len(outputs))
    return {
        "pixels": pixels.reshape(images.image_shape),
        "white": images.max_pixel_value,
        "label": label,
        "outputs": outputs,
        "picked": predicted_class,
        "layers": [_quantize_activations(layer.a) for layer in propagation.layers[:-1]],
        "target": target,
        "saliency": QuantizedArray(
            _compute_saliency(propagation, target).reshape(images.image_shape), companding=0.5
        ),
    }
