"""Writes an xlsx workbook, in which text such as a student number stays exactly as it is."""

import io
from collections.abc import Iterable, Sequence

from .spreadsheet import MEDIA_TYPE, write_csv

WORKBOOK_MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def write_workbook(header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    from xlsxwriter import Workbook  # type: ignore[import-untyped]

    buffer = io.BytesIO()
    with Workbook(buffer, {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        heading_format = workbook.add_format({"bold": True, "text_wrap": True, "valign": "top"})
        for column_index, heading in enumerate(header):
            sheet.write_string(0, column_index, heading, heading_format)
        for row_index, row in enumerate(rows, 1):
            for column_index, value in enumerate(row):
                # The generic `write` would convert some strings to formulas and links.
                if isinstance(value, str):
                    sheet.write_string(row_index, column_index, value)
                elif value is not None:
                    sheet.write_number(row_index, column_index, value)
        sheet.set_column(0, len(header) - 1, 16)
        sheet.freeze_panes(1, 0)
    return buffer.getvalue()


# The writer and the media type of each file extension.
TABLE_FORMATS = {"csv": (write_csv, MEDIA_TYPE), "xlsx": (write_workbook, WORKBOOK_MEDIA_TYPE)}
