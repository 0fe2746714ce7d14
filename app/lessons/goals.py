"""Evaluation of a run against a lesson goal's conditions and locked fields."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf

from ..schema.field_policy import FieldPolicy
from ..schema.spec import Spec
from ..training.history import COLUMNS
from ..training.run import TrainingRun
from .lesson import LessonGoal
from .measures import compute_measures


@dataclass(frozen=True)
class ConditionResult:
    measure: str
    relation: str
    bound: float
    value: float
    met: bool


@dataclass(frozen=True)
class GoalResult:
    met: bool
    needs: list[ConditionResult]
    locked: list[str]  # Paths of the locked fields that were changed during this run.
    epoch: int  # The epoch at which the losses and accuracies were measured.
    finished: bool  # Whether the run has halted or used all of the goal's epochs.


def _iter_edited_paths(run: TrainingRun) -> Iterator[str]:
    """Yield every edited path, including edits that were later reverted."""
    for edit in run.edit_log.edits:
        yield from edit.changes or ["weights"]
    # Only large or frequent weight edits can fill the edit log.
    if run.edit_log.full_at is not None:
        yield "weights"


def _find_race_scores(run: TrainingRun, goal: LessonGoal) -> dict[str, float]:
    """Return the first scores within `goal.epochs` that meet the goal, or else the last ones."""
    rows = run.score_history.rows
    for row in rows[rows[:, 0] <= goal.epochs].tolist():
        scores = dict(zip(COLUMNS, row, strict=True))
        if all(
            condition.is_met(scores[condition.measure])
            for condition in goal.needs
            if condition.measure in scores
        ):
            break
    return scores


def evaluate_goal(run: TrainingRun, start: Spec, goal: LessonGoal) -> GoalResult:
    values = compute_measures(run, {"epoch", *(condition.measure for condition in goal.needs)})
    if goal.race:
        values |= _find_race_scores(run, goal)
    results = [
        ConditionResult(
            condition.measure, condition.relation, condition.number, value, condition.is_met(value)
        )
        for condition in goal.needs
        for value in [values[condition.measure]]
    ]
    policy = FieldPolicy.from_free(goal.free)
    locked = sorted(
        {
            *(path for path in _iter_edited_paths(run) if not policy.is_editable(path)),
            *policy.find_violations(start, run.edit_log.start),
            *policy.find_violations(start, run.spec),
        }
    )
    met = all(condition.met for condition in results) and not locked
    finished = run.trainer.epoch >= goal.epochs or run.model.state != "paused"
    return GoalResult(met, results, locked, int(values["epoch"]), finished)


def evaluate_goal_retrained(run_copy: TrainingRun, start: Spec, goal: LessonGoal) -> GoalResult:
    """Retrain from the start and evaluate, because imported weights and history are untrusted."""
    updates = run_copy.model.trainer.updates
    run_copy.replay_edits(run_copy.edit_log.start, run_copy.edit_log.get_edits_until(updates))
    run_copy.train_until(until_epoch=goal.epochs if goal.race else inf, until_update=updates)
    return evaluate_goal(run_copy, start, goal)
