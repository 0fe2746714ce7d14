"""Jobs that prepare a challenge and score a submission on the challenge's holdout set."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ..data.built_in import BUILT_IN_DATASETS
from ..data.generated import GeneratorOptions
from ..data.table import Table
from ..data.uploads import is_upload_name, save_upload
from ..nn.program import Array
from ..schema.data import InlineData, NamedData
from ..schema.field_policy import FieldPolicy
from ..schema.fields import parse_model
from ..schema.spec import Spec
from ..text import UserError
from ..training.checkpoint import load_run
from ..training.datasets import load_dataset
from ..training.resolved_spec import ResolvedSpec
from ..training.run import TrainingRun
from .assignments import Assignment, ChallengeRules
from .restrictions import make_spec_guard

HOLDOUT_POINT_COUNT = 2000  # For generated data.
HOLDOUT_FRACTION = 0.3  # For the teacher's own table.
MIN_ROWS = 20
MAX_TRAINING_SECONDS = 20


def _make_rng(rules: ChallengeRules) -> np.random.Generator:
    """The 128-bit secret cannot be reproduced by a spec's 32-bit seed."""
    return np.random.default_rng(int(rules.secret, 16))


def _is_generated(data: NamedData | InlineData) -> bool:
    built_in = BUILT_IN_DATASETS.get(data.name) if isinstance(data, NamedData) else None
    return bool(built_in and "samples" in built_in.spec_fields)


def _make_holdout_mask(rules: ChallengeRules, table: Table) -> Array:
    row_count = len(table.inputs)
    # A series is held out at its end: the lagged inputs of later rows would reveal the targets.
    is_series = isinstance(rules.source, NamedData) and table.split == "ordered"
    ranks = np.arange(row_count)[::-1] if is_series else _make_rng(rules).permutation(row_count)
    return np.asarray(ranks < round(row_count * HOLDOUT_FRACTION))


def build_holdout_table(rules: ChallengeRules, data_dir: Path) -> Table:
    source = rules.source
    table = load_dataset(source, data_dir).table
    if isinstance(source, InlineData) or not _is_generated(source):
        return table.select_rows(np.flatnonzero(_make_holdout_mask(rules, table)))
    # Without noise, the sample count alone determines a spiral's points, so it is secret too.
    rng = _make_rng(rules)
    sample_count = int(rng.integers(50_000, 100_000))
    candidates = BUILT_IN_DATASETS[source.name].create_table(
        GeneratorOptions(
            rng, sample_count, source.noise, source.classes, source.bits, source.distance
        )
    )
    unseen_indices = np.flatnonzero(~np.isin(candidates.inputs[:, 0], table.inputs[:, 0]))
    return candidates.select_rows(rng.choice(unseen_indices, HOLDOUT_POINT_COUNT, replace=False))


def _remove_holdout_rows(
    rules: ChallengeRules, table: Table, data_dir: Path
) -> NamedData | InlineData:
    """Return the data that students get. An upload is copied without the holdout rows."""
    source = rules.source
    if isinstance(source, NamedData) and not is_upload_name(source.name):
        raise UserError("class.errors.public_data", field="spec.data.name")
    if len(table.inputs) < MIN_ROWS:
        raise UserError("class.errors.few_rows", field="spec.data", least=MIN_ROWS)
    public_indices = np.flatnonzero(~_make_holdout_mask(rules, table))
    if isinstance(source, NamedData):
        name = save_upload(data_dir, table.select_rows(public_indices))
        return source.model_copy(update={"name": name})
    return source.model_copy(
        update={
            "inputs": [source.inputs[index] for index in public_indices],
            "targets": [source.targets[index] for index in public_indices],
            "classes": source.get_labels() if table.classes else None,
        }
    )


def _check_training_time(resolved_spec: ResolvedSpec, epochs: int, field: str) -> None:
    seconds = max(MAX_TRAINING_SECONDS - resolved_spec.pretraining_seconds, 0)
    if epochs > (max_epochs := int(seconds / resolved_spec.epoch_seconds)):
        raise UserError("class.errors.slow", field=field, most=max_epochs)


def validate_assignment_spec(spec: Spec, data_dir: Path) -> None:
    """Raise `UserError` if `spec` cannot be resolved."""
    ResolvedSpec.from_spec(spec, data_dir)


def prepare_challenge(draft: Assignment, data_dir: Path) -> Assignment:
    """Check the spec of `draft` against its rules, remove the holdout rows and set the metric."""
    spec, rules = draft.spec, draft.rules
    assert spec and rules
    if unknown_patterns := FieldPolicy.from_locked(rules.locked).find_unknown_patterns(spec):
        raise UserError("class.errors.lock_path", field="locked", path=unknown_patterns[0])
    resolved_spec = ResolvedSpec.from_spec(spec, data_dir)
    if (parameter_count := resolved_spec.architecture.parameter_count) > rules.max_parameters:
        raise UserError(
            "class.errors.start_too_large", field="max_parameters", found=parameter_count
        )
    _check_training_time(resolved_spec, rules.max_epochs, "max_epochs")
    if not _is_generated(spec.data):
        data = _remove_holdout_rows(rules, resolved_spec.data.table, data_dir)
        spec = spec.model_copy(update={"data": data})
    metric = "accuracy" if resolved_spec.data.classes else "squared_error"
    return draft.model_copy(
        update={"spec": spec, "rules": rules.model_copy(update={"metric": metric})}
    )


def _decode_categories(table: Table) -> list[list[object]]:
    """Return the input rows with category indices replaced by names, which `predict` takes."""
    rows: list[list[object]] = table.inputs.tolist()
    for column_index, column in enumerate(table.columns):
        if column.categories:
            for row, value in zip(rows, table.inputs[:, column_index], strict=True):
                row[column_index] = None if np.isnan(value) else column.categories[int(value)]
    return rows


def score_hand_in(
    challenge: Assignment, epochs: int | None, attachment: bytes, data_dir: Path
) -> dict[str, Any]:
    """`attachment` is a spec as JSON, or the checkpoint of a session if `epochs` is None."""
    if epochs is None:
        return score_session(load_run(TrainingRun, attachment, data_dir), challenge)
    return score_submission(challenge, parse_model(Spec, json.loads(attachment)), epochs, data_dir)


def score_submission(
    challenge: Assignment, spec: Spec, epochs: int, data_dir: Path
) -> dict[str, Any]:
    """Train `spec` from scratch, and score it."""
    run = TrainingRun(spec, data_dir, make_spec_guard(challenge))
    _check_training_time(run.model.resolved_spec, epochs, "epochs")
    run.train_until(until_epoch=epochs)
    return _score_run(challenge, run)


def score_session(session_run: TrainingRun, challenge: Assignment) -> dict[str, Any]:
    """Repeat the training and the edits of `session_run`, check each edit, and score the result.

    An untrained run is trained for all of the challenge's epochs.
    """
    assert challenge.rules
    edit_log, updates = session_run.edit_log, session_run.trainer.updates
    has_diverged, data_dir = session_run.model.state == "diverged", session_run.data_dir
    if not (updates or has_diverged):
        return score_submission(challenge, session_run.spec, challenge.rules.max_epochs, data_dir)
    if not edit_log.can_replay(updates):
        raise UserError("class.errors.too_many_edits", status=409)
    run = TrainingRun(edit_log.start, data_dir, make_spec_guard(challenge))
    remaining_seconds = MAX_TRAINING_SECONDS - run.model.resolved_spec.pretraining_seconds

    def train_until(update_count: int) -> None:
        nonlocal remaining_seconds
        resolved_spec, budget_seconds = run.model.resolved_spec, remaining_seconds
        remaining_seconds -= (update_count - run.trainer.updates) * resolved_spec.update_seconds
        if remaining_seconds < 0:
            most = run.trainer.epoch + int(budget_seconds / resolved_spec.epoch_seconds)
            raise UserError("class.errors.slow", field="epochs", most=most)
        run.train_until(until_update=update_count)

    # An update that diverges is attempted but not counted.
    for edit in edit_log.get_edits_until(updates):
        if edit.changes is None:
            raise UserError("class.errors.own_weights", status=403)
        train_until(edit.updates + edit.diverged)
        run.replace_spec(edit.apply_to_spec(run.spec))
    train_until(updates + has_diverged)
    return _score_run(challenge, run)


def _score_run(challenge: Assignment, run: TrainingRun) -> dict[str, Any]:
    """The score is the holdout accuracy or mean squared error.

    `fraction`, which earns the points, is the accuracy or R², clipped to [0, 1].
    """
    assert challenge.rules
    spec, data_dir = run.spec, run.data_dir
    holdout = build_holdout_table(challenge.rules, data_dir)
    outputs, predicted_classes = run.model.predict(_decode_categories(holdout))
    if predicted_classes is None:
        row_scores = np.square(outputs - holdout.targets)
        fraction = 1 - np.mean(row_scores) / max(np.var(holdout.targets, axis=0).mean(), 1e-300)
    else:
        row_scores = predicted_classes == holdout.targets
        fraction = np.mean(row_scores)
    return {
        "fraction": float(np.clip(np.nan_to_num(fraction), 0, 1)),
        # The error of a diverged network can be inf or NaN, but must be stored and ranked.
        "score": float(np.nan_to_num(np.mean(row_scores), nan=np.finfo(float).max)),
        "parameters": run.model.resolved_spec.architecture.parameter_count,
        "epochs": run.trainer.epoch,
        "diverged": run.model.state == "diverged",
        # Omit the data, which is fixed by the challenge and can be large.
        "design": spec.model_dump(exclude={"data"}) | {"data": {"features": spec.data.features}},
    }
