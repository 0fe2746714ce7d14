import pytest

from tests.cluster import NGINX, Cluster
from tests.postgres import IS_INSTALLED


@pytest.fixture(scope="package")
def running_cluster(tmp_path_factory):
    if not (IS_INSTALLED and NGINX):
        pytest.skip("PostgreSQL or nginx is not installed")
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def cluster(running_cluster):
    """Two replicas. One that an earlier test stopped is started again."""
    for replica in running_cluster.replicas:
        if replica.process.poll() is not None:
            replica.restart(kill=True)
        replica.client.cookies.clear()
    yield running_cluster
    for replica in running_cluster.replicas:
        assert "Traceback" not in (log := replica.log_path.read_text()), log
