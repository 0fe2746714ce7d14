"""Locates the table in a grid, separating the title, header, data rows and footer."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from ...text import Message, UserError
from .cells import (
    NUMERIC_MISSING_MARKERS,
    casefold_cell,
    is_unitless_number,
    normalize_cell,
    parse_number,
    sample_evenly,
)
from .columns import DATE_PATTERN
from .grid import RawGrid, create_note, truncate_text
from .lazy_sequences import PackedColumn, pack_columns, pack_unquoted_lines
from .limits import MAX_PREAMBLE_ROWS, check_size

Row = list[str]

_MAX_NAME_LENGTH = 100
_UNIT_PATTERN = re.compile(
    r"[(\[].*[)\]]|[^\w\s]+|°[cf]|[kcmμ]?[gmls](/\w+)?|kg|h|min|years?|[元岁克米个]"
)
_SUMMARY_PATTERN = re.compile(r"((grand )?totals?|sum|mean|average|[合总共]计|总和|平均值?|均值):?")


@dataclass(frozen=True)
class TableRegion:
    names: list[str]
    columns: list[PackedColumn]
    line_numbers: list[int]
    header: bool
    categorical_indices: frozenset[int]
    hidden_indices: frozenset[int]
    notes: list[Message]


def find_table_region(grid: RawGrid, header: bool | None) -> TableRegion:
    """`header` specifies whether the table has a header row; None infers it from the cells."""
    notes = list(grid.notes)
    if grid.width < 2 and grid.names is None:
        raise UserError("tables.refused.one_column")
    names: Row | None
    if grid.names is not None:
        names, start = grid.names, 0
    else:
        names, start = _find_header(grid, header, notes)
    columns, line_numbers = _read_data_rows(grid, names, start, notes)
    if not line_numbers:
        raise UserError("tables.refused.no_rows")
    normalized_names = [
        truncate_text(normalize_cell(name), _MAX_NAME_LENGTH) for name in names or [""] * grid.width
    ]
    # Drop unnamed empty columns, which trailing separators produce.
    column_indices = [
        index
        for index, name in enumerate(normalized_names)
        if name or any(map(str.strip, columns[index]))
    ]
    check_size(len(line_numbers), len(column_indices))
    return TableRegion(
        _deduplicate_names([normalized_names[index] for index in column_indices]),
        [columns[index] for index in column_indices],
        line_numbers,
        any(names or ()),
        grid.categorical_indices,
        frozenset(
            position
            for position, index in enumerate(column_indices)
            if index in grid.hidden_indices
        ),
        notes,
    )


def _deduplicate_names(names: Sequence[str]) -> list[str]:
    distinct: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        name = name or f"#{number}"
        while name in distinct:
            name = f"{name} #{number}"
        distinct[name] = None
    return list(distinct)


def _get_nonempty_cells(row: Row) -> list[str]:
    return [cell for cell in map(normalize_cell, row) if cell]


def _drop_missing_cells(cells: Sequence[str]) -> list[str]:
    return [cell for cell in cells if casefold_cell(cell) not in NUMERIC_MISSING_MARKERS]


def trim_row(row: Row, width: int) -> Row | None:
    """Trim empty trailing cells to `width`. Return None if `row` is too short or too long."""
    return row[:width] if len(row) >= width and not _get_nonempty_cells(row[width:]) else None


class _RowClassifier:
    """Classifies rows, using column types inferred from the lower rows of the grid."""

    def __init__(self, grid: RawGrid) -> None:
        self.head_row_count = head_row_count = MAX_PREAMBLE_ROWS + 20_000 // grid.width
        sample = [
            *grid.rows[:head_row_count],
            *sample_evenly(grid.rows[head_row_count:], head_row_count),
        ]
        self.rows = [row for row in sample if len(row) == grid.width]
        lower_rows = self.rows[min(len(self.rows) // 2, MAX_PREAMBLE_ROWS) :]
        present_cells = [
            _drop_missing_cells(cells) for cells in zip(*sample_evenly(lower_rows, 20), strict=True)
        ]
        self.nonempty_column_count = sum(map(bool, present_cells))
        self.numeric = [
            index
            for index, cells in enumerate(present_cells)
            if 2 * sum(parse_number(cell) is not None for cell in cells) > len(cells)
        ]

    def count_cell_types(self, row: Row) -> tuple[int, int]:
        """Count the numeric and the non-numeric cells of `row` in the numeric columns."""
        cells = _drop_missing_cells([row[index] for index in self.numeric])
        numbers = sum(parse_number(cell) is not None for cell in cells)
        return numbers, len(cells) - numbers

    def is_sparse(self, row: Row) -> bool:
        return (
            len(_get_nonempty_cells(row)) < 2
            or 2 * len(_get_nonempty_cells(row)) <= self.nonempty_column_count
        )

    def is_header(self, row: Row) -> bool:
        return self.count_cell_types(row) == (0, len(self.numeric)) and len(self.numeric) > 1

    def is_data(self, row: Row) -> bool:
        number_count, text_count = self.count_cell_types(row)
        if self.is_sparse(row) and not is_unitless_number(next(iter(_get_nonempty_cells(row)), "")):
            # "Rows:,150,,," is not a data row, but "Adelie,Torgersen,,,," is.
            return self._has_repeated_text(row)
        if not self.numeric:
            return self._has_repeated_text(row)
        return not self._is_integer_header(row) and (
            number_count >= text_count if number_count else not text_count
        )

    @cached_property
    def _text_counts(self) -> dict[int, Counter[str]]:
        """The frequency of each value in the first rows of each text column."""
        # Deduplicate rows, so that a repeated header is not classified as data.
        columns = zip(*dict.fromkeys(map(tuple, self.rows[: self.head_row_count])), strict=True)
        numeric = set(self.numeric)
        return {
            index: Counter(filter(None, map(casefold_cell, cells)))
            for index, cells in enumerate(columns)
            if index not in numeric
        }

    def _has_repeated_text(self, row: Row) -> bool:
        """Whether a text value of `row` repeats in its column. A column name would not."""
        return any(
            counts[casefold_cell(row[index])] > 1 for index, counts in self._text_counts.items()
        )

    def _is_integer_header(self, row: Row) -> bool:
        """Whether `row` is a header of consecutive integers, such as 0, 1, 2, label."""
        numbers = [
            int(cell) for cell in _get_nonempty_cells(row) if cell.isdecimal() and len(cell) < 5
        ]
        if len(numbers) < 2 or numbers != list(range(numbers[0], numbers[0] + len(numbers))):
            return False
        if len(numbers) + self.count_cell_types(row)[1] < len(self.numeric):
            return False
        if self.count_cell_types(row)[1]:
            return True
        # Consecutive integers indicate a header only if all sampled rows below contain fractions.
        following_rows = (
            sample_evenly(self.rows[self.rows.index(row) + 1 :], 20) if row in self.rows else []
        )
        fractional_row_count = sum(
            any(re.search(r"\d[.,]\d", cell) for cell in other_row) for other_row in following_rows
        )
        return (
            len(numbers) > 2
            and 0 < len(following_rows) == fractional_row_count
            and not self._has_repeated_text(row)
        )


def _is_unit_row(row: Row) -> bool:
    cells = _get_nonempty_cells(row)
    return 2 * sum(bool(_UNIT_PATTERN.fullmatch(casefold_cell(cell))) for cell in cells) > len(
        cells
    )


def _find_header(
    grid: RawGrid, header: bool | None, notes: list[Message]
) -> tuple[Row | None, int]:
    """Return the column names (None without a header) and the index of the first data row."""
    classifier = _RowClassifier(grid)
    head_rows = [trim_row(row, grid.width) for row in grid.rows[:MAX_PREAMBLE_ROWS]]
    dense_indices = [
        index for index, row in enumerate(head_rows) if row and not classifier.is_sparse(row)
    ]
    if not dense_indices:
        raise UserError("tables.refused.no_table")
    data_indices = (
        index
        for index, row in enumerate(head_rows)
        if row and _drop_missing_cells(row) and classifier.is_data(row)
    )
    start = next(data_indices, dense_indices[0] + 1)
    first_complete_index = next(
        (
            header_index
            for header_index in dense_indices
            if len(_get_nonempty_cells(grid.rows[header_index])) >= classifier.nonempty_column_count
        ),
        0,
    )
    if start < first_complete_index and classifier.is_header(grid.rows[first_complete_index]):
        # "Rows,150," resembles a data row with a missing value, but the header follows it.
        start = next(
            (index for index in data_indices if index > first_complete_index),
            first_complete_index + 1,
        )
    if not classifier.numeric:
        # Without numeric columns, a data row may have no repeated value.
        start = min(start, dense_indices[0] + 1)
    header_candidates = {
        index: row for index, row in enumerate(head_rows[:start]) if row and index in dense_indices
    }
    if not header_candidates and start and _lacks_first_name(grid, start):
        header_candidates = {start - 1: ["", *grid.rows[start - 1]]}
    # Choose the candidate with the most distinct names; on a tie, the last one.
    header_index = max(
        header_candidates,
        key=lambda index: (
            not _is_unit_row(header_candidates[index]),
            len({*_get_nonempty_cells(header_candidates[index])}),
            index,
        ),
        default=None,
    )
    names = None if header_index is None else header_candidates[header_index]
    if header is False and header_index is not None and head_rows[header_index]:
        start = header_index
    if header is False:
        names = header_index = None
    elif header and header_index is None:
        names, header_index, start = head_rows[start], start, start + 1
    skipped = [index for index in range(start) if index != header_index]
    for index in skipped:
        _reject_skipped_data_row(grid, index)
    if header_index is None and header is not False and _has_header_width_mismatch(grid, start):
        raise UserError(
            "tables.refused.header_width",
            line=grid.line_numbers[start - 1],
            found=len(grid.rows[start - 1]),
            expected=grid.width,
        )
    if skipped:
        notes.append(_create_skipped_note("above", grid, skipped))
    notes.append(
        create_note("no_header")
        if header_index is None
        else create_note("header", line=grid.line_numbers[header_index])
    )
    return names, start


def _lacks_first_name(grid: RawGrid, start: int) -> bool:
    """Whether the header omits the first column's name, as R does for row names."""
    row = grid.rows[start - 1]
    first_cells = [row[0] for row in grid.rows[start : start + 200]]
    are_row_labels = all(cell.isdecimal() or not parse_number(cell) for cell in first_cells)
    is_short_header = len(_get_nonempty_cells(row)) == len(row) == grid.width - 1 > 1 and not any(
        map(parse_number, row)
    )
    return is_short_header and are_row_labels and len(set(first_cells)) == len(first_cells)


def _has_header_width_mismatch(grid: RawGrid, start: int) -> bool:
    """Detect a header of the wrong width, as unquoted decimal commas in a CSV file produce."""
    if " " in grid.separator or not 0 < start < len(grid.rows):
        return False
    cells = _get_nonempty_cells(grid.rows[start - 1])
    is_adjacent = grid.line_numbers[start - 1] + 1 == grid.line_numbers[start]
    has_wrong_width = len(grid.rows[start - 1]) != grid.width
    return is_adjacent and has_wrong_width and len(cells) > 1 and not any(map(parse_number, cells))


def create_row_width_error(grid: RawGrid, index: int) -> UserError:
    return UserError(
        "tables.refused.ragged",
        line=grid.line_numbers[index],
        found=len(grid.rows[index]),
        expected=grid.width,
    )


def _reject_skipped_data_row(grid: RawGrid, index: int) -> None:
    """Reject a mostly numeric row of the wrong width instead of skipping it as a title."""
    row = grid.rows[index]
    if len(row) != grid.width and 2 * sum(map(is_unitless_number, row)) > len(row):
        raise create_row_width_error(grid, index)


def _create_skipped_note(position: str, grid: RawGrid, indices: list[int]) -> Message:
    return create_note(
        f"skipped.{position}",
        count=len(indices),
        line=grid.line_numbers[indices[0]],
        text=truncate_text(" ".join(_get_nonempty_cells(grid.rows[indices[0]]))),
    )


def _find_data_end(grid: RawGrid, start: int) -> int:
    """Return the index after the last data row, excluding totals and footnotes."""

    @cache
    def count_column_values(column_index: int) -> Counter[str]:
        return Counter(row[column_index] for row in grid.rows[start:] if column_index < len(row))

    end = len(grid.rows)
    while end > max(start, len(grid.rows) - MAX_PREAMBLE_ROWS):
        row = grid.rows[end - 1]
        if cells := _get_nonempty_cells(row):
            is_footnote = len(cells) == 1 or (
                len(row) != grid.width and ":" in casefold_cell(cells[0])
            )
            if not (
                is_footnote or _SUMMARY_PATTERN.fullmatch(casefold_cell(cells[0]))
            ) or is_unitless_number(cells[0]):
                break
            # A date below another date starts a row whose values are not yet known.
            if len(row) == grid.width and all(
                DATE_PATTERN.match(casefold_cell(cell))
                for cell in (row[0], "".join(grid.rows[end - 2][:1]))
            ):
                break
            # A value that also occurs earlier in its column is a category.
            column_index = next(index for index, cell in enumerate(row) if normalize_cell(cell))
            if count_column_values(column_index)[row[column_index]] > 1:
                break
        end -= 1
    return end


def _read_data_rows(
    grid: RawGrid, names: Row | None, start: int, notes: list[Message]
) -> tuple[list[PackedColumn], list[int]]:
    end, width = _find_data_end(grid, start), grid.width
    line_numbers: list[int] = []
    skipped_indices: list[int] = []

    def iterate_rows() -> Iterator[Row]:
        for index, row in enumerate(grid.rows[start:end], start):
            if not any(map(str.strip, row)):
                continue
            if len(row) != width:
                if row[0].startswith(("#", "%")):
                    skipped_indices.append(index)
                    continue
                if not (row := trim_row(row, width) or []):
                    raise create_row_width_error(grid, index)
            if row == names:
                skipped_indices.append(index)
            else:
                line_numbers.append(grid.line_numbers[index])
                yield row

    lines = (grid.unquoted_lines or [])[start:end]
    has_repeated_header = names is not None and grid.separator.join(names) in lines
    if not has_repeated_header and (columns := pack_unquoted_lines(lines, grid.separator, width)):
        line_numbers = grid.line_numbers[start:end]
    else:
        columns = pack_columns(iterate_rows(), width)
    if skipped_indices:
        notes.append(_create_skipped_note("among", grid, skipped_indices))
    if footer_indices := [
        index for index in range(end, len(grid.rows)) if _get_nonempty_cells(grid.rows[index])
    ]:
        notes.append(_create_skipped_note("below", grid, footer_indices))
    return columns, line_numbers
