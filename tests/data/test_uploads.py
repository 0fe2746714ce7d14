import json

import numpy as np
import pytest
from typer.testing import CliRunner

from backprop_playground import Run
from backprop_playground.commands.table import commands
from backprop_playground.data.table_import import load_table
from backprop_playground.data.uploads import save_upload
from backprop_playground.text import UserError
from tests.data.files import FRUIT_CSV, read_table


def post_table(client, path="", content=FRUIT_CSV, **options):
    return client.post(f"/api/datasets{path}", files={"file": ("t.csv", content)}, data=options)


def list_stored_tables(server):
    return set(server.data_dir.glob("tables/*"))


def test_upload_trains_and_predicts_in_original_units(server, client):
    response = post_table(client, target="kind")
    assert response.status_code == 201
    table = response.json()
    assert {key: table[key] for key in ("rows", "task", "target", "inputs", "classes")} == {
        "rows": 8,
        "task": "classification",
        "target": "kind",
        "inputs": ["weight", "sweetness", "colour"],
        "classes": ["apple", "plum"],
    }
    session = server.create_session({"data": {"name": table["name"], "test_fraction": 0}})
    client.post(f"{session}/steps", json={"epochs": 300})
    rows = [[155, 0.6, "green"], [41, None, "blue"]]
    predicted = client.post(f"{session}/predict", json={"inputs": rows}).json()
    assert predicted["labels"] == ["apple", "plum"]


def test_upload_accepts_inputs_and_task_options(client):
    table = post_table(client, target="3", inputs=["kind", "sweetness"], task="regression").json()
    assert (table["target"], table["classes"]) == ("weight", None)
    assert table["inputs"] == ["kind", "sweetness"]


def test_upload_accepts_several_targets_and_returns_a_starting_spec(server, client):
    table = post_table(client, target=["weight", "sweetness"], split="ordered", lags=1).json()
    assert (table["targets"], table["split"]) == (["weight", "sweetness"], "ordered")
    assert table["inputs"] == ["kind", "colour", "weight (t-1)", "sweetness (t-1)"]
    session = server.create_session(table["spec"])
    rows = [["plum", "red", 150, 0.6]]
    [outputs] = client.post(f"{session}/predict", json={"inputs": rows}).json()["outputs"]
    assert len(outputs) == 2


def test_ambiguous_target_fails_upload_and_preview_ranks_candidates(client):
    content = "n,a,b\n1,0.5,2.5\n2,0.25,1.5\n1,0.75,3.5\n2,1.5,0.5\n"
    response = post_table(client, content=content)
    assert (response.status_code, response.json()["field"]) == (422, "target")
    assert post_table(client, "/preview", content).json()["candidates"] == [["b"], ["n"]]


def test_preview_stores_nothing_and_localizes_notes(server, client):
    before = list_stored_tables(server)
    table = post_table(client, "/preview?lang=zh").json()
    assert list_stored_tables(server) == before
    assert table["name"] is None
    assert (table["target"], table["notes"][2]["code"]) == ("kind", "target")
    assert table["columns"][3]["first"][:3] == [0.61, 0.85, None]
    assert {"code": "left_out.row_number", "message": "只是行的编号，不作为输入：id。"} in table[
        "notes"
    ]


def test_invalid_cell_fails_upload_but_not_preview(server, client):
    before, content = list_stored_tables(server), FRUIT_CSV.replace("38.5", "heavy")
    error_response = post_table(client, content=content)
    assert error_response.status_code == 422
    assert "line 5 has “heavy”" in error_response.json()["message"]
    assert list_stored_tables(server) == before
    preview = post_table(client, "/preview", content).json()
    assert preview["problem"] == error_response.json()
    assert len(preview["columns"]) == 5


def test_upload_error_identifies_invalid_field(client):
    assert post_table(client, task="sorting").json()["field"] == "task"
    assert post_table(client, target="price").json()["field"] == "target"
    assert client.post("/api/datasets", data={"target": "kind"}).json()["field"] == "file"


def test_upload_quota_rejects_new_tables_without_eviction(tmp_path):
    table, _ = read_table(FRUIT_CSV)
    stored_names = {save_upload(tmp_path, table, quota_bytes=120_000) for _ in range(2)}
    with pytest.raises(UserError, match="used up"):
        save_upload(tmp_path, table, quota_bytes=120_000)
    assert {path.stem for path in (tmp_path / "tables").iterdir()} == stored_names


def test_load_table_standardizes_on_training_split(tmp_path):
    path = tmp_path / "fruit.csv"
    path.write_text(FRUIT_CSV)
    table = load_table(path, "kind", inputs=["weight", 4])
    assert "Left out by your choice: colour." in str(table)
    run = Run({"data": {"name": table.name}})
    encoded = run.model.data.encoding(run.data["train"]["inputs"])
    np.testing.assert_allclose([encoded.mean(0), encoded.std(0)], [[0, 0], [1, 1]], atol=1e-12)
    assert run.train(epochs=200)["train_accuracy"] == 1


def test_table_command_prints_dataset_name(tmp_path):
    path = tmp_path / "fruit.csv"
    path.write_text(FRUIT_CSV)
    result = CliRunner().invoke(commands, [str(path), "--target", "kind", "--input", "weight"])
    assert Run({"data": {"name": result.stdout.strip()}}).data["classes"] == ("apple", "plum")
    assert "Rows: 8. Inputs: 1." in result.stderr


def test_table_command_prints_starting_spec(tmp_path):
    path = tmp_path / "fruit.csv"
    path.write_text(FRUIT_CSV)
    arguments = [str(path), "--target", "weight", "--target", "sweetness", "--split", "none"]
    run = Run(json.loads(CliRunner().invoke(commands, [*arguments, "--spec"]).stdout))
    assert (run.model.data.table.name, len(run.data["train"]["inputs"])) == ("fruit.csv", 7)
