"""The parameters and running statistics of a network, or of an ensemble of networks."""

from collections.abc import Sequence
from math import prod

import numpy as np
from numpy.typing import DTypeLike

from .architecture import Architecture
from .program import Array, Shape

Views = list[dict[str, Array]]


def split_into_views(flat: Array, shapes: Sequence[dict[str, Shape]]) -> Views:
    """Split the last axis of `flat` into each layer's named arrays, which share its memory."""
    views: Views = []
    start = 0
    for layer in shapes:
        views.append({})
        for name, shape in layer.items():
            segment = flat[..., start : start + prod(shape)]
            views[-1][name] = segment.reshape((*flat.shape[:-1], *shape), copy=False)
            start += prod(shape)
    return views


class Network:
    """All parameters are in one flat vector, so that an optimizer updates them in a few calls.

    `layers[l]` views them by name: `weights` (the biases in its last column) and, when the layer is
    normalized, `gamma`, `beta`, `mean` and `variance`.
    """

    def __init__(
        self, architecture: Architecture, dtype: DTypeLike, ensemble_shape: Shape = ()
    ) -> None:
        self.architecture = architecture
        self.dtype = np.dtype(dtype)
        self.ensemble_shape = ensemble_shape
        statistic_shapes = architecture.statistic_shapes
        statistic_count = sum(prod(shape) for layer in statistic_shapes for shape in layer.values())
        self.parameters = np.zeros((*ensemble_shape, architecture.parameter_count), dtype)
        self.statistics = np.zeros((*ensemble_shape, statistic_count), dtype)
        self.layers = [
            parameter_views | statistic_views
            for parameter_views, statistic_views in zip(
                self.split_by_layer(self.parameters),
                split_into_views(self.statistics, statistic_shapes),
                strict=True,
            )
        ]
        for layer in self.layers:
            if "gamma" in layer:
                layer["gamma"][...] = layer["variance"][...] = 1

    def split_by_layer(self, flat: Array) -> Views:
        """Return per-layer views of a vector laid out like `parameters`, such as a gradient."""
        return split_into_views(flat, self.architecture.parameter_shapes)

    def copy(self, dtype: DTypeLike | None = None, ensemble_shape: Shape | None = None) -> Network:
        """Return a copy, optionally cast to `dtype` or repeated to `ensemble_shape`."""
        clone = Network(
            self.architecture,
            self.dtype if dtype is None else dtype,
            self.ensemble_shape if ensemble_shape is None else ensemble_shape,
        )
        clone.parameters[...] = self.parameters
        clone.statistics[...] = self.statistics
        return clone

    def broadcast_per_network(self, values: tuple[float, ...]) -> Array:
        """Reshape `values`, one for each network, so that they broadcast against `parameters`."""
        return np.reshape(values, (-1, 1) if self.ensemble_shape else ())

    def get_penalty_mask(self) -> Array:
        """Return 1 for each weight, and 0 for the unpenalized biases, gammas and betas."""
        mask = np.zeros(self.architecture.parameter_count, self.dtype)
        for layer in self.split_by_layer(mask):
            layer["weights"][:, :-1] = 1
        return mask
