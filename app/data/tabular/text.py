"""Reads plain-text tables: delimited, whitespace-aligned, or Weka's ARFF."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress
from operator import methodcaller
from typing import TYPE_CHECKING

from ...text import UserError
from .arrays import read_libsvm
from .cells import is_unitless_number, sample_evenly
from .decoding import decode_text
from .grid import RawGrid, create_note
from .lazy_sequences import LazySequence
from .limits import MAX_CELLS, check_grid_size, check_size, create_size_error
from .options import Charset

if TYPE_CHECKING:
    from _csv import Reader

_MULTIPLE_SPACES = "  "
# Separator -> (name, score bonus). Commas and spaces score lower: they also occur inside values.
_SEPARATORS = {
    "\t": ("tab", 0.35),
    ";": ("semicolon", 0.3),
    "|": ("bar", 0.3),
    ",": ("comma", 0.2),
    "，": ("comma", 0.1),
    "；": ("semicolon", 0.1),
    " ": ("spaces", 0.01),
    _MULTIPLE_SPACES: ("spaces", 0),
}
# The row count of an Excel sheet. An export can contain that many empty rows.
_MAX_LINES = 2**20
_MAX_LINE_LENGTH = 100_000
_DECORATION_PATTERN = re.compile(r"[\s,;|]*$|[\s|:+]*[-=]{3}[-=\s|:+]*$|```")
_NON_ASCII_WORD_PATTERN = re.compile(r"[A-Za-z]{0,12}[^\0-\x7f]\w{0,12}")
_SINGLE_QUOTED_CELL_PATTERN = re.compile(r"(^|[,;|\s])'[^']*'([,;|\s]|$)")
# A single column of at least this many numbers is a series.
_MIN_SERIES_LENGTH = 20
_ARFF_ATTRIBUTE_PATTERN = re.compile(
    r"""\s*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(\{?)""", re.IGNORECASE
)


def read_text(content: bytes, encoding: Charset | None) -> RawGrid:
    text, charset = decode_text(content, encoding)
    lines, line_numbers = _split_lines(text)
    grid = (
        _read_arff(lines, line_numbers)
        or read_libsvm(lines)
        or _read_delimited(lines, line_numbers)
    )
    grid.encoding = charset
    if (
        not encoding
        and charset in ("gbk", "windows-1252")
        and (word := _NON_ASCII_WORD_PATTERN.search(text))
    ):
        # Many files are valid in both encodings, and the preview may show no non-ASCII text.
        grid.notes.insert(0, create_note("encoding", encoding=charset.upper(), found=word[0]))
    return grid


def _split_lines(text: str) -> tuple[list[str], list[int]]:
    """Return the lines that are not blank or decorative, and their 1-based line numbers."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = text.split("\n", _MAX_LINES + 1)
    if len(lines) > _MAX_LINES + 1 or max(map(len, lines)) > _MAX_LINE_LENGTH:
        raise create_size_error()
    # The first condition is a fast path: only a code fence is decorative and ends in a letter.
    keep_mask = [
        (line[-1:].isalnum() and line[0] != "`") or not _DECORATION_PATTERN.match(line)
        for line in lines
    ]
    return list(compress(lines, keep_mask)), list(compress(range(1, len(lines) + 1), keep_mask))


def _create_csv_reader(lines: Sequence[str], separator: str, quote: str) -> Reader:
    if separator == _MULTIPLE_SPACES:
        lines, separator = [re.sub(r"\s{2,}|\t", "\t", line.strip()) for line in lines], "\t"
    elif separator == " ":
        lines = [" ".join(line.split()) for line in lines]
    else:
        # csv.reader skips spaces before a quoted cell, but rejects spaces after it.
        padding = re.compile(f"{quote} +(?={re.escape(separator)}|$)")
        lines = [padding.sub(quote, line) if f"{quote} " in line else line for line in lines]
    terminated_lines = (f"{line}\n" for line in lines)
    return csv.reader(
        terminated_lines, delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True
    )


def _split_line(line: str, separator: str, quote: str) -> list[str]:
    try:
        return next(_create_csv_reader([line], separator, quote), [])
    except csv.Error:
        return []


def _detect_quote(lines: Sequence[str]) -> str:
    """Return the single quote if it encloses a cell of the first line or of most lines."""
    are_quoted = [
        '"' not in line and bool(_SINGLE_QUOTED_CELL_PATTERN.search(line)) for line in lines
    ]
    has_quoted_header = are_quoted[0] and not any('"' in line for line in lines)
    return "'" if has_quoted_header or 2 * sum(are_quoted) > len(lines) else '"'


def _read_series(lines: list[str], line_numbers: list[int]) -> RawGrid | None:
    """Read one column of numbers. Return None if `lines` are too few, or mostly text."""
    rows = [[line.strip().strip('"')] for line in lines]
    sample = sample_evenly(rows, 60)
    number_count = sum(is_unitless_number(cell) for [cell] in sample)
    if len(rows) < _MIN_SERIES_LENGTH or 2 * number_count < len(sample):
        return None
    start = 0 if is_unitless_number(rows[0][0]) else 1
    return RawGrid(rows[start:], line_numbers[start:], 1, [], names=rows[0] if start else [""])


def _score_separator(lines: Sequence[str], separator: str, quote: str) -> tuple[float, int]:
    """Return (score, width). The score rewards a consistent row width and numeric cells."""
    rows = [_split_line(line, separator, quote) for line in lines]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0, 1
    width, count = max(widths.items(), key=lambda pair: pair[::-1])
    cells = sample_evenly([cell for row in rows if len(row) == width for cell in row], 293)
    numeric_fraction = sum(map(is_unitless_number, cells)) / len(cells)
    return count / len(rows) * (2 + numeric_fraction + _SEPARATORS[separator][1]), width


def _parse_rows(
    lines: list[str], line_numbers: list[int], separator: str, quote: str
) -> tuple[Sequence[list[str]], Sequence[int]]:
    """Return the rows and the index of each row's first line."""
    text = "\n".join(lines)
    if separator.strip(" ") and text.count(separator) > 2 * MAX_CELLS:
        raise create_size_error()
    if quote not in text and separator != _MULTIPLE_SPACES:
        # Without quotes, str.split gives the same result as csv.reader in half the time.
        return LazySequence(methodcaller("split", separator.strip(" ") or None), lines), range(
            len(lines)
        )
    reader = _create_csv_reader(lines, separator, quote)
    rows, start_indices = [], [0]
    try:
        for row in reader:
            rows.append(row)
            start_indices.append(reader.line_num)
    except csv.Error:
        raise UserError("tables.refused.quote", line=line_numbers[start_indices[-1]]) from None
    return rows, start_indices[:-1]


def _strip_comments(lines: list[str], line_numbers: list[int]) -> tuple[list[str], list[int]]:
    """Keep the last leading comment if it could be a header, as `numpy.savetxt` writes it."""
    keep_mask = [line[0] not in "#%" or line[1:2] not in ("", " ") for line in lines]
    last_comment_index = keep_mask.index(True) - 1 if True in keep_mask else -1
    if (
        last_comment_index >= 0
        and ":" not in lines[last_comment_index]
        and lines[last_comment_index][2:].strip()
    ):
        lines[last_comment_index], keep_mask[last_comment_index] = (
            lines[last_comment_index][2:],
            True,
        )
    return list(compress(lines, keep_mask)), list(compress(line_numbers, keep_mask))


def _read_delimited(lines: list[str], line_numbers: list[int]) -> RawGrid:
    separators, line_count = list(_SEPARATORS), len(lines)
    lines, line_numbers = _strip_comments(lines, line_numbers)
    comment_count = line_count - len(lines)
    if lines and (declared := re.fullmatch(r'"?sep=([\t;|,])"?', lines[0], re.IGNORECASE)):
        separators, lines, line_numbers = [declared[1]], lines[1:], line_numbers[1:]
    if not lines:
        raise UserError("tables.refused.empty")
    sample = sample_evenly(lines, 60)
    quote = _detect_quote(sample)
    scores = {separator: _score_separator(sample, separator, quote) for separator in separators}
    separator = max(scores, key=scores.__getitem__)
    width = scores[separator][1]
    check_grid_size(len(lines), width)
    if scores[separator][0] < 1 and (series := _read_series(lines, line_numbers)):
        return series
    rows, start_indices = _parse_rows(lines, line_numbers, separator, quote)

    def get_aligned_row(index: int) -> list[str]:
        """Split again on wide gaps if too long: names can contain spaces, and tabs can repeat."""
        row = rows[index]
        if (
            len(row) > width
            and len(
                resplit_row := _split_line(lines[start_indices[index]], _MULTIPLE_SPACES, quote)
            )
            == width
        ):
            return resplit_row
        return row

    notes = [create_note(f"separator.{_SEPARATORS[separator][0]}")]
    if comment_count:
        notes.append(create_note("comments", count=comment_count))
    return RawGrid(
        LazySequence(get_aligned_row, range(len(rows))) if separator.isspace() else rows,
        [line_numbers[start] for start in start_indices],
        width,
        notes,
        separator=separator,
        unquoted_lines=lines if separator in "\t;|," and isinstance(rows, LazySequence) else None,
    )


def _read_arff(lines: list[str], line_numbers: list[int]) -> RawGrid | None:
    first_line = next((line for line in lines if not line.startswith("%")), "")
    if not first_line.lstrip().lower().startswith("@relation"):
        return None
    data_marker_indices = (
        index for index, line in enumerate(lines) if line.strip().lower() == "@data"
    )
    start = next(data_marker_indices, len(lines)) + 1
    attributes = [match for line in lines[:start] if (match := _ARFF_ATTRIBUTE_PATTERN.match(line))]
    keep_mask = [index >= start and not line.startswith("%") for index, line in enumerate(lines)]
    lines, line_numbers = list(compress(lines, keep_mask)), list(compress(line_numbers, keep_mask))
    if not lines:
        raise UserError("tables.refused.empty")
    if lines[0].lstrip().startswith("{"):
        raise UserError("tables.refused.sparse")
    check_size(len(lines), len(attributes))
    sample = sample_evenly(lines, 60)
    quote = max("'\"", key="".join(sample).count)
    separator = max(_SEPARATORS, key=lambda candidate: _score_separator(sample, candidate, quote))
    rows, start_indices = _parse_rows(lines, line_numbers, separator, quote)
    return RawGrid(
        rows,
        [line_numbers[start] for start in start_indices],
        len(attributes),
        [create_note("arff")],
        names=[match[1].strip("'\"") for match in attributes],
        categorical_indices=frozenset(index for index, match in enumerate(attributes) if match[2]),
    )
