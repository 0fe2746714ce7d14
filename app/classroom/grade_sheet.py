"""Fills one column of a grade sheet from another system, by student number. Runs in a job."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ..data.tabular.cells import casefold_cell, normalize_cell
from ..exports.table_editing import EditableTable, open_table
from ..text import UserError
from .names import get_number_key
from .roster_file import MAX_TITLE_ROWS, find_columns

_MAX_LABEL_LENGTH = 80


@dataclass(frozen=True)
class SheetMark:
    name: str
    number: str | None
    points: float | None  # None until the work is marked, or due.


@dataclass(frozen=True)
class FilledSheet:
    content: bytes
    extension: str | None  # Set if the format had to change.
    report: dict[str, object]


def _make_matcher(marks: Sequence[SheetMark]) -> Callable[[str], int | None]:
    """Return a function from a cell to an index into `marks`. An ambiguous number matches none."""
    indices_by_key: dict[str, dict[str, int]] = defaultdict(dict)
    for index, mark in enumerate(marks):
        if mark.number:
            indices_by_key[get_number_key(mark.number)][mark.number.casefold()] = index

    def match_cell(cell: str) -> int | None:
        number = casefold_cell(cell)
        candidates = indices_by_key.get(get_number_key(number), {}) if number else {}
        return next(iter(candidates.values())) if len(candidates) == 1 else candidates.get(number)

    return match_cell


def _find_header_index(rows: Mapping[int, list[str]]) -> int:
    """The header has the most known headings or, failing that, the most cells."""
    return max(
        list(rows)[:MAX_TITLE_ROWS],
        key=lambda index: (len(find_columns(rows[index], {})), sum(map(bool, rows[index]))),
    )


def _guess_number_column(
    header: list[str], rows: Sequence[list[str]], marks: Sequence[SheetMark]
) -> int | None:
    """Go by the heading. Moodle can leave "ID number" empty, so otherwise go by exact matches."""
    if (index := find_columns(header, {}).get("number")) is not None and any(
        row[index].strip() for row in rows
    ):
        return index
    numbers = {mark.number for mark in marks}
    counts = [
        sum(normalize_cell(cell) in numbers for cell in column)
        for column in zip(*rows, strict=True)
    ]
    return (
        counts.index(max(counts))
        if 2 * max(counts, default=0) > min(len(rows), len(marks))
        else None
    )


def _find_heading(headings: list[str], heading: str) -> int | None:
    heading = normalize_cell(heading)
    return headings.index(heading) if heading in headings else None


def _describe_row(table: EditableTable, index: int) -> dict[str, object]:
    text = " · ".join(filter(None, map(normalize_cell, table.rows[index])))
    return {"line": index + 1, "text": text[:_MAX_LABEL_LENGTH]}


def fill_grade_sheet(
    content: bytes, marks: Sequence[SheetMark], heading: str, number_heading: str | None
) -> FilledSheet:
    """Write `marks` into the column `heading`, which is appended if the sheet lacks it."""
    table = open_table(content)
    header_index = _find_header_index(table.rows)
    headings = [normalize_cell(cell) for cell in table.rows[header_index]]
    rows = {index: row for index, row in table.rows.items() if index > header_index}
    number_column = (
        _find_heading(headings, number_heading)
        if number_heading
        else _guess_number_column(headings, list(rows.values()), marks)
    )
    if number_column is None:
        found = ", ".join(filter(None, headings))[:200]
        raise UserError("gradebook.errors.no_number_column", field="number", found=found)
    cells: dict[int, str | float] = {}
    if (column := _find_heading(headings, heading)) is None:
        column, cells[header_index] = len(headings), heading
    elif column == number_column:
        raise UserError("gradebook.errors.same_column", field="column")

    match_cell = _make_matcher(marks)
    matches = {index: match_cell(row[number_column]) for index, row in rows.items()}
    unmatched, unmarked = [], []
    for index, match in matches.items():
        if match is None:
            unmatched.append(_describe_row(table, index))
        elif (points := marks[match].points) is None:
            unmarked.append(_describe_row(table, index))
        else:
            cells[index] = points
    matched = set(matches.values())
    report = {
        "headings": [text for text in headings if text],
        "number": headings[number_column],
        "filled": len(cells.keys() - {header_index}),
        "unmatched": unmatched,
        "unmarked": unmarked,
        "absent": [
            {"name": mark.name, "number": mark.number}
            for index, mark in enumerate(marks)
            if index not in matched
        ],
    }
    return FilledSheet(table.write_column(column, cells), table.extension, report)
