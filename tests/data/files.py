"""Sample tables, and functions that serialize them as delimited text and xlsx."""

import csv
import io

import openpyxl
import pytest

from backprop_playground.data.tabular import ImportOptions
from backprop_playground.data.tabular.building import build_table
from backprop_playground.data.tabular.parsing import parse_file
from backprop_playground.data.tabular.selection import select_columns
from backprop_playground.text import UserError

FRUIT_CSV = """\
id,kind,weight,sweetness,colour
1,apple,150.5,0.61,red
2,plum,42,0.85,blue
3,apple,171.25,NA,green
4,plum,38.5,0.9,red
5,apple,160,0.55,green
6,plum,45,0.8,blue
7,apple,149,0.5,
8,plum,40,0.95,blue
"""


def read_table(content, **options):
    """Import `content` and return the table and the codes of its notes."""
    import_options = ImportOptions(**options)
    parsed_file = parse_file(
        content.encode() if isinstance(content, str) else content, import_options
    )
    table, notes = build_table(parsed_file, select_columns(parsed_file, import_options))
    return table, [note.key.removeprefix("tables.notes.") for note in parsed_file.notes + notes]


def get_column_names(table):
    return [column.name for column in table.columns]


def get_import_error(content, **options):
    with pytest.raises(UserError) as error_info:
        read_table(content, **options)
    assert "{" not in error_info.value.translate("en") + error_info.value.translate("zh")
    return error_info.value.message.key.rpartition(".")[2], error_info.value.message.values


def format_columns(columns, header=True):
    """Format a mapping from column names to values as CSV."""
    rows = zip(*columns.values(), strict=True)
    return format_delimited([list(columns), *rows] if header else rows)


def format_delimited(rows, separator=",", quote_all=False):
    text = io.StringIO()
    quoting = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator="\n").writerows(rows)
    return text.getvalue()


def build_workbook(modify_workbook=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    if modify_workbook:
        modify_workbook(book)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()
