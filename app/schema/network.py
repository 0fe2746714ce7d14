"""The spec's `network`: layers, output and initial weights."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Discriminator, Field, Tag

from ..nn.activations import ACTIVATIONS
from ..nn.architecture import Layer
from ..nn.convolution import Convolution
from ..nn.dense import Dense
from ..nn.initializers import INITIALIZERS
from ..nn.pooling import POOLS, Pooling
from ..nn.window import Window
from .fields import Number, Probability, StrictModel, declare_enum, restrict_to

MAX_LAYERS = 32
MAX_UNITS = 4096
MAX_EXPERTS = 8

ActivationName = Annotated[str, restrict_to(ACTIVATIONS), declare_enum(ACTIVATIONS)]
WindowSide = Annotated[int, Field(ge=1, le=32)]
Padding = Annotated[int, Field(ge=0, le=16)]


class WeightedLayer(StrictModel):
    """Fields common to dense and convolutional layers."""

    activation: ActivationName = "tanh"
    slope: float = Field(1.0, ge=0.01, le=100)
    """s in sigmoid(s z) and tanh(s z). Other activations have none."""
    dropout: Probability = 0.0
    """Probability that an output is dropped during training."""
    dropconnect: Probability = 0.0
    """Probability that an incoming weight is dropped for an update."""
    batch_norm: bool = False
    shortcut: int = Field(0, ge=0, le=MAX_LAYERS)
    """Adds the input of the last n layers, this one included, to the output."""

    def _build_layer(self, connection: Dense | Convolution) -> Layer:
        return Layer(connection, **self.model_dump(include=set(WeightedLayer.model_fields)))


class DenseLayer(WeightedLayer):
    type: Literal["dense"] = "dense"
    units: int = Field(4, ge=1, le=MAX_UNITS)

    def to_layer(self) -> Layer:
        return self._build_layer(Dense(self.units))


class ConvLayer(WeightedLayer):
    type: Literal["conv"]
    filters: int = Field(8, ge=1, le=512)
    size: WindowSide = 3
    """Side length of a filter."""
    stride: WindowSide = 1
    """Distance between successive filter positions."""
    padding: Padding = 0
    """Number of zeros added on every side of the input maps."""
    activation: ActivationName = "relu"

    def to_layer(self) -> Layer:
        return self._build_layer(
            Convolution(self.filters, Window(self.size, self.stride, self.padding))
        )


class PoolLayer(StrictModel):
    type: Literal["pool"]
    kind: Annotated[str, restrict_to(POOLS), declare_enum(POOLS)] = "max"
    size: WindowSide = 2
    """Side length of the window."""
    stride: WindowSide = 2
    """Distance between successive windows. They overlap when it is less than `size`."""
    padding: Padding = 0
    """At most half of `size`. Max pooling ignores padding; average pooling counts it as zeros."""
    dropout: Probability = 0.0
    """Probability that an output is dropped during training."""

    # Class constants, not fields: they give every hidden layer the same attributes.
    activation: ClassVar[str] = "linear"
    slope: ClassVar[float] = 1.0
    dropconnect: ClassVar[float] = 0.0
    batch_norm: ClassVar[bool] = False
    shortcut: ClassVar[int] = 0

    def to_layer(self) -> Layer:
        window = Window(self.size, self.stride, self.padding)
        return Layer(Pooling(self.kind, window), self.activation, dropout=self.dropout)


def _get_layer_tag(layer: object) -> str:
    layer_type = layer.get("type") if isinstance(layer, dict) else getattr(layer, "type", None)
    return f"<{layer_type or 'dense'}>"


HiddenLayer = Annotated[
    Annotated[DenseLayer, Tag("<dense>")]
    | Annotated[ConvLayer, Tag("<conv>")]
    | Annotated[PoolLayer, Tag("<pool>")],
    Discriminator(
        _get_layer_tag,
        custom_error_type="literal_error",
        custom_error_context={"expected": "type: dense, conv, pool"},
    ),
]


class InitSpec(StrictModel):
    kind: Annotated[str, restrict_to(INITIALIZERS), declare_enum(INITIALIZERS)] = "xavier"
    scale: float = Field(0.5, ge=0, le=100)
    """Half the width of `uniform`, and the standard deviation of `normal`."""
    bias: float = Field(0.0, ge=-100, le=100)
    """The initial value of every bias."""


class Weights(StrictModel):
    layers: list[dict[str, list[Any]]] = Field(max_length=MAX_LAYERS + 2)
    """From the first hidden layer to the output: `weights`, where [i][j] joins unit j below to
    unit i, and `biases`; a normalized layer adds `gamma`, `beta`, `mean` and `variance`.
    Filters are [out][in][row][column], and a pool is {}. In a mixture of experts, each layer
    lists the units of every expert in turn, and the gate is one more layer."""


class WeightEdit(StrictModel):
    layer: int = Field(ge=1)
    """1 is the first hidden layer."""
    unit: int = Field(ge=0)
    source: Annotated[int, Field(ge=0)] | None = None
    """The unit below, or an index into the flattened filter; null for the bias."""
    value: Number


class NetworkSpec(StrictModel):
    hidden: list[HiddenLayer] = Field(
        [DenseLayer(units=6), DenseLayer(units=4)], max_length=MAX_LAYERS
    )
    input_dropout: Probability = 0.0
    output: Literal["auto", "linear", "sigmoid", "tanh", "softmax", "step", "box", "grid"] = "auto"
    """`auto` is linear for regression, one sigmoid for two classes, and softmax for more.
    `box` (one object) and `grid` (YOLO) find the digits in `digit_scenes`."""
    experts: int = Field(1, ge=1, le=MAX_EXPERTS)
    """That many copies of the network, mixed by a softmax gate on the inputs."""
    init: InitSpec = InitSpec()
    weights: Weights | None = None
    """Initial weights, used instead of `init`."""


class ImageNetworkSpec(StrictModel):
    """An image network without a data set, for computing its layer sizes."""

    channels: Annotated[int, Field(ge=1, le=4096)] = 1
    side: Annotated[int, Field(ge=1, le=4096)] = 28
    hidden: list[HiddenLayer] = Field([], max_length=MAX_LAYERS)
    classes: Annotated[int, Field(ge=1, le=100_000)] = 10
