"""Writes CSV that spreadsheet programs open without corrupting Chinese or reinterpreting text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from math import isfinite

MEDIA_TYPE = "text/csv; charset=utf-8"

# East Asian spreadsheet programs also treat the full-width signs as formula prefixes.
_FORMULA_PATTERN = re.compile(r"\s*[=+\-@＝＋－＠]")
_NUMBER_OR_DATE_PATTERN = re.compile(
    r"(?=.*\d)[\d\s.,:/%$¥€()eE+\-年月日]+|true|false", re.IGNORECASE
)


class Identifier(str):
    """Text that other programs match exactly, such as a student number. It gets no leading tab."""


def escape_formula(text: str) -> str:
    return f"'{text}" if _FORMULA_PATTERN.match(text) else text


def _escape_cell(value: object) -> object:
    if isinstance(value, float):
        return value if isfinite(value) else None
    if not isinstance(value, str):
        return value
    if isinstance(value, Identifier) or _FORMULA_PATTERN.match(value):
        return escape_formula(value)
    # An invisible leading tab prevents conversion of 007 to 7, or of 3-1 to a date.
    return f"\t{value}" if _NUMBER_OR_DATE_PATTERN.fullmatch(value) else value


def write_csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    """Serialize `rows` as CSV. A `str` is escaped to stay text, so pass numbers as numbers.

    None, NaN and infinity are written as empty cells.
    """
    buffer = io.StringIO()
    # Quoting all text prevents locales that delimit with semicolons or tabs from splitting it.
    writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(_escape_cell, row) for row in (header, *rows))
    # Without the byte order mark, Excel reads the file in the system's own code page.
    return buffer.getvalue().encode("utf-8-sig", "replace")
