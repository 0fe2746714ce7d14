"""Selects the targets, the inputs, the task and the split, from the options or the evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...text import UserError
from ..table import Split, Task
from . import column_names
from .cells import normalize_cell
from .columns import ParsedColumn, convert_to_categories
from .grid import create_note, truncate_text
from .limits import MAX_CATEGORIES
from .options import ImportOptions
from .parsing import ParsedFile, find_columns
from .targets import find_output_blocks, infer_task, is_ambiguous, rank_targets

# One year of a monthly series. A short series gets a fifth of its length.
_DEFAULT_LAGS = 12


@dataclass(frozen=True)
class ColumnSelection:
    """Columns are indices into `ParsedFile.columns`."""

    targets: list[int]
    inputs: list[int]
    other_outputs: set[int]  # Excluded because they would reveal the target.
    candidates: list[tuple[int, ...]]  # Likely targets, best first.
    is_ambiguous: bool  # Whether `targets` is a guess that the user must confirm.
    task: Task
    lags: int
    split: Split | None  # None is "random", or "none" for a truth table.
    table_name: str


def select_columns(parsed_file: ParsedFile, options: ImportOptions) -> ColumnSelection:
    """Apply `options`. Updates the kind of the inputs whose role depends on the target."""
    columns, timeline = parsed_file.columns, parsed_file.timeline
    requested_inputs = find_columns(columns, options.inputs or (), "inputs")
    candidates = rank_targets(columns)
    if options.target:
        names = [options.target] if isinstance(options.target, str) else options.target
        targets = find_columns(columns, names, "target")
    else:
        candidates = [
            candidate for candidate in candidates if not {*candidate.indices} & {*requested_inputs}
        ] or candidates[:1]
        targets = list(candidates[0].indices)
    target_columns = [columns[index] for index in targets]
    other_indices = [index for index in range(len(columns)) if index not in targets]
    task = options.task or infer_task(target_columns, [columns[index] for index in other_indices])

    for index in other_indices:
        _refine_input_kind(parsed_file, index, target_columns[0] if task == "regression" else None)
    other_outputs: set[int] = set()
    if options.inputs is None:
        for block in find_output_blocks(columns):
            if not {*block.indices}.isdisjoint(targets):
                other_outputs |= {*block.indices} - {*targets}
        inputs = [i for i in other_indices if columns[i].is_usable and i not in other_outputs]
    elif conflicts := [index for index in targets if index in requested_inputs]:
        name = columns[conflicts[0]].name
        raise UserError("tables.refused.target_input", field="inputs", column=name)
    else:
        inputs = requested_inputs

    lags = options.lags
    if lags is None:
        is_series = not inputs and _is_series(parsed_file, other_indices)
        lags = min(_DEFAULT_LAGS, len(columns[0].values) // 5) if is_series else 0
    is_ordered = lags or (timeline and timeline.is_sorted)
    return ColumnSelection(
        targets,
        inputs,
        other_outputs,
        [candidate.indices for candidate in candidates],
        not options.target and is_ambiguous(candidates),
        task,
        lags,
        options.split or ("ordered" if is_ordered else None),
        truncate_text(normalize_cell(options.file_name), 100),
    )


def _is_series(parsed_file: ParsedFile, other_indices: Sequence[int]) -> bool:
    """Whether the targets have one row for each date, or only a time index beside them."""
    if parsed_file.timeline:
        return not parsed_file.timeline.has_repeated_dates
    return all(parsed_file.columns[index].kind in ("row_number", "date") for index in other_indices)


def _refine_input_kind(
    parsed_file: ParsedFile, index: int, regression_target: ParsedColumn | None
) -> None:
    column = parsed_file.columns[index]
    if column.has_explicit_kind:
        return
    if column.kind == "row_number" and regression_target and _is_trend(column, regression_target):
        column.kind = "number"
    elif column.kind == "number" and _holds_category_codes(column):
        column = convert_to_categories(column, parsed_file.region.columns[index])
        column.notes.append(create_note("codes", column=column.name))
        parsed_file.columns[index] = column


def _is_trend(counter: ParsedColumn, target: ParsedColumn) -> bool:
    """Whether a named counter explains the target, in rows that are not sorted by the target."""
    if counter.name.startswith("#") or column_names.IDENTIFIER.matches(counter.name):
        return False
    is_present = ~np.isnan(counter.values + target.values)
    steps = np.diff(target.values[is_present])
    if target.error or (steps >= 0).all() or (steps <= 0).all():
        return False
    return bool(abs(np.corrcoef(counter.values[is_present], target.values[is_present])[0, 1]) > 0.5)


def _holds_category_codes(column: ParsedColumn) -> bool:
    if column.error or column.unit or not column_names.CATEGORY_CODE.matches(column.name):
        return False
    values = column.present_values
    distinct = np.unique(values)
    has_few_values = 2 < len(distinct) <= min(MAX_CATEGORIES, len(values) / 3)
    return has_few_values and bool((distinct == distinct.round()).all())
