import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from tests.server import ServerProcess

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
threadpool_limits(1)


@pytest.fixture(scope="session", autouse=True)
def _private_data_dir(tmp_path_factory):
    """Keep tests out of the user's real data directory."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BACKPROP_DATA_DIR", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Shared by every test that need not restart it or change its settings."""
    with ServerProcess(tmp_path_factory.mktemp("server")) as server_process:
        yield server_process
    assert "Traceback" not in server_process.log_path.read_text(), (
        server_process.log_path.read_text()
    )


@pytest.fixture
def client(server):
    return server.client
