"""A run in a worker process, with its training request and its stream subscribers."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from time import monotonic
from typing import Any

from ..text import UserError
from ..training.run import TrainingRun
from ..training.timeline_parts import TimelineCodec
from ..workers.clients import Client
from ..workers.ipc import RawJson
from .subscriber import StreamSubscriber

type StatusDict = dict[str, Any]

INACTIVITY_TIMEOUT_SECONDS = 60
MAX_REQUEST_SECONDS = 1800
# A paced session makes up at most this much lag.
_MAX_LAG_SECONDS = 0.25
# Each frame evaluates the network, so the frame interval is at least this many evaluation times.
_MIN_INTERVAL_FACTOR = 5


@dataclass
class TrainingRequest:
    """Stop conditions and pace. `on_end` receives the final status, if a caller is waiting."""

    until_epoch: float = inf
    until_update: float = inf
    pace: float = inf  # Epochs per second.
    on_end: Callable[[StatusDict], None] | None = None
    next_epoch_at: float = 0.0


@dataclass(frozen=True)
class EpochLimit:
    """Training stops at `max_epochs`. A request to train after that raises `error`."""

    max_epochs: int
    error: UserError


class Session:
    def __init__(self, session_id: str, run: TrainingRun, client: Client) -> None:
        self.id = session_id
        self.client = client
        self.run = run
        self.request: TrainingRequest | None = None
        self.subscribers: dict[int, StreamSubscriber] = {}
        self.last_active_at = self.saved_at = monotonic()
        self.saved_version = run.version
        self.timeline_codec = TimelineCodec()
        self.restored = False  # Just loaded from the database, which stores no training request.

    @property
    def has_unsaved_changes(self) -> bool:
        return self.saved_version != self.run.version

    def get_progress(self, exact: bool = False) -> StatusDict:
        progress = self.run.get_progress(exact)
        return progress | {"state": "running"} if self.request else progress

    def get_status(self, exact: bool = False) -> StatusDict:
        spec = RawJson(self.run.spec.model_dump_json())
        return {"id": self.id, "spec": spec, **self.get_progress(exact)}

    def start_training(self, request: TrainingRequest, limit: EpochLimit | None = None) -> None:
        """Replace the current request. A finite one must fit in `MAX_REQUEST_SECONDS`."""
        resolved_spec, trainer = self.run.model.resolved_spec, self.run.trainer
        if limit and trainer.epoch >= limit.max_epochs:
            raise limit.error
        if self.request and self.request.on_end:
            raise UserError("errors.session.busy", status=409)
        for field, step_count, seconds in (
            (
                "epochs" if request.on_end else "until_epoch",
                request.until_epoch - trainer.epoch,
                resolved_spec.epoch_seconds,
            ),
            (
                "updates",
                request.until_update - trainer.updates,
                resolved_spec.epoch_seconds / trainer.batches.count,
            ),
        ):
            if MAX_REQUEST_SECONDS < step_count * seconds < inf:
                raise UserError(
                    "errors.session.work", field=field, most=int(MAX_REQUEST_SECONDS / seconds)
                )
        self.request, request.next_epoch_at, self.restored = request, monotonic(), False
        if limit:
            request.until_epoch = min(request.until_epoch, limit.max_epochs)
        if trainer.halted or trainer.epoch >= request.until_epoch:
            self.pause_training()

    def pause_training(self) -> None:
        request, self.request, self.restored = self.request, None, False
        if request and request.on_end:
            request.on_end(self.get_status())

    def train_slice(self, now: float, seconds: float) -> None:
        """Train for about `seconds`, and pause if a stop condition is met."""
        request, trainer = self.request, self.run.trainer
        assert request
        is_unbounded = min(request.until_epoch, request.until_update) == inf
        if (
            is_unbounded
            and not self.subscribers
            and now - self.last_active_at > INACTIVITY_TIMEOUT_SECONDS
        ):
            self.pause_training()
            return
        pretrainer = trainer.pending_pretrainer
        epoch, max_epoch = (pretrainer or trainer).epoch, inf
        if request.pace < inf:
            request.next_epoch_at = max(request.next_epoch_at, now - _MAX_LAG_SECONDS)
            max_epoch = epoch + 1 + int((now - request.next_epoch_at) * request.pace)
        if pretrainer:
            self.run.pretrain(until_epoch=max_epoch, seconds=seconds)
            request.next_epoch_at += (pretrainer.epoch - epoch) / request.pace
            return
        self.run.train_until(
            until_epoch=min(request.until_epoch, max_epoch),
            until_update=request.until_update,
            seconds=seconds,
        )
        trainer = self.run.trainer  # A replayed edit may have replaced it.
        request.next_epoch_at += (trainer.epoch - epoch) / request.pace
        if (
            trainer.halted
            or trainer.epoch >= request.until_epoch
            or trainer.updates >= request.until_update
        ):
            self.pause_training()

    def send_due_frames(self, now: float, interval: float) -> float:
        """Send the frames that are due. Return the time when the next one is due."""
        version, wake_at = (self.run.version, bool(self.request)), inf
        interval = max(interval, _MIN_INTERVAL_FACTOR * self.run.model.resolved_spec.score_seconds)
        for subscriber in self.subscribers.values():
            if subscriber.sent_version == version or not subscriber.can_send:
                continue
            due_at = subscriber.get_next_due_time(self.run, interval) if self.request else None
            if due_at and now < due_at:
                wake_at = min(wake_at, due_at)
                continue
            # Use the due time, not `now`, so that scheduling delays do not lower the frame rate.
            subscriber.sent_version, subscriber.last_due_at = (
                version,
                max(due_at or now, now - interval),
            )
            status = self.get_progress() | ({"restored": True} if self.restored else {})
            if self.request:
                status["pace"] = self.request.pace if self.request.pace < inf else "max"
            subscriber.send_frame(self.run, status, now)
        return wake_at
