"""A run: a model that is trained, edited, rewound and reset, with its history."""

from collections.abc import Callable, Mapping
from itertools import count
from math import inf, isfinite
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from ..data.directory import get_default_data_dir
from ..nn.early_stopping import EarlyStoppingTrainer
from ..nn.levenberg_marquardt import get_damping
from ..nn.program import Array
from ..nn.trainer import Trainer
from ..schema.fields import parse_model, require_exactly_one
from ..schema.network import WeightEdit, Weights
from ..schema.spec import Spec, diff_specs
from ..text import UserError
from .edit_log import Edit, EditLog, encode_splices
from .fit import compute_fit_scores
from .history import SCORE_NAMES, History
from .loop import run_training_loop
from .model import Model, get_notice
from .pretraining import describe_progress
from .resolved_spec import ResolvedSpec
from .timeline import Timeline, TimelineSnapshot
from .weights import write_one_weight, write_weights

SpecValidator = Callable[[ResolvedSpec], None]
MAX_MARKS = 200
_STROKE_EPOCHS = 50
_REPLAY_SECONDS = 0.1

_version_counter = count()


def _continues_stroke(last: Mapping[str, Any], mark: Mapping[str, Any]) -> bool:
    """Whether `mark` continues the drawing of `last`. Drawing makes several edits per second."""
    both_edit_points = (
        last["changes"].keys() == mark["changes"].keys() == {"data.inputs", "data.targets"}
    )
    return bool(both_edit_points and mark["epoch"] - last["epoch"] < _STROKE_EPOCHS)


class TrainingRun:
    """`validate_spec` is called with each resolved spec before it is built, and may raise."""

    def __init__(
        self,
        spec: Spec | Mapping[str, Any] | None = None,
        data_dir: Path | str | None = None,
        validate_spec: SpecValidator | None = None,
    ) -> None:
        self.data_dir = Path(data_dir or get_default_data_dir())
        self.validate_spec = validate_spec
        self.reset_history(self.build_model(parse_model(Spec, spec or {})))

    def build_model(self, spec: Spec, previous: Model | None = None) -> Model:
        resolved_spec = ResolvedSpec.from_spec(
            spec, self.data_dir, previous.resolved_spec if previous else None
        )
        if self.validate_spec:
            self.validate_spec(resolved_spec)
        return Model(resolved_spec)

    def reset_history(self, model: Model, edit_log: EditLog | None = None) -> None:
        """Make `model` current, and clear the history, the timeline and the marks."""
        self.model = model
        self.edit_log = edit_log or EditLog(start=model.spec)
        self.score_history = History()
        self.timeline = Timeline()
        self.marks: list[dict[str, Any]] = []
        self.rewound = False
        # Subscribers compare versions: `history_version` changes when the history is rewritten
        # instead of extended, `edit_version` on any change but training, `version` on any change.
        self.history_version = next(_version_counter)
        self._bump_edit_version()
        self.score_history.add_row(0, self.scores)
        self.timeline.add_snapshot(self.take_snapshot())

    def restore_checkpoint(
        self, current: TimelineSnapshot, snapshots: list[TimelineSnapshot], score_history: Array
    ) -> None:
        """Restore the state of a checkpoint that has this run's spec."""
        self.model.trainer.restore_state(current.trainer_state)
        self.score_history.set_rows(score_history)
        self.timeline.snapshots = snapshots or [current]
        self._bump_edit_version()

    def _bump_edit_version(self) -> None:
        self.version = self.edit_version = next(_version_counter)
        self._scores: tuple[float, ...] | None = None

    @property
    def spec(self) -> Spec:
        return self.model.spec

    @property
    def trainer(self) -> Trainer:
        return self.model.trainer

    @property
    def scores(self) -> tuple[float, ...]:
        if self._scores is None:
            self._scores = self.model.compute_scores()
        return self._scores

    def take_snapshot(self) -> TimelineSnapshot:
        return TimelineSnapshot(self.spec, self.model.trainer.get_state())

    def status(self, exact: bool = False) -> dict[str, Any]:
        """Return the spec and the progress. `exact` scores every row instead of a subset."""
        return {"spec": self.spec.model_dump(), **self.get_progress(exact)}

    def get_progress(self, exact: bool = False) -> dict[str, Any]:
        """Return the status without the spec."""
        model, trainer = self.model, self.model.trainer
        subset = model.resolved_spec.evaluates_subset
        scores = model.compute_scores(exact=True) if exact and subset else self.scores
        message, uses_marquardt = get_notice(model), model.spec.training.uses_marquardt
        return {
            "state": model.state,
            "epoch": trainer.epoch,
            "updates": trainer.updates,
            "epoch_progress": trainer.batches.completed_count / trainer.batches.count,
            **{
                name: score if isfinite(score) else None
                for name, score in zip(SCORE_NAMES, scores, strict=True)
            },
            **compute_fit_scores(model, exact),
            "current_rate": None if uses_marquardt else trainer.current_rate,
            "damping": get_damping(trainer.optimizer_state[0]) if uses_marquardt else None,
            "best_epoch": model.best_epoch,
            "pretraining": describe_progress(trainer.pretrainer) if trainer.pretrainer else None,
            "subset": subset and not exact,
            "message": message.translate() if message else None,
            "notice": message,
        }

    def train(self, epochs: int | None = None, *, updates: int | None = None) -> dict[str, Any]:
        """Train for `epochs` more epochs or `updates` more updates, and return the exact status."""
        require_exactly_one("errors.session.epochs_or_updates", epochs, updates)
        self.train_until(
            until_epoch=inf if epochs is None else self.trainer.epoch + epochs,
            until_update=inf if updates is None else self.trainer.updates + updates,
        )
        return self.status(exact=True)

    def train_until(
        self, *, until_epoch: float = inf, until_update: float = inf, seconds: float = inf
    ) -> bool:
        """Return True on reaching a limit or halting, and False if `seconds` elapse first."""
        return run_training_loop(
            self,
            self.model.resolved_spec.update_seconds,
            until_epoch=until_epoch,
            until_update=until_update,
            seconds=seconds,
        )

    def pretrain(self, *, until_epoch: float = inf, seconds: float = inf) -> None:
        """Do the remaining pre-training, if any. `until_epoch` counts the epochs of all layers."""
        if not (pretrainer := self.trainer.pending_pretrainer):
            return
        pretrainer.train(until_epoch, seconds)
        self.version, self._scores = next(_version_counter), None
        if pretrainer.is_finished:
            # The history and the timeline start from the pre-trained weights.
            self.reset_history(self.model, self.edit_log)

    def on_slice_start(self) -> float:
        if self.rewound:
            self._truncate_history()
        max_updates, trainer = self.edit_log.count_updates_to_next_edit(self.model), self.trainer
        if max_updates and isinstance(trainer, EarlyStoppingTrainer) and not trainer.has_best:
            trainer.record_losses(self._get_validation_losses())
        return max_updates

    def _get_validation_losses(self) -> Array:
        return np.array([self.scores[SCORE_NAMES.index("validation_loss")]])

    def on_slice_end(self, epoch_ended: bool) -> None:
        self.version, self._scores = next(_version_counter), None
        if epoch_ended:
            self._end_epoch()
        if self.edit_log.coming:
            self._replay_due_edits()

    def _end_epoch(self) -> None:
        trainer, target = self.model.trainer, self.spec.training.target_loss
        self.score_history.add_row(trainer.epoch, self.scores)
        if isinstance(trainer, EarlyStoppingTrainer) and trainer.end_epoch(
            self._get_validation_losses()
        ):
            self._bump_edit_version()
        elif target is not None and self.scores[0] <= target:
            trainer.halt_model(0, "converged")
        if self.timeline.is_snapshot_due(trainer.epoch):
            self.timeline.add_snapshot(self.take_snapshot())

    def patch(self, patch: Mapping[str, Any], reset: bool = False) -> None:
        (self.restart if reset else self.replace_spec)(self.spec.apply_patch(patch))

    def replace_spec(self, spec: Spec) -> None:
        """Switch to `spec`. The weights are kept unless seed, init, precision or shapes change."""
        if spec == self.spec:
            return
        previous = self.model
        changes = diff_specs(previous.spec.model_dump(), spec.model_dump())
        if changes.keys() == {"training.learning_rate"} and not self.trainer.halts:
            resolved_spec = previous.resolved_spec.replace_learning_rate(spec)
            if self.validate_spec:
                self.validate_spec(resolved_spec)
            model = previous.replace_learning_rate(resolved_spec)
        else:
            model = self.build_model(spec, previous)
            if not model.is_compatible_with(previous):
                self.reset_history(model)
                return
            model.copy_state_from(previous)
        self._record_edit(spec, changes=encode_splices(changes, previous.spec.data, spec.data))
        self.model = model
        self._add_mark(
            {
                path: None if isinstance(value, list | dict) else value
                for path, value in changes.items()
            }
        )

    def set_weights(self, weights: Weights | WeightEdit) -> None:
        trainer = self.model.trainer
        if trainer.pending_pretrainer:
            # Edits are logged by supervised update, so this one could not be replayed.
            raise UserError("pretraining.errors.unfinished", status=409)
        if isinstance(weights, WeightEdit):
            write_one_weight(trainer.network, weights)
            self._record_edit(self.spec, weight=weights)
        else:
            write_weights(trainer.network, weights)
            self._record_edit(self.spec, weights=weights)
        if self.model.state == "diverged":
            trainer.reset_optimizer_state()
        if trainer.adaptive_rate:
            trainer.adaptive_rate.discard_start()
        trainer.halts.clear()
        self._add_mark({"weights": None})

    def _record_edit(self, spec: Spec, **edit_fields: Any) -> None:
        if self.rewound:
            self._truncate_history()
        self.edit_log.record_edit(self.model, spec, **edit_fields)

    def _add_mark(self, changes: dict[str, Any]) -> None:
        """Add a mark for `changes` to the history. Before the first update, reset the history."""
        trainer = self.model.trainer
        if trainer.updates == 0:
            self.reset_history(self.model, self.edit_log)
            return
        if self.marks and self.marks[-1]["updates"] == trainer.updates:
            changes = self.marks.pop()["changes"] | changes
        mark = {"epoch": trainer.epoch, "updates": trainer.updates, "changes": changes}
        if not (self.marks and _continues_stroke(self.marks[-1], mark)):
            self.marks = [*self.marks[1 - MAX_MARKS :], mark]
        self._bump_edit_version()
        if self.timeline.snapshots and self.timeline.snapshots[-1].updates == trainer.updates:
            self.timeline.add_snapshot(self.take_snapshot())

    def restart(self, spec: Spec | None = None) -> None:
        """Reset to the initial weights of `spec` (default: the current one). A replay restarts."""
        edit_log = self.edit_log
        if spec is None and edit_log.coming is not None:
            self.replay_edits(edit_log.start, edit_log.edits + edit_log.coming)
        else:
            self.reset_history(
                self.build_model(spec, self.model) if spec else Model(self.model.resolved_spec)
            )

    def replay_edits(self, start: Spec, edits: list[Edit]) -> None:
        """Reset to `start`, and apply each of `edits` at its update until the user edits."""
        self.reset_history(self.build_model(start, self.model), EditLog(start=start, coming=edits))
        self._replay_due_edits()

    def _replay_due_edits(self) -> None:
        deadline = perf_counter() + _REPLAY_SECONDS
        while self.edit_log.coming and not self.edit_log.count_updates_to_next_edit(self.model):
            due_edit, *remaining_edits = self.edit_log.coming
            try:
                self._apply_edit(due_edit)
                self.edit_log.coming = remaining_edits
            except UserError:
                self.edit_log.coming, self.edit_log.failed = None, True
            if perf_counter() >= deadline:
                break

    def _apply_edit(self, due_edit: Edit) -> None:
        if weights := due_edit.weight or due_edit.weights:
            self.set_weights(weights)
            return
        spec = due_edit.apply_to_spec(self.spec)
        resolved_spec = ResolvedSpec.from_spec(spec, self.data_dir, self.model.resolved_spec)
        try:
            if self.validate_spec:
                self.validate_spec(resolved_spec)
        except Exception as error:
            # The validator may need another worker or more memory; only a request can provide that.
            raise UserError("sharing.arrival.failed") from error
        self.replace_spec(spec)

    def seek_epoch(self, epoch: float) -> None:
        """Restore the snapshot nearest `epoch`. Later ones remain until the next update or edit."""
        if not self.rewound:
            self.timeline.add_snapshot(self.take_snapshot())
        snapshot = self.timeline.find_nearest(epoch)
        if snapshot.spec != self.spec:
            self.model = self.build_model(snapshot.spec, self.model)
        self.model.trainer.restore_state(snapshot.trainer_state)
        self.rewound = snapshot is not self.timeline.snapshots[-1]
        self._bump_edit_version()

    def _truncate_history(self) -> None:
        trainer = self.model.trainer
        self.score_history.truncate_after(trainer.epoch)
        self.timeline.truncate_after(trainer.updates)
        self.edit_log.truncate_after(trainer.updates)
        self.marks = [mark for mark in self.marks if mark["updates"] <= trainer.updates]
        self.rewound = False
        self.history_version = self.edit_version = next(_version_counter)
