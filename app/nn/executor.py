# cython: boundscheck=False, wraparound=False
"""Walks a table of NumPy inner loops. Cython compiles this file to the optional `_executor`.

A row of the table describes one loop, in the columns named below. lowering.py writes the rows.
"""

import cython
from cython.cimports.inner_loop import InnerLoop
from cython.cimports.libc.string import memcpy
from cython.cimports.numpy import npy_intp, ufunc

TABLE_VERSION = 2  # Increment it here and in lowering.py when the columns change.

FUNCTION = cython.declare(cython.int, 0)  # The inner loop's address, or 0 for a Python call.
DATA = cython.declare(cython.int, 1)  # The inner loop's last argument.
POINTERS = cython.declare(cython.int, 2)  # 3 operand addresses.
DIMENSIONS = cython.declare(cython.int, 5)  # 4 sizes.
STEPS = cython.declare(cython.int, 9)  # 9 strides.
NEXT_ROW = cython.declare(cython.int, 18)  # The distance to the call's next row, or 0.
OUTER_AXES = cython.declare(cython.int, 19)  # A size and 3 strides per outer axis, then 0.


def get_ufunc_loop(function: ufunc, index: cython.int):
    """Return the addresses of the inner loop for `function.types[index]` and of its data."""
    data: cython.p_void = function.data[index] if function.data else cython.NULL
    return cython.cast(npy_intp, function.functions[index]), cython.cast(npy_intp, data)


def get_copy_loop(item_size: npy_intp):
    """Return the address and the data of an inner loop that copies items of `item_size` bytes."""
    return cython.cast(npy_intp, cython.cast(cython.p_void, copy_items)), item_size


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def copy_items(
    pointers: cython.pp_char,
    dimensions: cython.pointer[npy_intp],
    steps: cython.pointer[npy_intp],
    item_size: cython.p_void,
) -> cython.void:
    size: npy_intp = cython.cast(npy_intp, item_size)
    index: npy_intp
    if steps[0] == size and steps[1] == size:
        memcpy(pointers[1], pointers[0], dimensions[0] * size)
    elif size == 4:  # A constant size compiles to one instruction instead of a call.
        for index in range(dimensions[0]):
            memcpy(pointers[1] + index * steps[1], pointers[0] + index * steps[0], 4)
    else:
        for index in range(dimensions[0]):
            memcpy(pointers[1] + index * steps[1], pointers[0] + index * steps[0], size)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def run_axis(
    row: cython.pointer[npy_intp],
    axis: cython.pointer[npy_intp],
    first: npy_intp,
    second: npy_intp,
    third: npy_intp,
) -> cython.void:
    """Call the inner loop of `row` at every index of `axis` and of the axes after it."""
    index: npy_intp
    pointers = cython.declare(cython.p_char[3])  # A copy, because an inner loop may advance them.
    if axis[0]:
        for index in range(axis[0]):
            run_axis(
                row,
                axis + 4,
                first + index * axis[1],
                second + index * axis[2],
                third + index * axis[3],
            )
    else:
        pointers[0] = cython.cast(cython.p_char, first)
        pointers[1] = cython.cast(cython.p_char, second)
        pointers[2] = cython.cast(cython.p_char, third)
        cython.cast(InnerLoop, row[FUNCTION])(
            pointers, row + DIMENSIONS, row + STEPS, cython.cast(cython.p_void, row[DATA])
        )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def run_rows(row: cython.pointer[npy_intp]) -> cython.void:
    run_axis(row, row + OUTER_AXES, row[POINTERS], row[POINTERS + 1], row[POINTERS + 2])
    if row[NEXT_ROW]:
        run_rows(row + row[NEXT_ROW])


@cython.cclass
class Executor:
    """Runs `calls[i]` as the row of `table` that starts at `offsets[i]`.

    The table holds raw addresses, which stay valid because `calls` references every operand.
    """

    calls: tuple
    table: npy_intp[::1]
    offsets: npy_intp[::1]

    def __init__(self, calls, table, offsets):
        self.calls = tuple((call[0], call[1:]) for call in calls)
        self.table = table
        self.offsets = offsets

    def run(self, count: npy_intp):
        """Run the first `count` calls."""
        index: npy_intp = 0
        row: cython.pointer[npy_intp]
        count = min(count, len(self.calls))
        while index < count:
            if self.table[self.offsets[index] + FUNCTION] == 0:
                function, arguments = self.calls[index]
                function(*arguments)
                index += 1
                continue
            with cython.nogil:
                while index < count:
                    row = cython.address(self.table[self.offsets[index]])
                    if row[FUNCTION] == 0:
                        break
                    run_rows(row)
                    index += 1
