"""Exports the trained network as an ONNX model that takes rows in the data's original units."""

import json
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import TensorProto, helper, numpy_helper

from ..data.dataset import Dataset
from ..data.encoding import FEATURES, Encoding, Scaling
from ..nn.activations import (
    ACTIVATIONS,
    GELU_CUBIC,
    GELU_SCALE,
    LEAKY_RELU_SLOPE,
    SCALED_TANH_AMPLITUDE,
    SCALED_TANH_SLOPE,
)
from ..nn.architecture import Layer
from ..nn.batch_norm import EPSILON
from ..nn.convolution import Convolution
from ..nn.losses import get_decision_threshold
from ..nn.mixture import ExpertDense, Gate
from ..nn.network import Network
from ..nn.pooling import Pooling
from ..nn.program import Array
from ..nn.window import Window
from ..text import UserError
from ..training.run import TrainingRun
from ..training.weights import read_weights

# Old versions, for runtime compatibility, that include all the operators used here.
_OPSETS, _IR_VERSION = {"": 17, "ai.onnx.ml": 3}, 8
# Above this |mean| / standard deviation (a timestamp, for example), values need float64.
_MAX_FLOAT32_OFFSET_RATIO = 100
# Leaves a margin inside float32's range of 1e-38 to 3e38, for values far from the mean.
_MAX_FLOAT32_MAGNITUDE = 1e30


def _select_types(scaling: Scaling) -> tuple[DTypeLike, int]:
    """Return the NumPy and ONNX float types that can represent values in the original units."""
    fits_float32 = (
        (abs(scaling.shift) <= _MAX_FLOAT32_OFFSET_RATIO * scaling.scale)
        & (scaling.scale <= _MAX_FLOAT32_MAGNITUDE)
        & (scaling.scale >= 1 / _MAX_FLOAT32_MAGNITUDE)
    )
    return (np.float32, TensorProto.FLOAT) if np.all(fits_float32) else (float, TensorProto.DOUBLE)


def _get_offset(scaling: Scaling) -> Array:
    """Return the shift in units of the scale. ONNX Runtime omits an addend that is 0 in float32."""
    return np.asarray(scaling.shift / scaling.scale)


class _GraphBuilder:
    """Calling the builder appends a node and returns the name of the node's output."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.scope = "input"

    def __call__(self, operator: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        name = name or f"{self.scope}/{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def add_constant(self, value: ArrayLike, dtype: DTypeLike = np.float32, name: str = "") -> str:
        name = f"{self.scope}/{name or len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def gather_columns(self, rows: str, indices: ArrayLike) -> str:
        return self("Gather", rows, self.add_constant(indices, np.int64), axis=1)

    def cast_to_float(self, values: str) -> str:
        return self("Cast", values, to=TensorProto.FLOAT)


def _add_gelu(graph: _GraphBuilder, z: str) -> str:
    cubic = graph("Mul", graph("Pow", z, graph.add_constant(3)), graph.add_constant(GELU_CUBIC))
    gate = graph("Tanh", graph("Mul", graph("Add", z, cubic), graph.add_constant(GELU_SCALE)))
    return graph(
        "Mul", graph("Mul", z, graph.add_constant(0.5)), graph("Add", gate, graph.add_constant(1))
    )


def _add_scaled_tanh(graph: _GraphBuilder, z: str) -> str:
    tanh = graph("Tanh", graph("Mul", z, graph.add_constant(SCALED_TANH_SLOPE)))
    return graph("Mul", tanh, graph.add_constant(SCALED_TANH_AMPLITUDE))


_ACTIVATIONS: dict[str, Callable[[_GraphBuilder, str], str]] = {
    "tanh": lambda graph, z: graph("Tanh", z),
    "sigmoid": lambda graph, z: graph("Sigmoid", z),
    "relu": lambda graph, z: graph("Relu", z),
    "leaky_relu": lambda graph, z: graph("LeakyRelu", z, alpha=LEAKY_RELU_SLOPE),
    "scaled_tanh": _add_scaled_tanh,
    "gelu": _add_gelu,
    "sine": lambda graph, z: graph("Sin", z),
    "linear": lambda graph, z: z,
    "step": lambda graph, z: graph.cast_to_float(graph("GreaterOrEqual", z, graph.add_constant(0))),
    "softmax": lambda graph, z: graph("Softmax", z, axis=1),
}
_FEATURES: dict[object, Callable[..., str]] = {
    np.positive: lambda graph, x: x,
    np.square: lambda graph, x: graph("Mul", x, x),
    np.multiply: lambda graph, x, y: graph("Mul", x, y),
    np.sin: lambda graph, x: graph("Sin", x),
}


def _add_scaling(
    graph: _GraphBuilder, encoding: Encoding, numeric_indices: list[int], dtype: DTypeLike
) -> str:
    fill_value = graph.add_constant(encoding.fill_values[numeric_indices], dtype, "typical")
    offset = graph.add_constant(_get_offset(encoding.scaling)[numeric_indices], dtype, "offset")
    scale = graph.add_constant(encoding.scaling.scale[numeric_indices], dtype, "scale")
    imputed = graph("Where", graph("IsNaN", "inputs"), fill_value, "inputs")
    return graph.cast_to_float(graph("Sub", graph("Div", imputed, scale), offset))


def _add_one_hot(
    graph: _GraphBuilder, column_index: int, categories: tuple[str, ...], fill_value: int
) -> str:
    category_indices = {"": fill_value} | {
        category: index for index, category in enumerate(categories)
    }
    index = graph(
        "LabelEncoder",
        graph.gather_columns("categories", [column_index]),
        domain="ai.onnx.ml",
        keys_strings=list(category_indices),
        values_int64s=list(category_indices.values()),
    )
    return graph.cast_to_float(
        graph("Equal", index, graph.add_constant(range(len(categories)), np.int64))
    )


def _add_encoding(
    graph: _GraphBuilder, encoding: Encoding
) -> tuple[str, list[onnx.ValueInfoProto]]:
    """Return the first layer's input name and the model's numeric and categorical inputs."""
    numeric_indices = [
        index for index, column in enumerate(encoding.columns) if not column.categories
    ]
    categorical_indices = [
        index for index, column in enumerate(encoding.columns) if column.categories
    ]
    dtype, input_type = _select_types(encoding.scaling)
    inputs = [
        helper.make_tensor_value_info(name, element_type, ["rows", len(columns)])
        for name, element_type, columns in (
            ("inputs", input_type, numeric_indices),
            ("categories", TensorProto.STRING, categorical_indices),
        )
        if columns
    ]
    scaled = _add_scaling(graph, encoding, numeric_indices, dtype) if numeric_indices else ""
    if encoding.features == ():
        # Some runtimes reject empty matrices, so the first layer gets one input with weight 0.
        return graph.gather_columns(scaled, [0]), inputs
    if encoding.features:
        blocks = [
            _FEATURES[feature.operation](
                graph, *(graph.gather_columns(scaled, [index]) for index in feature.columns)
            )
            for feature in map(FEATURES.__getitem__, encoding.features)
        ]
    elif categorical_indices:
        blocks = [
            _add_one_hot(
                graph,
                categorical_indices.index(index),
                column.categories,
                int(encoding.fill_values[index]),
            )
            if column.categories
            else graph.gather_columns(scaled, [numeric_indices.index(index)])
            for index, column in enumerate(encoding.columns)
        ]
    else:
        return scaled, inputs
    return graph("Concat", *blocks, axis=1), inputs


def _get_window_attributes(window: Window) -> dict[str, Any]:
    return {
        "kernel_shape": [window.size] * 2,
        "strides": [window.stride] * 2,
        "pads": [window.padding] * 4,
    }


def _add_connection(
    graph: _GraphBuilder,
    input_name: str,
    layer: Layer,
    arrays: dict[str, Array],
    has_spatial_input: bool,
) -> str:
    connection = layer.connection
    if isinstance(connection, Pooling):
        if connection.kind == "max":
            return graph("MaxPool", input_name, **_get_window_attributes(connection.window))
        return graph(
            "AveragePool",
            input_name,
            count_include_pad=1,
            **_get_window_attributes(connection.window),
        )
    if isinstance(connection, ExpertDense):
        # Stacked experts are one dense layer with a block-diagonal matrix.
        identity = np.eye(connection.expert_count)
        blocks = arrays["weights"].reshape(connection.expert_count, connection.units, -1)
        matrix = np.einsum("kij,kl->kilj", blocks, identity)
        arrays = arrays | {"weights": matrix.reshape(len(arrays["biases"]), -1)}
    if not arrays["weights"].size:
        arrays = arrays | {"weights": np.zeros((len(arrays["biases"]), 1))}
    constant_names = {name: graph.add_constant(array, name=name) for name, array in arrays.items()}
    parameter_names = (constant_names["weights"], constant_names["biases"])
    if isinstance(connection, Convolution):
        z = graph("Conv", input_name, *parameter_names, **_get_window_attributes(connection.window))
    else:
        z = graph(
            "Gemm",
            graph("Flatten", input_name) if has_spatial_input else input_name,
            *parameter_names,
            transB=1,
        )
    if layer.batch_norm:
        statistics = (constant_names[name] for name in ("gamma", "beta", "mean", "variance"))
        z = graph("BatchNormalization", z, *statistics, epsilon=EPSILON)
    return z


def _add_mixture(graph: _GraphBuilder, gate_z: str, expert_z: str, gate: Gate, output: str) -> str:
    """Add the z that the output activation turns into sum_k g_k a_k, as in nn/mixture.py."""
    shape = graph.add_constant((0, gate.expert_count, -1), np.int64)
    gate_z, z = (graph("Reshape", values, shape) for values in (gate_z, expert_z))
    if output == "linear":
        terms = graph("Mul", graph("Softmax", gate_z, axis=1), z)
        return graph("ReduceSum", terms, graph.add_constant((1,), np.int64), keepdims=0)
    log_gate = graph("LogSoftmax", gate_z, axis=1)

    def mix_logarithms(log_probabilities: str) -> str:
        return graph(
            "ReduceLogSumExp", graph("Add", log_gate, log_probabilities), axes=[1], keepdims=0
        )

    if output == "softmax":
        return mix_logarithms(graph("LogSoftmax", z, axis=2))
    log_a, log_complement = (
        graph("Neg", graph("Softplus", value)) for value in (graph("Neg", z), z)
    )
    return graph("Sub", mix_logarithms(log_a), mix_logarithms(log_complement))


def _add_layers(graph: _GraphBuilder, a: str, network: Network) -> tuple[str, str]:
    """Add all layers and return the output layer's z and a. Inference omits dropout."""
    architecture = network.architecture
    if architecture.inputs[1:]:
        a = graph("Reshape", a, graph.add_constant((-1, *architecture.inputs), np.int64))
    layer_inputs = []
    for index, (layer, arrays) in enumerate(
        zip(architecture.layers, read_weights(network), strict=True)
    ):
        graph.scope = f"layer{index + 1}"
        layer_inputs.append(a)
        source = layer_inputs[0] if isinstance(layer.connection, Gate) else a
        z = _add_connection(
            graph, source, layer, arrays, has_spatial_input=len(architecture.shapes[index]) > 1
        )
        if isinstance(layer.connection, Gate):
            z = _add_mixture(graph, z, a, layer.connection, layer.activation)
        has_slope = layer.slope != 1 and ACTIVATIONS[layer.activation].has_slope
        argument = graph("Mul", z, graph.add_constant(layer.slope)) if has_slope else z
        a = _ACTIVATIONS[layer.activation](graph, argument)
        if layer.shortcut:
            a = graph("Add", a, layer_inputs[-layer.shortcut])
    return z, a


def _add_labels(graph: _GraphBuilder, z: str, data: Dataset, output: str) -> onnx.ValueInfoProto:
    if data.count_output_units(output) == 1:
        is_positive = graph("GreaterOrEqual", z, graph.add_constant(get_decision_threshold(output)))
        predicted_class = graph("Cast", graph.gather_columns(is_positive, 0), to=TensorProto.INT64)
    else:
        predicted_class = graph("ArgMax", z, axis=1, keepdims=0)
    classes = np.array(data.classes)
    dtype = object if classes.dtype.kind == "U" else classes.dtype
    graph("Gather", graph.add_constant(classes, dtype, "classes"), predicted_class, name="labels")
    return helper.make_tensor_value_info("labels", graph.constants[-1].data_type, ["rows"])


def export_onnx_model(run: TrainingRun) -> bytes:
    network, data = run.model.network, run.model.data
    if network.architecture.detection_head:
        raise UserError("detection.errors.export")
    if max(abs(network.parameters).max(), network.statistics.max(initial=0)) > np.finfo("f").max:
        raise UserError("sharing.errors.onnx_range")
    graph, architecture = _GraphBuilder(), network.architecture
    encoded, inputs = _add_encoding(graph, data.encoding)
    z, a = _add_layers(graph, encoded, network)
    graph.scope = "output"
    output_type: int = TensorProto.FLOAT
    label_outputs = []
    if data.classes:
        graph("Identity", a, name="outputs")
        label_outputs.append(_add_labels(graph, z, data, architecture.output))
    else:
        dtype, output_type = _select_types(data.target_scaling)
        scale = graph.add_constant(data.target_scaling.scale, dtype, "scale")
        offset = graph.add_constant(_get_offset(data.target_scaling), dtype, "offset")
        graph("Mul", graph("Add", graph("Cast", a, to=output_type), offset), scale, name="outputs")
    output_shape: list[str | int] = ["rows", *architecture.shapes[-1]]
    outputs = [helper.make_tensor_value_info("outputs", output_type, output_shape), *label_outputs]
    domains = {node.domain for node in graph.nodes}
    model = helper.make_model(
        helper.make_graph(graph.nodes, "network", inputs, outputs, graph.constants),
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid(name, _OPSETS[name]) for name in sorted(domains)],
        producer_name="backprop-playground",
        producer_version=version("backprop-playground"),
    )
    columns = data.encoding.columns
    metadata = {
        "inputs": [column.name for column in columns if not column.categories],
        "categories": {column.name: column.categories for column in columns if column.categories},
        "targets": data.target_names,
        "classes": data.classes,
        "epoch": run.model.trainer.epoch,
    }
    helper.set_model_props(
        model, {name: json.dumps(value, ensure_ascii=False) for name, value in metadata.items()}
    )
    content: bytes = model.SerializeToString()
    return content
