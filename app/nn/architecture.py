"""The structure of a network: its layers and their shapes, without parameter values."""

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Protocol

from .convolution import Convolution
from .detection import DETECTION_HEADS, DetectionHead
from .mixture import Gate
from .pooling import Pooling
from .program import Shape
from .tape import Parameter, Tape, Tensor
from .window import ReceptiveField, Window


class LayerOperation(Protocol):
    """The operation that maps the activations below to a layer's z."""

    def get_output_shape(self, below: Shape) -> Shape: ...

    def get_weight_shape(self, below: Shape) -> Shape:
        """Return (units, inputs) or (filters, channels, size, size), without the biases."""

    def record_connection(self, tape: Tape, below: Tensor, weights: Parameter) -> Tensor: ...


@dataclass(frozen=True)
class Layer:
    """In order: weights, batch normalization, activation, dropout, and last a shortcut."""

    connection: LayerOperation | Gate
    activation: str
    slope: float = 1.0
    dropout: float = 0.0
    dropconnect: float = 0.0
    batch_norm: bool = False
    shortcut: int = 0  # Adds the input of the last n layers, this one included.

    @property
    def is_pooling(self) -> bool:
        """A pooling layer has no weights (its `weights` has no rows) and no activation."""
        return isinstance(self.connection, Pooling)

    @property
    def window(self) -> Window | None:
        """None for a dense layer."""
        connection = self.connection
        return connection.window if isinstance(connection, Convolution | Pooling) else None


@dataclass(frozen=True)
class Architecture:
    inputs: Shape
    layers: tuple[Layer, ...]  # The hidden layers, then the output layer.
    loss: str
    input_dropout: float = 0.0
    class_weights: tuple[float, ...] | None = None  # The factor of each class's losses.

    @property
    def output(self) -> str:
        return self.layers[-1].activation

    @property
    def detection_head(self) -> DetectionHead | None:
        return DETECTION_HEADS.get(self.output)

    @property
    def expert_count(self) -> int:
        connection = self.layers[-1].connection
        return connection.expert_count if isinstance(connection, Gate) else 1

    @property
    def has_batch_norm(self) -> bool:
        return any(layer.batch_norm for layer in self.layers)

    @cached_property
    def shapes(self) -> tuple[Shape, ...]:
        """The shape of one sample at the input, and after each layer."""
        shapes = [self.inputs]
        for layer in self.layers:
            shapes.append(layer.connection.get_output_shape(shapes[-1]))
        return tuple(shapes)

    @cached_property
    def receptive_fields(self) -> tuple[ReceptiveField | None, ...]:
        """The receptive field of each layer; None from the first dense layer on."""
        fields: list[ReceptiveField | None] = [ReceptiveField()]
        for layer in self.layers:
            below = fields[-1]
            fields.append(below.apply_window(layer.window) if below and layer.window else None)
        return tuple(fields[1:])

    @cached_property
    def weight_shapes(self) -> tuple[Shape, ...]:
        return tuple(
            layer.connection.get_weight_shape(below)
            for layer, below in zip(self.layers, self.shapes, strict=False)
        )

    @cached_property
    def parameter_shapes(self) -> tuple[dict[str, Shape], ...]:
        """Each layer's trainable arrays. The last column of `weights` holds the biases."""
        return tuple(
            {"weights": (shape[0], prod(shape[1:]) + 1)} | columns
            for shape, columns in zip(
                self.weight_shapes, self._get_batch_norm_shapes("gamma", "beta"), strict=True
            )
        )

    @cached_property
    def statistic_shapes(self) -> tuple[dict[str, Shape], ...]:
        """Each layer's running statistics for batch normalization."""
        return self._get_batch_norm_shapes("mean", "variance")

    def _get_batch_norm_shapes(self, *names: str) -> tuple[dict[str, Shape], ...]:
        return tuple(
            dict.fromkeys(names, (shape[0], 1)) if layer.batch_norm else {}
            for layer, shape in zip(self.layers, self.shapes[1:], strict=True)
        )

    @cached_property
    def parameter_count(self) -> int:
        return sum(prod(shape) for layer in self.parameter_shapes for shape in layer.values())

    @cached_property
    def multiply_count(self) -> int:
        """The number of multiplications in the forward pass of one sample."""
        return sum(
            prod(weights) * prod(shape[1:])
            for weights, shape in zip(self.weight_shapes, self.shapes[1:], strict=True)
        )

    @cached_property
    def activation_count(self) -> int:
        """The number of activations for one sample, inputs included."""
        return sum(map(prod, self.shapes))

    @cached_property
    def window_value_count(self) -> int:
        """The number of values that convolution and pooling windows read for one sample."""
        return sum(
            below[0] * layer.window.size**2 * prod(shape[1:])
            for layer, below, shape in zip(self.layers, self.shapes, self.shapes[1:], strict=False)
            if layer.window
        )
