"""The gradient of one filter for one image, as a sum over the filter's windows."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from ...text import UserError
from ...training.run import TrainingRun
from ...training.weights import check_unit
from ..image_input import ImageSelection, Index, get_image_set, propagate_image

FRAME_INTERVAL = 2


class Params(ImageSelection):
    target: Index | None = None
    """The class for the loss. Defaults to the image's class, or a drawing's predicted class."""
    layer: int = Field(1, ge=1)
    unit: Index = 0
    """The index of the filter."""
    channel: Index = 0
    """The input map whose slice of the filter is differentiated."""
    window: Index | None = None
    """The row-major index of the window to show. Defaults to the last."""


@np.errstate(all="ignore")
def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    """`term` is -delta times the inputs in `window`, and `partial_sum` adds the terms up to it.
    `gradient` is backpropagation's dJ/dw, which the last partial sum equals. `inputs` is padded.
    """
    images, network, index = get_image_set(run.model), run.model.network, params.layer - 1
    check_unit(network, params.layer, params.unit)
    layer = network.architecture.layers[index]
    if not layer.window or layer.is_pooling:
        raise UserError("explorers.errors.no_filters", field="layer", layer=params.layer)
    pixels, label = params.get_pixels(images)
    propagation = propagate_image(run.model, pixels)
    below, weighted = propagation.layers[index].below, propagation.layers[index].weighted
    predicted_class = int(propagation.output.z.value.argmax())
    target = next(value for value in (params.target, label, predicted_class) if value is not None)
    window_count, class_count = weighted.shape[1] * weighted.shape[2], len(propagation.targets)
    window = window_count - 1 if params.window is None else params.window
    for field, value, limit in (
        ("target", target, class_count),
        ("channel", params.channel, below.shape[0]),
        ("window", window, window_count),
    ):
        if value >= limit:
            raise UserError("errors.invalid.less_than", field=field, lt=limit)
    propagation.targets[:, 0] = np.arange(class_count) == target
    propagation.backward.run()

    size, stride = layer.window.size, layer.window.stride
    inputs = np.pad(below.view_as_maps(below.value)[params.channel, ..., 0], layer.window.padding)
    deltas = weighted.view_as_maps(weighted.error)[params.unit, ..., 0] + 0
    windows = sliding_window_view(inputs, (size, size))[::stride, ::stride]
    terms = (0 - deltas[..., np.newaxis, np.newaxis] * windows).reshape(-1, size, size)
    negative_gradient = network.split_by_layer(propagation.negative_gradient)[index]["weights"]
    return {
        "target": target,
        "inputs": inputs,
        "deltas": deltas,
        "stride": stride,
        "window": window,
        "term": terms[window],
        "partial_sum": terms[: window + 1].sum(axis=0),
        "gradient": 0 - negative_gradient[params.unit, :-1].reshape(-1, size, size)[params.channel],
    }
