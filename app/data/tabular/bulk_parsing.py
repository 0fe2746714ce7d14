"""Fast path that parses a column of uniformly formatted numbers as one string."""

import re
from itertools import pairwise

import numpy as np
import orjson

from ...nn.program import Array
from .cells import DIGIT_PATTERNS, NUMERIC_MISSING_MARKERS, SEPARATOR_TRANSLATIONS
from .lazy_sequences import CELL_DELIMITER, PackedColumn
from .options import DecimalMark

_NULL_REPLACEMENTS = {
    convert_case(marker): "null"
    for marker in NUMERIC_MISSING_MARKERS
    for convert_case in (str, str.upper, str.title)
}
_NULL_REPLACEMENTS["NaN"] = "null"
_COLUMN_PATTERNS = {
    decimal_mark: re.compile(
        rf"(?:(?:null| *[-+]?{digits.pattern}(?:[eE][-+]?\d+)? *){CELL_DELIMITER})*+"
    )
    for decimal_mark, digits in DIGIT_PATTERNS.items()
}


def parse_uniform_numbers(
    cells: PackedColumn, decimal_mark: DecimalMark | None, unit: str
) -> Array | None:
    """Return None unless every cell is missing or a number with `decimal_mark` and `unit`."""
    values = None if unit else _parse_json_numbers(_join_with_nulls(cells), decimal_mark)
    if values is None:
        text = CELL_DELIMITER.join(map(_NULL_REPLACEMENTS.get, cells, cells, strict=True))
        if unit:
            unit_pattern = (
                f"{re.escape(unit)}(?={CELL_DELIMITER})|(?<={CELL_DELIMITER}){re.escape(unit)}"
            )
            text, count = re.subn(
                unit_pattern, "", f"{CELL_DELIMITER}{text}{CELL_DELIMITER}".replace("\xa0", " ")
            )
            text = text[1:-1]
            if count + text.count("null") != len(cells):
                return None
        values = _parse_json_numbers(text, decimal_mark)
        if values is None:
            values = _parse_formatted_numbers(text, decimal_mark)
    return values if values is not None and len(values) == len(cells) else None


def _join_with_nulls(cells: PackedColumn) -> str:
    """Join `cells`, writing "null" for empty ones. `str.replace` would dominate the parse time."""
    text = np.frombuffer(f"{CELL_DELIMITER}{cells.join_cells()}{CELL_DELIMITER}".encode(), np.uint8)
    is_delimiter = text == ord(CELL_DELIMITER)
    spans = pairwise([1, *(np.flatnonzero(is_delimiter[1:] & is_delimiter[:-1]) + 1).tolist(), -1])
    return b"null".join([text.data[start:end] for start, end in spans]).decode()


def _parse_json_numbers(text: str, decimal_mark: DecimalMark | None) -> Array | None:
    """Parse with orjson, which is strict and several times faster than `float`."""
    if any(character in text for character in ("." if decimal_mark == "comma" else ",", *'tf"[{')):
        return None
    try:
        numbers = orjson.loads(f"[{text.replace(',', '.').replace(CELL_DELIMITER, ',')}]")
    except orjson.JSONDecodeError:
        return None
    return np.fromiter(numbers, float, len(numbers))


def _parse_formatted_numbers(text: str, decimal_mark: DecimalMark | None) -> Array | None:
    """Parse formats that JSON rejects: .5, 007, +1 and thousands separators."""
    text = text.replace("\xa0", " ").replace("\u202f", " ").replace("−", "-")
    if (decimal_mark is None and "," in text) or not _COLUMN_PATTERNS[
        decimal_mark or "point"
    ].fullmatch(text + CELL_DELIMITER):
        return None
    try:
        return np.array(
            text.translate(SEPARATOR_TRANSLATIONS[decimal_mark or "point"])
            .replace("null", "nan")
            .split(CELL_DELIMITER),
            float,
        )
    except ValueError:
        return None
