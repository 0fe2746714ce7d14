"""Drives Debian's Firefox ESR and WebKitGTK through the W3C protocols.

Playwright needs its own patched builds of these engines.
"""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count

import httpx
import psutil
import pytest
from websockets.sync.client import connect

from tests.ports import find_free_port
from tests.waiting import wait_until


class BidiPage:
    """A tab controlled through WebDriver BiDi."""

    def __init__(self, websocket):
        self._websocket, self._command_ids = websocket, count()
        self._send_command("session.new", capabilities={})
        self._context = self._send_command("browsingContext.create", type="tab")["context"]
        viewport = {"width": 1366, "height": 768}
        self._send_command("browsingContext.setViewport", context=self._context, viewport=viewport)

    def _send_command(self, method, **params):
        command = {"id": next(self._command_ids), "method": method, "params": params}
        self._websocket.send(json.dumps(command))
        reply = json.loads(self._websocket.recv(120))
        assert reply["type"] == "success", reply
        return reply["result"]

    def open_url(self, url):
        self._send_command(
            "browsingContext.navigate", context=self._context, url=url, wait="complete"
        )

    def perform_actions(self, source):
        self._send_command("input.performActions", context=self._context, actions=[source])

    def evaluate(self, expression):
        reply = self._send_command(
            "script.evaluate",
            expression=f"(async () => JSON.stringify(await ({expression}) ?? null))()",
            target={"context": self._context},
            awaitPromise=True,
        )
        assert reply["type"] == "success", reply
        return json.loads(reply["result"]["value"])


class WebDriverPage:
    """A window controlled through classic WebDriver."""

    def __init__(self, client):
        self._client, self._session_path = client, "/session"
        session_id = self._send_command("", capabilities={})["sessionId"]
        self._session_path = f"/session/{session_id}"
        self._send_command("/window/rect", width=1366, height=850)

    def _send_command(self, path, **body):
        response = self._client.post(self._session_path + path, json=body)
        assert response.is_success, response.text
        return response.json()["value"]

    def open_url(self, url):
        self._send_command("/url", url=url)

    def perform_actions(self, source):
        self._send_command("/actions", actions=[source])

    def evaluate(self, expression):
        return self._send_command("/execute/sync", script=f"return {expression}", args=[])


@contextmanager
def run_program(name, *arguments, **options):
    path = shutil.which(name) or pytest.skip(f"{name} is not installed")
    with subprocess.Popen([path, *arguments], **options) as process:
        try:
            yield process
        finally:
            children = psutil.Process(process.pid).children()
            process.terminate()
            for child in psutil.wait_procs(children, timeout=1)[1]:
                child.kill()


@contextmanager
def open_firefox_page(profile_directory):
    port = find_free_port()
    options = ("--headless", f"--remote-debugging-port={port}", "--profile", profile_directory)
    # Keeps the browser's own background requests, such as update checks, on this machine.
    (profile_directory / "user.js").write_text(
        'user_pref("network.dns.forceResolve", "127.0.0.1");'
    )
    log_path = profile_directory / "firefox.log"
    with log_path.open("w") as log, run_program("firefox-esr", *options, stderr=log):
        wait_until(lambda: "BiDi listening" in log_path.read_text())
        with connect(f"ws://127.0.0.1:{port}/session", proxy=None) as websocket:
            yield BidiPage(websocket)


@contextmanager
def open_webkit_page(home_directory):
    port = find_free_port()
    screen = ("-displayfd", "1", "-screen", "0", "1366x850x24")
    with run_program("Xvfb", *screen, stdout=subprocess.PIPE, text=True) as xvfb:
        environment = os.environ | {
            "DISPLAY": f":{xvfb.stdout.readline().strip()}",
            "HOME": str(home_directory),
            "WEBKIT_DISABLE_COMPOSITING_MODE": "1",
        }
        with (
            run_program("WebKitWebDriver", f"--port={port}", env=environment) as driver,
            httpx.Client(
                base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False
            ) as client,
        ):
            wait_until(psutil.Process(driver.pid).net_connections)
            yield WebDriverPage(client)
