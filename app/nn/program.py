"""Records NumPy calls once and replays them for every batch.

A small network spends most of its time on call overhead, not on arithmetic. So instead of computing
`c = a + b`, a layer records `program(np.add, a, b, out=c)` on preallocated buffers, and `run`
replays the bound calls without attribute lookups or allocation. Where the optional extension is
built, a program that runs repeatedly is handed to the native executor (lowering.py, executor.py).
"""

from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from itertools import groupby, islice, starmap
from operator import call, setitem
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .parallel import run_blocks, split_product, split_range

try:
    from .lowering import compile_calls
except ImportError:
    EXECUTOR_NAME = "Python"
else:
    EXECUTOR_NAME = "native"

Array = NDArray[Any]
Shape = tuple[int, ...]
Call = tuple[Any, ...]

# `dot` has less overhead than `matmul`, but zeroes its output first, which is slow above this size.
_MAX_DOT_SIZE = 16_384
# The vectors of one block of this length fit in a core's cache together.
_VECTOR_BLOCK_SIZE = 32_768
# Compiling costs more than a replay, so programs that run only a few times are not compiled.
_REPLAYS_BEFORE_COMPILING = 3


def _slice_operands(call: Call, size: int, block: slice) -> Call:
    function, *operands = call
    return function, *(
        operand[..., block] if operand.shape[-1:] == (size,) else operand for operand in operands
    )


class Program:
    """A list of calls, each a function followed by its arguments."""

    def __init__(self, dtype: DTypeLike) -> None:
        self.dtype = np.dtype(dtype)
        self.calls: list[Call] = []
        self._replay_count = 0
        self._run_compiled: Callable[[int], None] | None = None

    def __call__(self, function: Callable[..., object], *arguments: Any, **options: Any) -> None:
        """Record `function(*arguments, **options)`."""
        if isinstance(function, np.ufunc):
            # Convert scalars and pass `out` by position now, instead of on every replay.
            arguments = tuple(
                np.asarray(value, self.dtype) if np.isscalar(value) else value
                for value in arguments
            )
            if function not in (np.maximum, np.minimum):  # These two require `out` as a keyword.
                arguments += (options.pop("out"),)
        self.calls.append((partial(function, **options) if options else function, *arguments))
        self._run_compiled = None

    def record_matmul(self, left: Array, right: Array, out: Array) -> None:
        """Record the matrix product `out = left @ right`."""
        if len(products := split_product(left, right, out)) > 1:
            self._record_blocks([[(np.matmul, *product)] for product in products])
        elif out.ndim == 2 and out.flags.c_contiguous and out.size <= _MAX_DOT_SIZE:
            self(np.ndarray.dot, left, right, out)
        else:
            self(np.matmul, left, right, out=out)

    def record_copy(self, source: Array, out: Array) -> None:
        """Record `out[...] = source`."""
        self(setitem, out, ..., source)

    def extend(self, *programs: Program) -> None:
        """Append all the calls of `programs`."""
        for program in programs:
            self.calls += program.calls
        self._run_compiled = None

    def extend_in_blocks(self, size: int, *programs: Program) -> None:
        """Like `extend`, for elementwise calls on scalars and on arrays of shape (..., `size`).

        Long arrays are processed block by block, so that each is read from memory only once.
        """
        if size < 4 * _VECTOR_BLOCK_SIZE:
            self.extend(*programs)
            return
        calls = [call for program in programs for call in program.calls]
        for is_ufunc, group in groupby(calls, lambda call: isinstance(call[0], np.ufunc)):
            group_calls = list(group)
            if is_ufunc:
                self._record_blocks(
                    [_slice_operands(call, size, block) for call in group_calls]
                    for block in split_range(size, size // _VECTOR_BLOCK_SIZE)
                )
            else:
                self.calls += group_calls
        self._run_compiled = None

    def _record_blocks(self, blocks: Iterable[list[Call]]) -> None:
        """Record lists of calls that are independent of each other."""
        runs = []
        for calls in blocks:
            program = Program(self.dtype)
            program.calls = calls
            runs.append(program.run)
        self(run_blocks, runs)

    def run(self, count: int | None = None) -> None:
        """Run all the calls, or the first `count`. Overflow gives inf or NaN without a warning."""
        if self._run_compiled:
            self._run_compiled(len(self.calls) if count is None else count)
        elif EXECUTOR_NAME == "native" and self._replay_count >= _REPLAYS_BEFORE_COMPILING:
            executor, has_python_calls = compile_calls(self.calls)
            self._run_compiled = (
                np.errstate(all="ignore")(executor.run) if has_python_calls else executor.run
            )
            self.run(count)
        else:
            self._replay_count += 1
            with np.errstate(all="ignore"):
                deque(starmap(call, islice(self.calls, count)), 0)  # The loop itself runs in C.
