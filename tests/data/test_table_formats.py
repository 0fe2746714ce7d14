"""Array files, ods and xls workbooks, workbook metadata and transposed tables."""

import io
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_array_equal

from backprop_playground.data.tabular import limits
from backprop_playground.text import UserError
from tests.data.files import (
    build_workbook,
    format_delimited,
    get_column_names,
    get_import_error,
    read_table,
)

INPUTS = np.random.default_rng(0).normal(size=(12, 3)).round(2).clip(0)
LABELS = np.arange(12) % 2
ROWS = [[*values, label] for values, label in zip(INPUTS.tolist(), LABELS.tolist(), strict=True)]
HEADER = ["a", "b", "c", "label"]
# HEADER and ROWS in the binary Excel 97 format, which no dependency can write.
XLS_CONTENT = Path(__file__).with_name("table.xls").read_bytes()


def save_to_bytes(save, *args, **kwargs):
    file = io.BytesIO()
    save(file, *args, **kwargs)
    return file.getvalue()


def build_mat(**arrays):
    return save_to_bytes(scipy.io.savemat, arrays, do_compression=True)


def build_ods(rows, extra_xml=""):
    def format_cell(cell):
        if isinstance(cell, str):
            return f'<table:table-cell office:value-type="string" office:string-value="{cell}"/>'
        return f'<table:table-cell office:value-type="float" office:value="{cell}"/>'

    namespaces = " ".join(
        f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{prefix}:1.0"'
        for prefix in ("office", "table")
    )
    body = "".join(
        f"<table:table-row>{''.join(map(format_cell, row))}</table:table-row>" for row in rows
    )
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {namespaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="data">{body}{extra_xml}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return file.getvalue()


def format_ods_row(attributes):
    cell = '<table:table-cell office:value-type="float" office:value="1"/>'
    return f"<table:table-row {attributes}>{4 * cell}</table:table-row>"


FILES = {
    "xls": XLS_CONTENT,
    "ods": build_ods([HEADER, *ROWS]),
    "ods with a hidden row": build_ods(ROWS, format_ods_row('table:visibility="collapse"')),
    "npy": save_to_bytes(np.save, ROWS),
    "npy in columns": save_to_bytes(np.save, np.transpose(ROWS)),
    "npz": save_to_bytes(np.savez_compressed, y=LABELS, X=INPUTS, extra=np.arange(50)),
    "mat": build_mat(X=INPUTS, y=LABELS[:, None], notes={"author": "me"}),
    "mat in columns": build_mat(P=INPUTS.T, T=LABELS),
    "mat sparse": build_mat(X=scipy.sparse.csc_array(INPUTS), y=LABELS),
    "mat cells": build_mat(X=INPUTS, y=np.array(["no", "yes"], object)[LABELS]),
    "libsvm": "".join(
        f"{label} {' '.join(f'{i}:{value}' for i, value in enumerate(values, 1) if value)}\n"
        for *values, label in ROWS
    ),
    "csv in columns": "Title\n" + format_delimited(zip(HEADER, *ROWS, strict=True)),
    "xlsx in columns": build_workbook(data=zip(HEADER, *ROWS, strict=True)),
    "single quotes": "".join(f"'{a}','{b}','{c}','x, {label}'\n" for a, b, c, label in ROWS),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_table(name):
    table, _ = read_table(FILES[name])
    assert_array_equal(table.inputs, INPUTS)
    assert_array_equal(table.targets, LABELS)


@pytest.mark.parametrize("name", ["xls", "ods", "npy", "npz", "mat"])
def test_corrupt_binary_file_is_parsed_or_rejected(name):
    content, rng = FILES[name], np.random.default_rng(0)
    for offset in rng.integers(len(content), size=25):
        for corrupt in (content[:offset], content[:offset] + b"\x07" + content[offset + 1 :]):
            with suppress(UserError):
                assert read_table(corrupt)[0].inputs.size


def test_transpose_option_overrides_detection():
    assert get_column_names(read_table("x,1,2,3\ny,2,4,7\n", transpose=True)[0]) == ["x"]
    table, _ = read_table(FILES["npy in columns"], transpose=False, target="1", task="regression")
    assert table.inputs.shape == (4, 11)


def test_transposed_table_may_have_more_samples_than_the_column_limit():
    samples = np.arange(2 * limits.MAX_COLUMNS)
    table, _ = read_table(format_delimited([["x", *samples / 4], ["label", *samples % 2]]))
    assert_array_equal(table.inputs[:, 0], samples / 4)


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (save_to_bytes(np.save, np.array([{}, {}]), allow_pickle=True), "numpy"),
        (save_to_bytes(np.savez_compressed, X=np.zeros((3000, 2000), bool)), "too_large"),
        (build_mat(X=scipy.sparse.csc_array((10**5, 500))), "too_large"),
        (build_mat(settings={"rate": 1}), "no_arrays"),
        (b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM", "matlab"),
        ("1 1:2 900000:3\n0 1:4\n", "too_large"),
        ("1 2:2 1:3\n0 1:4\n", "libsvm"),
        (build_ods(ROWS, format_ods_row('table:number-rows-repeated="900000"')), "too_large"),
        (build_workbook(data=[HEADER, [1, 2, 3, "=A2+B2"], *ROWS]), "formula"),
        ("people;kind\n1.234;town\n12.500;city\n", "thousands"),
        ("people\tkind\n1.234\ttown\n950\tvillage\n12.500\ttown\n", "thousands"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isidentifier() else "",
)
def test_invalid_file_is_rejected_with_its_cause(content, code):
    assert get_import_error(content)[0] == code


@pytest.mark.parametrize("name", ["ods", "npz", "mat"])
def test_decompressed_size_is_limited(monkeypatch, name):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 200)
    assert get_import_error(FILES[name])[0] == "unpacked"


def test_decimal_option_resolves_thousands_points():
    table, _ = read_table("people;kind\n1.234;town\n950;village\n12.500;town\n", decimal="comma")
    assert table.inputs[:, 0].tolist() == [1234, 950, 12500]


def test_hidden_cells_are_excluded_with_notes():
    def hide_cells(book):
        book["data"].column_dimensions["D"].hidden = True
        book["data"].row_dimensions[3].hidden = True

    content = build_workbook(hide_cells, data=[HEADER, *ROWS])
    table, notes = read_table(content)
    assert_array_equal(np.c_[table.inputs, table.targets], np.delete(INPUTS, 1, axis=0))
    assert {"hidden_rows", "left_out.hidden"} <= set(notes)
    assert read_table(content, target="label")[0].classes == ("0", "1")


@pytest.mark.parametrize("number_format", ["0%", "0.0%"])
def test_percentage_has_the_same_value_in_xlsx_and_csv(number_format):
    def format_percentages(book):
        for cell in book["data"]["A"]:
            cell.number_format = number_format

    rows = [["rate", "kind"], [0.12, "a"], [0.07, "b"], [1, "a"]]
    for content in (
        build_workbook(format_percentages, data=rows),
        "rate,kind\n12%,a\n7%,b\n100%,a",
    ):
        assert read_table(content)[0].inputs[:, 0].tolist() == [12, 7, 100]
