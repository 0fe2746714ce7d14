from contextlib import suppress

import numpy as np
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from backprop_playground.data.tabular import ImportOptions, preview_table
from backprop_playground.text import UserError
from tests.data.files import FRUIT_CSV, build_workbook, format_delimited, read_table

LABELS = [("no", "yes"), ("否", "是"), ("0", "1"), ("New York", "Rome, Italy")]


@st.composite
def generate_tables(draw):
    """Generate (inputs with some missing values, class indices, the two class names)."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    shape = draw(st.integers(6, 40)), draw(st.integers(1, 5))
    inputs = (rng.normal(size=shape) * draw(st.sampled_from([1, 30, 5000]))).round(2)
    inputs[1:][rng.random(shape)[1:] < draw(st.sampled_from([0, 0.1]))] = np.nan
    return inputs, rng.permutation(np.arange(shape[0]) % 2), draw(st.sampled_from(LABELS))


def assert_table_equals(table, inputs, classes, labels):
    np.testing.assert_array_equal(table.inputs, inputs)
    assert table.classes == labels
    assert table.targets.tolist() == classes.tolist()


@settings(max_examples=200)
@given(generate_tables(), st.data())
def test_import_round_trips_every_text_format(generated, data):
    inputs, classes, labels = generated

    def draw_option(*options):
        return data.draw(st.sampled_from(options))

    separator, decimal_mark = draw_option(",", ";", "\t", " ", "|"), draw_option(".", ",")
    # "0,13 no" is ambiguous: it can also be parsed as the cells 0 and "13 no".
    assume((separator, decimal_mark, inputs.shape[1]) != (" ", ",", 1))
    missing_marker = draw_option("?", "NA", *[""] * (separator != " "))
    rows = [
        [
            missing_marker if np.isnan(value) else f"{value:.2f}".replace(".", decimal_mark)
            for value in row
        ]
        + [labels[class_index]]
        for row, class_index in zip(inputs, classes, strict=True)
    ]
    width = len(rows[0])
    if draw_option(False, True):
        rows.insert(0, [f"size{index}" for index in range(width - 1)] + ["answer"])
    if draw_option(False, True):
        rows.insert(3, draw_option([], [""] * width) if separator != " " else [])
    if draw_option(False, True):
        rows[:0] = [["Measurements", *[""] * draw_option(0, width - 1) * (separator != " ")], []]
    text = format_delimited(rows, separator, draw_option(False, True)).replace(
        "\n", draw_option("\n", "\r\n", "\r")
    )
    content = text.encode(draw_option("utf-8", "utf-8-sig", "utf-16", "gbk"))
    assert_table_equals(read_table(content)[0], inputs, classes, labels)


@settings(max_examples=20)
@given(generate_tables())
def test_import_round_trips_workbook(generated):
    inputs, classes, labels = generated
    rows = [
        [None if np.isnan(value) else value for value in row] + [labels[class_index]]
        for row, class_index in zip(inputs.tolist(), classes, strict=True)
    ]
    assert_table_equals(read_table(build_workbook(data=rows))[0], inputs, classes, labels)


def assert_parsed_or_rejected(content, header=None):
    with suppress(UserError):
        result = preview_table(content, ImportOptions(header=header))
        assert result.problem or result.inputs
        assert all(note.translate("zh") for note in result.notes)


TOKENS = [
    *',,,;\t |"\n\n\n#%-.?\x00',
    "1",
    "2.5",
    "a",
    "1e999",
    "1,234",
    "是",
    "Total",
    "sep=,",
    "# ",
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(TOKENS), max_size=40), st.sampled_from([None, True, False]))
def test_preview_parses_or_rejects_arbitrary_text(tokens, header):
    assert_parsed_or_rejected("".join(tokens).encode(), header)


@settings(max_examples=150)
@given(
    st.sampled_from([FRUIT_CSV.encode(), build_workbook(data=[[1, 2], [3, 4]])]),
    st.floats(0, 1),
    st.binary(max_size=4),
)
def test_preview_parses_or_rejects_corrupt_file(content, relative_offset, replacement):
    offset = int(relative_offset * len(content))
    assert_parsed_or_rejected(content[:offset] + replacement + content[offset + len(replacement) :])
    assert_parsed_or_rejected(content[:offset])
