"""Parses a single cell as a missing value, a locale-formatted number or text."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .options import DecimalMark

_SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")
MISSING_MARKERS = frozenset(
    ("", "?", "na", "n/a", "n.a.", "<na>", "nan", "null", "\\n", "缺失", *_SPREADSHEET_ERRORS)
)
# The additional markers apply only to numeric columns: in text columns they may be categories.
NUMERIC_MISSING_MARKERS = MISSING_MARKERS | {
    "-",
    "--",
    "—",
    "/",
    ".",
    "none",
    "missing",
    "unknown",
    "无",
    "未知",
}

_INVISIBLE_PATTERN = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f\u200b\ufeff]")
_NUMBER_PATTERN = re.compile(
    r"(?P<sign>[-+]?)(?P<before>[$€£¥]?) ?(?P<late_sign>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?P<exponent>[eE][-+]?\d+)?(?P<last_sign>-?)"
    r" ?(?P<after>[%‰$€£¥]|°?[^\W\d_]{1,8}(?:/[^\W\d_]{1,4})?|°)?",
)
DIGIT_PATTERNS = {
    # The third alternative is Indian digit grouping: 73,80,500.
    "point": re.compile(r"(?:[1-9]\d{0,2}(?:[,' ]\d{3})+|\d*|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?"),
    "comma": re.compile(r"(?:[1-9]\d{0,2}(?:[.' ]\d{3})+|\d*)(?:,\d+)?"),
}
SEPARATOR_TRANSLATIONS = {
    "point": str.maketrans("", "", ",' "),
    "comma": str.maketrans(",", ".", ".' "),
}


class ParsedNumber(NamedTuple):
    """A cell's value under each decimal mark. The two differ for 1,234 and 1.234."""

    point: float | None
    comma: float | None
    unit: str


def normalize_cell(cell: str) -> str:
    """Apply NFC normalization, collapse whitespace and remove invisible characters."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE_PATTERN.sub("", cell)).split())


def casefold_cell(cell: str) -> str:
    """Return a comparison key that ignores letter case and full-width forms."""
    return unicodedata.normalize("NFKC", normalize_cell(cell)).casefold()


def parse_number(cell: str) -> ParsedNumber | None:
    if not (cell.isascii() and cell.isprintable()):
        cell = (
            unicodedata.normalize("NFKC", normalize_cell(cell)).replace("−", "-").replace("–", "-")
        )
    cell = cell.strip()
    if cell.startswith("(") and cell.endswith(")"):
        cell = f"-{cell[1:-1]}"
    match = _NUMBER_PATTERN.fullmatch(cell)
    if not match:
        return None
    sign, prefix, inner_sign, digits, exponent, trailing_sign, suffix = match.groups("")
    sign += inner_sign + trailing_sign
    point, comma = (
        float(sign + digits.translate(SEPARATOR_TRANSLATIONS[mark]) + exponent)
        if len(sign) < 2 and pattern.fullmatch(digits)
        else None
        for mark, pattern in DIGIT_PATTERNS.items()
    )
    return None if point is None and comma is None else ParsedNumber(point, comma, prefix + suffix)


def is_unitless_number(cell: str) -> bool:
    number = parse_number(cell)
    return number is not None and not number.unit


def infer_decimal_mark(candidates: Iterable[ParsedNumber | None]) -> DecimalMark | None:
    """Return the mark implied by unambiguous numbers (0.5 or 7,4); None if neither or both."""
    numbers = [number for number in candidates if number]
    point = any(number.comma is None for number in numbers)
    comma = any(number.point is None for number in numbers)
    return None if point == comma else "point" if point else "comma"


def sample_evenly[Item](items: Sequence[Item], count: int) -> Sequence[Item]:
    """Return about `count` evenly spaced elements of `items`."""
    return items[:: len(items) // count or 1]
