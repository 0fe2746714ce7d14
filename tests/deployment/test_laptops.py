"""Conditions of Windows and macOS, simulated."""

import asyncio
import http.client
import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from math import inf
from pathlib import Path

import pytest
import uvicorn
from starlette.responses import PlainTextResponse

from backprop_playground.settings import DATABASE_FILE, Settings
from backprop_playground.store.database import Database
from backprop_playground.text.command import get_command_name
from backprop_playground.web.server import AcceptingServer, raise_open_file_limit
from backprop_playground.workers.loop import WorkerService
from backprop_playground.workers.process import WorkerPool

resource = pytest.importorskip("resource")


@pytest.fixture
def _restore_open_file_limit():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def serve_one_request(max_open_files=inf, loop_factory=asyncio.SelectorEventLoop):
    """Return the response's status and body, and TCP_NODELAY of each open server connection."""

    def send_request(connection):
        connection.request("GET", "/")
        response = connection.getresponse()
        return response.status, response.read()

    async def run_server():
        listener = socket.create_server(("127.0.0.1", 0))
        config = uvicorn.Config(PlainTextResponse("ok"), lifespan="off", log_config=None, ws="none")
        server = AcceptingServer(config, listener, max_open_files)
        serving = asyncio.create_task(server.serve())
        with closing(http.client.HTTPConnection(*listener.getsockname(), timeout=30)) as connection:
            status, body = await asyncio.to_thread(send_request, connection)
            options = [
                protocol.transport.get_extra_info("socket").getsockopt(
                    socket.IPPROTO_TCP, socket.TCP_NODELAY
                )
                for protocol in server.server_state.connections
            ]
        server.should_exit = True
        await serving
        return status, body, list(map(bool, options))

    return asyncio.run(run_server(), loop_factory=loop_factory)


def test_server_accepts_after_failed_accept_and_disables_nagle():
    errors = [OSError(64, "The specified network name is no longer available")] * 2

    class FailingLoop(asyncio.SelectorEventLoop):
        async def sock_accept(self, listener):
            if errors:
                raise errors.pop()
            return await super().sock_accept(listener)

    assert serve_one_request(loop_factory=FailingLoop) == (200, b"ok", [True])
    assert errors == []


def test_connection_at_open_file_limit_gets_503_and_is_logged(caplog):
    status, body, _ = serve_one_request(max_open_files=50)
    assert (status, json.loads(body)["code"]) == (503, "server.connections")
    assert "limit of 50 open files" in caplog.text


@pytest.mark.usefixtures("_restore_open_file_limit")
def test_open_file_limit_is_raised_and_workers_start_above_select_limit():
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    assert raise_open_file_limit() == resource.getrlimit(resource.RLIMIT_NOFILE)[0] > 1200

    async def call_new_worker():
        pool = WorkerPool(1, WorkerService, background=False)
        try:
            return await pool.select_worker().call(WorkerService.call_function, os.getppid)
        finally:
            pool.stop_workers()

    with ExitStack() as stack:
        for _ in range(1100):
            stack.enter_context(socket.socket())
        assert asyncio.run(call_new_worker()) == os.getpid()


@pytest.mark.parametrize("name", ["My%20Class", "what?/x", "课堂 #1"])
def test_database_is_inside_data_directory_with_url_characters(tmp_path, name):
    data_dir = tmp_path / name
    data_dir.mkdir(parents=True)
    with closing(Database(Settings(data_dir=data_dir).resolved_database_url)) as database:
        database.engine.connect().close()
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [data_dir / DATABASE_FILE]


def test_second_server_on_same_data_directory_is_refused(server):
    command = [
        sys.executable,
        "-m",
        "backprop_playground",
        "--port=0",
        "--data-dir",
        server.data_dir,
    ]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("Error: Another server is using this database.")


def test_displayed_command_runs_without_path_entry(monkeypatch):
    monkeypatch.delenv("BACKPROP_COMMAND", raising=False)
    monkeypatch.setenv("PATH", os.defpath)
    monkeypatch.chdir(Path(sys.prefix).parent)
    assert "fetch" in subprocess.check_output([get_command_name(), "--help"], text=True)
    monkeypatch.setenv("BACKPROP_COMMAND", "scripts/backprop-playground")
    assert get_command_name() == "scripts/backprop-playground"
