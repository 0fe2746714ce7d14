"""Selection of earlier snapshots from a run's timeline."""

import numpy as np

from ..training.run import TrainingRun
from ..training.timeline import TimelineSnapshot


def select_earlier_snapshots(run: TrainingRun, max_count: int) -> list[TimelineSnapshot]:
    """Return up to `max_count` evenly spaced snapshots that precede the current update."""
    updates = run.model.trainer.updates
    snapshots = [snapshot for snapshot in run.timeline.snapshots if snapshot.updates < updates]
    # A power-of-two stride keeps the selection stable as the run grows, for cache reuse.
    return snapshots[:: 2 ** int(np.ceil(np.log2(max(len(snapshots) / max_count, 1))))]


def get_fractional_epoch(run: TrainingRun) -> float:
    """Return the epoch count, including the completed fraction of the current epoch."""
    trainer = run.model.trainer
    return trainer.epoch + trainer.batches.completed_count / trainer.batches.count
