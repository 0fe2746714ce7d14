"""Training examples in the network's layout, and their division into batches."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import DTypeLike

from .program import Array, Shape

Loader = Callable[[Array], object]


class Examples(Protocol):
    def create_loader(self, block: Array) -> Loader:
        """Return a function that copies the given rows into `block` (see `Propagation`)."""


class ArrayExamples:
    """Examples held in memory. `inputs` and `targets` have one row per example."""

    def __init__(self, inputs: Array, targets: Array, dtype: DTypeLike) -> None:
        self._columns = np.empty((inputs.shape[1] + 1 + targets.shape[1], len(inputs)), dtype)
        np.concatenate([inputs.T, np.ones((1, len(inputs))), targets.T], out=self._columns)

    def create_loader(self, block: Array) -> Loader:
        take = self._columns.astype(block.dtype, copy=False).take
        # With "clip", NumPy writes to `block` directly; the default mode buffers the output.
        return lambda rows: take(rows, 1, block, "clip")


class Batches:
    """One epoch's order of the training rows, split into batches, and the count completed."""

    def __init__(self, rows: Array, ensemble_shape: Shape, min_size: int) -> None:
        self._rows = rows
        self._min_size = min_size
        self.order = np.empty((*ensemble_shape, len(rows)), np.intp)
        self._orders = list(self.order.reshape(-1, len(rows)))
        self.size = 0
        self.count = 0
        self.completed_count = 0

    def shuffle(self, rngs: Sequence[np.random.Generator]) -> None:
        """Shuffle each network's order with its generator in `rngs`. With none, keep row order."""
        self.order[...] = self._rows
        for rng, order in zip(rngs, self._orders, strict=False):
            rng.shuffle(order)

    def set_batch_size(self, size: int) -> None:
        """Split into batches of `size`. A remainder below `min_size` joins the last full batch."""
        row_count = len(self._rows)
        size = min(max(size, self._min_size), row_count)
        if size == self.size:
            return
        full_count, remainder = divmod(row_count, size)
        if 0 < remainder < self._min_size:
            full_count -= 1
        ensemble_shape = self.order.shape[:-1]
        self._full_batches = (
            self.order[..., : full_count * size]
            .reshape(*ensemble_shape, full_count, size)
            .swapaxes(0, -2)
        )
        self._last_batch = self.order[np.newaxis, ..., full_count * size :]
        self.size, self.count = size, full_count + (full_count * size < row_count)

    def get_next_batches(self, limit: int) -> Array:
        """Return the row indices of up to `limit` next batches, as (batches, ..., samples)."""
        if self.completed_count < len(self._full_batches):
            return self._full_batches[self.completed_count : self.completed_count + limit]
        return self._last_batch
