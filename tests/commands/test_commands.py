import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from backprop_playground import Run
from tests.server import ServerProcess
from tests.specs import STATEFUL_SPEC


def run_command(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "backprop_playground", *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=120,
    )


def test_train_reads_utf16_spec_and_prints_json_status(tmp_path):
    spec = tmp_path / "spec.json"
    spec.write_text(json.dumps(STATEFUL_SPEC), encoding="utf-16")
    status = json.loads(run_command("train", spec, "--epochs", 9, "--json").stdout)
    assert status == Run(STATEFUL_SPEC).train(9) | {"id": None}


@pytest.mark.parametrize(
    ("text", "cause"), [("{", "not valid JSON"), ('{"seed": -1}', "seed: Must be")]
)
def test_train_reports_invalid_spec_without_traceback(tmp_path, text, cause):
    (tmp_path / "spec.json").write_text(text)
    result = run_command("train", tmp_path / "spec.json", "--epochs", 1)
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr
    assert "Traceback" not in result.stderr


def test_default_command_serves_and_reports_port_in_use(server, tmp_path):
    result = run_command("--port", server.port, "--data-dir", tmp_path)
    assert result.returncode == 1
    assert f"Port {server.port} is in use" in result.stderr


def test_live_backup_is_usable_and_prune_requires_confirmation(tmp_path):
    backup_directory = tmp_path / "copy"
    with ServerProcess(tmp_path / "live") as live_server:
        table = live_server.client.post(
            "/api/datasets", files={"file": b"a,b\n1,x\n2,y\n4,x\n7,y\n"}
        )
        old_session, recent_session = (
            live_server.create_session(),
            live_server.create_session({"data": {"name": table.json()["name"]}}),
        )
        assert (
            run_command("backup", backup_directory, "--data-dir", live_server.data_dir).returncode
            == 0
        )
        assert (
            "new folder"
            in run_command("backup", backup_directory, "--data-dir", live_server.data_dir).stderr
        )
    with closing(sqlite3.connect(backup_directory / "playground.sqlite")) as database, database:
        database.execute(
            "UPDATE sessions SET saved_at = 0 WHERE id = ?", [old_session.rpartition("/")[2]]
        )
        database.execute(
            "INSERT INTO sessions (id, saved_at, checkpoint, class_id, student_id)"
            " VALUES ('student-session', 0, x'00', 'class', 'student')"
        )
    assert (
        "Would delete 1 sessions"
        in run_command("prune", "--days", 30, "--data-dir", backup_directory).stdout
    )
    assert (
        "Deleted 1 sessions"
        in run_command("prune", "--days", 30, "--yes", "--data-dir", backup_directory).stdout
    )
    with ServerProcess(backup_directory) as restored:
        assert [
            restored.client.get(path).status_code for path in (old_session, recent_session)
        ] == [404, 200]
