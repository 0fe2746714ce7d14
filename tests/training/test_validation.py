"""The validation split, early stopping, class weights and stratified subsets."""

import numpy as np
import pytest
from sklearn.metrics import r2_score, root_mean_squared_error
from sklearn.utils.class_weight import compute_sample_weight

from backprop_playground import Run
from backprop_playground.data.sampling import sample_indices
from backprop_playground.experiments.ensemble import EnsembleRun
from backprop_playground.experiments.planning import plan_experiment
from backprop_playground.experiments.schema import Experiment
from backprop_playground.text import UserError
from tests.specs import make_network

OVERFITTING_SPEC = {
    "data": {"name": "gaussians", "samples": 120, "noise": 0.9, "validation_fraction": 0.2},
    "network": make_network(16, 16, batch_norm=True),
    "training": {"optimizer": "adam", "learning_rate": 0.01, "early_stopping": {"patience": 8}},
}


def make_imbalanced_data(*class_sizes):
    labels = np.repeat(np.arange(len(class_sizes)), class_sizes)
    inputs = np.random.default_rng(0).normal(labels[:, np.newaxis], 1, (len(labels), 2))
    return {"inputs": inputs.tolist(), "targets": labels.tolist()}


@pytest.mark.parametrize("name", ["iris", "digits", "sine"])
def test_validation_rows_come_from_training_rows(name):
    plain, split = (
        Run({"data": {"name": name, "test_fraction": 0.2, "validation_fraction": share}}).model.data
        for share in (0, 0.2)
    )
    assert np.array_equal(split.test, plain.test)
    assert len(split.validation) == round(0.2 * len(split.inputs))
    assert sorted([*split.train, *split.validation]) == sorted(plain.train)
    if split.classes:
        counts = np.bincount(split.targets[split.validation])
        assert np.abs(counts - np.bincount(split.targets) / 5).max() <= 1.5


def test_ordered_validation_rows_precede_test_rows():
    data = {"task": "regression", "inputs": [[x] for x in range(10)], "targets": list(range(10))}
    splits = Run({"data": data | {"test_fraction": 0.2, "validation_fraction": 0.3}}).data
    assert splits["validation"]["targets"].ravel().tolist() == [5, 6, 7]


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ({"data": {"validation_fraction": 0.5}}, "data.validation_fraction"),
        ({"data": {"name": "xor_gate", "validation_fraction": 0.2}}, "data.validation_fraction"),
        ({"training": {"early_stopping": {}}}, "training.early_stopping"),
        (
            {"data": {"name": "sine"}, "training": {"class_weights": "balanced"}},
            "training.class_weights",
        ),
    ],
)
def test_inapplicable_setting_is_rejected(spec, field):
    with pytest.raises(UserError) as error:
        Run(spec)
    assert error.value.field == field


def test_early_stopping_restores_weights_of_best_epoch():
    run = Run(OVERFITTING_SPEC)
    status = run.train(500)
    best_epoch = int(run.history["validation_loss"].argmin())
    assert (status["state"], status["best_epoch"]) == ("converged", best_epoch)
    assert status["epoch"] == best_epoch + 8 > 8
    assert f"epoch {best_epoch} " in status["message"]
    reference = Run(OVERFITTING_SPEC)
    assert reference.train(best_epoch)["validation_loss"] == status["validation_loss"]
    assert np.array_equal(run.model.network.parameters, reference.model.network.parameters)


def test_early_stopping_survives_saving_rewinding_and_edits(tmp_path):
    expected = Run(OVERFITTING_SPEC).train(500)
    run = Run(OVERFITTING_SPEC)
    run.train(expected["epoch"] - 3)
    run.save(tmp_path / "run.backprop")
    run = Run.load(tmp_path / "run.backprop")
    assert run.train(500) == expected
    run.seek_epoch(expected["epoch"] - 2)
    assert run.train(500) == expected
    run.patch({"training": {"learning_rate": 0}})
    resumed = run.train(500)
    assert resumed["epoch"] >= expected["epoch"] + 8
    assert resumed["validation_loss"] <= expected["validation_loss"]


def test_ensemble_stops_each_network_like_a_single_run(tmp_path):
    training = OVERFITTING_SPEC["training"] | {"precision": "float64"}
    spec = OVERFITTING_SPEC | {"training": training}
    plan = plan_experiment(Experiment(spec=spec, seeds=3, epochs=300), tmp_path, 1)
    ensemble = EnsembleRun(plan, 0, tmp_path)
    while not ensemble.is_finished:
        ensemble.advance(0.005)
        if not ensemble.is_finished:
            ensemble = EnsembleRun(plan, 0, tmp_path, ensemble.dump_checkpoint())
    for seed in range(3):
        run = Run(spec | {"seed": seed})
        assert run.train(300)["epoch"] == ensemble.outcomes.epochs[seed] < 300
        assert ensemble.outcomes.scores[seed] == pytest.approx(run.scores)


@pytest.mark.parametrize("output", ["auto", "softmax", "tanh", "linear"])
@pytest.mark.parametrize("class_sizes", [(30, 5), (30, 8, 3)])
def test_class_weights_match_scikit_learn(output, class_sizes):
    data = make_imbalanced_data(*class_sizes)
    spec = {"data": data, "network": {"output": output}}
    plain, weighted = Run(spec), Run(spec | {"training": {"class_weights": "balanced"}})
    losses = [plain.trace(row)["loss"] for row in range(sum(class_sizes))]
    expected = np.mean(compute_sample_weight("balanced", data["targets"]) * losses)
    assert weighted.status()["train_loss"] == pytest.approx(expected, rel=1e-5)
    assert weighted.gradient_check()["passed"]


def test_status_has_majority_baseline():
    assert Run({"data": make_imbalanced_data(30, 10)}).status()["train_baseline"] == 0.75


def test_status_has_r2_and_rmse():
    run = Run({"data": {"name": "cones"}})
    status, test = run.train(3), run.data["test"]
    pair = test["targets"], run.predict(test["inputs"])
    assert status["test_r2"] == pytest.approx(r2_score(*pair), abs=1e-5)
    assert status["test_rmse"] == pytest.approx(root_mean_squared_error(*pair), rel=1e-5)
    assert status["validation_r2"] is status["test_baseline"] is None


def test_subset_keeps_class_proportions_and_rare_classes():
    labels = np.append(np.arange(2000) % 2, 2)
    assert np.bincount(labels[sample_indices(2001, 101, labels)]).tolist() == [50, 50, 1]


def test_large_network_is_scored_on_both_alternating_classes():
    data = {"inputs": [[row % 2] for row in range(2000)], "targets": [0, 1] * 1000}
    model = Run({"data": data, "network": make_network(1100, 1100)}).model
    rows = model.resolved_spec.evaluation_rows["train"]
    assert np.bincount(model.data.targets[rows]).tolist() == [500, 500]
