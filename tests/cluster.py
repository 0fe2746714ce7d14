"""Replicas behind nginx on a private PostgreSQL, all on loopback, for tests and benchmarks."""

import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psycopg
from prometheus_client.parser import text_string_to_metric_families

from tests.ports import find_free_port
from tests.postgres import PostgresServer
from tests.server import ServerProcess
from tests.waiting import wait_until

NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
TEACHER_KEY, METRICS_TOKEN = "a-teacher-key-for-replicas", "a-metrics-token"
_DEPLOY_DIRECTORY = Path(__file__).parents[1] / "deploy"


def make_bearer_header(secret):
    return {"Authorization": f"Bearer {secret}"}


def fetch_metrics(server):
    """Map each sample's name, followed by its label values, to its value."""
    response = server.client.get("/metrics", headers=make_bearer_header(METRICS_TOKEN))
    return {
        " ".join([sample.name, *sample.labels.values()]): sample.value
        for family in text_string_to_metric_families(response.raise_for_status().text)
        for sample in family.samples
    }


def _is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


def start_nginx(stack, directory, config_name, port, replacements):
    """Run a file from deploy/, edited by the pairs in `replacements`, until `stack` closes."""
    site_config = (_DEPLOY_DIRECTORY / config_name).read_text()
    for old, new in [*replacements, ("/var/log/nginx", directory)]:
        assert old in site_config
        site_config = site_config.replace(old, str(new))
    temp_path_directives = "".join(
        f"{kind}_temp_path {directory}/{kind};"
        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    # Without a master, nginx keeps this user, and so its access to `directory`.
    (directory / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {directory}/pid; events {{}} "
        f"http {{ {temp_path_directives}\n{site_config} }}"
    )
    command = [NGINX, "-c", directory / "nginx.conf", "-e", directory / "start.log"]
    process = stack.enter_context(subprocess.Popen(command))
    stack.callback(process.terminate)
    wait_until(lambda: _is_listening(port))
    return process


class Cluster:
    """`url`, `port` and `client` are those of nginx. The replicas start at the same time."""

    def __init__(self, directory, replica_count=2):
        self._directory, self._replica_count = directory, replica_count

    def __enter__(self):
        with ExitStack() as stack:
            self.postgres = stack.enter_context(PostgresServer())
            self.database_url = self.postgres.create_database()
            self.replicas = [self._create_replica(index) for index in range(self._replica_count)]
            stack.callback(self._stop_replicas)
            with ThreadPoolExecutor() as threads:
                list(threads.map(ServerProcess.start, self.replicas))
            self.port = find_free_port()
            servers = (f"server 127.0.0.1:{item.port} max_fails=0;" for item in self.replicas)
            replacements = [
                ("listen 8000", f"listen 127.0.0.1:{self.port}"),
                ("resolver 127.0.0.11 valid=2s;", ""),
                ("server playground:8000 resolve max_fails=0;", " ".join(servers)),
            ]
            self.nginx = start_nginx(
                stack, self._directory, "replicas/nginx.conf", self.port, replacements
            )
            self.url = f"http://127.0.0.1:{self.port}"
            self.client = stack.enter_context(
                httpx.Client(base_url=self.url, timeout=60, trust_env=False)
            )
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def _create_replica(self, index):
        replica = ServerProcess(
            self._directory / "data",
            replica=True,
            database_url=self.database_url,
            teacher_key=TEACHER_KEY,
            metrics_token=METRICS_TOKEN,
        )
        replica.log_path = self._directory / f"replica-{index}.log"
        return replica

    def _stop_replicas(self):
        for replica in self.replicas:
            if hasattr(replica, "client"):
                replica.stop(kill=True)

    def query_rows(self, statement, *parameters):
        with psycopg.connect(self.database_url) as connection:
            return connection.execute(statement, parameters).fetchall()
