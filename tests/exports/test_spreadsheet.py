import csv
import io
from math import inf, nan

import numpy as np
import pytest

from backprop_playground.exports.spreadsheet import write_csv


def round_trip_row(*row):
    text = write_csv(["名"] * len(row), [row]).decode("utf-8-sig")
    return list(csv.reader(io.StringIO(text, newline="")))[1]


def test_csv_starts_with_byte_order_mark():
    assert write_csv(["姓名"], [["李雷"]]) == '\ufeff"姓名"\r\n"李雷"\r\n'.encode()


@pytest.mark.parametrize("text", ["=1+1", "+86", "-x", "@SUM(A1)", " \t=1", "\r=1", "＝1"])
def test_csv_escapes_formula_prefixes(text):
    assert round_trip_row(text) == [f"'{text}"]


@pytest.mark.parametrize("text", ["007", "202701020000000001", "3-1", "1e5", "1月2日", "TRUE"])
def test_csv_escapes_text_resembling_numbers_or_dates(text):
    assert round_trip_row(text) == [f"\t{text}"]


def test_other_text_and_numbers_are_unchanged():
    texts = ['a "b", c;=d', "two\nlines", "3 班", "e"]
    assert round_trip_row(*texts) == texts
    assert round_trip_row(-1, -0.25, np.float64(0.1), None, nan, inf) == [
        "-1",
        "-0.25",
        "0.1",
        "",
        "",
        "",
    ]
