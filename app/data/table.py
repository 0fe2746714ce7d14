"""A raw data set: not yet split, in its original units."""

from dataclasses import dataclass, replace
from typing import Literal

from ..nn.program import Array

# The square of this value still fits in a float32.
MAX_ABSOLUTE_VALUE = 1e18

Label = int | float | str
Task = Literal["classification", "regression"]
Split = Literal["random", "ordered", "none"]
Bounds = tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class InputColumn:
    """An input column. If `categories` is set, its values are indices into `categories`."""

    name: str
    categories: tuple[str, ...] | None = None

    @property
    def width(self) -> int:
        """The number of network inputs after one-hot encoding."""
        return len(self.categories) if self.categories else 1


def make_numbered_names(prefix: str, count: int) -> tuple[str, ...]:
    return tuple(f"{prefix}{index + 1}" for index in range(count))


@dataclass(frozen=True)
class Table:
    inputs: Array  # (rows, columns) of float64; NaN is a missing value.
    targets: Array  # (rows,) indices into `classes`, or (rows, outputs) values for regression.
    classes: tuple[Label, ...] | None = None
    columns: tuple[InputColumn, ...] = ()  # x1, x2, ... when empty.
    target_names: tuple[str, ...] = ()  # y1, y2, ... when empty.
    standardize: bool = False
    split: Split = "random"  # "ordered" tests on the last rows.
    bounds: Bounds | None = None  # Plot range of each column; None derives it from the data.
    name: str = ""  # Display name, such as the uploaded file's.
    row_labels: tuple[str, ...] | None = None  # The date or time of each row, as in the file.
    row_label_name: str = ""  # The column that `row_labels` came from.
    # Version 2 ignores constant inputs and scales targets into a bounded output's range.
    # Built-in data and tables stored before it use version 1, so that their runs are reproducible.
    scaling_version: Literal[1, 2] = 1

    def select_rows(self, indices: Array) -> Table:
        """Return the rows at `indices`, an array of integers."""
        labels = self.row_labels
        return replace(
            self,
            inputs=self.inputs[indices],
            targets=self.targets[indices],
            row_labels=labels and tuple(labels[index] for index in indices.tolist()),
        )
