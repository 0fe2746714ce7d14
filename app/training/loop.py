"""The training loop, shared by interactive runs and by experiments."""

from math import inf
from time import perf_counter
from typing import Protocol

from ..nn.trainer import Trainer


class Trainable(Protocol):
    """What `run_training_loop` trains. A slice is a series of updates within one epoch."""

    @property
    def trainer(self) -> Trainer:
        """Read again after every slice, because `on_slice_end` may replace it."""

    def pretrain(self, *, seconds: float) -> None:
        """Continue the trainer's pre-training for about `seconds`."""

    def on_slice_start(self) -> float:
        """Return the maximum number of updates in the next slice: `inf`, or 0 to skip it."""

    def on_slice_end(self, epoch_ended: bool) -> None: ...


def run_training_loop(
    target: Trainable,
    update_seconds: float,
    *,
    until_epoch: float = inf,
    until_update: float = inf,
    seconds: float = inf,
) -> bool:
    """Train `target` for about `seconds`, in slices sized by the estimate `update_seconds`.

    Return True if it reached `until_epoch` or `until_update`, or if every network has halted.
    """
    trainer = target.trainer
    deadline = (started_at := perf_counter()) + seconds
    slice_updates = max(min(seconds, 1) / update_seconds, 1)
    while trainer.epoch < until_epoch and trainer.updates < until_update and not trainer.halted:
        if trainer.pending_pretrainer:
            target.pretrain(seconds=seconds)
            if seconds < inf:
                break
        epoch = trainer.epoch
        if max_updates := target.on_slice_start():
            trainer.run_updates(
                int(min(slice_updates, until_update - trainer.updates, max_updates))
            )
        target.on_slice_end(trainer.epoch > epoch)
        trainer = target.trainer
        # Stop if one more iteration of the same duration would pass `deadline`.
        started_at, duration = (now := perf_counter()), now - started_at
        if now + duration >= deadline:
            break
    return trainer.epoch >= until_epoch or trainer.updates >= until_update or trainer.halted
