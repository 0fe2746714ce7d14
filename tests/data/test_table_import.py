import datetime
import io
import zipfile
from math import nan

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from backprop_playground.data.tabular import ImportOptions, limits, preview_table
from backprop_playground.text import UserError
from tests.data.files import (
    FRUIT_CSV,
    build_workbook,
    format_delimited,
    get_column_names,
    get_import_error,
    read_table,
)

ROWS = [[0.5, 7.25, 1], [-1.5, 3, 0], [2.25, 0.125, 1], [4, -6.5, 0]]
CSV_BODY = format_delimited(ROWS)
PLAIN_CSV = f"x,y,label\n{CSV_BODY}"


def assert_rows(table):
    assert table.inputs.tolist() == [row[:2] for row in ROWS]
    assert table.classes == ("0", "1")
    assert table.targets.tolist() == [1, 0, 1, 0]


def read_single_column(cells, **options):
    rows = [["x", "label"], *([cell, "ab"[index % 2]] for index, cell in enumerate(cells))]
    return read_table(format_delimited(rows, "\t"), **options)


def test_import_reports_every_preprocessing_step():
    table, notes = read_table(FRUIT_CSV, target="kind")
    assert get_column_names(table) == ["weight", "sweetness", "colour"]
    assert table.columns[2].categories == ("blue", "green", "red")
    assert_array_equal(
        table.inputs[[0, 2, 6]], [[150.5, 0.61, 2], [171.25, nan, 1], [149, 0.5, nan]]
    )
    assert table.classes == ("apple", "plum")
    assert notes == [
        "separator.comma",
        "header",
        "left_out.row_number",
        "filled",
        "encoded",
        "standardized",
    ]


@pytest.mark.parametrize(
    "text",
    [
        f"Results, 2024\n\n{PLAIN_CSV}",
        f"Results,,\n,,\n{PLAIN_CSV},,\n,,\n",
        f"Exported:,2024-01-31,\nRows:,4,\n{PLAIN_CSV}",
        f"# Source: the lab\n# by hand\n{PLAIN_CSV}",
        f"# {PLAIN_CSV}",
        f"Place,Place,Answer\n{PLAIN_CSV}",
        f"x,y,label\ncm,kg,\n{CSV_BODY}",
        f"x,y,label\n-,-,-\n{CSV_BODY}",
        f"sep=,\n{PLAIN_CSV}",
        f"```csv\n{PLAIN_CSV}```\n",
        f"{PLAIN_CSV}Total,3.875,2\n",
        f"{PLAIN_CSV}\nSource: the lab\n",
        PLAIN_CSV.replace("\n", ",\n"),
        PLAIN_CSV.replace(",", ", "),
        PLAIN_CSV.replace(",", "，"),
        PLAIN_CSV.replace("\n2.25", "\nx,y,label\n2.25"),
        PLAIN_CSV.replace(",", "\t").replace("\t3", "\t\t3"),
        "A small table\n" + PLAIN_CSV.replace(",", "   "),
        "|x|y|label|\n|---|---|---|\n" + "".join(f"|{a}|{b}|{c}|\n" for a, b, c in ROWS),
        "x y label\n" + "".join(f'"{n}" {a} {b} {c}\n' for n, (a, b, c) in enumerate(ROWS, 1)),
        "% note\n@RELATION r\n@attribute x real\n@attribute 'y' real\n@attribute label {0,1}\n"
        f"@DATA\n% note\n{CSV_BODY}",
    ],
)
def test_import_skips_titles_comments_and_footers(text):
    table, _ = read_table(text, inputs=["x", "y"])
    assert table.target_names == ("label",)
    assert_rows(table)


@pytest.mark.parametrize("preamble", ["", "Results\n", "Results,,\n,,\n", "# Source: the lab\n"])
def test_import_keeps_first_row_without_header(preamble):
    table, notes = read_table(preamble + CSV_BODY)
    assert_rows(table)
    assert get_column_names(table) == ["#1", "#2"]
    assert "no_header" in notes


@pytest.mark.parametrize("header", ["0,1,2", "0,1,label", "2019,2020,label"])
def test_header_accepts_numeric_names(header):
    assert_rows(read_table(f"{header}\n{CSV_BODY}")[0])


def test_header_option_overrides_detection():
    assert_rows(read_table(f"7,5,3\n{CSV_BODY}", header=True)[0])
    table, _ = read_table("p,q\na,x\nb,y\na,y\nb,x\n", header=False)
    assert table.classes == ("q", "x", "y")


def test_header_detection_handles_binary_and_text_tables():
    assert len(read_table("0,0,0\n0,1,1\n1,0,1\n1,1,0\n")[0].inputs) == 4
    text_rows = "sunny,hot,no\nrain,mild,yes\nsunny,mild,yes\nrain,hot,no\n"
    assert len(read_table(text_rows)[0].inputs) == 4
    assert get_column_names(read_table(f"sky,heat,play\n{text_rows}")[0]) == ["sky", "heat"]


def test_aligned_header_allows_spaces_in_names():
    table, _ = read_table("petal length  petal width  label\n" + CSV_BODY.replace(",", "   "))
    assert get_column_names(table) == ["petal length", "petal width"]
    assert_rows(table)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "12", "1,000"], [1234.5, 12, 1000]),
        (["1.234,5", "12", "1.000"], [1234.5, 12, 1000]),
        (["1\xa0234,5", "0,5", "-3"], [1234.5, 0.5, -3]),
        (["73,80,500", "1,20,000.5", "12"], [7380500, 120000.5, 12]),
        ([".5", "007", "+1e2"], [0.5, 7, 100]),
        (["−1.5", "(2.5)", "3.5-"], [-1.5, -2.5, -3.5]),
        (["１２．５", " 3 ", "4."], [12.5, 3, 4]),
        (["12%", "7.5%", "?"], [12, 7.5, nan]),
        (["$5", "$1,200.50", "-$3"], [5, 1200.5, -3]),
        (["2.5 kg", "3 kg", "#DIV/0!"], [2.5, 3, nan]),
        (["1.234", "2.500", "-"], [1.234, 2.5, nan]),
    ],
)
def test_import_parses_number_formats(cells, values):
    assert_array_equal(read_single_column(cells)[0].inputs[:, 0], values)


def test_ambiguous_comma_requires_decimal_option():
    cells = ["12", "1,234", "5,678"]
    with pytest.raises(UserError, match="“1,234” on line 3"):
        read_single_column(cells)
    assert read_single_column(cells, decimal="point")[0].inputs[1, 0] == 1234
    assert read_single_column(cells, decimal="comma")[0].inputs[1, 0] == 1.234
    assert read_table("x;y;label\n1,234;0,5;a\n5,678;2;b\n")[0].inputs[0, 0] == 1.234


@pytest.mark.parametrize(
    "invalid_cell", ["about 3", "inf", "1_0", "true", "3 kg", "[1]", "1|2", "1e30"]
)
def test_invalid_number_error_includes_line_number(invalid_cell):
    with pytest.raises(UserError) as error_info:
        read_single_column(["1.5", "2.5", invalid_cell, "4"])
    assert error_info.value.message.values == {"column": "x", "found": invalid_cell, "line": 4}


def test_invalid_number_is_ignored_in_excluded_column():
    assert get_column_names(read_table(PLAIN_CSV.replace("7.25", "seven"), inputs=["x"])[0]) == [
        "x"
    ]


@pytest.mark.parametrize(
    ("cells", "categories"),
    [
        (["Red", "red", "Red.", "Ｒｅｄ", " Red", "Blue"], ("Blue", "Red")),
        (["thé", "the\u0301", "x", "x"], ("thé", "x")),
        (["AA", "Aa", "aa"] * 2, ("AA", "Aa", "aa")),
        (["+", "-", "None", "?"], ("+", "-", "None")),
        (["2", "10", "5more", "5more"], ("2", "5more", "10")),
    ],
)
def test_import_merges_and_sorts_categories(cells, categories):
    assert read_single_column(cells)[0].columns[0].categories == categories


def test_import_excludes_unusable_columns():
    rows = [[n, f"name {chr(97 + n)}", f"2024-01-{n + 1:02}", "", n * n, n % 2] for n in range(12)]
    table, notes = read_table(format_delimited([["", "who", "when", "void", "x", "y"], *rows]))
    assert get_column_names(table) == ["x"]
    assert {f"left_out.{reason}" for reason in ("row_number", "text", "date", "empty")} <= set(
        notes
    )


def test_row_number_column_is_kept_if_only_input_or_selected():
    table, _ = read_table(format_delimited([["x", "y"], *([n, n * 1.5] for n in range(12))]))
    assert (get_column_names(table), table.classes) == (["x"], None)
    assert get_column_names(read_table(FRUIT_CSV, target="KIND", inputs=["id", "3"])[0]) == [
        "id",
        "weight",
    ]


def test_import_drops_rows_without_target():
    table, notes = read_table(FRUIT_CSV, target="sweetness")
    assert table.targets[:, 0].tolist() == [0.61, 0.85, 0.9, 0.55, 0.8, 0.5, 0.95]
    assert "no_target" in notes


def test_import_keeps_last_row_with_only_a_label():
    assert read_table("1.5,a\n2,b\n3,a\n,b\n")[0].targets.tolist() == [0, 1, 0, 1]


def test_task_option_overrides_inference():
    assert read_table(PLAIN_CSV, task="regression")[0].targets.tolist() == [[1], [0], [1], [0]]
    assert read_table(PLAIN_CSV, target="x", task="classification")[0].classes == (
        "-1.5",
        "0.5",
        "2.25",
        "4",
    )


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        *((encoding, ("否", "是")) for encoding in ("utf-8", "utf-8-sig", "utf-16", "gbk")),
        ("gbk", ("多云（阴）", "阿卜杜·热合曼")),
        ("gbk", ("不合格", "合格")),
        ("gbk", ("a", "刘喆")),
        ("cp1252", ("café", "thé")),
        ("cp1252", ("Adélie", "Gentoo")),
        ("cp1252", ("niña", "niño")),
        ("cp1252", ("Köln", "München")),
        ("cp1252", ("femelle", "mâle")),
        ("utf-8", ("Doë Sîfö", "x")),
        ("utf-8", ("£", "€")),
    ],
)
def test_import_detects_encoding(encoding, labels):
    text = format_delimited([["x", "y", "label"], *([a, b, labels[c]] for a, b, c in ROWS * 40)])
    assert read_table(text.encode(encoding))[0].classes == labels


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk", "cp1252"])
def test_encoding_detection_scans_to_end_of_file(encoding):
    label = "合格" if encoding == "gbk" else "thé"
    text = "x,label\n" + "1.5,plain\n2.5,plain\n" * 500 + f"3,{label}"
    assert read_table(text.encode(encoding))[0].classes == ("plain", label)


@pytest.mark.parametrize("word", ["雌", "体重", "阿德利", "温度（℃）"])
def test_encoding_detection_finds_gbk_in_mostly_ascii_file(word):
    text = f"id,kind,{word},sweetness,colour\n" + FRUIT_CSV.partition("\n")[2] * 20
    assert word in [column.name for column in read_table(text.encode("gbk"))[0].columns]


def test_encoding_detection_finds_gbk_with_rare_characters():
    text = "姓名,面积(㎡),楼层,价格\n李堃,80,3,高\n王玥,55,6,低\n张伟,90,2,高\n"
    table, _ = read_table(text.encode("gbk"))
    assert [column.name for column in table.columns] == ["姓名", "面积(㎡)", "楼层"]


@pytest.mark.parametrize(("encoding", "label"), [("gbk", "玥"), ("windows-1252", "Größe")])
def test_ambiguous_encoding_is_reported_and_can_be_overridden(encoding, label):
    content = ("x,label\n" + "1,A\n2,A\n" * 20 + f"3,{label}\n").encode(encoding)
    preview = preview_table(content, ImportOptions())
    assert f"read as {preview.encoding.upper()}, which gives “{preview.classes[1]}”" in str(preview)
    assert read_table(content, encoding=encoding)[0].classes == ("A", label)


def test_import_rejects_wrong_encoding_option():
    content = "x,label\n1,Adélie\n2,Gentoo\n".encode("cp1252")
    assert get_import_error(content, encoding="utf-8")[0] == "encoding"


@pytest.mark.parametrize(
    ("content", "options", "code"),
    [
        ("", {}, "empty"),
        ("x,y,label\n", {}, "no_rows"),
        ("1\n2\n3\n", {}, "one_column"),
        ("x,y,label\n1,5,2,5,a\n2,5,3,5,b\n0,5,1,5,a\n", {}, "header_width"),
        (bytes(range(256)), {}, "not_text"),
        (b"PK\x03\x04 cut short", {}, "workbook"),
        (b"\xd0\xcf\x11\xe0", {}, "workbook"),
        ("@relation r\n@attribute x real\n@data\n{0 1}\n", {}, "sparse"),
        (PLAIN_CSV, {"target": "z"}, "column"),
        (PLAIN_CSV, {"inputs": ["label"]}, "target_input"),
        (PLAIN_CSV, {"inputs": []}, "no_inputs"),
        (PLAIN_CSV, {"task": "sorting"}, "literal_error"),
        (FRUIT_CSV, {"task": "regression"}, "text_target"),
        ("x,label\n1,a\n2,a\n", {"target": "label"}, "one_class"),
        (
            format_delimited([n, n / 2] for n in range(200)),
            {"task": "classification"},
            "many_classes",
        ),
    ],
)
def test_import_rejects_invalid_input_with_error_code(content, options, code):
    assert get_import_error(content, **options)[0] == code


@pytest.mark.parametrize("line", [2, 3, 5])
@pytest.mark.parametrize(
    ("row", "code"), [("1,2", "ragged"), ("1,2,3,4", "ragged"), ('1,2,"0', "quote")]
)
def test_import_rejects_malformed_row(line, row, code):
    lines = PLAIN_CSV.splitlines()
    lines[line - 1] = row
    actual_code, values = get_import_error("\n".join(lines))
    assert (actual_code, values["line"]) == (code, line)


@pytest.mark.parametrize(
    "content",
    ["1,2\n" * (limits.MAX_ROWS + 100), ("1," * limits.MAX_COLUMNS + "1\n") * 3, "\n" * 2**21],
    ids=["rows", "columns", "lines"],
)
def test_import_rejects_oversized_table(content):
    assert get_import_error(content)[0] == "too_large"


def test_workbook_import_selects_sheet_and_skips_title():
    rows = [[], [None, "Results"], [None, "x", "y", "label"], *([None, *row] for row in ROWS)]
    content = build_workbook(notes=[["Read me", "first"]], data=rows)
    table, notes = read_table(content)
    assert_rows(table)
    assert notes[:2] == ["sheet", "skipped.above"]
    assert get_import_error(content, sheet="notes")[0] == "no_rows"
    assert get_import_error(content, sheet="other")[0] == "sheet"


def test_workbook_import_handles_dates_booleans_and_merged_cells():
    day = datetime.date(2024, 1, 31)
    rows = [
        ["group", "day", "x", "ok"],
        ["a", day, 1.5, True],
        [None, day, 2, False],
        ["b", day, 3, True],
    ]
    table, _ = read_table(build_workbook(lambda book: book["data"].merge_cells("A2:A3"), data=rows))
    assert get_column_names(table) == ["group", "x"]
    assert_array_equal(table.inputs, np.array([[0, 1.5], [0, 2], [1, 3]]))
    assert table.classes == ("False", "True")


@pytest.mark.parametrize("cell", ["C900000", "ZZ90000"])
def test_workbook_import_rejects_oversized_extent(cell):
    def add_distant_cell(book):
        book["data"][cell] = 1

    assert get_import_error(build_workbook(add_distant_cell, data=ROWS))[0] == "too_large"


def test_workbook_import_enforces_uncompressed_size_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 10**6)
    file = io.BytesIO(build_workbook(data=ROWS))
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings2.xml", " " * 10**6)
    assert get_import_error(file.getvalue())[0] == "unpacked"


@pytest.mark.parametrize("separator", [",", "\t"])
def test_long_table_preserves_missing_values_and_error_line_numbers(separator):
    rows = [
        [index / 4, "" if index % 7 < 3 or index == 5_999 else -index, "ab"[index % 2]]
        for index in range(6_000)
    ]
    table, _ = read_table(format_delimited([["x", "y", "label"], *rows], separator))
    assert_array_equal(table.inputs, [[x, nan if y == "" else y] for x, y, _ in rows])
    assert table.targets.tolist() == [0, 1] * 3_000
    rows[4_321][0] = 1e30
    with pytest.raises(UserError, match=r"4,?323"):
        read_table(format_delimited([["x", "y", "label"], *rows], separator))


def test_workbook_line_break_does_not_shift_cells():
    content = build_workbook(data=[["x", "label"], [1.5, "a_x000D_b"], [2.5, "c"], [3.5, "a b"]])
    table, _ = read_table(content)
    assert (table.classes, table.targets.tolist()) == (("a b", "c"), [0, 1, 0])


def test_import_accepts_spaces_around_quoted_cells():
    table, _ = read_table(
        '"x" , "y" , "label" \n' + "".join(f'{x} , {y} , "{c}" \n' for x, y, c in ROWS)
    )
    assert get_column_names(table) == ["x", "y"]
    assert_rows(table)
