"""Convolution: a small dense layer whose weights are shared by every position in the image.

    z[f, r, k] = b[f] + the sum over c, u, v of W[f, c, u, v] a_below[c, r stride + u, k stride + v]

With each window written as a column, both passes are the matrix products of dense.py. As in
PyTorch, the filter is not flipped.
"""

from dataclasses import dataclass

import numpy as np

from .program import Array, Program, Shape
from .tape import Parameter, Tape, Tensor
from .window import COLUMN_AXIS, Window


@dataclass(frozen=True)
class Convolution:
    filters: int
    window: Window

    def get_output_shape(self, below: Shape) -> Shape:
        return self.window.get_output_shape(self.filters, below)

    def get_weight_shape(self, below: Shape) -> Shape:
        return (self.filters, below[0], self.window.size, self.window.size)

    def record_connection(self, tape: Tape, below: Tensor, weights: Parameter) -> Tensor:
        z = tape.allocate_tensor(self.get_output_shape(below.shape))
        patches = Patches(tape, self.window, below)

        def view_filters(matrix: Array) -> Array:
            """View `matrix` without its biases, in patch order: (..., filters, u, c, v)."""
            shape = (*tape.ensemble_shape, *self.get_weight_shape(below.shape))
            return matrix[..., :-1].reshape(shape, copy=False).swapaxes(-2, -3)

        def view_by_row(array: Array) -> Array:
            """View `array` as (..., rows, filters, columns * samples)."""
            return array.reshape((*tape.ensemble_shape, *z.shape[:2], -1), copy=False).swapaxes(
                -2, -3
            )

        filters = np.empty(view_filters(weights.value).shape, tape.dtype)
        matrix = filters.reshape(*tape.ensemble_shape, 1, self.filters, -1)
        sums = z.view_by_channel(z.value)
        tape.forward(np.copyto, filters, view_filters(weights.value))
        tape.forward.record_matmul(matrix, patches.value, out=view_by_row(z.value))
        tape.forward(np.add, sums, weights.value[..., -1:], out=sums)

        @tape.register_backward
        def backward(program: Program) -> None:
            # A weight is shared, so -dJ/dw is summed over positions as well as samples.
            row_gradients = tape.allocate_buffer(z.shape[1], *matrix.shape[-2:])
            program.record_matmul(view_by_row(z.error), patches.value.mT, out=row_gradients)
            row_gradients = row_gradients.reshape(*row_gradients.shape[:-1], *filters.shape[-3:])
            program(
                np.add.reduce, row_gradients, axis=-5, out=view_filters(weights.negative_gradient)
            )
            ones = np.ones((sums.shape[-1], 1), tape.dtype)
            program.record_matmul(
                z.view_by_channel(z.error), ones, out=weights.negative_gradient[..., -1:]
            )
            if below.requires_grad:
                error = np.empty(patches.value.shape, tape.dtype)
                program.record_matmul(matrix.mT, view_by_row(z.error), out=error)
                patches.record_backward(program, error)

        return z


class Patches:
    """The windows as columns: `value` is (..., output rows, u * c * v, output columns * samples).

    Vertically adjacent windows share image lines. Each line is therefore copied only once, as
    (c, v, output columns, samples), and a row's matrix is a view of `size` successive lines.
    """

    def __init__(self, tape: Tape, window: Window, below: Tensor) -> None:
        self._window, self._below = window, below
        shifted = self._view_shifted(window.pad_maps(tape, below))
        self._lines = np.empty(shifted.shape, tape.dtype)
        tape.forward(np.copyto, self._lines, shifted)
        self._stacked = np.moveaxis(window.view_strided(self._lines, -5), 0, -5)
        *leading, u, c, v, columns, samples = self._stacked.shape
        self.value = self._stacked.reshape((*leading, u * c * v, columns * samples), copy=False)

    def _view_shifted(self, maps: Array) -> Array:
        """View `maps` as (..., lines, c, v, output columns, samples)."""
        return np.moveaxis(self._window.view_strided(maps, COLUMN_AXIS), 0, -3).swapaxes(-4, -5)

    def record_backward(self, program: Program, error: Array) -> None:
        """Accumulate `error`, shaped like `value`, into the lines and then into the input maps."""
        window, lines = self._window, np.empty_like(self._lines)
        row_errors = np.moveaxis(error.reshape(self._stacked.shape), -5, 0)
        window.accumulate_errors(
            program, lines, list(window.view_strided(lines, -5)), list(row_errors)
        )
        column_errors = np.moveaxis(lines.swapaxes(-4, -5), -3, 0)
        with window.open_padded_error(program, self._below) as maps:
            window.accumulate_errors(
                program, maps, list(window.view_strided(maps, COLUMN_AXIS)), list(column_errors)
            )
