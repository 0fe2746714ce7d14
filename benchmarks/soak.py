"""`python -m benchmarks.soak [MINUTES]`: check that memory stays constant under client churn.

Idle sessions stay loaded for five minutes, so the baseline is taken after `WARMUP_MINUTES`.
"""

import asyncio
import sys
from itertools import count
from time import monotonic

from benchmarks.students import SimulatedStudent, get_memory_megabytes
from benchmarks.timing import start_temporary_server

CONCURRENT_CLIENTS, VISIT_SECONDS, WARMUP_MINUTES, MAX_GROWTH_RATIO = 20, 25, 8, 1.1


async def run_soak_test(server, minutes):
    client_ids, deadline, memory_samples = count(), monotonic() + 60 * minutes, []

    async def run_client_loop():
        while monotonic() < deadline:
            client_id = next(client_ids)
            student = SimulatedStudent(server, client_id)
            await student.join(20)
            await student.play(VISIT_SECONDS)
            # Every fourth client disconnects without pausing its session.
            await student.leave(pause=client_id % 4 > 0)

    async def record_memory():
        for minute in range(1, minutes + 1):
            await asyncio.sleep(60)
            memory_samples.append(get_memory_megabytes(server))
            print(f"Minute {minute}: {memory_samples[-1]:.0f} MB", flush=True)

    await asyncio.gather(record_memory(), *(run_client_loop() for _ in range(CONCURRENT_CLIENTS)))
    print(f"{next(client_ids)} visits")
    return memory_samples[min(WARMUP_MINUTES, minutes) - 1 :]


if __name__ == "__main__":
    with start_temporary_server() as soak_server:
        steady_state_samples = asyncio.run(
            run_soak_test(soak_server, int(sys.argv[1]) if sys.argv[1:] else 20)
        )
    sys.exit(int(max(steady_state_samples) > MAX_GROWTH_RATIO * steady_state_samples[0]))
