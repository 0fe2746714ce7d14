import sys

import pytest

from backprop_playground.training.checkpoint import unpack_checkpoint
from tests.server import ServerProcess
from tests.specs import make_network
from tests.waiting import wait_until


@pytest.mark.skipif(sys.platform != "linux", reason="Resident size depends on the allocator.")
def test_large_run_is_not_copied_for_small_results_and_its_memory_is_returned(tmp_path):
    spec = {"data": {"name": "moons", "samples": 20}, "network": make_network(1000, 1000)}
    with ServerProcess(tmp_path) as server:
        session = server.create_session(spec | {"training": {"optimizer": "adam"}})
        server.client.post(f"{session}/steps", json={"epochs": 2})
        workers = server.workers
        assert server.client.post(f"{session}/link").is_success
        assert server.client.get(f"{session}/export?format=csv").is_success
        # A copy would have started a job worker.
        assert server.workers == workers
        background_worker = max(workers, key=lambda worker: worker.memory_info().rss)
        server.client.delete(session)
        idle_bytes = min(worker.memory_info().rss for worker in workers)
        wait_until(lambda: background_worker.memory_info().rss < idle_bytes + 20_000_000)


def test_saved_file_includes_timeline(server, client):
    session = server.create_session()
    client.post(f"{session}/steps", json={"epochs": 5})
    document, _ = unpack_checkpoint(client.get(f"{session}/export?format=run").content)
    assert [snapshot["values"]["epoch"] for snapshot in document["moments"][1:]] == list(range(6))
