"""Changes one column of a user's table file, and keeps the rest of the file as it is."""

import codecs
import csv
import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from ..data.tabular.decoding import CODECS
from ..data.tabular.formats import read_grid
from ..data.tabular.grid import RawGrid
from ..data.tabular.options import ImportOptions
from ..data.tabular.zip_archives import ZIP_ERRORS, list_zip_entries, read_zip_entries
from ..text import UserError
from .spreadsheet import escape_formula
from .workbook import write_workbook

MAX_CELLS = 1_000_000

type Cells = Mapping[int, str | float]  # By row index.


@dataclass(frozen=True)
class EditableTable:
    rows: dict[int, list[str]]  # The non-empty rows by index, all of one length.
    write_column: Callable[[int, Cells], bytes]
    extension: str | None = None  # Set if `write_column` cannot write the original format.


def _index_rows(rows: list[list[str]]) -> dict[int, list[str]]:
    width = max(map(len, rows))
    return {index: row + [""] * (width - len(row)) for index, row in enumerate(rows) if any(row)}


def _open_text(content: bytes, grid: RawGrid) -> EditableTable:
    assert grid.encoding
    # These codecs keep a byte order mark in the text, so it is written back.
    codec = {
        "utf-8": "utf-8",
        "utf-16": "utf-16-le" if content.startswith(codecs.BOM_UTF16_LE) else "utf-16-be",
    }.get(grid.encoding, CODECS[grid.encoding])
    text = content.decode(codec)
    byte_order_mark = "\ufeff" if text.startswith("\ufeff") else ""
    lines = io.StringIO(text.removeprefix(byte_order_mark), newline="").readlines()
    separator = grid.separator if grid.separator in (";", "\t", "|") else ","
    reader = csv.reader(lines, delimiter=separator)
    rows, records, line_count = [], [], 0
    try:
        for row in reader:
            rows.append(row)
            records.append("".join(lines[line_count : reader.line_num]))
            line_count = reader.line_num
    except csv.Error:
        raise UserError("gradebook.errors.sheet_format") from None
    width = max(map(len, rows))

    def write_column(column: int, cells: Cells) -> bytes:
        output = list(records)
        # A new column gets an empty cell in every other row of the table.
        new_rows = range(min(cells), len(rows)) if column >= width else ()
        for index, value in (
            {index: "" for index in new_rows if rows[index]} | dict(cells)
        ).items():
            row = rows[index] + [""] * (column + 1 - len(rows[index]))
            row[column] = escape_formula(value) if isinstance(value, str) else f"{value:.10g}"
            buffer = io.StringIO()
            csv.writer(buffer, delimiter=separator).writerow(row)
            line_ending = records[index][len(records[index].rstrip("\r\n")) :]
            output[index] = buffer.getvalue().removesuffix("\r\n") + line_ending
        return (byte_order_mark + "".join(output)).encode(codec, "replace")

    return EditableTable(_index_rows(rows), write_column)


def _open_xlsx(content: bytes) -> EditableTable:
    from openpyxl import load_workbook  # type: ignore[import-untyped]

    try:
        read_zip_entries(content)  # Checks the unpacked size.
        workbook = load_workbook(io.BytesIO(content), rich_text=True)
        sheet = max(
            (sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"),
            key=lambda sheet: sheet.max_row * sheet.max_column,
        )
    except UserError:
        raise
    except (*ZIP_ERRORS, LookupError, TypeError, SyntaxError):
        raise UserError("tables.refused.workbook") from None
    if sheet.max_row * sheet.max_column > MAX_CELLS:
        raise UserError("gradebook.errors.sheet_size", status=413, most=MAX_CELLS)
    rows = [["" if value is None else str(value) for value in row] for row in sheet.values]
    if not any(map(any, rows)):
        raise UserError("tables.refused.empty")
    # Cells that have only a format extend the sheet.
    width = max(index + 1 for row in rows for index, value in enumerate(row) if value)

    def write_column(column: int, cells: Cells) -> bytes:
        for index, value in cells.items():
            cell = sheet.cell(index + 1, column + 1)
            if cell.coordinate in sheet.merged_cells:
                raise UserError("gradebook.errors.merged_cell", line=index + 1)
            cell.value = value
            if isinstance(value, str):
                cell.data_type = "s"  # Otherwise a leading "=" makes it a formula.
        buffer = io.BytesIO()
        workbook.save(buffer)
        return buffer.getvalue()

    return EditableTable(_index_rows([row[:width] for row in rows]), write_column)


def _write_as_xlsx(rows: dict[int, list[str]], column: int, cells: Cells) -> bytes:
    header, *body = (
        [*row[:column], cells[index], *row[column + 1 :]] if index in cells else row
        for index, row in rows.items()
    )
    return write_workbook(list(map(str, header)), body)


def open_table(content: bytes) -> EditableTable:
    """Open delimited text or a workbook. An xls or ods file is written back as xlsx."""
    if "xl/workbook.xml" in list_zip_entries(content):
        return _open_xlsx(content)
    grid = read_grid(content, ImportOptions())
    if len(grid.rows) * grid.width > MAX_CELLS:
        raise UserError("gradebook.errors.sheet_size", status=413, most=MAX_CELLS)
    if grid.encoding:
        return _open_text(content, grid)
    if not (grid.sheet_name and grid.rows):
        raise UserError("gradebook.errors.sheet_format")
    rows = {line - 1: row for line, row in zip(grid.line_numbers, grid.rows, strict=True)}
    return EditableTable(rows, partial(_write_as_xlsx, rows), "xlsx")
