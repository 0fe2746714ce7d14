"""Ranks the columns that could be the target, and infers the task."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from ...nn.program import Array
from ..table import Task
from . import column_names
from .cells import casefold_cell, sample_evenly
from .columns import ParsedColumn
from .limits import MAX_CATEGORIES

# An integer column with more distinct values needs further evidence to count as classes.
_MAX_INFERRED_CLASSES = 10
_MAX_CANDIDATES = 5
# A table with this many columns may hold pixels, where one sparse column resembles a rare class.
_WIDE_TABLE_COLUMNS = 16
# The best candidate must lead the second by more than this.
_DECISIVE_MARGIN = 1.0
_NAME_SCORES = (
    (column_names.EXPLICIT_TARGET, 12.0),
    (column_names.OUTCOME, 5.0),
    (column_names.PREDICTED_QUANTITY, 4.0),
)


@dataclass(frozen=True)
class TargetCandidate:
    indices: tuple[int, ...]  # One column, or a block of outputs.
    score: float


@dataclass(frozen=True)
class _ColumnProfile:
    """Statistics of a sample of a column's values."""

    name: str
    is_text: bool
    distinct: Array
    mode_fraction: float
    missing_fraction: float
    is_integer: bool
    is_discrete: bool  # Whether the values could be class labels.

    @classmethod
    def from_column(cls, column: ParsedColumn) -> _ColumnProfile:
        values = column.present_values
        if len(values) > 5_000:
            # A random sample, because a stride can alias with periodic labels.
            extremes = [values.min(), values.max()]
            values = np.append(np.random.default_rng(0).choice(values, 5_000), extremes)
        distinct, counts = np.unique(values, return_counts=True)
        is_text, is_integer = column.categories is not None, _are_integers(distinct)
        has_few_codes = is_integer and 2 <= len(distinct) <= _get_max_class_count(values)
        return cls(
            column.name,
            is_text,
            distinct,
            counts.max(initial=0) / max(len(values), 1),
            column.missing_count / len(column.values),
            is_integer,
            is_text or (has_few_codes and np.ptp(distinct) < 30),
        )

    def is_within_range_of(self, other: _ColumnProfile) -> bool:
        """Whether both hold integers, and `other` spans this column's values."""
        if self.is_text or other.is_text or not (self.is_integer and other.is_integer):
            return False
        return bool(
            other.distinct[0] <= self.distinct[0] <= self.distinct[-1] <= other.distinct[-1]
        )


def _are_integers(values: Array) -> bool:
    return bool((values == values.round()).all())


def _get_max_class_count(values: Array) -> float:
    return min(_MAX_INFERRED_CLASSES, len(values) / 2)


def is_binary(column: ParsedColumn) -> bool:
    """Whether every cell of a numeric column is 0 or 1."""
    return column.kind == "number" and bool(((column.values == 0) | (column.values == 1)).all())


def is_one_hot(columns: Sequence[ParsedColumn]) -> bool:
    if len(columns) < 2 or not all(map(is_binary, columns)):
        return False
    return bool((np.sum([column.values for column in columns], axis=0) == 1).all())


def _find_one_hot_prefix(columns: Sequence[ParsedColumn], indices: list[int]) -> list[int]:
    """Return the shortest prefix of `indices` whose columns are one-hot, leaving an input."""
    total = np.zeros(len(columns[0].values))
    for count, index in enumerate(takewhile(lambda i: is_binary(columns[i]), indices[:-1]), 1):
        total += columns[index].values
        if count > 1 and (total == 1).all():
            # In a short table, such as a truth table, two columns can be complements by chance.
            return sorted(indices[:count]) if count > 2 or len(total) > 16 else []
    return []


def find_output_blocks(columns: Sequence[ParsedColumn]) -> list[TargetCandidate]:
    """Find numbered outputs (Y1, Y2) at the end, and one-hot columns at either end."""
    indices = [index for index, column in enumerate(columns) if column.is_usable]
    numbered_indices = sorted(
        takewhile(
            lambda index: (
                columns[index].kind == "number"
                and column_names.NUMBERED_OUTPUT.matches(columns[index].name)
            ),
            indices[::-1],
        )
    )
    if 1 < len(numbered_indices) < len(indices):
        return [TargetCandidate(tuple(numbered_indices), 10)]
    # One-hot columns can also be an encoded input, so a named target outranks them.
    blocks = (
        (_find_one_hot_prefix(columns, indices[::-1]), 4.6),
        (_find_one_hot_prefix(columns, indices), 2.5),
    )
    return [TargetCandidate(tuple(block), score) for block, score in blocks if block]


def _score_first_position(first: _ColumnProfile, others: Sequence[_ColumnProfile]) -> float:
    """A label often precedes numeric measurements."""
    if not first.is_discrete or len(others) < 2:
        return 0
    if any(other.is_text for other in others):
        return 2.5 if column_names.CLASS_LABEL.matches(first.name) else 0
    measurement_count = sum(not other.is_discrete for other in others)
    has_most_values = all(len(other.distinct) < len(first.distinct) for other in others)
    if first.is_text or (has_most_values and len(others) >= _WIDE_TABLE_COLUMNS):
        return 3.5
    if 2 * measurement_count <= len(others) or first.mode_fraction > 0.8:
        return 0
    return 3.5 if measurement_count >= 4 else 2


def _score_last_position(last: _ColumnProfile, others: Sequence[_ColumnProfile]) -> float:
    """The last column is the conventional target, especially if its type differs from the rest."""
    neighbors = others[-3:] if len(others) >= _WIDE_TABLE_COLUMNS else others[-1:]
    resembles_neighbor = any(map(last.is_within_range_of, neighbors))
    if last.is_discrete and not resembles_neighbor:
        return 5
    if last.is_discrete:
        is_sparse_pixel = len(others) >= _WIDE_TABLE_COLUMNS and last.mode_fraction > 0.9
        return 0 if is_sparse_pixel else 2
    if last.mode_fraction >= 0.95:
        return 0
    is_only_integer = last.is_integer and not any(other.is_integer for other in others[1:])
    return 4.5 if is_only_integer else 3


def _score_columns(profiles: Sequence[_ColumnProfile]) -> list[float]:
    scores = [float(profile.is_discrete) for profile in profiles]
    scores[0] += _score_first_position(profiles[0], profiles[1:])
    scores[-1] += _score_last_position(profiles[-1], profiles[:-1])
    # Where most of many columns have gaps, every complete discrete column may be an outcome.
    incomplete_count = sum(profile.missing_fraction > 0.05 for profile in profiles)
    is_mostly_incomplete = 2 * incomplete_count > max(len(profiles), _WIDE_TABLE_COLUMNS)
    is_mostly_incomplete &= not profiles[-1].is_text
    names = {casefold_cell(profile.name) for profile in profiles}
    for index, profile in enumerate(profiles):
        if is_mostly_incomplete and profile.is_discrete and profile.mode_fraction < 0.9:
            scores[index] = 3 if profile.missing_fraction == 0 else scores[index]
        if profile.missing_fraction:
            scores[index] *= 0.75 if profile.missing_fraction < 0.02 else 0.4
        is_coordinate = casefold_cell(profile.name) == "y" and "x" in names
        if not is_coordinate or index == len(profiles) - 1:
            scores[index] += next(
                (score for pattern, score in _NAME_SCORES if pattern.matches(profile.name)), 0
            )
    return scores


def rank_targets(columns: Sequence[ParsedColumn]) -> list[TargetCandidate]:
    """Return the most likely targets, best first, by name, position, type, balance and gaps."""
    profiles = {
        index: profile
        for index, column in enumerate(columns)
        if column.is_usable
        and len((profile := _ColumnProfile.from_column(column)).distinct) > 1
        and not column_names.YEAR.matches(column.name)
    }
    if not profiles:
        return [TargetCandidate((len(columns) - 1,), 0)]
    candidates = find_output_blocks(columns)
    block_indices = {index for block in candidates for index in block.indices}
    candidates += [
        TargetCandidate((index,), score)
        for index, score in zip(profiles, _score_columns(list(profiles.values())), strict=True)
        if index not in block_indices
    ]
    # An empty "label" column must cause an error, not pass the role to another column.
    candidates += [
        TargetCandidate((index,), _NAME_SCORES[0][1])
        for index, column in enumerate(columns)
        if column.kind == "empty" and column_names.is_target_name(column.name)
    ]
    candidates.sort(key=lambda candidate: (candidate.score, candidate.indices), reverse=True)
    return [
        candidate
        for rank, candidate in enumerate(candidates[:_MAX_CANDIDATES])
        if rank == 0 or candidate.score > 0 or is_ambiguous([candidates[0], candidate])
    ]


def is_ambiguous(candidates: Sequence[TargetCandidate]) -> bool:
    return len(candidates) > 1 and candidates[0].score - candidates[1].score <= _DECISIVE_MARGIN


def _are_unordered_codes(target: ParsedColumn, inputs: Sequence[ParsedColumn]) -> bool:
    """Whether the inputs differ between codes, and no less between consecutive codes.

    For a quantity, the inputs' means change gradually from one value to the next.
    """
    between_variance = step_variance = within_variance = 0.0
    for column in sample_evenly([column for column in inputs if column.kind == "number"], 20):
        is_present = ~np.isnan(column.values + target.values)
        values = column.values[is_present]
        _, codes, counts = np.unique(
            target.values[is_present], return_inverse=True, return_counts=True
        )
        if len(counts) > 2 and not column.error and values.std() > 0:
            values = values / values.std()
            means = np.bincount(codes, values) / counts
            between_variance += means.var()
            step_variance += np.mean(np.diff(means) ** 2) / 2
            within_variance += (values - means[codes]).var() * np.mean(1 / counts)
    return bool(step_variance > 0.5 * between_variance and step_variance > 4 * within_variance)


def infer_task(targets: Sequence[ParsedColumn], inputs: Sequence[ParsedColumn]) -> Task:
    if len(targets) > 1:
        return "classification" if is_one_hot(targets) else "regression"
    [target] = targets
    if target.categories is not None or target.kind == "text":
        return "classification"
    values = target.present_values
    distinct = np.unique(values)
    if len(distinct) == 2:
        return "classification"
    if target.error or not _are_integers(distinct) or not 0 < len(distinct) <= MAX_CATEGORIES:
        return "regression"
    are_repeated_codes = np.ptp(distinct) < 1.2 * len(distinct) and len(values) >= 3 * len(distinct)
    is_classification = (
        len(distinct) <= _get_max_class_count(values)
        or column_names.CLASS_LABEL.matches(target.name)
        or (are_repeated_codes and _are_unordered_codes(target, inputs))
    )
    return "classification" if is_classification else "regression"
