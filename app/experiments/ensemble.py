"""Trains one ensemble of an experiment. It can be saved after any update and resumed."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from pathlib import Path
from time import monotonic

import numpy as np

from ..data.archive import pack_archive, unpack_archive
from ..nn.early_stopping import EarlyStoppingTrainer
from ..nn.evaluation import BatchedEvaluator, retry_in_float64
from ..nn.program import Array
from ..nn.trainer import TrainerState
from ..probes.grid import build_grid_rows
from ..probes.quantization import QuantizedArray
from ..schema.fields import parse_model
from ..schema.spec import Spec
from ..sessions.frames import encode_frame
from ..training.history import SCORE_NAMES
from ..training.loop import run_training_loop
from ..training.model import create_evaluator
from ..training.resolved_spec import ResolvedSpec
from .outcomes import CONVERGED, DIVERGED, DONE, RUNNING, ExperimentSnapshot, Outcomes, Surfaces
from .planning import ExperimentPlan, estimate_update_seconds

SURFACE_SIZE = 24
_MAX_PLOTTED_OUTPUTS = 8
_MAX_PLOTTED_POINTS = 40
_SLICE_SECONDS = 0.02
_PROGRESS_INTERVAL_SECONDS = 0.25


@dataclass(frozen=True)
class EnsembleCheckpoint:
    """An ensemble's outcomes and, unless it has finished, its trainer's state."""

    outcomes: bytes
    trainer: bytes | None


class EnsembleRun:
    def __init__(
        self,
        plan: ExperimentPlan,
        ensemble_index: int,
        data_dir: Path,
        checkpoint: EnsembleCheckpoint | None = None,
    ) -> None:
        specs = [parse_model(Spec, plan.get_spec(run)) for run in plan.stacks[ensemble_index]]
        self._resolved_spec = resolved_spec = ResolvedSpec.from_spec(specs[0], data_dir)
        self.trainer = resolved_spec.create_trainer(specs)
        self._scorer = resolved_spec.create_scorer(self.trainer.network)
        self._last_epoch: int = plan.experiment["epochs"]
        self._point_indices = {
            epoch: point_index for point_index, epoch in enumerate(plan.scored_epochs.tolist())
        }
        self._target_losses = np.array([spec.training.target_loss for spec in specs], float)
        self._scores_every_epoch = specs[0].training.has_stop_condition
        self._update_seconds = estimate_update_seconds(resolved_spec, len(specs))
        self.outcomes = Outcomes.create_empty(len(specs), len(self._point_indices))
        if checkpoint and checkpoint.trainer:
            values, arrays = unpack_archive(checkpoint.trainer)
            self.trainer.restore_state(TrainerState(arrays, values))
            halts = self.trainer.halts
            for model_index, epoch, updates in values["halted_at"]:
                halts[model_index] = replace(halts[model_index], epoch=epoch, updates=updates)
            self.outcomes.load_rows(slice(None), checkpoint.outcomes)
        else:
            self.outcomes.states[:] = RUNNING
            if not self.trainer.pretrainer:
                self._update_outcomes()

    @property
    def is_finished(self) -> bool:
        return not (self.outcomes.states == RUNNING).any()

    def advance(self, seconds: float) -> None:
        """Train for about `seconds`, or until every run has finished."""
        run_training_loop(self, self._update_seconds, until_epoch=self._last_epoch, seconds=seconds)

    def pretrain(self, *, seconds: float) -> None:
        pretrainer = self.trainer.pretrainer
        assert pretrainer
        pretrainer.train(seconds=seconds)
        if pretrainer.is_finished:
            self._update_outcomes()

    def on_slice_start(self) -> float:
        return inf

    def on_slice_end(self, epoch_ended: bool) -> None:
        # `_points` always includes the last epoch.
        needs_scores = epoch_ended and (
            self._scores_every_epoch or self.trainer.epoch in self._point_indices
        )
        if needs_scores or self.trainer.halted:
            self._update_outcomes()

    @np.errstate(all="ignore")
    def _update_scores(self, runs: Array | list[int]) -> None:
        scores = self._scorer()
        retried = retry_in_float64(
            self.trainer.network,
            lambda network: self._resolved_spec.create_scorer(network)(),
            scores,
            scores[runs, 0],
        )
        scores = np.where(np.isfinite(scores), scores, retried)
        for run in np.arange(len(scores))[runs]:
            self.outcomes.scores[run] = self._resolved_spec.arrange_scores(scores[run])

    def _update_outcomes(self) -> None:
        """Update the scores and states of the runs that are still active."""
        trainer, outcomes = self.trainer, self.outcomes
        is_active = outcomes.states == RUNNING
        self._update_scores(is_active)
        outcomes.epochs[is_active], outcomes.updates[is_active] = trainer.epoch, trainer.updates
        for model_index, halt in trainer.halts.items():
            if is_active[model_index]:
                is_active[model_index] = False
                outcomes.states[model_index] = DIVERGED
                outcomes.epochs[model_index], outcomes.updates[model_index] = (
                    halt.epoch,
                    halt.updates,
                )
        if trainer.epoch in self._point_indices:
            outcomes.curves[is_active, self._point_indices[trainer.epoch]] = outcomes.scores[
                is_active
            ]
        if trainer.epoch == self._last_epoch:
            outcomes.states[is_active] = DONE
        if isinstance(trainer, EarlyStoppingTrainer):
            validation_losses = outcomes.scores[:, SCORE_NAMES.index("validation_loss")]
            if not trainer.epoch:
                trainer.record_losses(validation_losses)
            elif stopped_runs := trainer.end_epoch(validation_losses):
                outcomes.states[stopped_runs] = CONVERGED
                self._update_scores(stopped_runs)
        if trainer.epoch:
            for model_index in np.flatnonzero(
                is_active & (outcomes.scores[:, 0] <= self._target_losses)
            ).tolist():
                trainer.halt_model(model_index, "converged")
                outcomes.states[model_index] = CONVERGED

    @cached_property
    def _grid_evaluator(self) -> BatchedEvaluator | None:
        """The evaluator of the surface grid, or None if there are too many inputs or outputs."""
        data, network = self._resolved_spec.data, self.trainer.network
        column_count, (output_count,) = data.inputs.shape[1], network.architecture.shapes[-1]
        if column_count > 2 or output_count > _MAX_PLOTTED_OUTPUTS:
            return None
        rows = build_grid_rows(data, tuple(range(column_count)), SURFACE_SIZE)
        return create_evaluator(network, data.encoding(rows))

    @np.errstate(all="ignore")
    def _compute_surfaces(self) -> Surfaces | None:
        """Evaluate the grid as the playground does: z for classification, a for regression."""
        if not self._grid_evaluator:
            return None
        z, a = self._grid_evaluator.compute_outputs()
        data = self._resolved_spec.data
        if z.shape[1] > 1:
            z -= z.mean(axis=1, keepdims=True)
        column_count = data.inputs.shape[1]
        fields = z if data.classes and column_count == 2 else a
        shape = *z.shape[:2], *[SURFACE_SIZE] * column_count
        rows = data.sample_rows(data.train, _MAX_PLOTTED_POINTS)
        rows = rows[~np.isnan(data.inputs[rows]).any(axis=1)]
        targets = data.targets[rows]
        plot_targets = targets if data.classes else data.target_scaling.apply(targets)[:, 0]
        scene = {
            "task": data.task,
            "output": self._resolved_spec.architecture.output,
            "bounds": data.bounds,
            "places": data.inputs[rows].tolist(),
            "targets": plot_targets.tolist(),
        }
        return Surfaces(fields.reshape(shape).astype(np.float32), scene)

    def dump_outcomes(self) -> bytes:
        return self.outcomes.dump(self._compute_surfaces())

    def dump_checkpoint(self) -> EnsembleCheckpoint:
        if self.is_finished:
            return EnsembleCheckpoint(self.dump_outcomes(), None)
        snapshot = self.trainer.get_state()
        # The snapshot omits when each network halted, which only matters in an ensemble.
        halted_at = [[key, halt.epoch, halt.updates] for key, halt in self.trainer.halts.items()]
        return EnsembleCheckpoint(
            self.dump_outcomes(),
            pack_archive(snapshot.values | {"halted_at": halted_at}, snapshot.arrays),
        )


def train_time_slice(
    seconds: float,
    plan: bytes,
    ensemble_index: int,
    data_dir: Path,
    checkpoint: EnsembleCheckpoint | None,
) -> Generator[bytes | None, None, EnsembleCheckpoint]:
    """Train one ensemble for `seconds` as an incremental job, yielding its current outcomes."""
    run = EnsembleRun(ExperimentPlan.load(plan), ensemble_index, data_dir, checkpoint)
    deadline, reported_at = monotonic() + seconds, monotonic() - _PROGRESS_INTERVAL_SECONDS
    while True:
        run.advance(_SLICE_SECONDS)
        if run.is_finished or monotonic() >= deadline:
            return run.dump_checkpoint()
        if monotonic() < reported_at + _PROGRESS_INTERVAL_SECONDS:
            yield None
        else:
            reported_at = monotonic()
            yield run.dump_outcomes()


def encode_surfaces_frame(snapshot: ExperimentSnapshot) -> bytes:
    """Encode a frame with each ensemble's `runs`, their `fields`, and the plot metadata."""
    plan, _, surfaces = snapshot.deserialize()
    ensembles = [
        {
            "runs": plan.stacks[ensemble_index],
            "fields": QuantizedArray(surface.fields),
            **surface.scene,
        }
        for ensemble_index, surface in surfaces.items()
    ]
    return encode_frame({"stacks": ensembles})
