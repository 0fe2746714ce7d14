"""Row and column sequences that avoid storing one string object per cell.

Allocating, traversing and freeing millions of small strings takes longer than parsing them.
Rows are therefore split on demand, and each column is stored as a few joined strings.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched, chain, pairwise
from typing import Any, overload

import numpy as np

# The text and workbook readers guarantee that no cell contains this character.
CELL_DELIMITER = "\r"
_BLOCK_CELLS = 5_000


class LazySequence[Item](Sequence[Item]):
    """A sequence that computes `transform(source)` for an element of `sources` on each access."""

    def __init__(self, transform: Callable[[Any], Item], sources: Sequence[Any]) -> None:
        self._transform, self._sources = transform, sources

    def __len__(self) -> int:
        return len(self._sources)

    def __iter__(self) -> Iterator[Item]:
        return map(self._transform, self._sources)

    @overload
    def __getitem__(self, index: int) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Item]: ...
    def __getitem__(self, index: int | slice) -> Item | Sequence[Item]:
        if isinstance(index, slice):
            return LazySequence(self._transform, self._sources[index])
        return self._transform(self._sources[index])


class PackedColumn(LazySequence[str]):
    """A column stored as blocks of `block_size` joined cells."""

    def __init__(self, blocks: Sequence[str], block_size: int, row_count: int) -> None:
        super().__init__(
            lambda index: blocks[index // block_size].split(CELL_DELIMITER)[index % block_size],
            range(row_count),
        )
        self._blocks = blocks

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(block.split(CELL_DELIMITER) for block in self._blocks)

    def join_cells(self) -> str:
        return CELL_DELIMITER.join(self._blocks)


def pack_columns(rows: Iterable[list[str]], width: int) -> list[PackedColumn]:
    block_size, row_count = _BLOCK_CELLS // width + 1, 0
    joined_blocks = []
    for block in batched(rows, block_size, strict=False):
        joined_blocks.append(list(map(CELL_DELIMITER.join, zip(*block, strict=True))))
        row_count += len(block)
    return [
        PackedColumn(blocks, block_size, row_count) for blocks in zip(*joined_blocks, strict=True)
    ]


def pack_unquoted_lines(lines: list[str], separator: str, width: int) -> list[PackedColumn] | None:
    """Like `pack_columns`, but moves bytes instead of creating a string for each cell.

    `separator` must be one ASCII character. Return None unless every line has `width` cells.
    """
    block_size, joined_blocks = _BLOCK_CELLS // width + 1, []
    for block in batched(lines, block_size, strict=False):
        text = np.frombuffer(bytearray(CELL_DELIMITER.join([*block, ""]), "utf-8"), np.uint8)
        is_line_end = text == ord(CELL_DELIMITER)
        ends = np.flatnonzero(is_line_end | (text == ord(separator)))
        if len(ends) != len(block) * width or not is_line_end[ends[width - 1 :: width]].all():
            return None
        text[ends] = ord(CELL_DELIMITER)
        # Reorder the cells, each with its delimiter, from row-major to column-major.
        lengths = np.diff(ends, prepend=-1).reshape(-1, width).T.ravel()
        new_ends = lengths.cumsum()
        source_indices = np.repeat(ends.reshape(-1, width).T.ravel() + 1 - new_ends, lengths)
        source_indices += np.arange(len(text))
        reordered = text.take(source_indices).tobytes()
        bounds = pairwise([0, *new_ends[len(block) - 1 :: len(block)].tolist()])
        joined_blocks.append([reordered[start : end - 1].decode() for start, end in bounds])
    return [
        PackedColumn(blocks, block_size, len(lines)) for blocks in zip(*joined_blocks, strict=True)
    ]
