"""Detects a grid that has one sample in each column, and transposes it."""

from dataclasses import replace

from .cells import NUMERIC_MISSING_MARKERS, casefold_cell, parse_number, sample_evenly
from .column_names import is_target_name
from .grid import RawGrid, create_note
from .region import create_row_width_error, trim_row

_MIN_SAMPLES = 8
_MAX_VARIABLES = 200


def _is_label_row(cells: list[str]) -> bool:
    return 2 <= len(set(cells)) <= min(10, len(cells) / 3)


def _is_numeric_row(cells: list[str]) -> bool:
    return all(
        parse_number(cell) or casefold_cell(cell) in NUMERIC_MISSING_MARKERS
        for cell in sample_evenly(cells, 10)
    )


def _get_table_rows(grid: RawGrid) -> list[list[str]]:
    """Return the rows at the grid's width, without titles and remarks."""
    rows = []
    for index, row in enumerate(grid.rows):
        is_remark = 2 * sum(map(bool, map(str.strip, row))) <= grid.width
        if is_remark and not any(map(parse_number, row[1:])):
            continue
        if not (trimmed_row := trim_row(row, grid.width)):
            raise create_row_width_error(grid, index)
        rows.append(trimmed_row)
    return rows


def has_samples_in_columns(grid: RawGrid) -> bool:
    if len(grid.rows) > _MAX_VARIABLES or grid.width <= max(_MIN_SAMPLES, 2 * len(grid.rows)):
        return False
    rows = [row for row in grid.rows if len(row) >= grid.width and any(row[1:])]
    if len(rows) < 2 or any(grid.names or ()):
        return False
    names, samples = [row[0] for row in rows], [row[1:] for row in rows]
    has_names = len(set(names)) == len(names) and not any(map(parse_number, names))
    # A first row that is numeric or repetitive is not a header, so the first column must be one.
    if has_names and (_is_numeric_row(samples[0]) or _is_label_row(samples[0])):
        return True
    has_label_row = _is_label_row(samples[-1]) and 2 * sum(map(_is_label_row, samples)) <= len(rows)
    return has_label_row or (has_names and any(map(is_target_name, names[1:])))


def transpose_grid(grid: RawGrid) -> RawGrid:
    rows = _get_table_rows(grid)
    if any(grid.names or ()):
        rows.insert(0, grid.names or [])
    columns = {
        index + 1: list(cells)
        for index, cells in enumerate(zip(*rows, strict=True))
        if any(cells) and index not in grid.hidden_indices
    }
    return replace(
        grid,
        rows=list(columns.values()),
        line_numbers=list(columns),
        width=len(rows),
        notes=[*grid.notes, create_note("transposed")],
        unquoted_lines=None,
        names=None,
        categorical_indices=frozenset(),
        hidden_indices=frozenset(),
    )
