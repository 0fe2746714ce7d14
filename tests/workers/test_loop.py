"""A worker's loop, run in a thread of the test process."""

import socket
from concurrent.futures import Future, ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from backprop_playground.data import sklearn_import
from backprop_playground.workers import idle_cores, ipc
from backprop_playground.workers.loop import WorkerLoop, WorkerService


class IrisService(WorkerService):
    def get_iris_shape(self):
        return sklearn_import.import_sklearn_datasets().load_iris().data.shape


def receive_replies(connection):
    decoder = ipc.MessageDecoder()
    while True:
        yield from decoder.decode_messages(connection.recv(1 << 16))


def test_other_requests_are_served_during_sklearn_import(monkeypatch):
    pending_import = Future()
    monkeypatch.setattr(sklearn_import, "start_import", lambda: pending_import)
    parent, child = socket.socketpair()
    parent.settimeout(60)
    with child, ThreadPoolExecutor(1) as pool, parent:
        pool.submit(WorkerLoop(child, IrisService, background=False).serve_forever)
        parent.sendall(ipc.encode_message(1, "get_iris_shape", ()))
        parent.sendall(ipc.encode_message(2, "call_function", (abs, -3)))
        replies = receive_replies(parent)
        assert next(replies) == (2, ipc.RESULT, 3)
        pending_import.set_result(None)
        assert next(replies) == (1, ipc.RESULT, (150, 4))


@pytest.mark.parametrize(
    ("available_seconds", "expected"), [(0, 1), (1.2, 1), (1.5, 2), (3.1, 3), (16, 4)]
)
def test_thread_count_follows_available_cpu_time(available_seconds, expected, monkeypatch):
    monkeypatch.setattr(idle_cores, "count_usable_cores", lambda: 4)
    assert idle_cores.count_available_cores(available_seconds, 1) == expected


@pytest.mark.parametrize(("server_seconds", "expected"), [(0, 4), (2, 2), (4, 1)])
def test_thread_count_fits_in_cpu_quota_on_idle_machine(server_seconds, expected, monkeypatch):
    clock, thread_counts = SimpleNamespace(now=0), []
    machine = SimpleNamespace(
        cpu_count=lambda: 64, cpu_times=lambda: SimpleNamespace(idle=60 * clock.now)
    )
    replacements = {
        "psutil": machine,
        "monotonic": lambda: clock.now,
        "process_time": lambda: 0,
        "count_usable_cores": lambda: 4,
        "_get_server_cpu_seconds": lambda: server_seconds * clock.now,
        "set_thread_count": thread_counts.append,
    }
    for name, replacement in replacements.items():
        monkeypatch.setattr(idle_cores, name, replacement)
    monitor = idle_cores.IdleCoreMonitor()
    clock.now = 1
    monitor.update_thread_count()
    assert thread_counts == [expected]
