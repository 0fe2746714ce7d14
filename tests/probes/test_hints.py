import numpy as np
import pytest

from backprop_playground import Run
from backprop_playground.probes.hints import find_hint
from backprop_playground.schema.presets import PRESETS
from backprop_playground.text import LANGUAGES, translate
from tests.probes.faulty_specs import FAULTY_SPECS
from tests.probes.view_helpers import create_trained_run
from tests.specs import make_network


@pytest.mark.parametrize("name", FAULTY_SPECS)
def test_hint_identifies_fault_and_patch_reduces_loss(name):
    fault, spec, epochs = FAULTY_SPECS[name]
    run = create_trained_run(spec, epochs)
    hint = find_hint(run)
    assert hint.fault == fault
    for language in LANGUAGES:
        messages = [hint.evidence.translate(language), hint.remedy.translate(language)]
        assert "{" not in "".join([translate(f"hints.fault.{fault}", language), *messages])

    score = "test_loss" if fault == "overfitting" else "train_loss"
    initial_loss = run.status()[score]
    run.patch(hint.patch)
    if hint.reset:
        run.restart()
    assert find_hint(run) is None
    assert run.train(max(epochs, 60))[score] < 0.6 * initial_loss
    assert find_hint(run) is None


FALSE_POSITIVE_SPECS = {
    "a line where a line is best": {
        "data": {"name": "gaussians", "noise": 0.6},
        "network": make_network(),
    },
    "a line with the right features": {
        "data": {"features": ["x1_squared", "x2_squared"]},
        "network": make_network(),
    },
    "noise that no network can fit": {"data": {"noise": 0.5}},
    "a mild penalty": {"training": {"l2": 0.003}},
    "a small rate for large inputs": {
        "data": {"task": "regression", "inputs": [[100], [200], [300]], "targets": [1, 2, 3]},
        "network": make_network(),
        "training": {"learning_rate": 1e-5},
    },
    "deep sigmoids, normalized": {
        "network": make_network(*[8] * 6, activation="sigmoid", batch_norm=True)
    },
    "a plateau": {"data": {"name": "spiral"}},
}


@pytest.mark.parametrize("name", FALSE_POSITIVE_SPECS)
def test_hint_has_no_false_positives(name):
    run = Run(FALSE_POSITIVE_SPECS[name])
    for _ in range(15):
        run.train(6)
        assert find_hint(run) is None


@pytest.mark.parametrize("name", PRESETS)
def test_presets_produce_expected_fault_count(name):
    preset = PRESETS[name]
    run, faults = Run(preset.spec), set()
    # Ten seconds at the preset's pace, checked at geometrically increasing intervals.
    for epochs in np.diff(
        np.geomspace(1, np.clip(10 * preset.epochs_per_second, 50, 300), 30).astype(int)
    ):
        run.train(int(epochs))
        if hint := find_hint(run):
            faults.add(hint.fault)
    assert len(faults) == (0 if preset.is_recommended else 1), faults


def test_hint_uses_selected_snapshot():
    _, spec, epochs = FAULTY_SPECS["memorizing"]
    run = create_trained_run(spec, epochs)
    run.seek_epoch(4)
    assert find_hint(run) is None


def test_hint_route_returns_localized_text_and_valid_patch(server, client):
    session = server.create_session(FAULTY_SPECS["zero start"][1])
    client.post(f"{session}/steps", json={"epochs": 3})
    hint = client.get(f"{session}/hint?lang=zh").json()["hint"]
    assert (hint["fault"], hint["title"]) == ("symmetric", "初始权值是对称的。")
    assert "6 个单元" in hint["evidence"]
    client.patch(session, json=hint["patch"]).raise_for_status()
    client.post(f"{session}/steps", json={"epochs": 3})
    assert client.get(f"{session}/hint").json() == {"hint": None}
