"""Lends idle cores to a background worker, and takes them back when other processes need them."""

from contextlib import suppress
from functools import cache
from operator import sub
from time import monotonic, process_time

import psutil

from ..nn.parallel import set_thread_count

_SAMPLE_SECONDS = 0.2
# A core counts as available if at least this fraction of it is.
_MIN_AVAILABLE_FRACTION = 0.3


@cache
def count_usable_cores() -> int:
    """joblib applies the CPU affinity and a container's CPU quota."""
    import joblib  # Slow to import.

    return int(joblib.cpu_count())


def count_available_cores(available_seconds: float, elapsed_seconds: float) -> int:
    """`available_seconds` is the unused CPU time plus this process's own CPU time."""
    core_count = int(available_seconds / elapsed_seconds + 1 - _MIN_AVAILABLE_FRACTION)
    return min(max(core_count, 1), count_usable_cores())


def _get_server_cpu_seconds() -> float:
    """Return the CPU time of the web process and its workers, including those that have exited."""
    seconds = 0.0
    # A process that exits during the scan makes one sample inaccurate.
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(psutil.Process().ppid())
        for process in (parent, *parent.children()):
            seconds += sum(process.cpu_times()[:4])
    return seconds


def _get_available_seconds() -> list[float]:
    """Return cumulative available CPU time: on the machine, and within its quota if it has one."""
    unused_seconds = [psutil.cpu_times().idle]
    if (core_count := count_usable_cores()) < (psutil.cpu_count() or 1):
        # Exceeding the quota would suspend the web process and the foreground workers too.
        unused_seconds.append(core_count * monotonic() - _get_server_cpu_seconds())
    return [seconds + process_time() for seconds in unused_seconds]


class IdleCoreMonitor:
    def __init__(self) -> None:
        self._available_seconds, self._sampled_at = _get_available_seconds(), monotonic()

    def update_thread_count(self) -> None:
        if (elapsed := monotonic() - self._sampled_at) >= _SAMPLE_SECONDS:
            available = _get_available_seconds()
            increase = min(map(sub, available, self._available_seconds, strict=True))
            set_thread_count(count_available_cores(increase, elapsed))
            self._sampled_at, self._available_seconds = self._sampled_at + elapsed, available
