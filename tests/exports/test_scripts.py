import ast
import gzip
import subprocess
import sys

import numpy as np
import pytest

from backprop_playground import Run
from backprop_playground.data.images.files import IDX_FILE_NAMES, install_image_set
from backprop_playground.exports import script_edits
from backprop_playground.exports.formats import export_history_csv
from backprop_playground.exports.script import export_script
from backprop_playground.probes.run_data import Rows, predict_rows
from backprop_playground.schema.network import WeightEdit
from backprop_playground.training.run import MAX_MARKS
from tests.exports.runs import SPECS, create_trained_run, execute_script, get_input_rows
from tests.specs import make_network


def check_script(run, epochs=3):
    """Check the NumPy script. benchmarks/suites/exports.py checks PyTorch, an optional install."""
    module, rows = execute_script(export_script(run, "numpy")), get_input_rows(run)
    expected = predict_rows(run, Rows(inputs=rows))
    np.testing.assert_allclose(module["predict"](rows), expected["outputs"], rtol=1e-9, atol=1e-12)
    if "labels" in expected:
        assert module["classify"](rows) == expected["labels"]
    network = module["train"](module["load_data"](), epochs)
    retrained_outputs = module["predict"](rows, network)
    np.testing.assert_allclose(retrained_outputs, expected["outputs"], rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("name", SPECS)
def test_numpy_script_matches_run_predictions_and_training(name, tmp_path):
    check_script(create_trained_run(name, tmp_path, "float64"))


def test_script_starts_from_edited_initial_weights():
    run = Run({"data": {"samples": 40}, "training": {"precision": "float64"}})
    run.set_weights(WeightEdit(layer=1, unit=0, source=1, value=3.0))
    run.train(epochs=3)
    check_script(run)


def create_edited_run():
    """Edit every part of a run, at and between epoch boundaries, and train to epoch 12."""
    run = Run(
        {
            "data": {"samples": 62},
            "network": make_network(4, 3, activation="relu"),
            "training": {"precision": "float64", "optimizer": "momentum"},
        }
    )
    run.set_weights(WeightEdit(layer=1, unit=0, source=1, value=1.5))
    patches = [
        {"training": {"learning_rate": 0.1, "momentum": 0.5}},
        {"training": {"optimizer": "adam", "learning_rate": 0.01, "batch_size": 6}},
        {"network": make_network(4, 3, activation="tanh", dropout=0.2)},
        {"network": make_network(4, 3, batch_norm=True, dropconnect=0.1), "training": {"l2": 0.01}},
        {"data": {"noise": 0.3}, "training": {"loss": "squared"}},
        {"data": {"name": "moons", "samples": 50, "features": ["x1", "sin_x2"]}},
        {"network": make_network(4, 3), "training": {"shuffle": False, "target_loss": 0}},
    ]
    for index, patch in enumerate(patches):
        run.train(updates=4 + index % 2)
        run.patch(patch)
        run.set_weights(WeightEdit(layer=2, unit=1, source=None, value=index / 10))
    run.train(updates=2)
    run.weights = [{name: array / 2 for name, array in layer.items()} for layer in run.weights]
    run.train(epochs=12 - run.status()["epoch"])
    return run


def test_script_replays_edits():
    check_script(create_edited_run(), epochs=12)


def test_script_replays_edits_after_convergence_and_divergence():
    training = {"precision": "float64", "target_loss": 100, "batch_size": "full"}
    run = Run({"data": {"name": "sine", "samples": 40}, "training": training})
    assert run.train(epochs=5)["state"] == "converged"
    run.patch({"training": {"target_loss": None, "learning_rate": 1e6, "l2": 1000}})
    assert run.train(epochs=500)["state"] == "diverged"
    run.patch({"training": {"learning_rate": 0.01, "l2": 0, "batch_size": 3}})
    run.weights = [
        {name: 0 * array + 0.1 for name, array in layer.items()} for layer in run.weights
    ]
    epochs = run.train(epochs=2)["epoch"]
    with np.errstate(all="ignore"):
        check_script(run, epochs)


def test_script_states_that_it_omits_edits_over_the_size_limit(monkeypatch):
    monkeypatch.setattr(script_edits, "MAX_EDIT_CODE_BYTES", 10)
    assert b"edits are too many" in export_script(create_edited_run(), "numpy")


def test_history_csv_lists_more_edits_than_the_chart_marks():
    run = Run({"data": {"samples": 8}, "network": make_network()})
    for index in range(MAX_MARKS + 5):
        run.train(epochs=1)
        run.patch({"training": {"l2": (index + 1) / 1e6}})
    assert export_history_csv(run).count(b"training.l2 = ") == MAX_MARKS + 5


def run_script(run, directory, *arguments):
    """Run the script in an isolated process, with warnings as errors. Return its last metrics."""
    path = directory / "exported.py"
    path.write_bytes(export_script(run, "numpy", "zh"))
    command = [sys.executable, "-I", "-W", "error", path, *arguments]
    last_tokens = subprocess.run(
        command, capture_output=True, text=True, check=True
    ).stdout.split()[-10:]
    return dict(zip(last_tokens[::2], map(float, last_tokens[1::2]), strict=True))


def test_standalone_script_prints_run_metrics(tmp_path):
    run = create_trained_run("busy", tmp_path)
    metrics = run_script(run, tmp_path)
    assert metrics == pytest.approx({name: run.status()[name] for name in metrics}, abs=1e-3)
    assert metrics["epoch"] == 3


def test_script_reads_image_set_from_idx_files(tmp_path):
    rng = np.random.default_rng(0)
    pixels, labels = (
        rng.integers(256, size=(30, 784), dtype="u1"),
        np.arange(30, dtype="u1") % 10,
    )
    install_image_set("mnist", tmp_path, pixels, labels, 20)
    for name, array in zip(
        IDX_FILE_NAMES, (pixels[:20], labels[:20], pixels[20:], labels[20:]), strict=True
    ):
        (tmp_path / f"{name}.gz").write_bytes(
            gzip.compress(bytes(8 * array.ndim) + array.tobytes())
        )
    run = Run({"data": {"name": "mnist"}, "network": make_network(8)}, tmp_path)
    status = run.train(epochs=2)
    metrics = run_script(run, tmp_path, tmp_path)
    assert metrics == pytest.approx({name: status[name] for name in metrics}, abs=1e-4)


@pytest.mark.parametrize("library", ["numpy", "pytorch"])
def test_scripts_pass_lint_and_import_only_their_library(library, tmp_path):
    runs = {name: create_trained_run(name, tmp_path) for name in SPECS}
    for name, run in (runs | {"edited": create_edited_run()}).items():
        content = export_script(run, library)
        (tmp_path / f"{name}.py").write_bytes(content)
        nodes = list(ast.walk(ast.parse(content)))
        assert not any(isinstance(node, ast.Raise) for node in nodes), "user text injected as code"
        modules = {node.names[0].name for node in nodes if isinstance(node, ast.Import)}
        assert modules - sys.stdlib_module_names <= {"numpy", library.removeprefix("py")}
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select", "F"]
    result = subprocess.run([*command, tmp_path], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("output", ["auto", "tanh", "softmax"])
def test_script_stops_early_with_class_weights(output):
    run = Run(
        {
            "data": {"samples": 90, "noise": 0.6, "validation_fraction": 0.2},
            "network": make_network(8, dropout=0.1) | {"output": output},
            "training": {
                "precision": "float64",
                "learning_rate": 0.3,
                "class_weights": "balanced",
                "early_stopping": {"patience": 4},
            },
        }
    )
    assert run.train(epochs=200)["state"] == "converged"
    check_script(run, epochs=200)
