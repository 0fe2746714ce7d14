"""Conversion between a network's arrays and the weights format of the API."""

import numpy as np

from ..nn.network import Network
from ..nn.program import Array, Shape
from ..schema.network import WeightEdit, Weights
from ..text import UserError

LayerArrays = list[dict[str, Array]]


def to_public_arrays(layers: LayerArrays, weight_shapes: tuple[Shape, ...]) -> LayerArrays:
    """Copy each layer's arrays, with `biases` split from `weights`. A pooling layer gives {}."""
    return [
        {
            "weights": layer["weights"][:, :-1].reshape(shape).copy(),
            "biases": layer["weights"][:, -1].copy(),
        }
        | {name: column[:, 0].copy() for name, column in layer.items() if name != "weights"}
        if shape[0]
        else {}
        for layer, shape in zip(layers, weight_shapes, strict=True)
    ]


def read_weights(network: Network) -> LayerArrays:
    return to_public_arrays(network.layers, network.architecture.weight_shapes)


def _validate_array(provided: object, template: Array, field: str) -> Array:
    shape = " × ".join(map(str, template.shape))
    try:
        array = np.array(provided)
    except ValueError:
        raise UserError("errors.weights.shape", field=field, expected=shape) from None
    if array.shape != template.shape or array.dtype.kind not in "iuf":
        raise UserError("errors.weights.shape", field=field, expected=shape)
    if not (np.abs(array) <= np.finfo(template.dtype).max).all():
        raise UserError("errors.weights.range", field=field, precision=template.dtype.name)
    if field.endswith("variance") and (array < 0).any():
        raise UserError("errors.invalid.greater_than_equal", field=field, ge=0)
    return array


def write_weights(network: Network, weights: Weights, field: str = "layers") -> None:
    """Write `weights` to every network of the ensemble, or raise `UserError` and write nothing.

    Batch normalization arrays that are omitted keep their values.
    """
    single_network = Network(network.architecture, network.dtype)
    expected = read_weights(single_network)
    if len(weights.layers) != len(expected):
        raise UserError(
            "errors.weights.layers", field=field, expected=len(expected), found=len(weights.layers)
        )
    validated: LayerArrays = []
    for index, (provided, template) in enumerate(zip(weights.layers, expected, strict=True)):
        if not template.keys() & {"weights", "biases"} <= provided.keys() <= template.keys():
            allowed = ", ".join(template) or "{}"
            raise UserError("errors.weights.names", field=f"{field}.{index}", allowed=allowed)
        validated.append(
            {
                name: _validate_array(values, template[name], f"{field}.{index}.{name}")
                for name, values in provided.items()
            }
        )
    for layer, arrays in zip(network.layers, validated, strict=True):
        for name, array in arrays.items():
            if name == "weights":
                layer[name][..., :-1] = array.reshape(len(array), -1)
            else:
                layer["weights" if name == "biases" else name][..., -1] = array


def check_unit(network: Network, layer: int, unit: int) -> None:
    """Raise `UserError` unless `unit` exists in `layer`. Layer 0 is the input."""
    shapes = network.architecture.shapes
    if layer >= len(shapes):
        raise UserError("errors.invalid.less_than", field="layer", lt=len(shapes))
    if unit >= shapes[layer][0]:
        raise UserError("errors.invalid.less_than", field="unit", lt=shapes[layer][0])


def get_weight_column(network: Network, layer: int, unit: int, source: int | None) -> int:
    """Return a weight's column in its unit's row. The bias (`source` None) is the last column."""
    if layer == len(network.layers) and (gate_size := network.architecture.expert_count) > 1:
        # The gate has a unit for each expert, not for each output.
        if unit >= gate_size:
            raise UserError("errors.invalid.less_than", field="unit", lt=gate_size)
    else:
        check_unit(network, layer, unit)
    if network.architecture.layers[layer - 1].is_pooling:
        raise UserError("images.errors.pool_weights", field="layer", layer=layer)
    source_count: int = network.layers[layer - 1]["weights"].shape[-1] - 1
    if source is not None and source >= source_count:
        raise UserError("errors.invalid.less_than", field="source", lt=source_count)
    return source_count if source is None else source


def write_one_weight(network: Network, change: WeightEdit) -> None:
    column = get_weight_column(network, change.layer, change.unit, change.source)
    network.layers[change.layer - 1]["weights"][change.unit, column] = change.value
