"""Encodes rows in the data's original units as network inputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..nn.program import Array
from ..text import UserError
from .table import InputColumn


@dataclass(frozen=True)
class Feature:
    operation: Callable[..., Array]
    columns: tuple[int, ...]


FEATURES = {
    "x1": Feature(np.positive, (0,)),
    "x2": Feature(np.positive, (1,)),
    "x1_squared": Feature(np.square, (0,)),
    "x2_squared": Feature(np.square, (1,)),
    "x1_x2": Feature(np.multiply, (0, 1)),
    "sin_x1": Feature(np.sin, (0,)),
    "sin_x2": Feature(np.sin, (1,)),
}
DEFAULT_FEATURES = ("x1", "x2")

# The target range for each bounded output. The margins keep the targets off the asymptotes.
BOUNDED_OUTPUT_RANGES = {"sigmoid": (0.05, 0.95), "tanh": (-0.9, 0.9)}
# Scales any permitted value to almost 0. Unlike inf, it is a valid literal in exported scripts.
_CONSTANT_COLUMN_SCALE = 1e30


def get_available_features(columns: Sequence[InputColumn]) -> list[str]:
    """Return the applicable features. Only data with one or two numeric columns has any."""
    if len(columns) > 2 or any(column.categories for column in columns):
        return []
    return [name for name, feature in FEATURES.items() if max(feature.columns) < len(columns)]


@dataclass(frozen=True)
class Scaling:
    """scaled = (value - shift) / scale, for each column."""

    shift: Array
    scale: Array

    @classmethod
    def fit(cls, values: Array, standardize: bool) -> Scaling:
        if not standardize:
            return cls(np.zeros(values.shape[1]), np.ones(values.shape[1]))
        # The standard deviation of a constant column can be nonzero through rounding error.
        deviation = values.std(axis=0)
        has_variance = (values.max(axis=0) > values.min(axis=0)) & (deviation > 0)
        return cls(values.mean(axis=0), np.where(has_variance, deviation, 1))

    @classmethod
    def fit_to_range(cls, values: Array, low: float, high: float) -> Scaling:
        """Map each column's minimum to `low` and its maximum to `high`."""
        minimum, extent = values.min(axis=0), np.ptp(values, axis=0)
        scale = np.where(extent > 0, extent / (high - low), 1)
        return cls(minimum - low * scale, scale)

    def apply(self, values: Array) -> Array:
        return np.asarray((values - self.shift) / self.scale)

    def invert(self, scaled: Array) -> Array:
        return np.asarray(scaled * self.scale + self.shift)


@dataclass(frozen=True)
class Encoding:
    """Imputes missing values and scales, then computes features or one-hot encodes categories."""

    columns: tuple[InputColumn, ...]
    fill_values: Array  # For imputation: each column's mean or mode in the training split.
    scaling: Scaling
    features: tuple[str, ...] | None  # None uses all columns directly.

    @classmethod
    def fit(
        cls,
        columns: tuple[InputColumn, ...],
        train_inputs: Array,
        standardize: bool,
        features: Sequence[str],
        ignore_constant_columns: bool = False,
    ) -> Encoding:
        available = get_available_features(columns)
        is_default = tuple(features) == DEFAULT_FEATURES
        if not is_default and not (available and set(features) <= set(available)):
            key = "errors.data.features" if available else "errors.data.no_features"
            raise UserError(key, field="data.features", allowed=", ".join(available))
        fill_values = np.array(
            [_compute_fill_value(*pair) for pair in zip(columns, train_inputs.T, strict=True)]
        )
        scaling = Scaling.fit(
            np.where(np.isnan(train_inputs), fill_values, train_inputs), standardize
        )
        if ignore_constant_columns:
            # Training cannot adjust such a column's weights, so its input must always be 0.
            is_constant = ~(np.fmin.reduce(train_inputs) < np.fmax.reduce(train_inputs))
            scaling = Scaling(
                scaling.shift, np.where(is_constant, _CONSTANT_COLUMN_SCALE, scaling.scale)
            )
        selected = tuple(name for name in features if name in available)
        return cls(columns, fill_values, scaling, selected if available else None)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The name of each network input."""
        if self.features is not None:
            return self.features
        return tuple(
            name
            for column in self.columns
            for name in (
                [f"{column.name} = {category}" for category in column.categories]
                if column.categories
                else [column.name]
            )
        )

    def __call__(self, rows: Array) -> Array:
        imputed = np.where(np.isnan(rows), self.fill_values, rows)
        scaled = self.scaling.apply(imputed)
        blocks = [np.empty((len(rows), 0))]
        if self.features is not None:
            for feature in map(FEATURES.__getitem__, self.features):
                blocks.append(feature.operation(*(scaled[:, [index]] for index in feature.columns)))
        elif not any(column.categories for column in self.columns):
            return scaled
        else:
            for index, column in enumerate(self.columns):
                blocks.append(
                    imputed[:, [index]] == np.arange(len(column.categories))
                    if column.categories
                    else scaled[:, [index]]
                )
        return np.hstack(blocks)

    def parse_rows(self, rows: Sequence[Sequence[object]] | Array) -> Array:
        """Parse user-supplied `rows` of numbers, category names, and None for missing values."""
        table = np.empty((len(rows), len(self.columns)))
        for index, row in enumerate(rows):
            if len(row) != len(self.columns):
                raise UserError(
                    "errors.data.row_width",
                    field=f"inputs.{index}",
                    expected=len(self.columns),
                    found=len(row),
                )
            table[index] = [
                _parse_cell(cell, column, index)
                for cell, column in zip(row, self.columns, strict=True)
            ]
        return table


def _compute_fill_value(column: InputColumn, values: Array) -> float:
    present_values = values[~np.isnan(values)]
    if not present_values.size:
        return 0.0
    return float(
        np.bincount(present_values.astype(int)).argmax()
        if column.categories
        else present_values.mean()
    )


def _parse_cell(cell: object, column: InputColumn, row_index: int) -> float:
    if cell is None:
        return np.nan
    if column.categories:
        name = f"{cell:.15g}" if isinstance(cell, float) else str(cell)
        if name not in column.categories:
            raise UserError(
                "errors.data.category",
                field=f"inputs.{row_index}",
                column=column.name,
                found=name,
                allowed=", ".join(column.categories),
            )
        return column.categories.index(name)
    if not isinstance(cell, int | float | np.number):
        raise UserError(
            "errors.data.number", field=f"inputs.{row_index}", column=column.name, found=cell
        )
    return float(cell)
