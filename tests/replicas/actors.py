"""A class with one student, and a stream that reconnects as the page does."""

import json
import threading
import time
from contextlib import suppress

from websockets import WebSocketException
from websockets.sync.client import connect

from tests.cluster import TEACHER_KEY, make_bearer_header
from tests.server import decode_frame

TEACHER = make_bearer_header(TEACHER_KEY)


def request_json(server, method, path, headers=None, **options):
    response = server.client.request(method, path, headers=headers, **options)
    assert response.is_success, (method, path, response.text)
    return response.content and response.json()


def create_session(server, headers=None, query="", **spec):
    status = request_json(server, "POST", f"/api/sessions{query}", headers, json=spec)
    return f"/api/sessions/{status['id']}"


def open_socket(server, path, headers=None):
    return connect(f"ws://127.0.0.1:{server.port}{path}", additional_headers=headers, proxy=None)


class SchoolClass:
    """The replica `owner` gets the class, because it receives the first request for it."""

    def __init__(self, owner):
        self.code = request_json(owner, "POST", "/api/classes", TEACHER, json={"name": "A"})["code"]
        self.path = f"/api/classes/{self.code}"
        self.token = self.add_student(owner, "李雷")
        self.student = make_bearer_header(self.token)

    def add_student(self, server, name):
        return request_json(server, "POST", f"{self.path}/students", json={"name": name})["token"]


class ReconnectingStream:
    """`messages` has the (time, header) of each session frame, or of each update of a wall."""

    def __init__(self, server, path, headers):
        self.messages = []
        self._server, self._path, self._headers = server, path, headers
        self._is_closed = False
        self._thread = threading.Thread(target=self._run_connections)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._is_closed = True
        self._thread.join()

    def find_message(self, after, condition=lambda message: True):
        return next(
            (item for item in self.messages if item[0] > after and condition(item[1])), None
        )

    def _run_connections(self):
        while not self._is_closed:
            with (
                suppress(WebSocketException, OSError),
                open_socket(self._server, self._path, self._headers) as socket,
            ):
                while not self._is_closed:
                    with suppress(TimeoutError):
                        self._handle_message(socket, socket.recv(timeout=0.2))
            time.sleep(0.2)

    def _handle_message(self, socket, message):
        is_text = isinstance(message, str)
        if is_text or not self._path.endswith("/wall"):
            header = json.loads(message) if is_text else decode_frame(message)
            self.messages.append((time.monotonic(), header))
            socket.send("ack")
