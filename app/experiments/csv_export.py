"""An experiment's results as CSV tables."""

import json
from typing import Any

import numpy as np

from ..exports.spreadsheet import write_csv
from ..training.history import SCORE_NAMES
from .outcomes import ExperimentSnapshot
from .planning import ExperimentPlan
from .results import build_run_rows

_RESULT_COLUMNS = ("seed", "state", "epoch", "updates", *SCORE_NAMES, "succeeded")


def _get_varied_values(plan: ExperimentPlan, run_index: int) -> list[Any]:
    return [
        json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value
        for value in plan.variants[run_index // plan.seeds].values.values()
    ]


def _build_header(plan: ExperimentPlan, columns: tuple[str, ...]) -> list[str]:
    varied_columns = (
        f"vary.{path}" if path in columns else path for path in plan.experiment["vary"]
    )
    return ["run", *varied_columns, *columns]


def export_results_csv(snapshot: ExperimentSnapshot) -> bytes:
    """Return one row per run."""
    plan, outcomes, _ = snapshot.deserialize()
    return write_csv(
        _build_header(plan, _RESULT_COLUMNS),
        (
            [run_index, *_get_varied_values(plan, run_index), *map(row.get, _RESULT_COLUMNS)]
            for run_index, row in enumerate(build_run_rows(snapshot, plan, outcomes))
        ),
    )


def export_curves_csv(snapshot: ExperimentSnapshot) -> bytes:
    """Return one row per run and evaluated epoch."""
    plan, outcomes, _ = snapshot.deserialize()
    rows = []
    for run_index, curve in enumerate(outcomes.curves):
        row_prefix = [
            run_index,
            *_get_varied_values(plan, run_index),
            plan.get_spec(run_index)["seed"],
        ]
        updates = plan.variants[run_index // plan.seeds].updates_per_epoch
        rows += [
            [*row_prefix, epoch, epoch * updates, *scores]
            for epoch, scores in zip(plan.scored_epochs.tolist(), curve.tolist(), strict=True)
            if not np.isnan(scores[0])
        ]
    return write_csv(_build_header(plan, ("seed", "epoch", "updates", *SCORE_NAMES)), rows)
