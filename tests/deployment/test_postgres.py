import sys
from contextlib import closing

import pytest
from sqlalchemy import select

from backprop_playground.commands.maintenance import back_up_data, prune_data
from backprop_playground.commands.move_database import move_database
from backprop_playground.discovery import import_submodules
from backprop_playground.settings import Settings
from backprop_playground.store.database import Database, metadata
from backprop_playground.text import UserError
from tests.postgres import IS_INSTALLED, PostgresServer
from tests.server import ServerProcess

TEACHER_KEY = "a-long-teacher-key"
TEACHER = {"Authorization": f"Bearer {TEACHER_KEY}"}


@pytest.fixture
def postgres():
    if not IS_INSTALLED:
        pytest.skip("PostgreSQL is not installed")
    with PostgresServer() as server:
        yield server


def load_all_rows(url):
    import_submodules("backprop_playground.store")
    with closing(Database(url)) as database, database.engine.connect() as connection:
        return {
            name: sorted(map(tuple, connection.execute(select(table))), key=repr)
            for name, table in metadata.tables.items()
        }


def create_class_work(client):
    """Return a student's headers, and the paths of the class and of that student's work."""
    code = client.post("/api/classes", json={"name": "神经网络"}, headers=TEACHER).json()["code"]
    token = client.post(f"/api/classes/{code}/students", json={"name": "李雷"}).json()["token"]
    headers = {"Authorization": f"Bearer {token}"}

    def post(path, **options):
        return client.post(path, headers=headers, **options).raise_for_status().json()

    table = post("/api/datasets", files={"file": b"a,b\n1,x\n2,y\n4,x\n7,y\n"})["name"]
    session = f"/api/sessions/{post('/api/sessions', json={'data': {'name': table}})['id']}"
    post(f"{session}/steps", json={"epochs": 9})
    post(f"{session}/pause")
    experiment = f"/api/experiments/{post('/api/experiments', json={'epochs': 2})['id']}"
    assert client.get(f"{experiment}?wait=30", headers=headers).json()["state"] == "done"
    worksheet = f"/api/sheets/{post('/api/exercises/neuron/sheets')['id']}"
    return headers, f"/api/classes/{code}", [session, experiment, worksheet]


def test_installation_moves_to_postgres_survives_outage_and_backs_up(
    postgres, tmp_path, monkeypatch
):
    data_dir, url = tmp_path / "data", postgres.create_database()
    with ServerProcess(data_dir, teacher_key=TEACHER_KEY) as server:
        headers, _, paths = create_class_work(server.client)
        expected = [server.client.get(path, headers=headers).json() for path in paths]
        monkeypatch.setenv("BACKPROP_DATABASE_URL", url)
        with pytest.raises(UserError, match="Another server"):
            move_database(data_dir)
    move_database(data_dir)
    assert load_all_rows(url) == load_all_rows(Settings(data_dir=data_dir).sqlite_url)
    with pytest.raises(UserError, match="already has rows"):
        move_database(data_dir)

    with ServerProcess(data_dir, teacher_key=TEACHER_KEY) as server:
        client, session = server.client, paths[0]
        assert [client.get(path, headers=headers).json() for path in paths] == expected
        _, new_class, _ = create_class_work(client)
        for path in ("sessions", "experiments", "sheets"):
            assert client.get(f"/api/{path}/a%00b").status_code == 404
        null_cookie = {"Cookie": r'backprop_browser="a\000b"'}
        assert client.post("/api/sessions", headers=null_cookie).status_code == 201

        postgres.stop()
        postgres.start()
        assert (
            client.post(f"{session}/seek", json={"epoch": 4}, headers=headers).json()["epoch"] == 4
        )
        with closing(Database(url)) as database, pytest.raises(UserError, match="Another server"):
            database.acquire_server_lock()

        postgres.stop()
        health = client.get("/healthz")
        assert health.status_code == 503
        assert str(postgres.port) not in health.text
        assert client.post(f"{session}/reset", headers=headers).status_code == 503
        assert client.get(session, headers=headers).json()["epoch"] == 4
        postgres.start()
        assert client.get("/healthz").is_success
        assert client.delete(new_class, headers=TEACHER).is_success
    assert "Traceback" not in server.log_path.read_text()

    prune_data(days=1, tables=True, yes=True, data_dir=data_dir)
    back_up_data(tmp_path / "backup", data_dir)
    assert load_all_rows(Settings(data_dir=tmp_path / "backup").sqlite_url) == load_all_rows(url)


def test_missing_driver_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(UserError, match=r"psycopg.*\[postgres\]"):
        Database("postgresql://127.0.0.1/playground")


@pytest.mark.parametrize("url", ["postgres://user:secret@127.0.0.1/playground", "secret"])
def test_invalid_url_is_reported_without_its_password(url):
    with pytest.raises(UserError, match="is not valid") as raised:
        Database(url)
    assert "secret" not in str(raised.value)
