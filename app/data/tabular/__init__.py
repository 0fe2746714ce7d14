"""Imports table files, and reports each preprocessing step.

    bytes -> formats.py -> `RawGrid` -> region.py -> named columns -> columns.py
          -> numbers and categories -> selection.py -> building.py -> `Table`

Ambiguous input is rejected with its line number.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...text import Message, UserError
from ..table import Split, Table, Task
from ..uploads import UPLOAD_QUOTA_BYTES, save_upload
from .building import build_table
from .cells import normalize_cell
from .grid import create_note, format_name_list, truncate_text
from .options import Charset, DecimalMark, ImportOptions
from .parsing import ParsedFile, parse_file
from .selection import ColumnSelection, select_columns
from .starting_spec import build_starting_spec

PREVIEW_ROWS = 6


@dataclass(frozen=True)
class ColumnPreview:
    name: str
    kind: str
    missing: int
    categories: tuple[str, ...] | None
    first: list[float | str | None]  # The parsed values of the first rows.


@dataclass(frozen=True)
class ImportSummary:
    """`name` is for a spec's `data.name`. `columns` includes the file's unused columns.

    `target` is the first of `targets`. `candidates` lists the likely targets, best first.
    `spec` is a starting configuration that suits the table.
    """

    name: str | None
    rows: int
    task: Task
    target: str
    targets: list[str]
    candidates: list[list[str]]
    inputs: list[str]
    classes: list[str] | None
    class_counts: list[int] | None
    columns: list[ColumnPreview]
    header: bool
    decimal: DecimalMark | None
    encoding: Charset | None
    sheet: str | None
    sheets: list[str]
    transposed: bool
    lags: int
    split: Split
    spec: dict[str, Any] | None


@dataclass(frozen=True)
class ImportResult(ImportSummary):
    """`notes` lists the preprocessing steps. `problem` is set only in a preview."""

    notes: list[Message]
    problem: UserError | None

    def __str__(self) -> str:
        summary = Message(
            f"tables.summary.{self.task}",
            {
                "rows": self.rows,
                "inputs": len(self.inputs),
                "target": format_name_list(self.targets),
                "classes": len(self.classes or ()),
            },
        )
        return "\n".join(message.translate() for message in (summary, *self.notes))


def preview_table(content: bytes, options: ImportOptions) -> ImportResult:
    """Parse without storing. An error that other `options` could fix is returned in `problem`."""
    parsed_file, selection = _parse_and_select(content, options)
    try:
        table, notes = build_table(parsed_file, selection)
    except UserError as problem:
        return _build_import_result(
            parsed_file, selection, None, [], problem=problem.with_traceback(None)
        )
    return _build_import_result(parsed_file, selection, table, notes)


def store_table(
    content: bytes, options: ImportOptions, data_dir: Path, quota_bytes: int = UPLOAD_QUOTA_BYTES
) -> ImportResult:
    parsed_file, selection = _parse_and_select(content, options)
    table, notes = build_table(parsed_file, selection)
    return _build_import_result(
        parsed_file, selection, table, notes, save_upload(data_dir, table, quota_bytes=quota_bytes)
    )


def _parse_and_select(content: bytes, options: ImportOptions) -> tuple[ParsedFile, ColumnSelection]:
    parsed_file = parse_file(content, options)
    selection = select_columns(parsed_file, options)
    if not options.target and not selection.is_ambiguous:
        names = [parsed_file.columns[index].name for index in selection.targets]
        parsed_file.notes.append(create_note("target", column=format_name_list(names)))
    return parsed_file, selection


def _build_column_preview(parsed_file: ParsedFile, index: int) -> ColumnPreview:
    column, cells = parsed_file.columns[index], parsed_file.region.columns[index]
    first_values: list[float | str | None] = []
    for cell, value in zip(cells, column.values[:PREVIEW_ROWS].tolist(), strict=False):
        if column.date_labels:
            first_values.append(column.date_labels[len(first_values)])
        elif column.error:
            first_values.append(truncate_text(normalize_cell(cell)))
        elif np.isnan(value):
            first_values.append(None)
        else:
            first_values.append(column.categories[int(value)] if column.categories else value)
    return ColumnPreview(
        column.name,
        column.kind,
        column.missing_count,
        column.categories,
        first_values,
    )


def _build_import_result(
    parsed_file: ParsedFile,
    selection: ColumnSelection,
    table: Table | None,
    notes: list[Message],
    name: str | None = None,
    problem: UserError | None = None,
) -> ImportResult:
    classes = table and table.classes
    names = [column.name for column in parsed_file.columns]
    return ImportResult(
        name=name,
        rows=len(table.inputs if table else parsed_file.region.line_numbers),
        task=selection.task,
        target=names[selection.targets[0]],
        targets=[names[index] for index in selection.targets],
        candidates=[[names[index] for index in indices] for indices in selection.candidates],
        inputs=[column.name for column in table.columns]
        if table
        else [names[index] for index in selection.inputs],
        classes=list(map(str, classes)) if classes else None,
        class_counts=np.bincount(table.targets, minlength=len(classes)).tolist()
        if table and classes
        else None,
        notes=parsed_file.notes + notes,
        columns=[
            _build_column_preview(parsed_file, index) for index in range(len(parsed_file.columns))
        ],
        header=parsed_file.region.header,
        decimal=parsed_file.decimal,
        encoding=parsed_file.encoding,
        sheet=parsed_file.sheet,
        sheets=parsed_file.sheets,
        transposed=parsed_file.transposed,
        lags=selection.lags,
        split=table.split if table else selection.split or "random",
        spec=build_starting_spec(table, name) if table else None,
        problem=problem,
    )
