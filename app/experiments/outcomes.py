"""The state and scores of an experiment's runs, as arrays with one row per run."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.archive import pack_archive, unpack_archive
from ..nn.program import Array
from ..training.history import SCORE_NAMES, pad_scores
from .planning import ExperimentPlan

STATES = ("queued", "running", "done", "converged", "diverged")
QUEUED, RUNNING, DONE, CONVERGED, DIVERGED = range(len(STATES))


@dataclass(frozen=True)
class Surfaces:
    """Low-resolution outputs of an ensemble's networks. `scene` has bounds and sample points."""

    fields: Array  # (runs, outputs, rows, columns), or (runs, outputs, points) along one axis.
    scene: dict[str, Any]


@dataclass(frozen=True)
class Outcomes:
    states: Array  # Indices into STATES.
    epochs: Array
    updates: Array
    scores: Array  # (runs, SCORES), for the current weights.
    curves: Array  # (runs, scored epochs, SCORES). NaN for epochs not yet reached.

    @classmethod
    def create_empty(cls, run_count: int, point_count: int) -> Outcomes:
        states, epochs, updates = np.zeros((3, run_count), np.int64)
        scores = np.full((run_count, len(SCORE_NAMES)), np.nan)
        return cls(
            states,
            epochs,
            updates,
            scores,
            np.full((run_count, point_count, len(SCORE_NAMES)), np.nan),
        )

    def dump(self, surfaces: Surfaces | None) -> bytes:
        if surfaces is None:
            return pack_archive({}, vars(self))
        return pack_archive(surfaces.scene, vars(self) | {"fields": surfaces.fields})

    def load_rows(self, rows: list[int] | slice, blob: bytes) -> Surfaces | None:
        """Copy an ensemble's serialized outcomes into `rows`, and return its surfaces."""
        scene, arrays = unpack_archive(blob)
        for name in ("scores", "curves"):
            arrays[name] = pad_scores(arrays[name], len(SCORE_NAMES))
        for name, array in vars(self).items():
            array[rows] = arrays[name]
        return Surfaces(arrays["fields"], scene) if scene else None


@dataclass(frozen=True)
class ExperimentSnapshot:
    """An experiment's state, with its serialized plan and each ensemble's serialized outcomes."""

    state: str
    plan: bytes
    ensemble_outcomes: Mapping[int, bytes]

    def deserialize(self) -> tuple[ExperimentPlan, Outcomes, dict[int, Surfaces]]:
        """Return the plan, the outcomes of all runs, and the surfaces by ensemble index."""
        plan = ExperimentPlan.load(self.plan)
        outcomes = Outcomes.create_empty(len(plan.variants) * plan.seeds, len(plan.scored_epochs))
        surfaces = {
            ensemble_index: ensemble_surfaces
            for ensemble_index, blob in self.ensemble_outcomes.items()
            if (ensemble_surfaces := outcomes.load_rows(plan.stacks[ensemble_index], blob))
            is not None
        }
        return plan, outcomes, surfaces
