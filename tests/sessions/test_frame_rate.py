"""Frame timing, with a simulated clock."""

from collections import deque
from itertools import pairwise
from unittest.mock import Mock

import pytest

from backprop_playground import Run
from backprop_playground.probes.views import get_views
from backprop_playground.sessions.quotas import AdmissionPolicy
from backprop_playground.sessions.service import SessionService
from backprop_playground.sessions.session import Session, TrainingRequest
from backprop_playground.sessions.subscriber import StreamSubscriber
from backprop_playground.sessions.ticks import get_training_due_time
from backprop_playground.training.run import TrainingRun
from backprop_playground.workers.clients import Client
from tests.server import decode_frame
from tests.specs import make_network


class SimulatedStream:
    """A playing session whose subscriber acknowledges each frame after `latency` seconds."""

    def __init__(self, latency):
        self.now, self.latency, self.frames, self._ack_times = 1.0, latency, [], deque()
        self.subscriber = StreamSubscriber(self._on_frame)
        views = {name: get_views()[name].params() for name in ("units", "weights")}
        self.subscriber.update_subscriptions(views)
        self.session = Session("id", Run(), Client())
        self.session.request, self.session.subscribers[1] = TrainingRequest(), self.subscriber

    def _on_frame(self, frame):
        self.frames.append((self.now, decode_frame(frame)))
        self._ack_times.append(self.now + self.latency)

    def advance_clock(self, seconds, time_slice, interval):
        for _ in range(round(seconds / time_slice)):
            self.now += time_slice
            while self._ack_times and self._ack_times[0] <= self.now:
                self.subscriber.acknowledge_frame(self._ack_times.popleft())
            self.session.run.train(updates=1)
            self.session.send_due_frames(self.now, interval)

    def get_views_after_edit(self):
        """Edit the spec, and return the view names in the immediate frame and in the next one."""
        self.session.run.patch({"network": make_network(7)})
        frame_count = len(self.frames)
        self.session.send_due_frames(self.now, 0.025)
        assert len(self.frames) == frame_count + 1
        self.advance_clock(0.3, time_slice=0.01, interval=0.025)
        return [set(frame["views"]) for _, frame in self.frames[frame_count : frame_count + 2]]


def test_frame_rate_is_unaffected_by_late_time_slices():
    stream = SimulatedStream(latency=0.01)
    stream.advance_clock(6, time_slice=0.04, interval=0.06)
    assert len(stream.frames) == pytest.approx(6 / 0.06, abs=1)


@pytest.mark.parametrize(("latency", "expected"), [(0.03, 0.025), (0.12, 0.12), (0.3, 0.18)])
def test_frame_interval_grows_with_client_latency(latency, expected):
    stream = SimulatedStream(latency)
    stream.advance_clock(5, time_slice=0.005, interval=0.025)
    send_times = [sent_at for sent_at, _ in stream.frames[-5:]]
    intervals = [later - earlier for earlier, later in pairwise(send_times)]
    assert intervals == pytest.approx([expected] * 4, abs=0.006)
    assert stream.now - send_times[-1] <= expected + 0.006


@pytest.mark.parametrize(
    ("latency", "expected"),
    [(0.01, [{"units", "weights"}, set()]), (0.12, [{"weights"}, {"units"}])],
)
def test_edit_sends_frame_immediately_and_defers_large_views_for_slow_client(latency, expected):
    stream = SimulatedStream(latency)
    stream.advance_clock(3, time_slice=0.01, interval=0.025)
    assert stream.get_views_after_edit() == expected


@pytest.mark.parametrize(
    ("pace", "frame_interval", "expected"), [(20, 0.025, 6.05), (20, 0.06, 6.06), (1, 0.025, 6.05)]
)
def test_sessions_with_nearby_epochs_train_together(pace, frame_interval, expected):
    due_times = {get_training_due_time(at, pace, frame_interval) for at in (6.001, 6.02, 6.049)}
    assert list(due_times) == [pytest.approx(expected)]


def test_replacing_edit_sends_frame_but_no_checkpoint_until_run_is_stored(tmp_path):
    loop = Mock(background=False, current_request_id=1)
    service, policy = SessionService(tmp_path, loop), AdmissionPolicy(Client(), 100, 100, None)
    service.load_session("id", None, policy, False, None)
    service.read_run("id", TrainingRun.train, 2)
    service.add_subscriber("id", {})
    result = service.edit_run("id", policy, True, TrainingRun.restart)
    assert result.replaced_run.summary["epoch"] == 2
    assert decode_frame(loop.send_reply.call_args.args[2])["epoch"] == 0
    service.pause_training("id")
    loop.send_notification.assert_not_called()
    service.save_edit("id")
    loop.send_notification.assert_called_once()
    service.roll_back_edit("id")
    assert service.get_status("id")["epoch"] == 2
