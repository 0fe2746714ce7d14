"""Parses a file's bytes into typed columns."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from ...text import Message, UserError
from . import column_names
from .cells import casefold_cell, infer_decimal_mark, parse_number, sample_evenly
from .columns import (
    ParsedColumn,
    convert_to_categories,
    find_ambiguous_point,
    parse_categories,
    parse_column,
    parse_numbers,
)
from .formats import read_grid
from .grid import RawGrid, create_note, format_name_list, truncate_text
from .limits import MAX_PREAMBLE_ROWS, check_size
from .options import Charset, DecimalMark, ImportOptions
from .orientation import has_samples_in_columns, transpose_grid
from .region import TableRegion, find_table_region
from .timeline import Timeline, find_timeline, format_numeric_dates


@dataclass(frozen=True)
class ParsedFile:
    region: TableRegion
    columns: list[ParsedColumn]
    decimal: DecimalMark | None
    encoding: Charset | None
    sheets: list[str]
    sheet: str | None
    transposed: bool
    timeline: Timeline | None
    notes: list[Message]


@contextmanager
def _disable_gc() -> Iterator[None]:
    """Disable garbage collection, whose repeated scans of the rows take a third of the time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@_disable_gc()
def parse_file(content: bytes, options: ImportOptions) -> ParsedFile:
    grid = read_grid(content, options)
    transposed = has_samples_in_columns(grid) if options.transpose is None else options.transpose
    if transposed:
        grid = transpose_grid(grid)
    check_size(max(len(grid.rows) - MAX_PREAMBLE_ROWS, 0), grid.width)
    region = find_table_region(grid, options.header)
    sample = {cell for cells in region.columns for cell in sample_evenly(cells, 30)}
    # Typed numbers are formatted with a decimal point, regardless of the text cells.
    decimal = options.decimal or (
        None if grid.has_typed_numbers else infer_decimal_mark(map(parse_number, sample))
    )
    columns = _parse_columns(grid, region, decimal)
    timeline = _mark_dates(region, columns)
    for index, column in enumerate(columns):
        if index in region.hidden_indices:
            column.kind = "hidden"
        elif column.kind == "category" and column_names.REMARK.matches(column.name):
            column.kind = "text"
        elif _is_row_number_column(columns, index):
            column.kind = "row_number"
    _apply_type_options(region, columns, decimal, options)
    notes = region.notes + ([create_note("decimal_comma")] if decimal == "comma" else [])
    return ParsedFile(
        region,
        columns,
        decimal,
        grid.encoding,
        grid.sheet_names,
        grid.sheet_name,
        transposed,
        timeline,
        notes,
    )


def find_columns(
    columns: Sequence[ParsedColumn], requested: Sequence[str], option: str
) -> list[int]:
    """Return the distinct indices of `requested`: case-insensitive names or 1-based numbers."""
    names = [column.name for column in columns]
    casefolded_names = list(map(casefold_cell, names))
    numbers = [str(index + 1) for index in range(len(names))]

    def find_column(name: str) -> int:
        for candidates, key in (
            (names, name),
            (casefolded_names, casefold_cell(name)),
            (numbers, name.strip().removeprefix("#")),
        ):
            if key in candidates:
                return candidates.index(key)
        raise UserError(
            "tables.refused.column",
            field=option,
            found=truncate_text(name),
            allowed=format_name_list(names, 40),
        )

    return list(dict.fromkeys(map(find_column, requested)))


def _parse_columns(
    grid: RawGrid, region: TableRegion, decimal: DecimalMark | None
) -> list[ParsedColumn]:
    columns = []
    for index, (name, cells) in enumerate(zip(region.names, region.columns, strict=True)):
        if index in region.categorical_indices:
            columns.append(parse_categories(name, cells))
            continue
        column = parse_column(name, cells, region.line_numbers, decimal)
        if decimal is None and not grid.has_typed_numbers and column.kind == "number":
            column.error = column.error or find_ambiguous_point(
                column, cells, region.line_numbers, grid.separator == ";"
            )
        columns.append(column)
    return columns


def _mark_dates(region: TableRegion, columns: Sequence[ParsedColumn]) -> Timeline | None:
    """Mark the numeric columns that hold dates, and return the best timeline of all dates."""
    timelines = []
    for column, cells in zip(columns, region.columns, strict=True):
        if labels := format_numeric_dates(column):
            column.kind, column.date_labels = "date", labels
        if column.kind == "date" and (timeline := find_timeline(column.name, labels or cells)):
            timelines.append(timeline)
    return max(timelines, key=lambda timeline: timeline.is_sorted, default=None)


def _is_row_number_column(columns: Sequence[ParsedColumn], index: int) -> bool:
    column = columns[index]
    if column.kind != "number" or column.unit or column.error or (column.values[:20] % 1 > 0).any():
        return False
    values = column.present_values
    if (values != values.round()).any():
        return False
    if column_names.IDENTIFIER.matches(column.name):
        # Beside a single column, a short sequence is an input; a long one indexes a series.
        is_droppable = len(columns) > 2 or len(values) >= 20
        return is_droppable and len(np.unique(values)) > 0.9 * len(values)
    if len(columns) <= 2 or len(values) < (5 if index == 0 else 10):
        return False
    if column_names.COUNTED_QUANTITY.matches(column.name):
        return False
    # A pandas index column is unnamed, and is not consecutive if rows were dropped.
    if index == 0 and column.name == "#1" and 20 <= len(values) > values.max() / 1.2:
        return len(np.unique(values)) == len(values)
    is_last = index == len(columns) - 1
    return (values[0] in (0, 1) or not is_last) and bool((np.diff(values) == 1).all())


def _apply_type_options(
    region: TableRegion,
    columns: list[ParsedColumn],
    decimal: DecimalMark | None,
    options: ImportOptions,
) -> None:
    for index in find_columns(columns, options.numeric, "numeric"):
        name, cells = region.names[index], region.columns[index]
        columns[index] = parse_numbers(name, list(cells), region.line_numbers, decimal)
        columns[index].has_explicit_kind = True
    for index in find_columns(columns, options.categorical, "categorical"):
        if columns[index].has_explicit_kind:
            raise UserError(
                "tables.refused.two_types", field="categorical", column=region.names[index]
            )
        columns[index] = convert_to_categories(columns[index], region.columns[index])
        columns[index].has_explicit_kind = True
