import numpy as np
import pytest

from backprop_playground import Run
from backprop_playground.schema.presets import PRESETS
from backprop_playground.training.history import CAPACITY, History
from backprop_playground.training.timeline import MAX_SNAPSHOTS
from tests.specs import DIVERGING_SPEC, STATEFUL_SPEC, make_network


def get_first_layer_weights(run):
    return run.weights[0]["weights"]


@pytest.mark.parametrize(
    ("patch", "keeps_weights"),
    [
        ({"seed": 1}, False),
        ({"network": {"init": {"kind": "he"}}}, False),
        ({"training": {"precision": "float64"}}, False),
        ({"network": make_network(6, 5)}, False),
        ({"data": {"name": "iris"}}, False),
        ({"data": {"name": "moons", "samples": 90}}, True),
        ({"data": {"inputs": [[0, 0], [1, 1]], "targets": ["a", "b"]}}, True),
        ({"network": make_network(6, 4, activation="relu", batch_norm=True)}, True),
        ({"training": {"optimizer": "adam", "learning_rate": 0.1, "batch_size": "full"}}, True),
    ],
)
def test_patch_keeps_weights_only_when_compatible(patch, keeps_weights):
    run = Run()
    run.train(updates=60)
    before = get_first_layer_weights(run)
    run.patch(patch)
    assert run.status()["updates"] == (60 if keeps_weights else 0)
    assert np.array_equal(
        get_first_layer_weights(run),
        before if keeps_weights else get_first_layer_weights(Run(run.spec)),
    )
    assert run.train(2)["state"] == "paused"


def test_reverted_edit_does_not_change_training():
    edited, untouched = Run(STATEFUL_SPEC), Run(STATEFUL_SPEC)
    edited.train(updates=4)
    edited.patch({"training": {"l2": 0.5}})
    edited.patch({"training": {"l2": STATEFUL_SPEC["training"]["l2"]}})
    assert edited.train(updates=9) == untouched.train(updates=13)


def test_patch_replaces_data_for_new_source_and_resets_null_fields():
    run = Run({"data": {"name": "moons", "noise": 0.3}, "training": {"l2": 0.1}})
    run.patch({"data": {"samples": 100}})
    assert run.spec.data.noise == 0.3
    run.patch({"data": {"name": "spiral"}, "training": {"l2": None}})
    assert (run.spec.data.noise, run.spec.data.samples, run.spec.training.l2) == (0, 500, 0)


def test_patch_defers_batch_size_and_resets_optimizer_state():
    run = Run({"training": {"optimizer": "momentum"}})
    run.train(updates=5)
    run.patch({"training": {"batch_size": 125, "optimizer": "nesterov"}})
    assert not run.model.trainer.optimizer_state[0].any()
    assert [run.train(1)["updates"] for _ in range(2)] == [25, 27]


def test_diverged_run_resumes_after_weights_are_set():
    run = Run(DIVERGING_SPEC)
    initial_weights = run.weights
    assert run.train(50)["state"] == "diverged"
    run.weights = initial_weights
    run.patch({"training": {"learning_rate": 0.001}})
    assert run.train(50)["train_loss"] < 0.01


def test_seek_restores_snapshot_and_spec_and_retrains_identically():
    run = Run(STATEFUL_SPEC)
    early, late = run.train(5), run.train(5)
    run.train(3)
    run.patch({"training": {"learning_rate": 0.5}})
    latest = run.train(updates=7)
    run.seek_epoch(5)
    assert run.status() == early
    run.seek_epoch(999)
    assert run.status() == latest
    run.seek_epoch(5)
    assert run.train(5) == late
    assert (run.history["epoch"].tolist(), run.marks) == (list(range(11)), [])


def test_history_is_bounded_and_preserves_spikes():
    history, epochs = History(), 1_000_000
    spikes = {
        123: (9, 1, 1, 1, 1, 1),
        400_001: (1, 8, 1, 1, 1, 1),
        600_007: (1, 1, 1, 1, 0.5, 1),
        777_777: (1, 1, 0.1, 0.2, 1, 1),
    }
    for epoch in range(epochs):
        history.add_row(epoch, spikes.get(epoch, (1,) * 6))
    retained = {int(row[0]): tuple(row[1:]) for row in history.rows}
    assert len(retained) <= CAPACITY
    assert spikes.items() <= retained.items()
    assert np.diff(list(retained)).max() < epochs / 100


def test_timeline_is_bounded_and_spans_run():
    run = Run({"data": {"name": "xor_gate"}})
    run.train(5000)
    epochs = [snapshot.epoch for snapshot in run.timeline.snapshots]
    assert len(epochs) <= MAX_SNAPSHOTS
    assert np.diff([*epochs, 5000]).max() <= 5000 / 30
    assert epochs[:3] == [0, 1, 2]


def test_large_dataset_is_scored_on_subset_unless_exact():
    run = Run({"data": {"samples": 6000}, "network": make_network(900, 900)})
    subset_status, exact = run.status(), run.status(exact=True)
    assert (subset_status["subset"], exact["subset"]) == (True, False)
    predicted_classes = run.predict(run.data["test"]["inputs"])[:, 0] >= 0.5
    assert exact["test_accuracy"] == (predicted_classes == run.data["test"]["targets"]).mean()
    assert subset_status["test_accuracy"] == pytest.approx(exact["test_accuracy"], abs=0.05)


def train_and_get_accuracies(name, seed_count, epochs):
    resolved_spec = Run(PRESETS[name].spec).model.resolved_spec
    ensemble = resolved_spec.create_trainer(
        [resolved_spec.spec.apply_patch({"seed": seed}) for seed in range(seed_count)]
    )
    while ensemble.epoch < epochs:
        ensemble.run_updates(1000)
    return resolved_spec.create_scorer(ensemble.network)()[:, 1, -1]


def test_default_preset_converges_within_five_seconds_for_every_seed():
    assert (
        train_and_get_accuracies("circle", 500, 5 * PRESETS["circle"].epochs_per_second).min()
        >= 0.95
    )


def test_spiral_preset_reaches_98_percent_accuracy():
    assert (train_and_get_accuracies("spiral", 20, 500) >= 0.98).sum() >= 19


@pytest.mark.parametrize("name", [name for name in PRESETS if PRESETS[name].epochs_per_second])
def test_preset_succeeds_only_if_recommended(name):
    preset = PRESETS[name]
    run = Run(preset.spec)
    status = run.train(6 * preset.epochs_per_second)
    scores = run.history["test_accuracy" if status["test_loss"] else "train_accuracy"]
    succeeds = status["test_loss"] < 0.02 if np.isnan(scores[-1]) else scores[-5:].min() >= 0.9
    assert succeeds == preset.is_recommended
