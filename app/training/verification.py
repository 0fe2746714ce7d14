"""Checks that a checkpoint is what its initial spec and its edits produce."""

from collections.abc import Generator
from pathlib import Path
from typing import Literal

import numpy as np

from ..nn.program import Array
from .checkpoint import load_run
from .run import TrainingRun

type Verification = Literal["verified", "own_weights", "differs", "too_long", "too_many_edits"]

MAX_REPLAY_SECONDS = 120  # As estimated from the spec, so that load does not change a result.
_SLICE_SECONDS = 0.05


def verify_checkpoint(checkpoint: bytes, data_dir: Path) -> Generator[None, None, Verification]:
    """Return an incremental job. Loading precedes it, because a worker may defer a data import."""
    run = load_run(TrainingRun, checkpoint, data_dir)
    return _compare_with_replay(run, TrainingRun(run.edit_log.start, data_dir))


def _is_close(actual: Array, expected: Array) -> bool:
    return actual.shape == expected.shape and np.allclose(actual, expected, equal_nan=True)


def _have_same_results(run: TrainingRun, replay: TrainingRun) -> bool:
    """Compare the curves too, because an uploaded file supplies its own."""
    rows, replayed_rows = run.score_history.rows, replay.score_history.rows
    # A rewind changes which epochs a long history retains.
    _, indices, replayed_indices = np.intersect1d(
        rows[:, 0], replayed_rows[:, 0], return_indices=True
    )
    network, replayed_network = run.trainer.network, replay.trainer.network
    return (
        run.spec == replay.spec
        and (run.trainer.epoch, run.trainer.updates)
        == (replay.trainer.epoch, replay.trainer.updates)
        and _is_close(network.parameters, replayed_network.parameters)
        and _is_close(network.statistics, replayed_network.statistics)
        and _is_close(rows[indices], replayed_rows[replayed_indices])
    )


def _compare_with_replay(
    run: TrainingRun, replay: TrainingRun
) -> Generator[None, None, Verification]:
    updates = run.trainer.updates
    if not run.edit_log.can_replay(updates):
        return "too_many_edits"
    has_own_weights, estimated_seconds = bool(replay.spec.network.weights), 0.0
    for edit in [*run.edit_log.get_edits_until(updates), None]:
        # An update that diverges is attempted but not counted.
        target = edit.updates + edit.diverged if edit else updates + (run.model.state == "diverged")
        update_seconds = replay.model.resolved_spec.update_seconds
        estimated_seconds += (target - replay.trainer.updates) * update_seconds
        if estimated_seconds > MAX_REPLAY_SECONDS:
            return "too_long"
        while not replay.train_until(until_update=target, seconds=_SLICE_SECONDS):
            yield
        if edit and (weights := edit.weight or edit.weights):
            replay.set_weights(weights)
            has_own_weights = True
        elif edit:
            replay.replace_spec(edit.apply_to_spec(replay.spec))
            has_own_weights |= bool(replay.spec.network.weights)
        yield
    if not _have_same_results(run, replay):
        return "differs"
    return "own_weights" if has_own_weights else "verified"
