"""Infers a column's type (numeric, categorical or unusable) and parses its cells."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from ...nn.program import Array
from ...text import Message, UserError
from ..table import MAX_ABSOLUTE_VALUE
from .bulk_parsing import parse_uniform_numbers
from .cells import (
    MISSING_MARKERS,
    NUMERIC_MISSING_MARKERS,
    casefold_cell,
    infer_decimal_mark,
    normalize_cell,
    parse_number,
    sample_evenly,
)
from .grid import create_note, truncate_text
from .lazy_sequences import PackedColumn
from .limits import MAX_CATEGORIES
from .options import DecimalMark

ColumnKind = Literal["number", "category", "row_number", "date", "text", "empty", "hidden"]

MONTH_ABBREVIATIONS = (
    "jan",
    "feb",
    "mar",
    "apr",
    "may",
    "jun",
    "jul",
    "aug",
    "sep",
    "oct",
    "nov",
    "dec",
)

_MAX_CATEGORY_LENGTH = 200
# A column with more distinct cells is assumed to exceed MAX_CATEGORIES even after merging.
_MAX_DISTINCT_CELLS = 3 * MAX_CATEGORIES
DATE_PATTERN = re.compile(
    r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}(?!\d)|\d{4}[-/年]\d{1,2}(月|$)|\d{1,2}:\d\d"
    r"|\d{1,2}[- ][a-z]{3,9}[- ,]+\d{2,4}$|[a-z]{3,9} \d{1,2}, \d{4}"
    rf"|({'|'.join(MONTH_ABBREVIATIONS)})[a-z]*[-. ]+\d\d(\d\d)?$"
    r"|\d{4}[- ]?q[1-4]$|q[1-4][- ]\d{4}$|\d{1,2}[-/]\d{4}$"
)
_THOUSANDS_POINT_PATTERN = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")


@dataclass
class ParsedColumn:
    """`values` are numbers or indices into `categories`; NaN is a missing value."""

    name: str
    kind: ColumnKind
    values: Array
    categories: tuple[str, ...] | None = None
    unit: str = ""
    # `notes` and `error` are reported only if the column is selected.
    notes: list[Message] = field(default_factory=list)
    error: UserError | None = None
    date_labels: list[str] | None = None  # For dates that the file stores as numbers.
    has_explicit_kind: bool = False

    @property
    def is_usable(self) -> bool:
        """Whether the column is an input or a target without being selected."""
        return self.kind in ("number", "category")

    @property
    def missing_count(self) -> int:
        return int(np.count_nonzero(np.isnan(self.values)))

    @property
    def is_empty(self) -> bool:
        return self.missing_count == len(self.values)

    @property
    def present_values(self) -> Array:
        return np.asarray(self.values[~np.isnan(self.values)])


def parse_column(
    name: str, cells: PackedColumn, line_numbers: Sequence[int], decimal: DecimalMark | None
) -> ParsedColumn:
    """`decimal` is the file's decimal mark, used if the column's own cells are ambiguous."""
    sample = [
        cell
        for cell in sample_evenly(cells, 30)
        if casefold_cell(cell) not in NUMERIC_MISSING_MARKERS
    ]
    numbers = [number for cell in sample if (number := parse_number(cell))]
    if len(sample) >= 20 and not numbers:
        return parse_categories(name, cells)
    unit = numbers[0].unit if numbers else ""
    values = parse_uniform_numbers(cells, infer_decimal_mark(numbers) or decimal, unit)
    if values is not None:
        column = ParsedColumn(name, "number", values, unit=unit)
    else:
        column = _parse_mixed_numbers(name, list(cells), line_numbers, decimal) or parse_categories(
            name, cells
        )
    return _validate_column(column, cells, line_numbers)


def parse_numbers(
    name: str, cells: list[str], line_numbers: Sequence[int], decimal: DecimalMark | None
) -> ParsedColumn:
    """Parse a column that the user declared numeric. Any text in it sets `error`."""
    column = _parse_mixed_numbers(name, cells, line_numbers, decimal, allow_text=False)
    assert column
    return _validate_column(column, cells, line_numbers)


def _validate_column(
    column: ParsedColumn, cells: Sequence[str], line_numbers: Sequence[int]
) -> ParsedColumn:
    name = column.name
    if column.unit:
        column.notes.append(create_note("unit", column=name, unit=column.unit))
    if column.is_empty and column.kind == "number" and not column.error:
        column.kind = "empty"
    elif overflow_indices := np.flatnonzero(np.abs(column.values) > MAX_ABSOLUTE_VALUE)[
        :1
    ].tolist():
        column.error = _create_cell_error(
            "huge", name, cells[overflow_indices[0]], line_numbers[overflow_indices[0]]
        )
    return column


def _create_cell_error(key: str, name: str, cell: str, line: int) -> UserError:
    return UserError(
        f"tables.refused.{key}", column=name, found=truncate_text(normalize_cell(cell)), line=line
    )


def find_ambiguous_point(
    column: ParsedColumn, cells: PackedColumn, line_numbers: Sequence[int], has_semicolons: bool
) -> UserError | None:
    """Return an error if the points in `cells` could be thousands separators, as in 12.500.

    That is plausible in a semicolon-separated file, or beside an integer such as 950.
    """
    if "." not in cells.join_cells():
        return None
    texts = [cell.replace(column.unit, "").strip() for cell in cells]
    indices = [index for index, text in enumerate(texts) if "." in text and text != "."]
    if not indices or not all(_THOUSANDS_POINT_PATTERN.fullmatch(texts[i]) for i in indices):
        return None
    integers = [int(text) for text in texts if text.isdecimal() and len(text) <= 3]
    # Without a thousands separator, these integers would dwarf most of the other values.
    is_inconsistent = max(integers, default=0) > max(99, 5 * np.median(column.values[indices]))
    if not (has_semicolons or is_inconsistent):
        return None
    return _create_cell_error("thousands", column.name, cells[indices[0]], line_numbers[indices[0]])


def _parse_mixed_numbers(
    name: str,
    cells: list[str],
    line_numbers: Sequence[int],
    decimal: DecimalMark | None,
    allow_text: bool = True,
) -> ParsedColumn | None:
    """Parse numbers in mixed formats, cell by cell. Return None for a text column."""
    counts = Counter(cells)
    parsed = {cell: number for cell in counts if (number := parse_number(cell))}
    units = Counter(number.unit for number in parsed.values())
    unit = max(units, key=units.__getitem__, default="")
    numbers = {cell: number for cell, number in parsed.items() if number.unit == unit}
    invalid_cells = [
        cell
        for cell in counts
        if cell not in numbers and casefold_cell(cell) not in NUMERIC_MISSING_MARKERS
    ]
    valid_count, invalid_count = (
        sum(map(counts.__getitem__, group)) for group in (numbers, invalid_cells)
    )
    # A few non-numeric cells among many numbers are typos; "2, 3, 4, 5more" are categories.
    are_typos = valid_count > invalid_count and (
        invalid_count == 1
        or valid_count >= 9 * invalid_count
        or len(invalid_cells) <= 3 < len(numbers) / 3
    )
    if allow_text and ((invalid_cells and not are_typos) or (not numbers and len(counts) > 1)):
        return None
    mark = infer_decimal_mark(numbers.values()) or decimal
    values, ambiguous_cells = {}, []
    for cell, number in numbers.items():
        as_comma = number.point is None or (mark == "comma" and number.comma is not None)
        values[cell] = number.comma if as_comma else number.point
        if mark is None and "," in cell and None not in (number.point, number.comma):
            ambiguous_cells.append(cell)
    column = ParsedColumn(name, "number", np.array(list(map(values.get, cells)), float), unit=unit)
    if rejected_cells := invalid_cells or ambiguous_cells:
        key = "not_number" if invalid_cells else "decimal"
        column.error = _create_cell_error(
            key, name, rejected_cells[0], line_numbers[cells.index(rejected_cells[0])]
        )
    return column


def _get_category_sort_key(category: str) -> tuple[bool, float, str]:
    number = parse_number(category)
    return number is None, (number.point or number.comma or 0) if number else 0, category


def parse_categories(name: str, cells: PackedColumn) -> ParsedColumn:
    # Single pass: each distinct cell is assigned the next index.
    cell_indices: dict[str, int] = defaultdict(lambda: len(cell_indices))
    indices = np.fromiter(map(cell_indices.__getitem__, cells), int, len(cells))
    counts = dict(zip(cell_indices, np.bincount(indices).tolist(), strict=True))
    sample = [
        text
        for cell in sample_evenly(list(counts), 30)
        if (text := casefold_cell(cell)) not in MISSING_MARKERS
    ]
    is_date = 2 * sum(bool(DATE_PATTERN.match(text)) for text in sample) > len(sample)
    names, notes = (
        _merge_spellings(name, counts) if len(counts) <= _MAX_DISTINCT_CELLS else ({}, [])
    )
    categories = tuple(sorted(set(names.values()), key=_get_category_sort_key))
    if len(counts) > _MAX_DISTINCT_CELLS or len(categories) > MAX_CATEGORIES:
        error = UserError("tables.refused.categories", column=name, most=MAX_CATEGORIES)
        return ParsedColumn(name, "date" if is_date else "text", np.zeros(len(cells)), error=error)
    category_indices = {category: index for index, category in enumerate(categories)}
    codes = [category_indices[names[cell]] if cell in names else np.nan for cell in counts]
    values = np.array(codes, float)[indices]
    column = ParsedColumn(name, "category", values, categories, notes=notes)
    if not categories:
        column.kind = "empty"
    elif is_date:
        column.kind = "date"
    elif len(categories) > max(0.9 * column.present_values.size, 5):
        column.kind = "text"
    return column


def convert_to_categories(column: ParsedColumn, cells: PackedColumn) -> ParsedColumn:
    """Make each distinct value a category. Sets `error` if there are too many."""
    if column.categories is not None:
        return replace(column, kind="category")
    is_present = ~np.isnan(column.values)
    distinct, indices = np.unique(column.values[is_present], return_inverse=True)
    if column.error or column.unit or len(distinct) > MAX_CATEGORIES:
        return replace(parse_categories(column.name, cells), kind="category")
    values = np.full(len(is_present), np.nan)
    values[is_present] = indices
    categories = (repr(value + 0.0).removesuffix(".0") for value in distinct.tolist())
    return ParsedColumn(column.name, "category", values, tuple(categories))


def _merge_spellings(column: str, counts: dict[str, int]) -> tuple[dict[str, str], list[Message]]:
    """Map each cell to its category: the most frequent of its equivalent spellings."""
    normalized = {
        cell: truncate_text(normalize_cell(cell), _MAX_CATEGORY_LENGTH)
        for cell in counts
        if casefold_cell(cell) not in MISSING_MARKERS
    }
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for cell, spelling in normalized.items():
        groups[casefold_cell(spelling).rstrip(".。")][spelling] += counts[cell]
    names, merge_notes = {}, []
    for key, spellings in groups.items():
        canonical, canonical_count = spellings.most_common(1)[0]
        for spelling, count in spellings.items():
            # Case can be significant in a short code, such as the genotypes AA and Aa.
            is_code = len(key) <= 2 and key != "no" and spelling.lower() == canonical.lower()
            is_distinct = is_code and count > 1 and 10 * count > canonical_count
            names[spelling] = spelling if is_distinct else canonical
            if names[spelling] != spelling:
                merge_notes.append(
                    create_note("merged", column=column, found=spelling, usual=canonical)
                )
    return {cell: names[spelling] for cell, spelling in normalized.items()}, merge_notes
