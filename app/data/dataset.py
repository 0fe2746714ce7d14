"""A table prepared for training: split, encoded and scaled."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from ..nn.architecture import Architecture
from ..nn.examples import ArrayExamples, Examples
from ..nn.program import Array, Shape
from ..text import UserError
from .encoding import BOUNDED_OUTPUT_RANGES, Encoding, Scaling
from .sampling import sample_indices, shuffle_stratified
from .table import Bounds, InputColumn, Table, Task, make_numbered_names

SPLIT_NAMES = ("train", "test", "validation")


def split_rows(table: Table, test_fraction: float, seed: int) -> tuple[Array, Array]:
    row_count = len(table.inputs)
    rows = np.arange(row_count)
    test_count = (
        0 if table.split == "none" else min(round(row_count * test_fraction), row_count - 1)
    )
    if table.split == "random":
        rng = np.random.default_rng([seed, 1])
        rows = shuffle_stratified(rows, table.targets if table.classes else None, rng)
        if table.classes:
            # The classes now alternate, which would make every unshuffled batch the same mix.
            rng.shuffle(rows[: row_count - test_count])
            rng.shuffle(rows[row_count - test_count :])
    return rows[: row_count - test_count], rows[row_count - test_count :]


def split_off_validation(
    table: Table, train: Array, validation_fraction: float, seed: int
) -> tuple[Array, Array]:
    """Split `train` into training and validation rows. `validation_fraction` is of all rows."""
    if not validation_fraction:
        return train, train[:0]
    field, row_count = "data.validation_fraction", len(table.inputs)
    if table.split == "none":
        raise UserError("scores.errors.not_split", field=field)
    count = max(round(row_count * validation_fraction), 1)
    if count >= len(train):
        raise UserError(
            "scores.errors.no_training_rows",
            field=field,
            validation=count,
            test=row_count - len(train),
            rows=row_count,
        )
    candidates = train
    if table.split == "random":
        labels = table.targets if table.classes else None
        candidates = shuffle_stratified(train, labels, np.random.default_rng([seed, 2]))
    is_validation = np.isin(train, candidates[-count:])
    return train[~is_validation], train[is_validation]


class Dataset:
    """`train`, `validation` and `test` index the rows of the unscaled `inputs` and `targets`."""

    image_shape: Shape | None = None  # (channels, rows, columns), if each row is an image.
    _target_range: tuple[float, float] | None = None  # None standardizes the targets.

    def __init__(
        self,
        table: Table,
        test_fraction: float,
        seed: int,
        features: Sequence[str],
        validation_fraction: float = 0,
    ) -> None:
        self.table = table
        self.inputs, self.targets, self.classes = table.inputs, table.targets, table.classes
        train, self.test = split_rows(table, test_fraction, seed)
        self.train, self.validation = split_off_validation(table, train, validation_fraction, seed)
        columns = table.columns or tuple(
            map(InputColumn, make_numbered_names("x", table.inputs.shape[1]))
        )
        self.encoding = Encoding.fit(
            columns,
            table.inputs[self.train],
            table.standardize,
            features,
            table.scaling_version > 1,
        )

    @property
    def task(self) -> Task | Literal["detection"]:
        return "classification" if self.classes else "regression"

    @property
    def labels(self) -> Array | None:
        return self.targets if self.classes else None

    @property
    def splits(self) -> dict[str, Array]:
        """The rows of each split that has any, by name."""
        return {name: rows for name in SPLIT_NAMES if len(rows := getattr(self, name))}

    def sample_indices(self, rows: Array, max_count: int) -> Array:
        """Return the indices into `rows` of a fixed sample, stratified by class."""
        labels = self.labels
        return sample_indices(len(rows), max_count, None if labels is None else labels[rows])

    def sample_rows(self, rows: Array, max_count: int) -> Array:
        return np.asarray(rows[self.sample_indices(rows, max_count)])

    @cached_property
    def class_counts(self) -> Array:
        """The number of training rows in each class."""
        return np.bincount(self.targets[self.train], minlength=len(self.classes or ()))

    @cached_property
    def majority_accuracies(self) -> dict[str, float]:
        """Each split's accuracy if the most frequent training class is always predicted."""
        is_majority = self.targets == self.class_counts.argmax()
        return {name: float(is_majority[rows].mean()) for name, rows in self.splits.items()}

    def compute_balanced_weights(self) -> tuple[float, ...]:
        """Return N / (K N_c) for each of the K classes with training rows, and 1 for any other."""
        counts = self.class_counts.tolist()
        mean_count = len(self.train) / int(np.count_nonzero(counts))
        return tuple(mean_count / count if count else 1.0 for count in counts)

    @property
    def input_shape(self) -> Shape:
        return (len(self.encoding.names),)

    @property
    def target_names(self) -> tuple[str, ...]:
        count = 1 if self.classes else self.targets.shape[1]
        return self.table.target_names or (make_numbered_names("y", count) if count > 1 else ("y",))

    @cached_property
    def target_scaling(self) -> Scaling:
        """For regression: the scaling from the table's units to the network's outputs."""
        if self._target_range:
            return Scaling.fit_to_range(self.targets[self.train], *self._target_range)
        return Scaling.fit(self.targets[self.train], self.table.standardize)

    def adapt_to_output(self, output: str) -> Dataset:
        """Return this data set with its regression targets scaled for the activation `output`."""
        target_range = BOUNDED_OUTPUT_RANGES.get(output)
        if self.classes or self.table.scaling_version == 1 or target_range == self._target_range:
            return self
        adapted = copy(self)
        adapted._target_range = target_range
        vars(adapted).pop("target_scaling", None)
        return adapted

    @cached_property
    def bounds(self) -> Bounds:
        """The plot range of each column."""
        if self.table.bounds:
            return self.table.bounds
        imputed = np.where(np.isnan(self.inputs), self.encoding.fill_values, self.inputs)
        low, high = imputed.min(axis=0), imputed.max(axis=0)
        margin = np.where(high > low, (high - low) * 0.12, np.maximum(np.abs(high), 1))
        return tuple(zip((low - margin).tolist(), (high + margin).tolist(), strict=True))

    def count_output_units(self, output: str) -> int:
        if not self.classes:
            return int(self.targets.shape[1])
        return 1 if len(self.classes) == 2 and output != "softmax" else len(self.classes)

    def get_network_targets(self, output: str) -> Array:
        """Return the target output for each row, with shape (rows, output units)."""
        if not self.classes:
            return self.target_scaling.apply(self.targets)
        return np.asarray(self.get_class_targets(output)[self.targets])

    def get_class_targets(self, output: str) -> Array:
        """Return the target output for each class, with shape (classes, output units)."""
        one_hot = np.eye(len(self.classes or ()))[:, -self.count_output_units(output) :]
        return 2 * one_hot - 1 if output == "tanh" else one_hot

    def create_examples(self, architecture: Architecture, dtype: DTypeLike) -> Examples:
        targets = self.get_network_targets(architecture.output)
        return ArrayExamples(self.encoding(self.inputs), targets, dtype)
