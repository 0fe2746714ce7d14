"""Reads from a workbook's XML what calamine omits: hidden cells, percent formats and formulas."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from io import BytesIO
from xml.etree.ElementTree import Element, fromstring, iterparse

from ...text import UserError
from .limits import MAX_CELLS, MAX_PREAMBLE_ROWS, MAX_ROWS, create_size_error

_XLSX_BUILT_IN_PERCENT_FORMATS = ("9", "10")
_XLSX_RELATIONSHIP_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_XLSX_FEATURE_PATTERN = re.compile(rb'hidden="[1t]|<(\w+:)?f[ >]')
_FORMAT_LITERAL_PATTERN = re.compile(r'"[^"]*"|\\.')
_CELL_REFERENCE_PATTERN = re.compile(r"([A-Z]{1,3})(\d{1,9})")
_CELL_ROW_PATTERN = re.compile(rb' r="[A-Z]+(\d{1,9})"')
_MULTI_LETTER_COLUMN_PATTERN = re.compile(rb'c r="([A-Z]{2,3})\d+"[^>/]{0,80}>')
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


@dataclass
class SheetMetadata:
    """Row and column indices start at 0."""

    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: list[range] = field(default_factory=list)
    percent_cells: list[tuple[int, int]] = field(default_factory=list)
    # The first and last (row, column) of each merged cell.
    merged_ranges: list[tuple[tuple[int, int], tuple[int, int]]] = field(default_factory=list)


def _parse_column_letters(letters: str) -> int:
    """Return the 1-based number of a column such as "AB"."""
    return sum((ord(letter) - 64) * 26**exponent for exponent, letter in enumerate(letters[::-1]))


def _check_extent(row_count: int, column_count: int) -> None:
    """Check the bounding box: sheets load densely, so one distant cell could exhaust memory."""
    if row_count > MAX_ROWS + MAX_PREAMBLE_ROWS or row_count * column_count > 2 * MAX_CELLS:
        raise create_size_error()


def check_xlsx_extent(xml: bytes) -> None:
    last_cell_offset = max(xml.rfind(b"<c ", 0, max(xml.rfind(b"</c>"), 0)), 0)
    last_cell_match = _CELL_ROW_PATTERN.search(xml, last_cell_offset)
    columns = map(bytes.decode, set(_MULTI_LETTER_COLUMN_PATTERN.findall(xml)))
    _check_extent(
        int(last_cell_match[1]) if last_cell_match else 0,
        max(map(_parse_column_letters, columns), default=26),
    )


def _find_xlsx_sheet(entries: Mapping[str, bytes], sheet_name: str) -> bytes:
    relationship_ids = {
        sheet.get("name"): sheet.get(_XLSX_RELATIONSHIP_ID)
        for sheet in fromstring(entries["xl/workbook.xml"]).iterfind(".//{*}sheet")
    }
    for relationship in fromstring(entries["xl/_rels/workbook.xml.rels"]):
        if relationship.get("Id") == relationship_ids[sheet_name]:
            path = relationship.attrib["Target"]
            return entries[path[1:] if path.startswith("/") else f"xl/{path}"]
    return b""


def _find_percent_styles(entries: Mapping[str, bytes]) -> set[str]:
    styles = fromstring(entries.get("xl/styles.xml", b"<styleSheet/>"))
    format_ids = {*_XLSX_BUILT_IN_PERCENT_FORMATS} | {
        number_format.get("numFmtId")
        for number_format in styles.iterfind("{*}numFmts/*")
        if "%" in _FORMAT_LITERAL_PATTERN.sub("", number_format.get("formatCode", ""))
    }
    return {
        str(index)
        for index, style in enumerate(styles.iterfind("{*}cellXfs/*"))
        if style.get("numFmtId") in format_ids
    }


def read_xlsx_metadata(entries: Mapping[str, bytes], sheet_name: str) -> SheetMetadata:
    """Raise UserError for a formula without a stored value, which calamine reads as empty."""
    xml, percent_styles = _find_xlsx_sheet(entries, sheet_name), _find_percent_styles(entries)
    metadata = SheetMetadata()
    if not percent_styles and not _XLSX_FEATURE_PATTERN.search(xml):
        return metadata
    for _, element in iterparse(BytesIO(xml)):
        tag, is_hidden = element.tag.rpartition("}")[2], element.get("hidden") in ("1", "true")
        if tag == "col" and is_hidden:
            first, last = int(element.attrib["min"]), int(element.attrib["max"])
            metadata.hidden_columns.append(range(first - 1, last))
        elif tag == "row":
            if is_hidden:
                metadata.hidden_rows.add(int(element.get("r", 0)) - 1)
            element.clear()
        elif tag == "c":
            reference = element.get("r", "")
            # Type "str" marks a formula's text result, which can be empty.
            is_formula = len(element) and element[0].tag.endswith("}f")
            if is_formula and element.get("t") != "str" and not element.findtext("{*}v"):
                raise UserError("tables.refused.formula", cell=reference)
            if element.get("s") in percent_styles and (
                match := _CELL_REFERENCE_PATTERN.fullmatch(reference)
            ):
                position = int(match[2]) - 1, _parse_column_letters(match[1]) - 1
                metadata.percent_cells.append(position)
    return metadata


def _get_repeated_indices(element: Element, axis: str, start: int) -> range:
    return range(start, start + int(element.get(f"{_ODS_TABLE}number-{axis}-repeated", 1)))


def read_ods_metadata(xml: bytes) -> dict[str, SheetMetadata]:
    """Return each sheet's metadata. Checks the total extent, since calamine loads all sheets."""
    sheets, metadata = {}, SheetMetadata()
    rows = declared_columns = range(0)
    row_count = column_count = previous_cell_count = 0
    for _, element in iterparse(BytesIO(xml)):
        tag = element.tag.removeprefix(_ODS_TABLE)
        is_hidden = element.get(f"{_ODS_TABLE}visibility") in ("collapse", "filter")
        if tag == "table-column":
            declared_columns = _get_repeated_indices(element, "columns", declared_columns.stop)
            if is_hidden:
                metadata.hidden_columns.append(declared_columns)
        elif tag == "table-row":
            rows, columns = _get_repeated_indices(element, "rows", rows.stop), range(0)
            for cell in element:
                columns = _get_repeated_indices(cell, "columns", columns.stop)
                if span := cell.get(f"{_ODS_TABLE}number-rows-spanned"):
                    last_cell = rows.start + int(span) - 1, columns.start
                    metadata.merged_ranges.append(((rows.start, columns.start), last_cell))
                if value_type := cell.get(_ODS_VALUE_TYPE):
                    row_count, column_count = rows.stop, max(column_count, columns.stop)
                    _check_extent(row_count, column_count)
                    if value_type == "percentage":
                        metadata.percent_cells += [(i, j) for i in rows for j in columns]
                elif cell.get(f"{_ODS_TABLE}formula") and not len(cell):
                    reference = f"R{rows.start + 1}C{columns.start + 1}"
                    raise UserError("tables.refused.formula", cell=reference)
            if is_hidden and row_count == rows.stop:
                metadata.hidden_rows.update(rows)
            element.clear()
        elif tag == "table":
            sheets[element.get(f"{_ODS_TABLE}name", "")], metadata = metadata, SheetMetadata()
            previous_cell_count += row_count * column_count
            _check_extent(1, previous_cell_count)
            rows = declared_columns = range(0)
            row_count = column_count = 0
    return sheets
