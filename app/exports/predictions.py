"""A network's predictions as CSV, for the rows of its data set or of another table file."""

import re
from collections.abc import Sequence
from math import isnan

import numpy as np

from ..data.table import InputColumn
from ..data.tabular.cells import MISSING_MARKERS, casefold_cell, normalize_cell
from ..data.tabular.columns import parse_numbers
from ..data.tabular.grid import format_name_list, truncate_text
from ..data.tabular.options import ImportOptions
from ..data.tabular.parsing import ParsedFile, parse_file
from ..nn.program import Array
from ..text import UserError
from ..training.model import Model
from ..training.run import TrainingRun
from .spreadsheet import write_csv

type Column = tuple[str, Sequence[object]]

_LAGGED_NAME_PATTERN = re.compile(r"(.+) \(t-([1-9]\d*)\)")


def _reject_images(model: Model) -> None:
    if model.data.image_shape:
        raise UserError("scores.errors.images")


def _decode_column(values: Array, labels: Sequence[object] | None) -> list[object]:
    """Return `values`, or with `labels` the labels that they index. NaN becomes None."""
    return [
        None if isnan(value) else labels[int(value)] if labels else value
        for value in values.tolist()
    ]


def _decode_inputs(model: Model, inputs: Array) -> list[Column]:
    return [
        (column.name, _decode_column(values, column.categories))
        for column, values in zip(model.data.encoding.columns, inputs.T, strict=True)
    ]


def _build_prediction_columns(
    model: Model, inputs: list[Column], targets: Array | None
) -> list[Column]:
    data = model.data
    outputs, predicted_classes = model.predict(
        list(zip(*(values for _, values in inputs), strict=True))
    )
    columns: list[Column] = []
    if predicted_classes is None:
        for index, name in enumerate(data.target_names):
            predictions = outputs[:, index]
            if targets is not None:
                columns.append((name, targets[:, index].tolist()))
            columns.append((f"{name} (predicted)", predictions.tolist()))
            if targets is not None:
                columns.append((f"{name} (error)", (targets[:, index] - predictions).tolist()))
        return columns
    name, classes = data.target_names[0], data.classes or ()
    if targets is not None:
        columns.append((name, _decode_column(targets, classes)))
    columns.append((f"{name} (predicted)", _decode_column(predicted_classes, classes)))
    is_probability = model.network.architecture.output in ("sigmoid", "softmax")
    for label, values in zip(classes[-outputs.shape[1] :], outputs.T.tolist(), strict=True):
        columns.append((f"{'P' if is_probability else 'output'}({label})", values))
    return columns


def _write_columns(columns: list[Column]) -> bytes:
    names, values = zip(*columns, strict=True)
    return write_csv(names, zip(*values, strict=True))


def export_predictions_csv(run: TrainingRun) -> bytes:
    """Write each row of the data set with its split, inputs, target and prediction."""
    model, data = run.model, run.model.data
    _reject_images(model)
    split_names = np.empty(len(data.inputs), object)
    for name, rows in data.splits.items():
        split_names[rows] = name
    table = data.table
    columns: list[Column] = [
        (table.row_label_name or "row", table.row_labels or range(1, len(data.inputs) + 1)),
        ("split", split_names.tolist()),
    ]
    inputs = _decode_inputs(model, data.inputs)
    return _write_columns(columns + inputs + _build_prediction_columns(model, inputs, data.targets))


def _parse_input_column(parsed_file: ParsedFile, index: int, column: InputColumn) -> Array:
    """Parse the file's column `index` as the type that `column` had in training."""
    cells, line_numbers = parsed_file.region.columns[index], parsed_file.region.line_numbers
    if not column.categories:
        parsed = parsed_file.columns[index]
        if parsed.kind != "number":
            parsed = parse_numbers(parsed.name, list(cells), line_numbers, parsed_file.decimal)
        if parsed.error:
            raise parsed.error
        return parsed.values
    # A category that is spelled exactly has priority over one that differs in case.
    indices: dict[str, float] = dict.fromkeys(MISSING_MARKERS, np.nan)
    for convert_name in (casefold_cell, str):
        indices |= {convert_name(name): code for code, name in enumerate(column.categories)}
    values = np.empty(len(cells))
    for row, cell in enumerate(cells):
        value = indices.get(normalize_cell(cell), indices.get(casefold_cell(cell)))
        if value is None:
            raise UserError(
                "scores.errors.category",
                line=line_numbers[row],
                found=truncate_text(cell),
                column=column.name,
                allowed=format_name_list(list(column.categories), 40),
            )
        values[row] = value
    return values


def _read_inputs(parsed_file: ParsedFile, columns: Sequence[InputColumn]) -> tuple[Array, Array]:
    """Return the network's inputs, and a mask of the rows whose lagged inputs are all known."""
    region, timeline = parsed_file.region, parsed_file.timeline
    is_positional = not region.header and len(region.names) == len(columns)
    names = [column.name for column in columns] if is_positional else region.names
    indices = {casefold_cell(name): index for index, name in enumerate(names)}
    indices |= {name: index for index, name in enumerate(names)}
    row_count = len(region.line_numbers)
    order = timeline.order if timeline else np.arange(row_count)
    inputs, has_history = np.full((row_count, len(columns)), np.nan), np.ones(row_count, bool)

    def find_column(name: str) -> int | None:
        return indices.get(name, indices.get(casefold_cell(name)))

    for column, values in zip(columns, inputs.T, strict=True):
        lagged = _LAGGED_NAME_PATTERN.fullmatch(column.name)
        if (index := find_column(column.name)) is not None:
            values[:] = _parse_input_column(parsed_file, index, column)
        elif lagged and (index := find_column(lagged[1])) is not None:
            lag = int(lagged[2])
            values[order[lag:]] = _parse_input_column(parsed_file, index, column)[order[:-lag]]
            has_history &= ~np.isnan(values)
        else:
            expected = format_name_list([column.name for column in columns], 40)
            raise UserError("scores.errors.missing_column", column=column.name, expected=expected)
    return inputs, has_history


def predict_file(run: TrainingRun, content: bytes, options: ImportOptions) -> bytes:
    """Return the table in `content` with prediction columns appended, in its own row order."""
    _reject_images(run.model)
    parsed_file = parse_file(content, options)
    inputs, has_history = _read_inputs(parsed_file, run.model.data.encoding.columns)
    columns: list[Column] = [
        (
            column.name,
            column.values.tolist()
            if column.kind == "number" and not (column.error or column.unit)
            else list(cells),
        )
        for column, cells in zip(parsed_file.columns, parsed_file.region.columns, strict=True)
    ]
    for name, values in _build_prediction_columns(
        run.model, _decode_inputs(run.model, inputs), None
    ):
        pairs = zip(values, has_history, strict=True)
        columns.append((name, [value if is_known else None for value, is_known in pairs]))
    return _write_columns(columns)
