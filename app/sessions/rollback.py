"""The state of a run before an edit, from which the edit is undone if it cannot be stored."""

from copy import copy

from ..training.run import TrainingRun


class RollbackPoint:
    """Copies only what an edit can mutate, because nearly every point is discarded unused."""

    def __init__(self, run: TrainingRun) -> None:
        self.blocks_saving = False  # True until the run that the edit replaced is stored.
        self._current, self._timeline = run.take_snapshot(), copy(run.timeline)
        self._timeline.snapshots = list(run.timeline.snapshots)
        self._history_rows = run.score_history.rows.copy()
        self._marks, self._rewound = list(run.marks), run.rewound
        self._edit_log = run.edit_log.model_copy(update={"edits": list(run.edit_log.edits)})

    def rebuild_run(self, edited: TrainingRun) -> TrainingRun:
        """Return the earlier run, with the data directory and the validator of `edited`."""
        run = TrainingRun(self._current.spec, edited.data_dir)
        run.restore_checkpoint(self._current, [], self._history_rows)
        run.timeline, run.edit_log = self._timeline, self._edit_log
        run.marks, run.rewound = self._marks, self._rewound
        run.validate_spec = edited.validate_spec
        return run
