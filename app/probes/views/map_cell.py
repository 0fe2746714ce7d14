"""The calculation of one feature map cell: its input window, filter and weighted sum."""

from typing import Any

import numpy as np
from pydantic import Field

from ...nn.tape import Tensor
from ...text import UserError
from ...training.run import TrainingRun
from ...training.weights import check_unit
from ..image_input import ImageSelection, Index, get_image_set, propagate_image

FRAME_INTERVAL = 2
MAX_CHANNELS = 16


class Params(ImageSelection):
    layer: int = Field(1, ge=1)
    """A convolution or pooling layer. 1 is the first hidden layer."""
    unit: Index = 0
    """The index of the feature map."""
    row: Index = 0
    column: Index = 0


@np.errstate(all="ignore")
def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    """`window` and `filter` are (input maps, size, size), for the first few maps. Padding is NaN.

    `sums` has the weighted sum of each input map. `weighted` is their total plus the bias, `z` is
    after normalization, `activated` is after the activation, and `a` is after the shortcut.
    """
    network, index, unit = run.model.network, params.layer - 1, params.unit
    propagation = propagate_image(run.model, params.get_pixels(get_image_set(run.model))[0])
    check_unit(network, params.layer, unit)
    layer, tensors = network.architecture.layers[index], propagation.layers[index]
    window, receptive_field = layer.window, network.architecture.receptive_fields[index]
    if not window or not receptive_field:
        raise UserError("images.errors.no_maps", field="layer", layer=params.layer)
    for name, side in zip(("row", "column"), tensors.z.shape[1:], strict=True):
        if getattr(params, name) >= side:
            raise UserError("errors.invalid.less_than", field=name, lt=side)

    def get_cell_value(tensor: Tensor) -> float:
        return float(tensor.view_as_maps(tensor.value)[unit, params.row, params.column, 0])

    input_maps, pad = tensors.below.view_as_maps(tensors.below.value)[..., 0], (window.padding,) * 2
    top, left = params.row * window.stride, params.column * window.stride
    patch = np.pad(input_maps, [(0, 0), pad, pad], constant_values=np.nan)[
        :, top : top + window.size, left : left + window.size
    ]
    view = params.model_dump(include={"layer", "unit", "row", "column"}) | {
        "box": {"top": top - pad[0], "left": left - pad[0], "size": window.size},
        "field": receptive_field.get_box(params.row, params.column),
        **{
            name: get_cell_value(getattr(tensors, name))
            for name in ("weighted", "z", "activated", "a")
        },
    }
    if layer.is_pooling:
        return view | {"window": patch[unit : unit + 1]}
    weights = network.layers[index]["weights"][unit].copy()
    kernel = weights[:-1].reshape(patch.shape)
    return view | {
        "window": patch[:MAX_CHANNELS],
        "filter": kernel[:MAX_CHANNELS],
        "sums": np.nansum(patch * kernel, axis=(1, 2)),
        "bias": float(weights[-1]),
    }
