"""A run's scores over time, in bounded memory."""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from ..nn.program import Array

# Stored histories have their columns in this order, so a new score is added at the end.
VALIDATION_SCORE_NAMES = ("validation_loss", "validation_accuracy")
SCORE_NAMES = (
    "train_loss",
    "test_loss",
    "train_accuracy",
    "test_accuracy",
    *VALIDATION_SCORE_NAMES,
)
COLUMNS = ("epoch", *SCORE_NAMES)
CAPACITY = 2048
# Each score's worst value, and the lowest training and validation loss, as (column, sign).
_EXTREME_COLUMNS, _EXTREME_SIGNS = np.array(
    [(column, 1 if name.endswith("loss") else -1) for column, name in enumerate(SCORE_NAMES, 1)]
    + [(COLUMNS.index(name), -1) for name in ("train_loss", "validation_loss")]
).T


def pad_scores(stored: Array, column_count: int) -> Array:
    """Extend the last axis to `column_count` with NaN, for scores that an older release lacked."""
    padded = np.full((*stored.shape[:-1], column_count), np.nan)
    padded[..., : stored.shape[-1]] = stored
    return padded


def downsample(rows: Array, bucket_count: int) -> Array:
    """Split `rows` into `bucket_count` equal epoch ranges, and keep the ends and extremes of each.

    Rows are selected, never averaged, so spikes are preserved.
    """
    if len(rows) <= 2 * bucket_count:
        return rows
    edges = np.linspace(rows[0, 0], rows[-1, 0], bucket_count, endpoint=False)
    starts = np.unique(np.searchsorted(rows[:, 0], edges))
    signed_scores = np.nan_to_num(rows[:, _EXTREME_COLUMNS] * _EXTREME_SIGNS)
    worst = np.maximum.reduceat(signed_scores, starts).repeat(
        np.diff(starts, append=len(rows)), axis=0
    )
    candidate_indices = np.where(signed_scores == worst, np.arange(len(rows))[:, np.newaxis], 0)
    extreme_indices = np.maximum.reduceat(candidate_indices, starts)
    return np.asarray(
        rows[np.union1d(extreme_indices, [starts, np.append(starts[1:], len(rows)) - 1])]
    )


class History:
    """One row of `COLUMNS` per epoch, downsampled whenever it reaches `CAPACITY` rows."""

    def __init__(self) -> None:
        self._rows = np.empty((CAPACITY, len(COLUMNS)))
        self._row_count = 0

    @property
    def rows(self) -> Array:
        return self._rows[: self._row_count]

    def set_rows(self, rows: Array) -> None:
        self._rows[: len(rows)] = pad_scores(rows, len(COLUMNS))
        self._row_count = len(rows)

    def add_row(self, epoch: int, scores: Sequence[float]) -> None:
        if self._row_count == CAPACITY:
            self.set_rows(downsample(self.rows, CAPACITY // 12))
        self._rows[self._row_count] = epoch, *scores
        self._row_count += 1

    def get_rows_after(self, epoch: float) -> Array:
        return self.rows[bisect_right(self.rows[:, 0], epoch) :]

    def truncate_after(self, epoch: int) -> None:
        self._row_count -= len(self.get_rows_after(epoch))
