"""The commands that the web process calls in a session worker, and that worker's scheduler."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Generator, Mapping
from dataclasses import dataclass, field
from functools import partial
from math import inf
from pathlib import Path
from time import monotonic

from ..probes.views import get_views
from ..schema.spec import Spec
from ..store.runs import RunRecord
from ..text import UserError
from ..training.checkpoint import dump_run, load_run
from ..training.run import TrainingRun
from ..training.timeline_parts import SplitCheckpoint, TimelineCodec
from ..workers import ipc
from ..workers.loop import DEFERRED, RejectedRequestError, WorkerLoop, WorkerService
from .quotas import AdmissionPolicy, estimate_memory_units, needs_background_worker
from .replacement import edit_without_loss
from .rollback import RollbackPoint
from .session import EpochLimit, Session, StatusDict, TrainingRequest
from .subscriber import StreamSubscriber, ViewParameters
from .ticks import get_training_due_time

SAVE_INTERVAL_SECONDS = 3.0
IDLE_TIMEOUT_SECONDS = 300.0
_MIN_FRAME_INTERVAL = 1 / 40
# Each training session adds this to the frame interval, so an overloaded worker slows uniformly.
_FRAME_INTERVAL_PER_SESSION = 0.0012
_TRAINING_FRACTION = 0.5
_FOREGROUND_SLICE_SECONDS, _BACKGROUND_SLICE_SECONDS = 0.002, 0.03
_UNLIMITED_TIMELINE_BYTES = 2**40
_MAX_SUBSCRIBERS = 16

# A spec, a whole checkpoint, a stored session, or None for the default spec.
type SessionSource = Spec | bytes | SplitCheckpoint | None

logger = logging.getLogger(__name__)


class SessionNotLoadedError(RejectedRequestError):
    """The session is not in this worker."""


@dataclass(frozen=True)
class SessionNotification:
    """A new checkpoint or an unload. Only the web process writes to the database."""

    session_id: str
    checkpoint: bytes | None = None
    parts: Mapping[str, bytes | None] = field(default_factory=dict)
    unloaded: bool = False


@dataclass(frozen=True)
class BuildResult:
    """A session's status and resource requirements after it was loaded or edited."""

    status: StatusDict
    memory_units: int
    needs_background: bool
    replaced_run: RunRecord | None = None

    @classmethod
    def from_session(cls, session: Session, replaced_run: RunRecord | None = None) -> BuildResult:
        resolved_spec = session.run.model.resolved_spec
        return cls(
            session.get_status(),
            estimate_memory_units(resolved_spec),
            needs_background_worker(resolved_spec),
            replaced_run,
        )


class SessionService(WorkerService):
    def __init__(self, data_dir: Path, loop: WorkerLoop) -> None:
        super().__init__(loop)
        self._data_dir = data_dir
        self._sessions: dict[str, Session] = {}
        self._uncommitted_edits: dict[str, RollbackPoint] = {}
        self._frame_interval = _MIN_FRAME_INTERVAL
        get_views()  # Import the views before the first request.

    # Commands

    def load_session(
        self,
        session_id: str,
        source: SessionSource,
        policy: AdmissionPolicy,
        save: bool,
        request: TrainingRequest | None,
    ) -> BuildResult:
        validate_spec, codec = partial(policy.check_spec, self.loop.background), TimelineCodec()
        if isinstance(source, SplitCheckpoint):
            run = codec.decode_run(source, self._data_dir, validate_spec)
        elif isinstance(source, bytes):
            run = load_run(TrainingRun, source, self._data_dir, validate_spec)
        else:
            run = TrainingRun(source, self._data_dir, validate_spec)
        session = Session(session_id, run, policy.client)
        session.request, session.timeline_codec = request, codec
        session.restored = isinstance(source, bytes | SplitCheckpoint) and not (save or request)
        result = BuildResult.from_session(session)
        self._sessions[session_id] = session
        if save:
            self._save_session(session)
        return result

    def get_status(self, session_id: str) -> StatusDict:
        return self._touch_session(session_id).get_status()

    def dump_checkpoint(self, session_id: str, with_timeline: bool = True) -> bytes:
        timeline_bytes = _UNLIMITED_TIMELINE_BYTES if with_timeline else 0
        return dump_run(self._touch_session(session_id).run, timeline_bytes)

    def read_run(
        self, session_id: str, function: Callable[..., object], *arguments: object
    ) -> object:
        return function(self._touch_session(session_id).run, *arguments)

    def read_sessions(
        self, function: Callable[..., object], arguments: Mapping[str, object]
    ) -> Generator[None, None, dict[str, object]]:
        """See `SessionManager.read_loaded_sessions`."""
        results, resumed_at = {}, monotonic()
        for session_id, argument in arguments.items():
            if session := self._sessions.get(session_id):
                result = function(session.run, session_id, bool(session.request), argument)
                if result is not None:
                    results[session_id] = result
            if monotonic() > resumed_at + _FOREGROUND_SLICE_SECONDS:
                yield
                resumed_at = monotonic()
        return results

    def edit_run(
        self,
        session_id: str,
        policy: AdmissionPolicy,
        keeps_run: bool,
        function: Callable[..., object],
        *arguments: object,
    ) -> BuildResult:
        """The caller must follow a successful edit with `commit_edit` or `roll_back_edit`.

        With `keeps_run`, the result holds the run that the edit replaced, if any. The caller stores
        it and then calls `save_edit`; until then, no checkpoint overwrites that run.
        """
        session = self._touch_session(session_id)
        run, history_version = session.run, session.run.history_version
        run.validate_spec = partial(policy.check_spec, self.loop.background)
        rollback_point, capture_replaced_run = RollbackPoint(run), None
        if keeps_run:
            capture_replaced_run = edit_without_loss(run, function, *arguments)
        else:
            function(run, *arguments)
        self._uncommitted_edits[session_id] = rollback_point
        if run.history_version != history_version and session.request and session.request.on_end:
            session.pause_training()
        try:
            # The frame is sent first, so that the page does not wait for serialization.
            session.send_due_frames(monotonic(), self._frame_interval)
            self.loop.flush_replies()
            replaced_run = capture_replaced_run() if capture_replaced_run else None
        except Exception:
            self.roll_back_edit(session_id)
            raise
        rollback_point.blocks_saving = replaced_run is not None
        self._save_session(session)
        return BuildResult.from_session(session, replaced_run)

    def save_edit(self, session_id: str) -> None:
        session = self._touch_session(session_id)
        if point := self._uncommitted_edits.get(session_id):
            point.blocks_saving = False
        self._save_session(session)

    def commit_edit(self, session_id: str) -> None:
        self._uncommitted_edits.pop(session_id, None)

    def roll_back_edit(self, session_id: str) -> None:
        """Restore the state before the latest edit. Training and streams continue."""
        if point := self._uncommitted_edits.pop(session_id, None):
            session = self._sessions[session_id]
            session.run = point.rebuild_run(session.run)
            self._save_session(session)

    def start_playing(
        self, session_id: str, pace: float, until_epoch: float, limit: EpochLimit | None
    ) -> StatusDict:
        session = self._touch_session(session_id)
        session.start_training(TrainingRequest(until_epoch=until_epoch, pace=pace), limit)
        return session.get_status()

    def train_steps(
        self, session_id: str, epochs: int | None, updates: int | None, limit: EpochLimit | None
    ) -> object:
        """Reply with the status when training ends."""
        session = self._touch_session(session_id)
        trainer = session.run.trainer
        request = TrainingRequest(
            until_epoch=inf if epochs is None else trainer.epoch + epochs,
            until_update=inf if updates is None else trainer.updates + updates,
            on_end=partial(self.loop.send_reply, self.loop.current_request_id, ipc.RESULT),
        )
        session.start_training(request, limit)
        return DEFERRED

    def pause_training(self, session_id: str) -> StatusDict:
        session = self._touch_session(session_id)
        session.pause_training()
        session.send_due_frames(monotonic(), self._frame_interval)
        if session.has_unsaved_changes:
            self._save_session(session)
        return session.get_status()

    def transfer_session(self, session_id: str) -> tuple[bytes, TrainingRequest | None] | None:
        """Unload a session for another worker. Return its checkpoint and play request, if any."""
        if not (session := self._sessions.get(session_id)):
            return None
        request = session.request if session.request and not session.request.on_end else None
        checkpoint = self.dump_checkpoint(session_id)
        self._unload_session(session)
        return checkpoint, request

    def discard_session(self, session_id: str) -> None:
        if session := self._sessions.get(session_id):
            self._unload_session(session, save=False)

    def unload_idle_sessions(self, idle_seconds: float, session_ids: Collection[str]) -> None:
        for session in filter(None, map(self._sessions.get, session_ids)):
            in_use = session.request or session.subscribers or session.id in self._uncommitted_edits
            if not in_use and monotonic() - session.last_active_at >= idle_seconds:
                self._unload_session(session)

    def save_and_unload(self, session_id: str) -> None:
        """Also stores a provisional session, so that another replica can load it."""
        if session := self._sessions.get(session_id):
            self._save_session(session)
            self._unload_session(session)

    def unload_all_sessions(self) -> None:
        for session in list(self._sessions.values()):
            self._unload_session(session)

    def add_subscriber(self, session_id: str, views: ViewParameters) -> object:
        """Send frames as this request's progress. It ends when the session is unloaded."""
        session, request_id = self._touch_session(session_id), self.loop.current_request_id
        if len(session.subscribers) >= _MAX_SUBSCRIBERS:
            raise UserError("errors.session.viewers", status=429, most=_MAX_SUBSCRIBERS)
        subscriber = StreamSubscriber(partial(self.loop.send_reply, request_id, ipc.PROGRESS))
        subscriber.update_subscriptions(views)
        session.subscribers[request_id] = subscriber
        return DEFERRED

    def update_subscriptions(self, session_id: str, request_id: int, views: ViewParameters) -> None:
        if subscriber := self._find_subscriber(session_id, request_id):
            subscriber.update_subscriptions(views)

    def acknowledge_frame(self, session_id: str, request_id: int, received_at: float) -> None:
        if subscriber := self._find_subscriber(session_id, request_id):
            subscriber.acknowledge_frame(received_at)

    def remove_subscriber(self, session_id: str, request_id: int) -> None:
        if session := self._sessions.get(session_id):
            session.subscribers.pop(request_id, None)

    # Scheduling

    def run_round(self) -> float:
        """Give every session one time slice."""
        sessions = list(self._sessions.values())
        training_counts = Counter(session.client for session in sessions if session.request)
        self._frame_interval = max(
            _MIN_FRAME_INTERVAL, training_counts.total() * _FRAME_INTERVAL_PER_SESSION
        )
        # Each client gets the same training time, regardless of its number of sessions.
        client_seconds = _TRAINING_FRACTION * self._frame_interval / max(len(training_counts), 1)
        # Sessions train first and send frames afterwards, which keeps each phase in the CPU cache.
        started_at = monotonic()
        for session in sessions:
            if started_at >= self._get_training_due_time(session):
                session_count = max(training_counts[session.client], 1)
                seconds = (
                    _BACKGROUND_SLICE_SECONDS / session_count
                    if self.loop.background
                    else min(_FOREGROUND_SLICE_SECONDS, client_seconds / session_count)
                )
                self._run_phase(session, self._train_session, seconds)
        return min(
            (self._run_phase(session, self._publish_session) for session in sessions), default=inf
        )

    def _run_phase(self, session: Session, phase: Callable[..., float], *arguments: float) -> float:
        """Call `phase` if `session` is still loaded. Return the time when it is due again."""
        if self._sessions.get(session.id) is not session:
            return inf
        try:
            wake_at = phase(session, *arguments)
        except Exception:
            logger.exception("A session failed and reverts to its last checkpoint")
            self._unload_session(session, save=False)
            return inf
        return 0 if self.loop.poll_if_due() else wake_at

    def _train_session(self, session: Session, seconds: float) -> float:
        session.train_slice(monotonic(), seconds)
        return self._get_training_due_time(session)

    def _get_training_due_time(self, session: Session) -> float:
        if not (request := session.request):
            return inf
        return get_training_due_time(request.next_epoch_at, request.pace, self._frame_interval)

    def _publish_session(self, session: Session) -> float:
        """Send the frames and the checkpoint that are due, or unload an idle `session`."""
        now = monotonic()
        wake_at = session.send_due_frames(now, self._frame_interval)
        if session.has_unsaved_changes and now > session.saved_at + SAVE_INTERVAL_SECONDS:
            self._save_session(session)
        if session.subscribers:
            session.last_active_at = now
        elif not session.request and now > session.last_active_at + IDLE_TIMEOUT_SECONDS:
            self._unload_session(session)
        return min(wake_at, self._get_training_due_time(session))

    # Helpers

    def _touch_session(self, session_id: str) -> Session:
        """Return a loaded session and reset its idle timer."""
        if not (session := self._sessions.get(session_id)):
            raise SessionNotLoadedError
        session.last_active_at = monotonic()
        return session

    def _find_subscriber(self, session_id: str, request_id: int) -> StreamSubscriber | None:
        session = self._sessions.get(session_id)
        return session.subscribers.get(request_id) if session else None

    def _save_session(self, session: Session) -> None:
        if (point := self._uncommitted_edits.get(session.id)) and point.blocks_saving:
            return
        checkpoint = dump_run(session.run, 0)
        parts = session.timeline_codec.encode_parts(session.run)
        session.saved_version, session.saved_at = session.run.version, monotonic()
        self.loop.send_notification(SessionNotification(session.id, checkpoint, parts))

    def _unload_session(self, session: Session, save: bool = True) -> None:
        session.pause_training()
        if save and session.has_unsaved_changes:
            self._save_session(session)
        del self._sessions[session.id]
        self._uncommitted_edits.pop(session.id, None)
        self.loop.schedule_cleanup()
        self.loop.send_notification(SessionNotification(session.id, unloaded=True))
        for request_id in session.subscribers:
            self.loop.send_reply(request_id, ipc.RESULT, None)
