"""Arrays and data frames as inline data, and fields that a data set would ignore."""

import numpy as np
import pandas as pd
import pytest

from backprop_playground import Run
from backprop_playground.schema.spec import Spec
from backprop_playground.text import UserError

INPUTS = np.random.default_rng(0).normal(size=(20, 2))


def test_arrays_train_like_lists():
    labels = INPUTS[:, :1] > 0
    from_arrays = Run({"seed": np.int64(2), "data": {"inputs": INPUTS, "targets": labels}})
    data = {"inputs": INPUTS.tolist(), "targets": labels.ravel().astype(int).tolist()}
    assert from_arrays.train(2) == Run({"seed": 2, "data": data}).train(2)


def test_data_frame_supplies_names_and_is_predicted_by_name():
    frame = pd.DataFrame({"load": INPUTS[:, 0], "wet": INPUTS[:, 1] > 0, "strain": INPUTS[:, 1]})
    run = Run({"data": {"inputs": frame[["load", "wet"]], "targets": frame["strain"]}})
    assert (run.data["task"], run.data["target_names"]) == ("regression", ("strain",))
    assert [column.name for column in run.data["columns"]] == ["load", "wet"]
    expected = run.predict(run.data["train"]["inputs"])
    assert np.array_equal(run.predict(frame[["strain", "wet", "load"]]), expected)


@pytest.mark.parametrize(
    ("name", "field", "value"),
    [("mnist", "samples", 1000), ("iris", "noise", 0.1), ("xor_gate", "test_fraction", 0.25)],
)
def test_unused_field_is_rejected(name, field, value):
    with pytest.raises(UserError) as error:
        Run({"data": {"name": name, field: value}})
    assert error.value.field == f"data.{field}"


def test_stored_spec_with_unused_field_opens_and_can_be_edited(tmp_path):
    Run(Spec(data={"name": "iris", "samples": 200})).save(tmp_path / "run.backprop")
    run = Run.load(tmp_path / "run.backprop")
    run.patch({"data": {"test_fraction": 0.2}})
    assert len(run.data["test"]["inputs"]) == 30


def test_routes_reject_unused_field(server, client):
    spec = {"data": {"name": "xor_gate", "samples": 40}}
    assert client.post("/api/sessions", json=spec).json()["field"] == "data.samples"
    assert client.patch(server.create_session({}), json=spec).json()["field"] == "data.samples"
    assert client.post("/api/experiments", json={"spec": spec}).json()["field"] == "data.samples"
    assert client.post("/api/sessions?allow_unused=true", json=spec).status_code == 201
