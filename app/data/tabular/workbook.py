"""Reads xlsx, xls and ods workbooks."""

from io import BytesIO
from typing import TYPE_CHECKING
from xml.etree.ElementTree import ParseError

import orjson

from ...text import UserError
from .grid import RawGrid, create_note, format_name_list
from .lazy_sequences import CELL_DELIMITER
from .limits import check_grid_size
from .sheet_metadata import SheetMetadata, check_xlsx_extent, read_ods_metadata, read_xlsx_metadata
from .zip_archives import ZIP_ERRORS, ZIP_SIGNATURE, read_zip_entries

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

# Signature of both legacy .xls files and password-protected workbooks.
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"


def is_workbook(content: bytes) -> bool:
    return content.startswith((ZIP_SIGNATURE, _OLE_SIGNATURE))


def read_workbook(content: bytes, sheet_name: str | None) -> RawGrid:
    """Read the sheet `sheet_name`, or the largest visible sheet if it is None."""
    from python_calamine import CalamineError

    try:
        sheet, sheet_names, metadata = _load_sheet_with_metadata(content, sheet_name)
    except UserError:
        raise
    except (*ZIP_ERRORS, CalamineError, LookupError, ParseError):
        raise UserError("tables.refused.workbook") from None
    except BaseException as error:
        # A corrupt xls file can cause a Rust panic, whose exception class cannot be imported.
        if type(error).__name__ != "PanicException":
            raise
        raise UserError("tables.refused.workbook") from None
    check_grid_size(sheet.height, sheet.width)
    grid = _build_grid(sheet, metadata)
    grid.sheet_names = sheet_names
    if sheet_names[1:]:
        grid.notes.insert(0, create_note("sheet", sheet=sheet.name, count=len(sheet_names)))
    return grid


def _load_sheet_with_metadata(
    content: bytes, sheet_name: str | None
) -> tuple[CalamineSheet, list[str], SheetMetadata]:
    if content.startswith(_OLE_SIGNATURE):
        sheet, sheet_names = _load_sheet(content, sheet_name)
        return sheet, sheet_names, SheetMetadata(merged_ranges=sheet.merged_cell_ranges)
    entries = read_zip_entries(content)
    if "xl/workbook.xml" not in entries:
        metadata_by_sheet = read_ods_metadata(entries["content.xml"])
        sheet, sheet_names = _load_sheet(content, sheet_name, load_merged_cells=False)
        return sheet, sheet_names, metadata_by_sheet[sheet.name]
    for path, xml in entries.items():
        if path.startswith("xl/worksheets/"):
            check_xlsx_extent(xml)
    sheet, sheet_names = _load_sheet(content, sheet_name)
    metadata = read_xlsx_metadata(entries, sheet.name)
    metadata.merged_ranges = sheet.merged_cell_ranges
    return sheet, sheet_names, metadata


def _load_sheet(
    content: bytes, sheet_name: str | None, load_merged_cells: bool = True
) -> tuple[CalamineSheet, list[str]]:
    """Return the selected sheet and the names of all visible sheets."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    workbook = CalamineWorkbook.from_filelike(BytesIO(content))
    sheet_names = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    if sheet_name is not None and sheet_name not in sheet_names:
        allowed = format_name_list(sheet_names)
        raise UserError("tables.refused.sheet", field="sheet", found=sheet_name, allowed=allowed)
    selected_sheet = max(
        (
            workbook.get_sheet_by_name(name, load_merged_cells=load_merged_cells)
            for name in sheet_names
            if sheet_name in (None, name)
        ),
        key=lambda sheet: sheet.height * sheet.width,
        default=None,
    )
    if selected_sheet is None or not selected_sheet.height:
        raise UserError("tables.refused.empty")
    return selected_sheet, sheet_names


def _format_cells(sheet: CalamineSheet, metadata: SheetMetadata) -> list[list[str]]:
    values = sheet.to_python()
    # orjson formats a float several times faster than str.
    rows = [
        [
            orjson.dumps(cell).decode().removesuffix(".0")
            if type(cell) is float
            else str(cell).replace(CELL_DELIMITER, " ")
            for cell in row
        ]
        for row in values
    ]
    top, left = sheet.start or (0, 0)

    def is_inside(row: int, column: int) -> bool:
        return 0 <= row - top < len(rows) and 0 <= column - left < sheet.width

    for row, column in metadata.percent_cells:
        # Write the cell as a CSV export does: 0.12 is displayed as 12%.
        if is_inside(row, column) and isinstance(
            value := values[row - top][column - left], int | float
        ):
            rows[row - top][column - left] = f"{100 * value:.15g}%"
    for (first_row, column), (last_row, _) in metadata.merged_ranges:
        # Copy the value of a vertically merged cell to each of its rows.
        if is_inside(first_row, column):
            for cells in rows[first_row - top + 1 : last_row - top + 1]:
                cells[column - left] = rows[first_row - top][column - left]
    return rows


def _build_grid(sheet: CalamineSheet, metadata: SheetMetadata) -> RawGrid:
    top, left = sheet.start or (0, 0)
    grid = RawGrid([], [], sheet.width, [], sheet_name=sheet.name, has_typed_numbers=True)
    rows, hidden_lines = [], []
    for index, row in enumerate(_format_cells(sheet, metadata), top):
        if any(row) and index in metadata.hidden_rows:
            hidden_lines.append(index + 1)
        elif any(row):
            rows.append(row)
            grid.line_numbers.append(index + 1)
    if hidden_lines:
        first, last = hidden_lines[0], hidden_lines[-1]
        grid.notes.append(
            create_note("hidden_rows", count=len(hidden_lines), first=first, last=last)
        )
    grid.rows = rows
    grid.hidden_indices = frozenset(
        index
        for index in range(sheet.width)
        if any(index + left in columns for columns in metadata.hidden_columns)
    )
    return grid
