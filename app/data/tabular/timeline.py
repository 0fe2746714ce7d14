"""Finds the column that dates the rows, and their chronological order."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np

from ...nn.program import Array
from . import column_names
from .cells import normalize_cell
from .columns import MONTH_ABBREVIATIONS, ParsedColumn
from .grid import truncate_text

_MIN_DISTINCT_DATES = 5
_MIN_YEARS = 20
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
# Day numbers from 1954 to 2064, and Unix times from 1973 to 2096.
_SERIAL_RANGE = (20_000, 60_000)
_UNIX_TIME_RANGE = (1e8, 4e9)
_COMPACT_DATE_PATTERN = re.compile(r"([12]\d{3})(0[1-9]|1[0-2])([0-3]\d)?")
_FIELD_PATTERN = re.compile(rf"\d{{1,9}}|{'|'.join(MONTH_ABBREVIATIONS)}")
_MONTH_NUMBERS = {name: number for number, name in enumerate(MONTH_ABBREVIATIONS, 1)}
# The positions of the year, month and day, by the number of fields.
_FIELD_ORDERS: dict[int, list[tuple[int, ...]]] = {
    2: [(0, 1), (1, 0)],
    3: [(0, 1, 2), (2, 1, 0), (2, 0, 1)],
}


@dataclass(frozen=True)
class Timeline:
    name: str
    labels: list[str]  # Each row's date, in file order.
    order: Array  # Row indices, earliest first.
    is_sorted: bool  # Whether the file lists its rows forwards or backwards in time.
    has_repeated_dates: bool


def format_numeric_dates(column: ParsedColumn) -> list[str] | None:
    """Return ISO dates if `column` holds years, 20240131, spreadsheet serials or Unix times."""
    if column.categories is not None or column.error or column.unit:
        return None
    values = column.values
    is_year = column_names.YEAR.matches(column.name)
    if not (is_year or column_names.DATE.matches(column.name)) or np.isnan(values).any():
        return None
    low, high, steps = values.min(), values.max(), np.diff(values)
    is_monotonic = (steps >= 0).all() or (steps <= 0).all()
    texts = [f"{value:.15g}" for value in values.tolist()]
    if is_year:
        # Repeated or unordered years are an attribute, such as a car's year of manufacture.
        is_index = is_monotonic and steps.all() and len(values) >= _MIN_YEARS
        return texts if is_index and low >= 1000 and high < 3000 else None
    if all(matches := list(map(_COMPACT_DATE_PATTERN.fullmatch, texts))):
        return ["-".join(filter(None, match.groups())) for match in matches if match]
    # Unordered numbers under a name such as "time" can be durations.
    if not is_monotonic and not re.search("date|日期", column.name.lower()):
        return None
    if _SERIAL_RANGE[0] <= low and high <= _SERIAL_RANGE[1]:
        dates = [_SPREADSHEET_EPOCH + timedelta(days) for days in values.tolist()]
    elif _UNIX_TIME_RANGE[0] <= low and high <= _UNIX_TIME_RANGE[1]:
        dates = [datetime.fromtimestamp(seconds, UTC) for seconds in values.tolist()]
    else:
        return None
    return [f"{date:%Y-%m-%d %H:%M:%S}".removesuffix(" 00:00:00") for date in dates]


def _parse_date_fields(label: str) -> list[int]:
    """Return the numbers in a date as written, with a 12-hour time converted to 24 hours."""
    label = label.lower()
    fields = [_MONTH_NUMBERS.get(text) or int(text) for text in _FIELD_PATTERN.findall(label)]
    if label.endswith(("am", "pm")) and (hour_index := -1 - label.count(":")) >= -len(fields):
        fields[hour_index] = fields[hour_index] % 12 + 12 * label.endswith("pm")
    return fields


def _compute_date_ranks(labels: Sequence[str]) -> list[Array]:
    """Return the rows' chronological ranks under each field order that gives valid dates."""
    rows = list(map(_parse_date_fields, labels))
    field_count = min(3, *map(len, rows))
    if field_count < 2:
        return [np.array([row[0] for row in rows])] if field_count else []
    fields = np.array([[*row, 0, 0, 0, 0][:6] for row in rows])
    is_time_of_day = bool(re.match(r"\d+:", labels[0]))
    rankings = []
    for order in _FIELD_ORDERS[field_count][: 1 if is_time_of_day else None]:
        keys = fields[:, [*order, *range(field_count, 6)]]
        if is_time_of_day or (keys[:, 1].max() <= 12 and keys[:, 2].max() <= 31):
            # No field except the year exceeds 63.
            rankings.append(keys @ 64 ** np.arange(5, -1, -1))
    return rankings


def find_timeline(name: str, cells: Sequence[str]) -> Timeline | None:
    """Return None unless the dates in `cells` determine one order of the rows."""
    labels = [truncate_text(normalize_cell(cell)) for cell in cells]
    distinct_count = len(set(labels))
    if distinct_count < _MIN_DISTINCT_DATES:
        return None
    dated_labels = [label for label in labels if any(map(str.isdecimal, label))]
    # A row without a date takes the rank of the previous row.
    dated_indices = np.cumsum([any(map(str.isdecimal, label)) for label in labels]) - 1
    if 10 * len(dated_labels) < 9 * len(labels):
        return None
    rankings = [ranks[dated_indices.clip(0)] for ranks in _compute_date_ranks(dated_labels)]
    indices, has_repeats = np.arange(len(labels)), 10 * distinct_count < 9 * len(labels)
    for ranks in rankings:
        for order in (indices, indices[::-1]):
            if (np.diff(ranks[order]) >= 0).all():
                return Timeline(name, labels, order, True, has_repeats)
    if len(rankings) != 1:
        return None
    order = np.argsort(rankings[0], kind="stable")
    # A few misplaced or mistyped dates do not make a chronological file a shuffled one.
    is_nearly_sorted = abs(np.corrcoef(order, indices)[0, 1]) > 0.9
    return Timeline(name, labels, order, bool(is_nearly_sorted), has_repeats)
