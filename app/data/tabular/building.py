"""Builds a `Table` from the selected columns, and describes each preprocessing step."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...nn.program import Array
from ...text import Message, UserError
from ..table import InputColumn, Split, Table
from .columns import ParsedColumn, convert_to_categories
from .grid import create_note, format_name_list, truncate_text
from .limits import MAX_CATEGORIES, MAX_ENCODED_CELLS, check_size
from .parsing import ParsedFile
from .selection import ColumnSelection
from .targets import is_one_hot

# Up to this many distinct binary rows are a truth table, even if some combinations are absent.
_MAX_PARTIAL_TRUTH_TABLE_ROWS = 16


def build_table(parsed_file: ParsedFile, selection: ColumnSelection) -> tuple[Table, list[Message]]:
    """Return the table and the notes that describe its preprocessing."""
    columns, timeline = parsed_file.columns, parsed_file.timeline
    inputs = [columns[index] for index in selection.inputs]
    targets = [columns[index] for index in selection.targets]
    _validate_selection(parsed_file, selection)
    notes = _describe_excluded_columns(parsed_file, selection)
    notes += [message for column in (*inputs, *targets) for message in column.notes]
    if selection.task == "classification":
        targets = [_build_class_column(parsed_file, selection.targets, notes)]

    rows = np.arange(len(parsed_file.region.line_numbers))
    if timeline and (selection.lags or selection.split == "ordered"):
        rows = timeline.order
    _check_encoded_size([*inputs, *targets * selection.lags], len(rows))
    inputs += _build_lagged_columns(targets, rows, selection.lags)
    rows = _drop_rows_without_target(parsed_file, targets, rows[selection.lags :], notes)
    target_values = np.array([column.values[rows] for column in targets]).T
    table = Table(
        np.column_stack([column.values[rows] for column in inputs]),
        target_values[:, 0].astype(int) if targets[0].categories else target_values,
        targets[0].categories,
        tuple(InputColumn(column.name, column.categories) for column in inputs),
        tuple(column.name for column in targets),
        standardize=True,
        name=selection.table_name,
        row_labels=tuple(timeline.labels[row] for row in rows.tolist()) if timeline else None,
        row_label_name=timeline.name if timeline else "",
        scaling_version=2,
    )
    split: Split = selection.split or ("none" if _is_truth_table(table) else "random")
    if selection.lags:
        notes.append(create_note("lags", count=selection.lags))
    if split == "ordered" and timeline:
        notes.append(create_note("split.dated", column=timeline.name))
    elif split != "random":
        notes.append(create_note(f"split.{split if selection.split else 'truth_table'}"))
    return replace(table, split=split), notes + _describe_preprocessing(table)


def _validate_selection(parsed_file: ParsedFile, selection: ColumnSelection) -> None:
    columns = parsed_file.columns
    if selection.is_ambiguous:
        candidates = [
            " + ".join(columns[index].name for index in indices) for indices in selection.candidates
        ]
        raise UserError(
            "tables.refused.ambiguous_target",
            field="target",
            candidates=format_name_list(candidates),
        )
    if not selection.inputs and not selection.lags:
        raise UserError("tables.refused.no_inputs", field="inputs")
    if selection.lags > (max_lags := len(parsed_file.region.line_numbers) - 2):
        raise UserError("tables.refused.lags", field="lags", most=max_lags, found=selection.lags)
    for index in (*selection.inputs, *selection.targets):
        column = columns[index]
        if column.error:
            raise column.error
        if column.is_empty:
            raise UserError("tables.refused.empty_column", column=column.name)
        if column.categories and selection.task == "regression" and index in selection.targets:
            field = "target" if selection.targets[1:] else "task"
            key = "several_targets" if selection.targets[1:] else "text_target"
            raise UserError(f"tables.refused.{key}", field=field, column=column.name)


def _build_class_column(
    parsed_file: ParsedFile, indices: Sequence[int], notes: list[Message]
) -> ParsedColumn:
    """Convert one column, or a block of one-hot columns, to a categorical column."""
    targets = [parsed_file.columns[index] for index in indices]
    if len(targets) == 1:
        column = convert_to_categories(targets[0], parsed_file.region.columns[indices[0]])
    elif is_one_hot(targets):
        names = [target.name for target in targets]
        labels = np.argmax([target.values for target in targets], axis=0).astype(float)
        name = truncate_text(" / ".join(names))
        column = ParsedColumn(name, "category", labels, tuple(names))
        notes.append(create_note("one_hot_target", columns=format_name_list(names)))
    else:
        raise UserError("tables.refused.not_one_hot", field="task")
    if column.error or len(column.categories or ()) > MAX_CATEGORIES:
        raise UserError(
            "tables.refused.many_classes", field="task", column=column.name, most=MAX_CATEGORIES
        )
    if np.ptp(column.present_values) == 0:
        raise UserError("tables.refused.one_class", field="target", column=column.name)
    return column


def _check_encoded_size(inputs: Sequence[ParsedColumn], row_count: int) -> None:
    check_size(row_count, len(inputs))
    width = sum(InputColumn(column.name, column.categories).width for column in inputs)
    if width * row_count > MAX_ENCODED_CELLS:
        raise UserError(
            "tables.refused.encoded", field="inputs", count=width, most=MAX_ENCODED_CELLS
        )


def _build_lagged_columns(
    targets: Sequence[ParsedColumn], order: Array, lag_count: int
) -> list[ParsedColumn]:
    """Return each target's values `lag_count`, ..., 1 rows earlier in `order`."""
    lagged_columns = []
    for target in targets:
        for lag in range(lag_count, 0, -1):
            values = np.full(len(order), np.nan)
            values[order[lag:]] = target.values[order[:-lag]]
            lagged_columns.append(replace(target, name=f"{target.name} (t-{lag})", values=values))
    return lagged_columns


def _drop_rows_without_target(
    parsed_file: ParsedFile, targets: Sequence[ParsedColumn], rows: Array, notes: list[Message]
) -> Array:
    is_missing = np.any([np.isnan(column.values[rows]) for column in targets], axis=0)
    if is_missing.any():
        notes.append(
            create_note(
                "no_target",
                count=int(is_missing.sum()),
                column=format_name_list([column.name for column in targets]),
                line=parsed_file.region.line_numbers[int(rows[is_missing].min())],
            )
        )
    if (~is_missing).sum() < 2:
        raise UserError("tables.refused.no_rows")
    return np.asarray(rows[~is_missing])


def _is_truth_table(table: Table) -> bool:
    """Whether the rows enumerate binary inputs, so that a held-out row could not be inferred."""
    row_count, column_count = table.inputs.shape
    if row_count != 2**column_count and row_count > _MAX_PARTIAL_TRUTH_TABLE_ROWS:
        return False
    are_binary = all(len(np.unique(values)) <= 2 for values in table.inputs.T)
    return are_binary and len(np.unique(table.inputs, axis=0)) == row_count


def _describe_excluded_columns(
    parsed_file: ParsedFile, selection: ColumnSelection
) -> list[Message]:
    reasons: dict[str, list[str]] = {}
    selected_indices = {*selection.targets, *selection.inputs}
    for index, column in enumerate(parsed_file.columns):
        if index in selection.other_outputs:
            reasons.setdefault("other_output", []).append(column.name)
        elif index not in selected_indices:
            reason = "unchosen" if column.is_usable else column.kind
            reasons.setdefault(reason, []).append(column.name)
    return [
        create_note(f"left_out.{reason}", columns=format_name_list(names))
        for reason, names in reasons.items()
    ]


def _describe_preprocessing(table: Table) -> list[Message]:
    """Describe the imputation, one-hot encoding and scaling that `Encoding` will apply."""
    notes = []
    is_missing = np.isnan(table.inputs)
    if is_missing.any():
        incomplete_names = [
            table.columns[index].name for index in np.flatnonzero(is_missing.any(0))
        ]
        cells, rows = int(is_missing.sum()), int(is_missing.any(1).sum())
        notes.append(
            create_note(
                "filled", cells=cells, rows=rows, columns=format_name_list(incomplete_names)
            )
        )
    if categorical := [column for column in table.columns if column.categories]:
        count = sum(column.width for column in categorical)
        notes.append(
            create_note(
                "encoded",
                columns=format_name_list(
                    [categorical_column.name for categorical_column in categorical]
                ),
                count=count,
            )
        )
    if len(categorical) < len(table.columns):
        notes.append(create_note("standardized"))
    if not table.classes:
        notes.append(
            create_note("standardized_target", column=format_name_list(list(table.target_names)))
        )
    return notes
