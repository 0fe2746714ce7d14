"""Timing helpers and the result type shared by all suites."""

import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

from tests.server import ServerProcess


@dataclass(frozen=True)
class Measurement:
    """`goal` is the threshold for `value` or, if `peer` is set, for `ratio`."""

    description: str
    value: float
    unit: str
    peer: float | None = None
    peer_name: str = ""
    goal: float | None = None
    higher_is_better: bool = False

    @property
    def ratio(self):
        """The speedup over the peer library."""
        return self.value / self.peer if self.higher_is_better else self.peer / self.value

    @property
    def is_goal_met(self):
        if self.goal is None:
            return None
        if self.peer is not None:
            return self.ratio >= self.goal
        return self.value >= self.goal if self.higher_is_better else self.value <= self.goal


def measure_seconds(function):
    started = perf_counter()
    function()
    return perf_counter() - started


def measure_min_seconds(rounds, *functions):
    """Return each function's minimum duration. Calls are interleaved to spread timing noise."""
    return [
        min(times)
        for times in zip(
            *([measure_seconds(function) for function in functions] for _ in range(rounds)),
            strict=True,
        )
    ]


@contextmanager
def start_temporary_server(**settings):
    with (
        tempfile.TemporaryDirectory() as directory,
        ServerProcess(Path(directory), **{"workers": 2} | settings) as server,
    ):
        yield server
