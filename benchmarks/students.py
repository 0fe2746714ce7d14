"""Simulated students on loopback. Each subscribes to the page's views and edits while training."""

import asyncio
import json
import random
from dataclasses import dataclass, field
from time import perf_counter
from urllib.parse import urlencode

import httpx
import psutil
from websockets.asyncio.client import connect

VIEWS = {"boundary": {"size": 40}, "points": {}, "units": {}, "weights": {}, "hint": {}}
SECONDS_BETWEEN_EDITS = 4


@dataclass
class StreamStatistics:
    frames: int = 0
    byte_count: int = 0
    epochs: int = 0
    latencies: list = field(default_factory=list)


def _generate_spec(rng):
    activation = rng.choice(["tanh", "tanh", "relu", "sigmoid"])
    hidden = [
        {"units": rng.randint(2, 8), "activation": activation} for _ in range(rng.randint(1, 3))
    ]
    name = rng.choice(["circle", "xor", "gaussians", "spiral", "moons"])
    return {"seed": rng.randrange(1000), "data": {"name": name}, "network": {"hidden": hidden}}


class SimulatedStudent:
    def __init__(self, server, client_id):
        self.statistics = StreamStatistics()
        self._server, self._rng = server, random.Random(client_id)
        self._client = httpx.AsyncClient(
            base_url=server.url,
            cookies={"backprop_browser": str(client_id)},
            timeout=60,
            verify=False,
            trust_env=False,
        )

    async def _request_json(self, method, path, body=None):
        return (await self._client.request(method, path, json=body)).raise_for_status().json()

    async def join(self, pace):
        status = await self._request_json(
            "POST", "/api/sessions?provisional=true", _generate_spec(self._rng)
        )
        self._path = f"/api/sessions/{status['id']}"
        query = urlencode({"subscribe": json.dumps({"views": VIEWS})})
        self._stream = await connect(
            f"ws://127.0.0.1:{self._server.port}{self._path}/stream?{query}",
            proxy=None,
            compression=None,
        )
        self._receive_task = asyncio.create_task(self._receive_frames())
        await self._request_json("POST", f"{self._path}/play", {"pace": pace})

    async def _receive_frames(self):
        async for frame in self._stream:
            self.statistics.frames += 1
            self.statistics.byte_count += len(frame)
            await self._stream.send("ack")

    async def play(self, seconds):
        """Return frames, bytes and epochs per second over `seconds`, and each edit's latency."""
        await asyncio.sleep(self._rng.random())
        start_epoch = (await self._request_json("GET", self._path))["epoch"]
        self.statistics, started = StreamStatistics(), perf_counter()
        while perf_counter() < started + seconds:
            await asyncio.sleep(self._rng.uniform(0, 2 * SECONDS_BETWEEN_EDITS))
            request_time, rate = perf_counter(), self._rng.uniform(0.01, 0.05)
            status = await self._request_json(
                "PATCH", self._path, {"training": {"learning_rate": rate}}
            )
            self.statistics.latencies.append(perf_counter() - request_time)
        assert not self._receive_task.done()
        statistics, elapsed = self.statistics, perf_counter() - started
        return StreamStatistics(
            statistics.frames / elapsed,
            statistics.byte_count / elapsed,
            (status["epoch"] - start_epoch) / elapsed,
            statistics.latencies,
        )

    async def leave(self, pause=True):
        if pause:
            await self._request_json("POST", f"{self._path}/pause")
        self._receive_task.cancel()
        await self._stream.close()
        await self._client.aclose()


def get_memory_megabytes(server):
    """Return the resident memory of the server and its workers, in MB."""
    parent = psutil.Process(server.process.pid)
    return sum(process.memory_info().rss for process in [parent, *parent.children()]) / 1e6
