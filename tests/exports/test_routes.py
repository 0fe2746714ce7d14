import csv
import io

import onnx
import pytest

from backprop_playground import Run
from backprop_playground.data.uploads import get_upload_path
from backprop_playground.training.saved_file import encode_run_file


def create_edited_session(server, spec=None):
    session = server.create_session(spec)
    server.client.post(f"{session}/steps", json={"epochs": 3})
    server.client.patch(session, json={"training": {"learning_rate": 0.1}})
    server.client.post(f"{session}/steps", json={"epochs": 2})
    return session


def test_link_replays_in_another_session_and_omits_session_id(server, client):
    author = create_edited_session(server)
    shared = client.post(f"{author}/link", json={"hidden": ["play"]}).json()
    assert shared["url"] == f"{server.url}/{shared['fragment']}"
    link_response = client.post("/api/specs/from-link", json={"url": shared["url"]})
    assert author.rpartition("/")[2] not in shared["url"] + link_response.text
    link = link_response.json()
    assert (link["hidden"], link["reached"]["epoch"], shared["edits"]) == (["play"], 5, 1)

    replay_session = server.create_session()
    client.post(f"{replay_session}/replay", json={name: link[name] for name in ("spec", "edits")})
    assert client.post(f"{replay_session}/views/replay").json()["coming"] == 1
    status = client.post(f"{replay_session}/steps", json={"epochs": 5}).json()
    assert status["train_loss"] == link["reached"]["train_loss"]
    assert client.get(f"{replay_session}/weights").json() == client.get(f"{author}/weights").json()


def test_saved_run_with_table_round_trips_through_notebook(server, client, tmp_path):
    lines = [f"{row % 7},{'红绿蓝'[row % 3]},{'是否'[row % 2]}" for row in range(40)]
    table = "\n".join(["大小,颜色,好", *lines]).encode()
    name = client.post("/api/datasets", files={"file": ("t.csv", table)}).json()["name"]
    session = create_edited_session(server, {"data": {"name": name}})
    saved = client.get(f"{session}/export", params={"format": "run"})
    assert saved.headers["content-disposition"] == 'attachment; filename="table_epoch5.backprop"'
    (tmp_path / "run.backprop").write_bytes(saved.content)
    notebook_run = Run.load(tmp_path / "run.backprop", tmp_path / "elsewhere")
    notebook_run.train(epochs=2)
    client.post(f"{session}/steps", json={"epochs": 2})

    get_upload_path(server.data_dir, name).rename(tmp_path / "gone")
    import_response = client.post(
        "/api/sessions/from-file", files={"file": encode_run_file(notebook_run)}
    )
    assert import_response.status_code == 201
    imported_session = f"/api/sessions/{import_response.json()['id']}"
    assert (
        client.get(f"{imported_session}/history").json() == client.get(f"{session}/history").json()
    )
    row = {"inputs": [[3, "绿"]]}
    predictions = [
        client.post(f"{session_path}/predict", json=row).json()
        for session_path in (imported_session, session)
    ]
    assert predictions[0]["outputs"] == predictions[1]["outputs"]


def test_exports_download_without_modifying_session(server, client):
    session = create_edited_session(server)
    before = client.get(session).json()

    def download_export(name):
        return client.get(f"{session}/export", params={"format": name}).raise_for_status().content

    onnx.checker.check_model(download_export("onnx"))
    assert b"def backward" in download_export("numpy")
    assert b"torch.optim.SGD" in download_export("pytorch")
    rows = list(csv.DictReader(io.StringIO(download_export("csv").decode("utf-8-sig"))))
    history = client.get(f"{session}/history").json()
    assert [float(row["test_loss"]) for row in rows] == history["test_loss"]
    assert {row["epoch"]: row["edits"] for row in rows if row["edits"]} == {
        "3": "training.learning_rate = 0.1"
    }
    assert client.get(session).json() == before


def test_unknown_format_error_lists_supported_formats(server, client):
    response = client.get(f"{server.create_session()}/export", params={"format": "pdf"})
    assert (response.status_code, response.json()["field"]) == (422, "format")
    assert "onnx" in response.json()["message"]


@pytest.mark.parametrize("content", [b"", b"x,y\n1,2\n", b"\xff" * 64])
def test_invalid_file_is_rejected_with_localized_error(client, content):
    response = client.post(
        "/api/sessions/from-file?lang=zh", files={"file": ("a.backprop", content)}
    )
    assert response.status_code == 422
    assert "不是保存的训练文件" in response.json()["message"]
