import asyncio
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import pairwise
from types import SimpleNamespace

import psutil
import pytest

from backprop_playground.classroom import network_addresses
from backprop_playground.classroom.auth import KEY_FILE, FailedAttemptThrottle
from backprop_playground.classroom.service import ClassroomService
from backprop_playground.commands import serve
from backprop_playground.settings import Settings
from backprop_playground.store.database import Database
from backprop_playground.text import UserError
from tests.classroom.fixtures import TEACHER_KEY, ApiClient
from tests.server import ServerProcess


def test_teacher_key_is_printed_once_and_changing_it_revokes_tokens(tmp_path, capsys):
    with ServerProcess(tmp_path) as server:
        key = re.search(r"Teacher key: (\S{24})\n", server.stdout_text)[1]
        for wrong_key in (None, TEACHER_KEY, *"abcdef"):
            assert (
                ApiClient(server, wrong_key).send_request("GET", "/api/classes").status_code == 401
            )
        response = server.client.put("/api/me", json={"key": key})
        # The failed attempts above delay this one. A lower bound holds on any machine.
        assert response.elapsed.total_seconds() > 0.1
        cookie = response.headers["set-cookie"]
        assert "HttpOnly" in cookie
        assert key not in cookie
        browser_headers = {"Cookie": cookie.partition(";")[0]}
        assert server.client.get("/api/me", headers=browser_headers).json()["teacher"]
    assert key not in server.log_path.read_text()
    serve._print_teacher_key(Settings(data_dir=tmp_path))
    second_output = capsys.readouterr().out
    assert KEY_FILE in second_output
    assert key not in second_output

    async def is_cookie_valid(key):
        with closing(Database(Settings(data_dir=tmp_path).resolved_database_url)) as database:
            service = ClassroomService(database, None, None, tmp_path, key)
            await service.load_classrooms()
            return bool(service.credentials.find_token(browser_headers["Cookie"].partition("=")[2]))

    # Use a new thread, because the browser tests leave an event loop running in this one.
    with ThreadPoolExecutor(1) as thread:
        results = thread.map(asyncio.run, map(is_cookie_valid, (key, TEACHER_KEY, key)))
        assert list(results) == [True, False, False]


def test_student_token_is_not_accepted_as_teacher_key(classroom):
    student = classroom.add_student()
    assert student.request_error_code("PUT", "/api/me", {"key": student.token}) == "wrong_key"
    cookie = {"Cookie": f"backprop_teacher={student.token}"}
    assert classroom.server.client.get("/api/classes", headers=cookie).status_code == 401


def test_throttle_delays_failures_without_lockout():
    throttle = FailedAttemptThrottle(allowed_failures=5, is_serial=False)
    delays = [throttle.record_attempt("10.0.0.1", False, now=0) for _ in range(1000)]
    assert delays[:12] == [0] * 5 + [0.125, 0.25, 0.5, 1, 2, 4, 4]
    assert throttle.record_attempt("10.0.0.1", True, now=0) == max(delays) == 4
    assert throttle.record_attempt("10.0.0.2", True, now=0) == 0
    assert throttle.record_attempt("10.0.0.1", True, now=110) == 0


def test_parallel_guesses_are_answered_no_faster_than_serial_ones():
    throttle, answer_times = FailedAttemptThrottle(allowed_failures=5), []
    for tick in range(10_000):
        with suppress(UserError):
            answer_times.append(tick / 100 + throttle.record_attempt("10.0.0.1", False, tick / 100))
    assert [later - earlier for earlier, later in pairwise(answer_times[10:])] == pytest.approx(
        [4] * 29
    )
    with pytest.raises(UserError, match="Too many wrong"):
        throttle.record_attempt("10.0.0.1", True, now=100)
    # Correct attempts do not wait for each other, so a class can still join at once.
    assert len({throttle.record_attempt("10.0.0.1", True, now=130) for _ in range(200)}) == 1


@pytest.mark.parametrize(
    ("options", "host"),
    [
        ({}, "127.0.0.1"),
        ({"classroom": True}, "0.0.0.0"),
        ({"classroom": True, "host": "::1"}, "::1"),
    ],
)
def test_serve_binds_all_interfaces_only_with_classroom_option(monkeypatch, options, host):
    def raise_with_host(settings):
        raise InterruptedError(settings.host)

    monkeypatch.setattr(serve, "_bind_socket", raise_with_host)
    with pytest.raises(InterruptedError, match=re.escape(host)):
        serve.run_server(**options)


def test_local_addresses_are_sorted_by_adapter_type(monkeypatch):
    adapters = {
        "vEthernet (WSL)": "172.20.0.1",
        "Loopback": "127.0.0.1",
        "以太网": "10.0.0.5",
        "Unplugged": "10.9.9.9",
        "No lease": "169.254.3.4",
        "WLAN": "192.168.1.20",
    }
    entries = {
        name: [SimpleNamespace(family=socket.AF_INET, address=address)]
        for name, address in adapters.items()
    }
    adapter_stats = {name: SimpleNamespace(isup=name != "Unplugged") for name in adapters}
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: entries)
    monkeypatch.setattr(psutil, "net_if_stats", lambda: adapter_stats)
    monkeypatch.setattr(network_addresses, "is_in_container", lambda: False)
    addresses = network_addresses.list_local_addresses("0.0.0.0", 8000)
    assert [address.adapter for address in addresses] == ["WLAN", "以太网", "vEthernet (WSL)"]
    assert addresses[0].url == "http://192.168.1.20:8000/"
    assert [address.virtual for address in addresses] == [False, False, True]
    assert network_addresses.list_local_addresses("127.0.0.1", 8000) == []
    monkeypatch.setattr(network_addresses, "is_in_container", lambda: True)
    assert [
        address.virtual for address in network_addresses.list_local_addresses("0.0.0.0", 8000)
    ] == [True] * 3
