"""Reports on an experiment, finished or not: its runs, and each variant's summary and curves."""

from collections import defaultdict
from math import sqrt
from typing import Any

import numpy as np

from ..nn.program import Array
from ..text import UserError
from ..training.history import SCORE_NAMES
from .outcomes import CONVERGED, DIVERGED, DONE, STATES, ExperimentSnapshot, Outcomes
from .planning import ExperimentPlan, Variant

LEARNING_RATE_PATH = "training.learning_rate"
_Z_95 = 1.959964
# The scores of a diverged run in quantiles: worse than those of any other run.
_WORST_SCORES = np.array([np.inf if name.endswith("loss") else 0 for name in SCORE_NAMES])


def compute_wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """Return the 95% interval of a proportion. Unlike the normal one, it is valid near 0 and 1."""
    z_squared = _Z_95**2
    centre = (successes + z_squared / 2) / (trials + z_squared)
    half_width = _Z_95 * sqrt(successes * (trials - successes) / trials + z_squared / 4)
    half_width /= trials + z_squared
    return (
        centre - half_width if successes else 0.0,
        centre + half_width if successes < trials else 1.0,
    )


def _compute_quartiles(values: Array) -> dict[str, dict[str, Array]]:
    """Reduce the first axis of (runs, ..., SCORES). The result is NaN where any run has NaN."""
    ordered, last = np.sort(values, axis=0), len(values) - 1
    is_complete = ~np.isnan(values).any(axis=0)

    def get_quantile(quantile: float) -> Array:
        # `np.quantile` subtracts adjacent values, which turns a diverged run's inf into NaN.
        lower_index, fraction = divmod(last * quantile, 1)
        low = ordered[int(lower_index)]
        interpolated: Array = (
            (1 - fraction) * low + fraction * ordered[int(lower_index) + 1] if fraction else low
        )
        return np.where(is_complete, interpolated, np.nan)

    levels = {"low": get_quantile(0.25), "median": get_quantile(0.5), "high": get_quantile(0.75)}
    return {
        score: {name: level[..., index].tolist() for name, level in levels.items()}
        for index, score in enumerate(SCORE_NAMES)
    }


def _replace_diverged(diverged: Array, values: Array, initial_scores: Array) -> Array:
    """Give diverged runs the worst scores, except where `initial_scores` is NaN."""
    return np.where(diverged[..., np.newaxis] & ~np.isnan(initial_scores), _WORST_SCORES, values)


def _get_variant_rows(plan: ExperimentPlan, variant: int) -> slice:
    return slice(variant * plan.seeds, (variant + 1) * plan.seeds)


def _get_success_mask(variant: Variant, states: Array, scores: Array) -> Array:
    ((measure, limit),) = variant.success.items()
    values = scores[:, SCORE_NAMES.index(measure)]
    reached = values <= limit if measure == "train_loss" else values >= limit
    return np.asarray(reached & np.isin(states, (DONE, CONVERGED)))


def _summarize_variant(plan: ExperimentPlan, outcomes: Outcomes, index: int) -> dict[str, Any]:
    variant, rows = plan.variants[index], _get_variant_rows(plan, index)
    states, scores, initial_scores = (
        outcomes.states[rows],
        outcomes.scores[rows],
        outcomes.curves[rows, 0],
    )
    finished = int((states >= DONE).sum())
    successes = int(_get_success_mask(variant, states, scores).sum())
    # Diverged runs finish first, so the success rate is biased until all runs have finished.
    complete = finished == plan.seeds
    return {
        "values": variant.values,
        "success": variant.success,
        "subset": variant.subset,
        "finished": finished,
        "diverged": int((states == DIVERGED).sum()),
        "succeeded": successes,
        "share": successes / finished if complete else None,
        "interval": compute_wilson_interval(successes, finished) if complete else None,
        "starting_loss": float(np.median(initial_scores[:, 0])),
        **_compute_quartiles(_replace_diverged(states == DIVERGED, scores, initial_scores)),
        "verdict": None,
    }


def _get_verdict(group: dict[str, Any], best: dict[str, Any]) -> str | None:
    initial_loss, loss = group["starting_loss"], group["train_loss"]["median"]
    has_higher_rate = group["values"][LEARNING_RATE_PATH] > best["values"][LEARNING_RATE_PATH]
    if loss > initial_loss and (has_higher_rate or best["train_loss"]["median"] > initial_loss):
        return "divergent"
    if group is best:
        return "best"
    # Halfway from the start to the best rate's loss, on a logarithmic scale.
    if loss > sqrt(initial_loss * best["train_loss"]["median"]):
        return "unstable" if has_higher_rate else "too_slow"
    return None


def _assign_verdicts(groups: list[dict[str, Any]]) -> None:
    """Set the `verdict` of variants that differ only in learning rate."""
    sweeps = defaultdict(list)
    for group in groups:
        if group["values"].get(LEARNING_RATE_PATH) is not None and not np.isnan(
            group["train_loss"]["median"]
        ):
            sweeps[repr(group["values"] | {LEARNING_RATE_PATH: None})].append(group)
    for sweep in sweeps.values():
        best = min(sweep, key=lambda group: group["train_loss"]["median"])
        for group in sweep:
            group["verdict"] = _get_verdict(group, best)


def build_run_rows(
    snapshot: ExperimentSnapshot, plan: ExperimentPlan, outcomes: Outcomes
) -> list[dict[str, Any]]:
    stopped = snapshot.state in ("cancelled", "failed")
    succeeded = np.concatenate(
        [
            _get_success_mask(variant, outcomes.states[rows], outcomes.scores[rows])
            for index, variant in enumerate(plan.variants)
            for rows in [_get_variant_rows(plan, index)]
        ]
    )
    columns = (outcomes.states, outcomes.epochs, outcomes.updates, outcomes.scores, succeeded)
    return [
        {
            "group": run // plan.seeds,
            "seed": plan.get_spec(run)["seed"],
            "state": snapshot.state if stopped and state < DONE else STATES[state],
            "epoch": epoch,
            "updates": updates,
            **dict(zip(SCORE_NAMES, scores, strict=True)),
            "succeeded": success if state >= DONE else None,
        }
        for run, (state, epoch, updates, scores, success) in enumerate(
            zip(*(column.tolist() for column in columns), strict=True)
        )
    ]


def build_report(snapshot: ExperimentSnapshot, specs: bool = True) -> dict[str, Any]:
    plan, outcomes, _ = snapshot.deserialize()
    groups = [_summarize_variant(plan, outcomes, index) for index in range(len(plan.variants))]
    _assign_verdicts(groups)
    runs = build_run_rows(snapshot, plan, outcomes)
    run_progress = np.where(outcomes.states >= DONE, 1, outcomes.epochs / plan.experiment["epochs"])
    ensemble_progress = [run_progress[run_indices].mean() for run_indices in plan.stacks]
    progress = float(np.average(ensemble_progress, weights=plan.seconds))
    return {
        "state": snapshot.state,
        "progress": 1.0 if snapshot.state == "done" else progress,
        **{name: value for name, value in plan.experiment.items() if specs or name != "spec"},
        "stacks": len(plan.stacks),
        "groups": groups,
        "runs": [{"spec": plan.get_spec(run)} | row for run, row in enumerate(runs)]
        if specs
        else runs,
    }


def build_curves(snapshot: ExperimentSnapshot) -> dict[str, Any]:
    """Return quartile curves. Converged runs keep their scores; diverged ones get the worst."""
    plan, outcomes, _ = snapshot.deserialize()
    epochs = plan.scored_epochs
    has_ended = (epochs > outcomes.epochs[:, np.newaxis]) & (outcomes.states > DONE)[:, np.newaxis]
    last = _replace_diverged(outcomes.states == DIVERGED, outcomes.scores, outcomes.curves[:, 0])
    padded_curves = np.where(has_ended[..., np.newaxis], last[:, np.newaxis], outcomes.curves)
    return {
        "epoch": epochs,
        "groups": [
            {
                "values": variant.values,
                "updates": epochs * variant.updates_per_epoch,
                **_compute_quartiles(padded_curves[_get_variant_rows(plan, index)]),
            }
            for index, variant in enumerate(plan.variants)
        ],
    }


def build_run_report(snapshot: ExperimentSnapshot, run: int) -> dict[str, Any]:
    plan, outcomes, _ = snapshot.deserialize()
    if run >= len(outcomes.states):
        raise UserError(
            "errors.invalid.less_than", field="run", status=404, lt=len(outcomes.states)
        )
    curve = outcomes.curves[run]
    reached = ~np.isnan(curve[:, 0])
    history = dict(zip(SCORE_NAMES, curve[reached].T.tolist(), strict=True))
    return {
        "spec": plan.get_spec(run),
        **build_run_rows(snapshot, plan, outcomes)[run],
        "history": {"epoch": plan.scored_epochs[reached], **history},
    }
