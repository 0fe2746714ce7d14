"""The sliding window shared by convolution and pooling, and its receptive field.

Maps are (..., channels, rows, columns, samples). With the samples last, each pixel is a contiguous
block of memory, which NumPy copies and compares quickly.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .program import Array, Program, Shape
from .tape import Tape, Tensor

ROW_AXIS, COLUMN_AXIS = -3, -2


@dataclass(frozen=True)
class Window:
    size: int
    stride: int = 1
    padding: int = 0

    @property
    def overlaps(self) -> bool:
        return self.stride < self.size

    def count_positions(self, side: int) -> int:
        """Return the positions along `side`: floor((side + 2 padding - size) / stride) + 1."""
        return (side + 2 * self.padding - self.size) // self.stride + 1

    def get_output_shape(self, channels: int, below: Shape) -> Shape:
        return (channels, *map(self.count_positions, below[1:]))

    def view_strided(self, array: Array, axis: int) -> Array:
        """Return a view whose [u] is `array` with only the indices u, u + stride, ... on `axis`.

        Those are the values under the window's u-th row (or column) at each of its positions.
        """
        windows = sliding_window_view(array.swapaxes(axis, -1), self.size, -1, writeable=True)
        return np.moveaxis(windows[..., :: self.stride, :], -1, 0).swapaxes(axis, -1)

    def view_cells(self, maps: Array) -> list[Array]:
        """Return one strided view of `maps` for each window element, in row-major order."""
        return [
            cell
            for row in self.view_strided(maps, ROW_AXIS)
            for cell in self.view_strided(row, COLUMN_AXIS)
        ]

    def accumulate_errors(
        self, program: Program, total: Array, views: Sequence[Array], contributions: Sequence[Array]
    ) -> None:
        """Add `contributions` to `views` of `total`: a pixel's error sums over its windows."""
        self.clear_errors(program, total, views)
        self.add_errors(program, views, contributions)

    def clear_errors(self, program: Program, total: Array, views: Sequence[Array]) -> None:
        """Zero `total`, unless `add_errors` will overwrite all of it."""
        if self.overlaps or sum(view.size for view in views) < total.size:
            program(total.fill, 0)

    def add_errors(
        self, program: Program, views: Sequence[Array], contributions: Sequence[Array]
    ) -> None:
        for view, contribution in zip(views, contributions, strict=True):
            if self.overlaps:
                program(np.add, view, contribution, out=view)
            elif contribution is not view:
                program(np.copyto, view, contribution)

    def pad_maps(self, tape: Tape, below: Tensor, padding_value: float = 0.0) -> Array:
        """Return the maps of `below`, padded on every side with `padding_value`."""
        maps = below.view_as_maps(below.value)
        if not self.padding:
            return maps
        padded_maps, interior = self._allocate_padded(maps, padding_value)
        tape.forward(np.copyto, interior, maps)
        return padded_maps

    @contextmanager
    def open_padded_error(self, program: Program, below: Tensor) -> Iterator[Array]:
        """Yield a buffer for the padded maps' error, and copy its interior to `below.error`."""
        error = below.view_as_maps(below.error)
        if not self.padding:
            yield error
            return
        padded_maps, interior = self._allocate_padded(error, 0)
        yield padded_maps
        program(np.copyto, error, interior)

    def _allocate_padded(self, template: Array, padding_value: float) -> tuple[Array, Array]:
        *leading, rows, columns, samples = template.shape
        pad = self.padding
        padded_maps = np.full(
            (*leading, rows + 2 * pad, columns + 2 * pad, samples), padding_value, template.dtype
        )
        return padded_maps, padded_maps[..., pad:-pad, pad:-pad, :]


@dataclass(frozen=True)
class ReceptiveField:
    """Cell k of a row depends on `size` pixels from `start + k * jump`. The default is a pixel."""

    size: int = 1
    jump: int = 1
    start: int = 0  # Negative when the first cell's field includes padding.

    def apply_window(self, window: Window) -> ReceptiveField:
        """Return the field of the next layer, which applies `window` to this layer's maps."""
        return ReceptiveField(
            self.size + (window.size - 1) * self.jump,
            self.jump * window.stride,
            self.start - window.padding * self.jump,
        )

    def get_box(self, row: int, column: int) -> dict[str, int]:
        top, left = self.start + row * self.jump, self.start + column * self.jump
        return {"top": top, "left": left, "size": self.size}
