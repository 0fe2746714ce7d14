"""Validation and sizes of layer shapes, computed without allocating a network."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod
from typing import Any

from ..nn.architecture import Architecture, Layer
from ..nn.dense import Dense
from ..nn.program import Shape
from ..schema.network import ImageNetworkSpec
from ..text import UserError


def format_shape(shape: Shape) -> str:
    return " × ".join(map(str, shape))


def _check_window(layer: Layer, layer_number: int, below: Shape) -> None:
    window, field = layer.window, f"network.hidden.{layer_number - 1}"
    if not window:
        return
    if len(below) == 1:
        key = "images.errors.needs_images" if layer_number == 1 else "images.errors.after_dense"
        raise UserError(key, field=f"{field}.type", layer=layer_number, below=below[0])
    side = min(below[1:])
    if window.count_positions(side) < 1:
        raise UserError(
            "images.errors.window",
            field=f"{field}.size",
            layer=layer_number,
            side=side,
            result=window.count_positions(side),
            **vars(window),
        )
    if layer.is_pooling and 2 * window.padding > window.size:
        raise UserError(
            "images.errors.pool_padding",
            field=f"{field}.padding",
            layer=layer_number,
            **vars(window),
        )


def _check_shortcut(layer: Layer, layer_number: int, shapes: list[Shape]) -> None:
    field = f"network.hidden.{layer_number - 1}.shortcut"
    if layer.shortcut > layer_number:
        raise UserError("errors.invalid.less_than_equal", field=field, le=layer_number)
    source_shape, output_shape = shapes[layer_number - layer.shortcut], shapes[layer_number]
    if source_shape != output_shape:
        raise UserError(
            "errors.network.shortcut",
            field=field,
            layer=layer_number,
            source=format_shape(source_shape),
            own=format_shape(output_shape),
        )


def iter_valid_shapes(architecture: Architecture) -> Iterator[Shape]:
    """Yield each layer's output shape. Raise `UserError` at the first layer that is invalid."""
    shapes = [architecture.inputs]
    for layer_number, layer in enumerate(architecture.layers, 1):
        _check_window(layer, layer_number, shapes[-1])
        shapes.append(layer.connection.get_output_shape(shapes[-1]))
        _check_shortcut(layer, layer_number, shapes)
        yield shapes[-1]


def check_shapes(architecture: Architecture) -> None:
    list(iter_valid_shapes(architecture))


def compute_layer_sizes(
    network_spec: ImageNetworkSpec,
) -> tuple[list[dict[str, Any]], UserError | None]:
    """Return the sizes of the layers before the first invalid one, and that layer's error."""
    layers = (
        *(layer.to_layer() for layer in network_spec.hidden),
        Layer(Dense(network_spec.classes), "softmax"),
    )
    image_shape = (network_spec.channels, network_spec.side, network_spec.side)
    architecture = Architecture(
        image_shape if layers[0].window else (prod(image_shape),), layers, "cross_entropy"
    )
    valid_count, first_error = 0, None
    try:
        for _ in iter_valid_shapes(architecture):
            valid_count += 1
    except UserError as error:
        first_error = error
    architecture = replace(architecture, layers=layers[:valid_count])
    return [
        {
            "below": architecture.shapes[index],
            "shape": architecture.shapes[index + 1],
            "receptive_field": field and field.size,
            "parameters": sum(map(prod, architecture.parameter_shapes[index].values())),
        }
        for index, field in enumerate(architecture.receptive_fields)
    ], first_error
