"""Splits large calls into independent blocks, and runs the blocks on several threads.

BLAS rounds differently on different numbers of its own threads. Here each block is one
single-threaded call, and the blocks depend on the shapes alone, so `thread_count` changes no bit.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Product = tuple[NDArray[Any], NDArray[Any], NDArray[Any]]  # left, right, out

# A smaller block takes little longer than waking a thread.
_MIN_BLOCK_MULTIPLICATIONS = 2**23
# BLAS packs the operand that is not split once for every block, so narrower blocks are slower.
_MIN_BLOCK_SIDE = 192

_pool = ThreadPoolExecutor()  # It starts threads on demand.
_thread_count = 1


def set_thread_count(thread_count: int) -> None:
    """Set the number of threads that `run_blocks` uses, the caller's included."""
    global _thread_count
    _thread_count = thread_count


def run_blocks(blocks: Sequence[Callable[[], None]]) -> None:
    """Call each of `blocks`, in any order. A thread takes the next block when it is free."""
    pending = iter(blocks)

    def run_pending() -> None:
        for block in pending:
            block()

    futures = [_pool.submit(run_pending) for _ in range(min(_thread_count, len(blocks)) - 1)]
    run_pending()
    for future in futures:
        if not future.cancel():  # Do not wait for a thread that has not started.
            future.result()


def split_range(size: int, block_count: int) -> list[slice]:
    """Return `block_count` slices of nearly equal length that cover `range(size)`."""
    edges = (size * index // block_count for index in range(block_count + 1))
    return [slice(start, stop) for start, stop in pairwise(edges)]


def split_product(left: NDArray[Any], right: NDArray[Any], out: NDArray[Any]) -> list[Product]:
    """Return products that together compute `out = left @ right`: one, unless it is large."""
    max_block_count = out.size * left.shape[-1] // _MIN_BLOCK_MULTIPLICATIONS
    if max_block_count < 2:
        return [(left, right, out)]

    def split_axis(size: int, min_size: int) -> list[slice]:
        # A power of two, so that two, four or eight threads finish together.
        block_count = max(min(max_block_count, size // min_size), 1)
        return split_range(size, 1 << (block_count.bit_length() - 1))

    if out.ndim > 2:
        left, right = (
            np.broadcast_to(array, out.shape[:-2] + array.shape[-2:]) for array in (left, right)
        )
        return [(left[block], right[block], out[block]) for block in split_axis(len(out), 1)]
    row_count, column_count = out.shape
    if row_count >= column_count:
        return [(left[rows], right, out[rows]) for rows in split_axis(row_count, _MIN_BLOCK_SIDE)]
    return [
        (left, right[:, columns], out[:, columns])
        for columns in split_axis(column_count, _MIN_BLOCK_SIDE)
    ]
