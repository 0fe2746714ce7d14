"""A real server in a process of its own, on loopback, for tests and benchmarks."""

import json
import os
import re
import subprocess
import sys
from math import prod

import httpx
import numpy as np
import psutil
from websockets.sync.client import connect


class ServerProcess:
    """Keyword arguments are settings, such as `workers=2`."""

    def __init__(self, data_dir, *arguments, **settings):
        self.data_dir = data_dir
        self.log_path = data_dir / "server.log_path"
        self.port = 0
        self._arguments = arguments
        self._settings = {"workers": 1, "data_dir": data_dir} | settings

    def start(self):
        """A second start keeps the port, as a restarted server would."""
        self.data_dir.mkdir(parents=True, exist_ok=True)
        settings = self._settings | {"port": self.port}
        environment = os.environ | {
            f"BACKPROP_{name.upper()}": str(value) for name, value in settings.items()
        }
        with self.log_path.open("a") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "backprop_playground", "serve", *self._arguments],
                env=environment,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self.stdout_text = ""
        while not (address := re.search(r"is at http://\S+:(\d+)/", self.stdout_text)):
            line = self.process.stdout.readline()
            assert line, self.log_path.read_text()
            self.stdout_text += line
        self.port = int(address[1])
        self.url = f"http://127.0.0.1:{self.port}"
        self.client = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        self.client.get("/healthz").raise_for_status()
        return self

    def stop(self, kill=False):
        self.client.close()
        (self.process.kill if kill else self.process.terminate)()
        self.process.communicate(timeout=60)

    def restart(self, kill=False):
        self.stop(kill)
        self.start()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    @property
    def workers(self):
        return [
            child
            for child in psutil.Process(self.process.pid).children()
            if "spawn_main" in " ".join(child.cmdline())
        ]

    def create_session(self, spec=None):
        """Create a session and return its URL path."""
        response = self.client.post("/api/sessions", json=spec or {})
        assert response.status_code == 201, response.text
        return f"/api/sessions/{response.json()['id']}"

    def open_stream(self, session, **options):
        return connect(f"ws://127.0.0.1:{self.port}{session}/stream", proxy=None, **options)


def decode_frame(frame):
    """Return the frame's header, with each array descriptor replaced by its array."""
    end = 4 + int.from_bytes(frame[:4], "little")

    def decode_array(entry):
        if "dtype" not in entry:
            return entry
        shape = entry["shape"]
        array = np.frombuffer(frame, entry["dtype"], prod(shape), end + entry["offset"])
        if "scales" in entry:
            normalized = array / (127 + entry["bend"] * (127 - np.abs(array)))
            array = normalized.reshape(shape[0], -1) * np.c_[entry["scales"]]
        return array.reshape(shape)

    return json.loads(frame[4:end], object_hook=decode_array)
