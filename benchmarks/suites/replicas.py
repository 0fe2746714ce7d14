"""What one training student costs PostgreSQL, nginx and the replicas, in CPU time and bytes.

Frames are counted too, so that a slow machine, which sends fewer, does not understate the costs.
"""

import asyncio
import tempfile
from pathlib import Path
from time import monotonic

import psutil

from benchmarks.students import SimulatedStudent
from benchmarks.timing import Measurement
from tests.cluster import Cluster, fetch_metrics

STUDENT_COUNT, PACE, SECONDS = 20, 20, 20


def _sum_cpu_seconds(processes):
    """Include the children that have exited, such as PostgreSQL's closed connections."""
    return sum(sum(process.cpu_times()[:4]) for process in processes)


def _read_counters(cluster):
    ((log_bytes,),) = cluster.query_rows("SELECT pg_current_wal_lsn() - '0/0'")
    postmaster = psutil.Process(cluster.postgres.pid)
    web_processes = [psutil.Process(replica.process.pid) for replica in cluster.replicas]
    groups = {
        "PostgreSQL": [postmaster, *postmaster.children()],
        "nginx": [psutil.Process(cluster.nginx.pid)],
        "web processes": web_processes,
        "workers": [worker for replica in cluster.replicas for worker in replica.workers],
    }
    counters = {(name, "ms/s"): 1000 * _sum_cpu_seconds(group) for name, group in groups.items()}
    return counters | {("write-ahead log", "KB/s"): int(log_bytes) / 1000}


async def _measure_rates(cluster, work):
    """Return the result of `work`, and each counter's increase per second during it."""
    before, started_at = _read_counters(cluster), monotonic()
    result = await work
    after, seconds = _read_counters(cluster), monotonic() - started_at
    return result, {key: (after[key] - before[key]) / seconds for key in after}


async def _measure_cluster(cluster):
    _, idle_rates = await _measure_rates(cluster, asyncio.sleep(SECONDS / 4))
    students = [SimulatedStudent(cluster, number) for number in range(STUDENT_COUNT)]
    for student in students:
        await student.join(PACE)
    statistics, rates = await _measure_rates(
        cluster, asyncio.gather(*(student.play(SECONDS) for student in students))
    )
    await asyncio.gather(*(student.leave() for student in students))
    totals = {key: rates[key] - idle_rates[key] for key in rates}
    ((stored_bytes,),) = cluster.query_rows(
        "SELECT (SELECT sum(length(checkpoint)) FROM sessions)"
        " + (SELECT sum(length(content)) FROM session_parts)"
    )
    return totals | {
        ("frames", "/s"): sum(item.frames for item in statistics),
        ("traffic", "KB/s"): sum(item.byte_count for item in statistics) / 1000,
        ("stored session", "KB"): stored_bytes / 1000,
        ("forwarded requests and streams", ""): sum(
            fetch_metrics(replica)["backprop_forwarded_total"] for replica in cluster.replicas
        ),
    }


def run_suite(options):
    for replica_count in (2, 1):
        with (
            tempfile.TemporaryDirectory() as directory,
            Cluster(Path(directory), replica_count) as cluster,
        ):
            totals = asyncio.run(_measure_cluster(cluster))
        for (name, unit), total in totals.items():
            description = f"{replica_count} replicas, per student: {name}"
            yield Measurement(description, total / STUDENT_COUNT, unit)
