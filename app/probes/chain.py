"""The chain rule for one weight: dJ/dw as a sum over paths of products of local derivatives."""

import heapq
from collections.abc import Iterator
from math import prod
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from ..nn.batch_norm import EPSILON
from ..nn.program import Array
from ..nn.propagation import Propagation
from ..schema.fields import StrictModel
from ..text import UserError
from ..training.mixture_spec import reject_mixture
from ..training.run import TrainingRun
from ..training.weights import get_weight_column
from .sampling import reject_detector
from .trace import propagate_rows, select_sample


class ChainRequest(StrictModel):
    layer: int = Field(1, ge=1)
    """The layer that the weight enters. 1 is the first hidden layer."""
    unit: int = Field(0, ge=0)
    source: int | None = Field(0, ge=0)
    """The unit of the layer below, or null for the bias."""
    sample: int = Field(0, ge=0)
    part: Literal["train", "test"] = "train"
    listed: int = Field(8, ge=1, le=100)
    """The maximum number of paths to list. Those of the largest magnitude are selected."""


class _Node(NamedTuple):
    layer: int
    unit: int
    shortcut: bool = False  # Whether the path reaches this unit through a shortcut.


_Path = tuple[_Node, ...]


def _describe_variable(name: str, layer: int, unit: int) -> dict[str, Any]:
    return {"name": name, "layer": layer, "unit": unit}


def _describe_factor(of: dict[str, Any], by: dict[str, Any], value: float) -> dict[str, Any]:
    return {"of": of, "by": by, "value": float(value) + 0}


class _PathGraph:
    """The local derivatives of one propagated sample. A node is a unit's output a."""

    def __init__(self, propagation: Propagation, first_layer: int) -> None:
        self._propagation = propagation
        self._architecture = propagation.network.architecture
        self._depth = len(propagation.layers)
        layers = range(first_layer, self._depth + 1)
        self._weights = {
            layer: propagation.network.layers[layer - 1]["weights"][:, :-1] for layer in layers
        }
        # The derivative of a unit's output (of J, in the last layer) by its weighted sum.
        self.gains = {layer: self._get_scales(layer) * self._get_slopes(layer) for layer in layers}
        # The largest magnitude of a path from each node to J, and the number of such paths.
        self._bounds = {self._depth: np.ones_like(self.gains[self._depth])}
        self.path_counts = {self._depth: 1}
        for layer in reversed(layers[:-1]):
            above, ends = layer + 1, self._get_shortcut_ends(layer)
            row_bounds = np.abs(self.gains[above]) * self._bounds[above]
            bounds = (np.abs(self._weights[above]) * row_bounds[:, np.newaxis]).max(axis=0)
            self._bounds[layer] = np.max([bounds, *(self._bounds[end] for end in ends)], axis=0)
            self.path_counts[layer] = len(row_bounds) * self.path_counts[above] + sum(
                self.path_counts[end] for end in ends
            )

    def _get_scales(self, layer: int) -> Array:
        """Return dz/dh of batch normalization in evaluation mode, or 1 without it."""
        arrays = self._propagation.network.layers[layer - 1]
        if "gamma" not in arrays:
            return np.ones(len(arrays["weights"]))
        return np.ravel(arrays["gamma"] / np.sqrt(arrays["variance"] + EPSILON)).astype(float)

    def _get_slopes(self, layer: int) -> Array:
        """Return da/dz for a hidden layer, and dJ/dz for the output layer."""
        tensors = self._propagation.layers[layer - 1]
        is_hidden = layer < self._depth and tensors.derivative is not None
        return np.ravel(tensors.derivative if is_hidden else -tensors.z.error)  # type: ignore[arg-type]

    def _get_shortcut_ends(self, layer: int) -> list[int]:
        layers = enumerate(self._architecture.layers, 1)
        return [end for end, other in layers if other.shortcut and end - other.shortcut == layer]

    def _extend_path(self, value: float, path: _Path) -> Iterator[tuple[float, _Path]]:
        layer, unit, _ = path[-1]
        if layer == self._depth:
            yield value, path
            return
        products = value * self._weights[layer + 1][:, unit] * self.gains[layer + 1]
        for next_unit, product in enumerate(products.tolist()):
            yield product, (*path, _Node(layer + 1, next_unit))
        for end in self._get_shortcut_ends(layer):
            yield value, (*path, _Node(end, unit, shortcut=True))

    def find_largest_paths(self, start: _Node, count: int) -> list[_Path]:
        """Return the `count` largest paths. The beam search is exact, because `_bounds` is."""
        beam: list[tuple[float, _Path]] = [(1.0, (start,))]
        for _ in range(start.layer, self._depth):
            beam = heapq.nlargest(
                count,
                (extended for entry in beam for extended in self._extend_path(*entry)),
                key=lambda entry: (
                    abs(entry[0]) * self._bounds[entry[1][-1].layer][entry[1][-1].unit]
                ),
            )
        return [path for _, path in beam]

    def _list_unit_factors(self, layer: int, unit: int) -> list[dict[str, Any]]:
        """Return the factors from a unit's output (or from J) back to its weighted sum."""
        error, a, z, weighted = (
            _describe_variable(name, layer, unit) for name in ("error", "a", "z", "weighted")
        )
        loss, output = {"name": "loss"}, self._propagation.output
        slope = self._get_slopes(layer)[unit]
        if layer < self._depth:
            factors = [_describe_factor(a, z, slope)]
        elif self._architecture.loss == "cross_entropy" or output.derivative is None:
            # Softmax couples the outputs and cross-entropy cancels f', so dJ/dz is one factor.
            factors = [_describe_factor(loss, z, slope)]
        else:
            is_linear = self._architecture.output == "linear"
            weighted_error = (output.z if is_linear else output.a).error[unit, 0]
            factors = [
                _describe_factor(loss, error, weighted_error),
                _describe_factor(error, a, -1),
                _describe_factor(a, z, 1 if is_linear else output.derivative[unit, 0]),
            ]
        if self._architecture.layers[layer - 1].batch_norm:
            factors.append(_describe_factor(z, weighted, self._get_scales(layer)[unit]))
        return factors

    def describe_path(
        self, path: _Path, parameter: dict[str, Any], input_value: float
    ) -> dict[str, Any]:
        factors: list[dict[str, Any]] = []
        for index, (layer, unit, shortcut) in reversed(list(enumerate(path))):
            below = _describe_variable("a", *path[index - 1][:2]) if index else parameter
            if shortcut:
                factors.append(_describe_factor(_describe_variable("a", layer, unit), below, 1))
                continue
            factors += self._list_unit_factors(layer, unit)
            value = self._weights[layer][unit, below["unit"]] if index else input_value
            factors.append(_describe_factor(factors[-1]["by"], below, value))
        return {
            "units": [node._asdict() for node in path],
            "factors": factors,
            "product": prod(factor["value"] for factor in factors) + 0,
        }


@np.errstate(all="ignore")
def compute_chain(run: TrainingRun, request: ChainRequest) -> dict[str, Any]:
    """Expand dJ/dw for one sample in evaluation mode. docs/backprop.md describes the result."""
    model, layer, unit, source = run.model, request.layer, request.unit, request.source
    reject_detector(model.resolved_spec)
    reject_mixture(model.network.architecture)
    column = get_weight_column(model.network, layer, unit, source)
    if model.network.architecture.layers[layer - 1].window:
        raise UserError("chain.errors.convolution", field="layer", layer=layer)
    if model.network.architecture.output == "step":
        raise UserError("chain.errors.perceptron")
    rows = select_sample(model, request.part, request.sample)
    propagation = propagate_rows(model, model.network, rows)
    tensors, graph = propagation.layers[layer - 1], _PathGraph(propagation, layer)
    input_value = 1.0 if source is None else float(tensors.below.value[source, 0])
    parameter = _describe_variable("biases" if source is None else "weights", layer, unit)
    paths = [
        graph.describe_path(path, parameter | {"source": source}, input_value)
        for path in graph.find_largest_paths(_Node(layer, unit), request.listed)
    ]
    negative_gradients = model.network.split_by_layer(propagation.negative_gradient)
    gradient = 0 - float(negative_gradients[layer - 1]["weights"][unit, column])
    is_complete = len(paths) == graph.path_counts[layer]
    return {
        "gradient": gradient,
        "delta": float(tensors.weighted.error[unit, 0]),
        "input": input_value,
        "paths": paths,
        # A float, because the count of a deep network can exceed 64 bits.
        "path_count": float(graph.path_counts[layer]),
        "remainder": 0.0 if is_complete else gradient - sum(path["product"] for path in paths),
    }
