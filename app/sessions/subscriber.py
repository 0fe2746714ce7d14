"""The worker's state for one stream client: subscriptions, flow control and frame deltas."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic, thread_time
from typing import Any

from ..probes.layout import describe_layout
from ..probes.views import View, get_views
from ..schema.fields import StrictModel
from ..text import UserError
from ..training.history import downsample
from ..training.run import TrainingRun
from .frames import encode_frame
from .ticks import get_tick_after

# The parameters of each view, by name. None ends the subscription to that view.
type ViewParameters = dict[str, StrictModel | None]

MAX_UNACKNOWLEDGED_FRAMES = 2
# A client whose acknowledgement latency exceeds the first value is slow. Its frame interval grows,
# up to the second value, so that its connection has bandwidth left for user actions.
_SLOW_LATENCY_SECONDS, _MAX_FRAME_INTERVAL = 0.08, 0.18
# During training, a view is skipped for this multiple of its computation time.
_COOLDOWN_FACTOR = 6
# After a frame, an image network trains for at least this multiple of the time that the frame took.
# Estimates alone are too low on a slow or busy machine, where frames would then starve training.
_MIN_TRAINING_FACTOR = 2
_HISTORY_BUCKET_COUNT = 120
_MAX_HISTORY_ROWS = 1500


@dataclass
class Subscription:
    view: View
    params: StrictModel
    sent_version: object = None
    next_frame: int = 0
    cooldown_until: float = 0.0


class StreamSubscriber:
    def __init__(self, send: Callable[[bytes], None]) -> None:
        self._send = send
        self._unacknowledged: deque[float] = deque()  # Send times.
        self._latency = 0.0
        self.last_due_at: float | None = None
        self._earliest_due_at = 0.0
        self.sent_version: object = None
        self._subscriptions: dict[str, Subscription] = {}
        self._frame_count = 0
        self._edit_version = self._history_version = -1
        self._resolved_spec: object = None
        self._last_history_epoch = 0.0
        self._history_row_count = 0

    @property
    def can_send(self) -> bool:
        return len(self._unacknowledged) < MAX_UNACKNOWLEDGED_FRAMES

    def acknowledge_frame(self, now: float) -> None:
        if self._unacknowledged:
            self._latency += (now - self._unacknowledged.popleft() - self._latency) / 4

    def get_next_due_time(self, run: TrainingRun, interval: float) -> float | None:
        """Return when the next frame is due, or None after an edit or a new subscription."""
        if self.last_due_at is None or run.edit_version != self._edit_version:
            return None
        if self._latency > _SLOW_LATENCY_SECONDS:
            due_at = self.last_due_at + max(interval, min(self._latency, _MAX_FRAME_INTERVAL))
        else:
            due_at = get_tick_after(self.last_due_at, interval)
        return max(due_at, self._earliest_due_at)

    def update_subscriptions(self, views: ViewParameters) -> None:
        for name, params in views.items():
            if params is None:
                self._subscriptions.pop(name, None)
            else:
                self._subscriptions[name] = Subscription(get_views()[name], params)
                self.sent_version = self.last_due_at = None

    def send_frame(self, run: TrainingRun, status: dict[str, Any], now: float) -> None:
        edited = run.edit_version != self._edit_version
        header = status | self._get_history_delta(run)
        if edited:
            header |= {"marks": run.marks, "rewound": run.rewound}
        if run.model.resolved_spec is not self._resolved_spec:
            self._resolved_spec = resolved_spec = run.model.resolved_spec
            header |= {"spec": run.spec.model_dump(), "layout": describe_layout(resolved_spec)}
        header["views"] = self._compute_views(run, now, status["state"] == "running", edited)
        self._edit_version = run.edit_version
        self._frame_count += 1
        self._unacknowledged.append(now)
        self._send(encode_frame(header))
        if run.model.data.image_shape:
            self._earliest_due_at = now + (1 + _MIN_TRAINING_FACTOR) * (monotonic() - now)

    def _get_history_delta(self, run: TrainingRun) -> dict[str, Any]:
        """Return the new history rows, or all rows if the client has too many or stale ones."""
        send_all = (
            run.history_version != self._history_version
            or self._history_row_count > _MAX_HISTORY_ROWS
        )
        rows = (
            run.score_history.rows
            if send_all
            else run.score_history.get_rows_after(self._last_history_epoch)
        )
        if not len(rows):
            return {}
        fraction = len(rows) / len(run.score_history.rows)
        rows = downsample(rows, max(round(_HISTORY_BUCKET_COUNT * fraction), 2))
        self._history_version, self._last_history_epoch = run.history_version, rows[-1, 0]
        self._history_row_count = len(rows) + (0 if send_all else self._history_row_count)
        return {"history": {"whole": send_all, "rows": rows}}

    def _compute_views(
        self, run: TrainingRun, now: float, running: bool, edited: bool
    ) -> dict[str, Any]:
        views = {}
        for name, subscription in self._subscriptions.items():
            version = subscription.view.get_version(run)
            if edited:
                is_deferred = (
                    subscription.view.is_deferrable and self._latency > _SLOW_LATENCY_SECONDS
                )
                subscription.next_frame, subscription.cooldown_until = (
                    self._frame_count + is_deferred,
                    0.0,
                )
            is_throttled = running and (
                self._frame_count < subscription.next_frame or now < subscription.cooldown_until
            )
            if version == subscription.sent_version or is_throttled:
                continue
            started_at = thread_time()
            try:
                views[name] = subscription.view.compute_view(run, subscription.params)
            except UserError as error:
                views[name] = {"refusal": error.message}
            subscription.sent_version, subscription.next_frame = (
                version,
                self._frame_count + subscription.view.frame_interval,
            )
            subscription.cooldown_until = now + _COOLDOWN_FACTOR * (thread_time() - started_at)
        return views
