"""Reads names, student numbers and sections from a registrar's table. Runs in a job worker."""

import re
from collections.abc import Mapping

from ..data.tabular.cells import casefold_cell, normalize_cell
from ..data.tabular.formats import read_grid
from ..data.tabular.options import ImportOptions
from ..schema.fields import parse_model
from ..text import UserError
from .names import RosterEntry, get_number_key
from .roster import MAX_STUDENTS

# The patterns of each field's heading, most specific first. They match text without spaces.
_HEADING_PATTERNS = {
    "name": (r"(学生)?姓名|(student|full)name", r"names?|students?|学生"),
    "given_name": (r"(first|given)names?|forenames?|名|名字",),
    "family_name": (r"(last|family)name|surname|姓|姓氏",),
    "number": (
        r".*学号|学工号|学籍号|student(number|no|id)|(matric(ulation)?|id)(number|no)|sisuserid",
        r"id|number",
    ),
    "section": (r"sections?|教学班|分组", r"(行政)?班级?(名称)?|class|groups?|tutorial|小?组别?"),
}
MAX_TITLE_ROWS = 20

type Columns = dict[str, int]


def _to_heading_key(cell: str) -> str:
    return re.sub(r"[\W_]", "", casefold_cell(cell))


def find_columns(row: list[str], headings: Mapping[str, str]) -> Columns:
    """Map fields to column indices. `headings` overrides the patterns of some fields."""
    keys, columns = [_to_heading_key(cell) for cell in row], {}
    for field, patterns in _HEADING_PATTERNS.items():
        if field in headings:
            patterns = (re.escape(_to_heading_key(headings[field])),)
        indices = [
            index
            for pattern in patterns
            for index, key in enumerate(keys)
            if re.fullmatch(pattern, key)
        ]
        if indices:
            columns[field] = indices[0]
    return columns


def _find_header(rows: list[list[str]], headings: Mapping[str, str]) -> tuple[int, Columns]:
    """Return the index of the row with the most known headings, and its columns."""
    candidates = [find_columns(row, headings) for row in rows[:MAX_TITLE_ROWS]]
    columns = max(candidates, key=len)
    index = candidates.index(columns)
    missing_fields = [field for field in headings if field not in columns]
    if not columns.keys() & {"name", "given_name"}:
        missing_fields.append("name")
    if missing_fields:
        found = ", ".join(filter(None, map(normalize_cell, rows[index])))[:200]
        raise UserError("roster.errors.no_column", field=missing_fields[0], found=found)
    return index, columns


def _read_name(cells: Mapping[str, str]) -> str:
    given_name, family_name = cells.get("given_name", ""), cells.get("family_name", "")
    if re.fullmatch(r"[\u3400-\u9fff]+", family_name + given_name):
        return cells.get("name") or family_name + given_name
    return cells.get("name") or f"{given_name} {family_name}".strip()


def read_roster_file(content: bytes, headings: Mapping[str, str]) -> list[RosterEntry]:
    grid = read_grid(content, ImportOptions())
    rows = list(grid.rows[: MAX_STUDENTS + MAX_TITLE_ROWS + 1])
    if len(rows) < len(grid.rows):
        raise UserError("class.errors.full", status=409, most=MAX_STUDENTS)
    header_index, columns = _find_header(rows, headings)
    header = rows[header_index]
    entries: list[RosterEntry] = []
    lines_by_number: dict[str, int] = {}
    for row, line in list(zip(rows, grid.line_numbers, strict=True))[header_index + 1 :]:
        if len(header) == 1:
            # In a plain list of names, the reader takes spaces or commas for separators.
            row = [grid.separator.join(row)]
        elif any(row[len(header) :]):
            raise UserError("roster.errors.too_wide", line=line)
        cells = {
            field: normalize_cell(row[index])
            for field, index in columns.items()
            if index < len(row)
        }
        name, number = _read_name(cells), cells.get("number", "")
        # Skip a header that is repeated on each page, and a footer, which has no name.
        if row == header or not (name or re.fullmatch(r"[\w-]*\d[\w-]*", number, re.A)):
            continue
        try:
            fields = {"name": name, "number": number, "section": cells.get("section")}
            entry = parse_model(RosterEntry, fields)
        except UserError as error:
            raise UserError(f"roster.errors.invalid_{error.field}", line=line) from None
        if entry.number:
            first_line = lines_by_number.setdefault(get_number_key(entry.number), line)
            if first_line != line:
                raise UserError(
                    "roster.errors.repeated", line=line, first=first_line, number=number
                )
        entries.append(entry)
    if not entries:
        raise UserError("roster.errors.empty")
    return entries
