import json
import os

import numpy as np
import onnx
import pytest

from backprop_playground import Run
from backprop_playground.data.table import InputColumn, Table
from backprop_playground.data.uploads import save_upload
from backprop_playground.exports.onnx_model import export_onnx_model
from backprop_playground.probes.run_data import Rows, predict_rows
from backprop_playground.text import UserError
from tests.exports.runs import INJECTION_TEXT, SPECS, create_trained_run, get_input_rows

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime


def run_onnx_model(content, rows):
    """Run the model on `rows`, using only the input and output metadata in `content`."""
    onnx.checker.check_model(content, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    cells = np.array(rows, object)
    is_categorical = np.array([any(isinstance(cell, str) for cell in column) for column in cells.T])
    feeds = {
        "tensor(float)": lambda: cells[:, ~is_categorical].astype(np.float32),
        "tensor(double)": lambda: cells[:, ~is_categorical].astype(float),
        "tensor(string)": lambda: np.where(
            np.equal(cells[:, is_categorical], None), "", cells[:, is_categorical]
        ),
    }
    results = session.run(
        None, {model_input.name: feeds[model_input.type]() for model_input in session.get_inputs()}
    )
    return dict(zip((output.name for output in session.get_outputs()), results, strict=True))


@pytest.mark.parametrize("name", SPECS)
def test_onnx_predictions_match_run(name, tmp_path):
    run = create_trained_run(name, tmp_path)
    rows = get_input_rows(run)
    expected, actual = (
        predict_rows(run, Rows(inputs=rows)),
        run_onnx_model(export_onnx_model(run), rows),
    )
    assert actual.keys() == expected.keys()
    np.testing.assert_allclose(actual["outputs"], expected["outputs"], rtol=1e-4, atol=2e-5)
    assert list(actual.get("labels", [])) == expected.get("labels", [])


def test_onnx_metadata_lists_columns_and_classes(tmp_path):
    model = onnx.load_from_string(export_onnx_model(create_trained_run("table_classes", tmp_path)))
    metadata = {entry.key: json.loads(entry.value) for entry in model.metadata_props}
    assert metadata["inputs"] == ["时间", "x", "one"]
    assert metadata["categories"] == {INJECTION_TEXT: ["007", INJECTION_TEXT, "红"]}
    assert metadata["classes"] == ["=1+1", INJECTION_TEXT, "是"]


def test_onnx_export_rejects_weights_outside_float32_range():
    run = Run({"network": {"hidden": []}, "training": {"precision": "float64"}})
    run.weights = [{"weights": [[1e300, 0]], "biases": [0]}]
    with pytest.raises(UserError, match="32-bit"):
        export_onnx_model(run)


@pytest.mark.parametrize("magnitude", [1e-50, 1e50])
def test_onnx_predicts_columns_outside_float32_range(magnitude, tmp_path):
    inputs, targets = np.random.default_rng(0).normal(size=(2, 20, 1)) * magnitude
    table = Table(inputs, targets, None, (InputColumn("x"),), ("y",), standardize=True)
    run = Run({"data": {"name": save_upload(tmp_path, table)}}, tmp_path)
    actual = run_onnx_model(export_onnx_model(run), inputs.tolist())["outputs"]
    np.testing.assert_allclose(actual, run.predict(inputs), atol=1e-5 * magnitude, rtol=0)
