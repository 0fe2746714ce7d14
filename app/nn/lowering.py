"""Translates recorded calls into the table of NumPy inner loops that executor.py walks.

On every call NumPy resolves types, broadcasts and checks for overlap before it runs an inner loop.
For small arrays that takes several times as long as the loop, so it is done here once. The loops
are NumPy's own, so the results have the same bits. A call that casts, or whose operands partly
overlap, stays a Python call. The import fails if the extension is not built.
"""

from collections.abc import Sequence
from functools import cache, partial
from operator import setitem
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._executor import TABLE_VERSION, Executor, get_copy_loop, get_ufunc_loop

if TABLE_VERSION != 2:
    raise ImportError("The extension was built from another version of executor.py.")

type Call = tuple[Any, ...]
type Loop = tuple[int, int]
type Row = list[int]

_NEXT_ROW_COLUMN = 18
# `matmul` computes a column times a row one element at a time. That is faster than one loop for
# each row of the result only if the rows have these lengths.
_SHORT_ROW_LENGTHS = range(2, 5)
_ZEROS = {code: np.zeros((), code) for code in np.typecodes["Float"]}


def compile_calls(calls: Sequence[Call]) -> tuple[Executor, bool]:
    """Return an executor for `calls`, and whether any of them remains a Python call."""
    table = [0]  # The row of every Python call.
    offsets: dict[int, int] = {}
    for key, call in {id(call): call for call in calls}.items():  # Lower repeated calls once.
        row = _lower_call(*call)
        offsets[key] = len(table) if row else 0
        table += row or ()
    call_offsets = np.array([offsets[id(call)] for call in calls], np.intp)
    return Executor(calls, np.array(table, np.intp), call_offsets), 0 in offsets.values()


def _lower_call(function: Any, *operands: Any) -> Row | None:
    if isinstance(function, partial):
        options = dict(function.keywords)
        function, operands = function.func, (*operands, options.pop("out", None))
        if function == np.maximum.reduce and options == {"axis": -2, "keepdims": True}:
            return _lower_column_maximum(*operands)
        if options:
            return None
    if function is setitem:
        out, _, source = operands
        operands = source, out
    if not all(isinstance(operand, np.ndarray) and operand.size for operand in operands):
        return None
    if function is setitem:
        is_plain_copy = source.dtype == out.dtype
        return _lower_elementwise(get_copy_loop(out.itemsize), operands) if is_plain_copy else None
    if function is np.ndarray.dot:
        # `dot` makes the BLAS call that `matmul` makes, unless it first copies a strided operand.
        is_contiguous = all(operand.flags.forc for operand in operands)
        return _lower_product(operands) if is_contiguous else None
    if function is np.matmul:
        return _lower_product(operands)
    if isinstance(function, np.ufunc) and not function.signature and function.nargs <= 3:
        loop = _find_loop(function, tuple(operand.dtype for operand in operands))
        return loop and _lower_elementwise(loop, operands)
    return None


def _chain_rows(first: Row | None, second: Row | None) -> Row | None:
    """Return the rows of a call that consists of two loops."""
    if not (first and second):
        return None
    first[_NEXT_ROW_COLUMN] = len(first)
    return first + second


def _lower_column_maximum(values: NDArray[Any], out: NDArray[Any]) -> Row | None:
    return _chain_rows(
        _lower_call(setitem, out, ..., values[..., :1, :]),
        _lower_call(np.maximum, out, values[..., 1:, :], out),
    )


@cache
def _find_loop(function: np.ufunc, dtypes: tuple[np.dtype[Any], ...]) -> Loop | None:
    """Return the inner loop of `function` for exactly `dtypes`, if there is one."""
    signature = "".join(dtype.char for dtype in dtypes[:-1]) + "->" + dtypes[-1].char
    if signature not in function.types:
        return None
    loop = get_ufunc_loop(function, function.types.index(signature))
    return loop if loop[0] else None


def _lower_elementwise(loop: Loop, operands: Sequence[NDArray[Any]]) -> Row | None:
    *inputs, out = operands
    for array in inputs:
        if np.may_share_memory(array, out) and not _is_same_view(array, out):
            return None
    return _create_row(loop, operands, [], [])


def _is_same_view(first: NDArray[Any], second: NDArray[Any]) -> bool:
    return first is second or first.__array_interface__ == second.__array_interface__


def _lower_product(operands: Sequence[NDArray[Any]]) -> Row | None:
    left, right, out = operands
    loop = _find_loop(np.matmul, (left.dtype, right.dtype, out.dtype))
    is_overlapping = np.may_share_memory(left, out) or np.may_share_memory(right, out)
    if not loop or is_overlapping or out.dtype.kind != "f" or min(left.ndim, right.ndim) < 2:
        return None
    if left.shape[-1] == 1 and right.shape[-1] not in _SHORT_ROW_LENGTHS:
        # A matrix product's sum starts from 0, which turns -0 into 0.
        return _chain_rows(
            _lower_call(np.multiply, left, right, out),
            _lower_call(np.add, out, _ZEROS[out.dtype.char], out),
        )
    # NumPy passes stride 0 for an axis of size 1, and the loop selects a BLAS routine by strides.
    core_strides = [
        array.strides[axis] if array.shape[axis] > 1 else 0
        for array in operands
        for axis in (-2, -1)
    ]
    first_elements = [array[..., 0, 0] for array in operands]
    return _create_row(loop, first_elements, [*left.shape[-2:], right.shape[-1]], core_strides)


def _create_row(
    loop: Loop, operands: Sequence[NDArray[Any]], core_sizes: Row, core_strides: Row
) -> Row:
    """Return the row that runs `loop` over `operands`, in the columns that executor.py names."""
    # The iterator's views are broadcast, with axes merged where possible and the fastest last.
    views = np.nditer(operands, ["external_loop"]).itviews
    padding = [0] * (3 - len(views))
    axes = [
        [size, *(view.strides[axis] for view in views), *padding]
        for axis, size in enumerate(views[0].shape)
    ]
    inner_size, *inner_strides = axes.pop() if axes else (1, 0, 0, 0)
    if inner_size == 1 and not core_sizes:  # To an inner loop, stride 0 means a reduction.
        inner_strides = [*(view.itemsize for view in views), *padding]
    return [
        *loop,
        *(view.ctypes.data for view in views),
        *padding,
        inner_size,
        *(core_sizes or [0] * 3),
        *inner_strides,
        *(core_strides or [0] * 6),
        0,
        *(value for axis in axes for value in axis),
        0,
    ]
