"""A private PostgreSQL server on loopback."""

import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.ports import find_free_port

_INITDB = shutil.which("initdb") or max(
    Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
)
IS_INSTALLED = _INITDB is not None


class PostgresServer:
    def __enter__(self):
        # PostgreSQL refuses to run as root, and its own user cannot enter pytest's directories.
        self._user = "postgres" if os.geteuid() == 0 else None
        self._directory = Path(tempfile.mkdtemp())
        self._password = secrets.token_hex(8)
        (self._directory / "password").write_text(self._password)
        if self._user:
            shutil.chown(self._directory, self._user)
        self.port = find_free_port()
        self._run_program(
            "initdb",
            "--username=test",
            "--auth=password",
            "--pwfile=password",
            "--encoding=UTF8",
            "--no-locale",
            "--no-sync",
        )
        self.start()
        return self

    def __exit__(self, *_):
        if (self._directory / "data" / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self._directory)

    @property
    def pid(self):
        return int((self._directory / "data" / "postmaster.pid").read_text().split()[0])

    def _run_program(self, name, *arguments):
        subprocess.run(
            [Path(_INITDB).with_name(name), "--pgdata=data", *arguments],
            cwd=self._directory,
            user=self._user,
            stdout=subprocess.DEVNULL,
            check=True,
        )

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c fsync=off"
        self._run_program("pg_ctl", "--log=log", f"--options={options}", "start")

    def stop(self):
        self._run_program("pg_ctl", "--mode=fast", "stop")

    def create_database(self):
        """Create an empty database and return its URL."""
        name = f"test_{secrets.token_hex(4)}"
        server_url = f"postgresql://test:{self._password}@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server_url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server_url}/{name}"
