import numpy as np
import pytest

from backprop_playground import Run
from backprop_playground.probes.hints import find_hint
from backprop_playground.text import LANGUAGES
from tests.specs import make_network


def make_clusters(class_sizes, column_count, spread):
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat(np.arange(len(class_sizes)), class_sizes))
    centres = rng.normal(0, spread, (len(class_sizes), column_count))
    return {"inputs": rng.normal(centres[labels]).tolist(), "targets": labels.tolist()}


def apply_hint(run, expected_fault):
    hint = find_hint(run)
    assert hint.fault == expected_fault
    assert all("{" not in hint.evidence.translate(language) for language in LANGUAGES)
    run.patch(hint.patch, hint.reset)


def test_narrow_layer_is_widened():
    run = Run({"data": make_clusters([20] * 20, 16, 1)})
    assert run.train(40)["train_accuracy"] < 0.8
    apply_hint(run, "narrow")
    assert run.train(40)["train_accuracy"] > 0.9


def test_rare_class_gets_class_weights():
    run = Run({"data": make_clusters([376, 24], 2, 1)})
    status = run.train(30)
    assert status["train_accuracy"] == pytest.approx(status["train_baseline"], abs=0.01)
    apply_hint(run, "imbalanced")
    run.train(30)
    train = run.data["train"]
    assert (run.predict(train["inputs"])[train["targets"] == 1] > 0.5).mean() > 0.5
    assert find_hint(run) is None


def test_batch_norm_on_pairs_gets_larger_batches():
    run = Run({"network": make_network(6, 4, batch_norm=True), "training": {"batch_size": 2}})
    run.train(10)
    apply_hint(run, "small_batch")
    assert run.train(60)["train_accuracy"] > 0.9


@pytest.mark.parametrize("activation", ["tanh", "relu", "sigmoid"])
@pytest.mark.parametrize("optimizer", ["sgd", "momentum", "adam"])
@pytest.mark.parametrize("name", ["spiral", "iris"])
def test_rate_of_ten_is_not_blamed_on_its_symptoms(name, optimizer, activation):
    run = Run(
        {
            "data": {"name": name},
            "network": make_network(6, 4, activation=activation),
            "training": {"learning_rate": 10, "optimizer": optimizer},
        }
    )
    faults = set()
    for epochs in (3, 7, 30):
        status = run.train(epochs)
        if hint := find_hint(run):
            faults.add(hint.fault)
    assert faults == {"rate_high"} or (not faults and status["train_accuracy"] > 0.9)


def test_remedy_that_changes_nothing_is_not_offered():
    schedule = {"kind": "cosine", "epochs": 5}
    run = Run({"training": {"learning_rate": 1e-4, "schedule": schedule}})
    run.train(40)
    assert find_hint(run) is None
