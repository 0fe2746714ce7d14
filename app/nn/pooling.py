"""Pooling: each window of a feature map is reduced to one number. It has no parameters.

`cells` has one (..., channels, output rows, output columns, samples) view per window element. A
backward function returns each cell's error, and may store them in the buffers `cell_errors`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .program import Array, Program, Shape
from .tape import Parameter, Tape, Tensor
from .window import Window


def max_pool(program: Program, cells: list[Array], out: Array) -> None:
    """The maximum of the window."""
    _reduce_cells(program, np.maximum, cells, out)


def max_pool_backward(
    program: Program, cells: list[Array], pooled: Array, error: Array, cell_errors: list[Array]
) -> list[Array]:
    """Route the whole error to the maximum; on a tie, to the first, as in PyTorch."""
    is_maximum, remaining_error = np.empty(error.shape, bool), error
    for cell, cell_error in zip(cells[:-1], cell_errors, strict=False):
        program(np.equal, cell, pooled, out=is_maximum)
        program(np.multiply, remaining_error, is_maximum, out=cell_error)
        program(np.subtract, remaining_error, cell_error, out=cell_errors[-1])
        remaining_error = cell_errors[-1]
    return [*cell_errors[:-1], remaining_error]


def average_pool(program: Program, cells: list[Array], out: Array) -> None:
    """The mean of the window. Padding counts as zeros, as in PyTorch."""
    _reduce_cells(program, np.add, cells, out)
    program(np.multiply, out, 1 / len(cells), out=out)


def average_pool_backward(
    program: Program, cells: list[Array], pooled: Array, error: Array, cell_errors: list[Array]
) -> list[Array]:
    """Give every cell error / (number of cells)."""
    program(np.multiply, error, 1 / len(cells), out=cell_errors[0])
    return [cell_errors[0]] * len(cells)


def _reduce_cells(program: Program, combine: np.ufunc, cells: list[Array], out: Array) -> None:
    accumulator, *remaining_cells = cells
    if not remaining_cells:
        program(np.copyto, out, accumulator)
    for cell in remaining_cells:
        program(combine, accumulator, cell, out=out)
        accumulator = out


@dataclass(frozen=True)
class PoolingOperation:
    function: Callable[[Program, list[Array], Array], None]
    backward_function: Callable[[Program, list[Array], Array, Array, list[Array]], list[Array]]
    padding_value: float


POOLS = {
    "max": PoolingOperation(max_pool, max_pool_backward, -np.inf),
    "average": PoolingOperation(average_pool, average_pool_backward, 0.0),
}


@dataclass(frozen=True)
class Pooling:
    kind: str
    window: Window

    def get_output_shape(self, below: Shape) -> Shape:
        return self.window.get_output_shape(below[0], below)

    def get_weight_shape(self, below: Shape) -> Shape:
        return (0, 0)

    def record_connection(self, tape: Tape, below: Tensor, weights: Parameter) -> Tensor:
        operation = POOLS[self.kind]
        z = tape.allocate_tensor(self.get_output_shape(below.shape))
        cells = self.window.view_cells(self.window.pad_maps(tape, below, operation.padding_value))
        operation.function(tape.forward, cells, z.view_as_maps(z.value))

        @tape.register_backward
        def backward(program: Program) -> None:
            if below.requires_grad:
                window, error = self.window, z.view_as_maps(z.error)
                with window.open_padded_error(program, below) as maps:
                    views = window.view_cells(maps)
                    # Without overlap, the errors are written directly into the maps.
                    buffers = [np.empty_like(error) for _ in views] if window.overlaps else views
                    window.clear_errors(program, maps, views)
                    cell_errors = operation.backward_function(
                        program, cells, z.view_as_maps(z.value), error, buffers
                    )
                    window.add_errors(program, views, cell_errors)

        return z
