"""A regular grid over one or two data columns, and the network's activations on it."""

from typing import Annotated

import numpy as np
from pydantic import Field

from ..data.dataset import Dataset
from ..nn.program import Array
from ..schema.fields import StrictModel
from ..text import UserError
from ..training.model import Model, create_evaluator

_MAX_CACHED_GRIDS = 4


class Axes(StrictModel):
    axes: list[Annotated[int, Field(ge=0)]] = Field([0, 1], min_length=2, max_length=2)
    """The columns on the x and y axes. Other columns are fixed at their typical values."""

    def resolve_axes(self, data: Dataset) -> tuple[int, ...]:
        """Validate the axes against `data`. Data with one column has one axis."""
        if data.image_shape:
            raise UserError("images.errors.no_plane")
        column_count = len(data.encoding.columns)
        if column_count == 1:
            return (0,)
        if max(self.axes) >= column_count or self.axes[0] == self.axes[1]:
            raise UserError("errors.view.axes", field="axes", columns=column_count)
        return tuple(self.axes)


def build_grid_rows(data: Dataset, axes: tuple[int, ...], size: int) -> Array:
    """Return `size` points per axis, bounds included, in row-major order from the bottom left."""
    rows = np.tile(data.encoding.fill_values, (size ** len(axes), 1))
    axis_values = [np.linspace(*data.bounds[axis], size) for axis in axes]
    for axis, values in zip(axes, np.meshgrid(*axis_values), strict=True):
        categories = data.encoding.columns[axis].categories
        rows[:, axis] = (values.round().clip(0, len(categories) - 1) if categories else values).flat
    return rows


class Grid:
    def __init__(self, model: Model, axes: tuple[int, ...], size: int) -> None:
        data = model.data
        self.shape = (size,) * len(axes)
        self.evaluator = create_evaluator(
            model.network, data.encoding(build_grid_rows(data, axes, size))
        )

    @classmethod
    def get_cached(cls, model: Model, axes: tuple[int, ...], size: int) -> Grid:
        """Return the grid for `axes` and `size` from the model's LRU cache, or create it."""
        cache: dict[object, Grid] = model.cache.setdefault("grids", {})
        key = axes, size
        cache[key] = cache.pop(key) if key in cache else cls(model, axes, size)
        if len(cache) > _MAX_CACHED_GRIDS:
            del cache[next(iter(cache))]
        return cache[axes, size]

    def reshape_to_grid(self, values: Array) -> Array:
        """Reshape (..., grid points) to (..., rows, columns), or to (..., points) for one axis."""
        return values.reshape(*values.shape[:-1], *self.shape)

    @np.errstate(all="ignore")
    def compute_heatmaps(self, selections: list[tuple[int, slice]]) -> Array:
        """Return a heatmap per unit in the (layer, units) `selections`. Layer 0 is the input."""
        chunks = []
        for propagation, valid_columns, _ in self.evaluator:
            tensors = [propagation.inputs, *(layer.a for layer in propagation.layers)]
            chunks.append(
                np.concatenate(
                    [tensors[layer].value[units, valid_columns] for layer, units in selections]
                )
            )
        return self.reshape_to_grid(np.concatenate(chunks, axis=1))
