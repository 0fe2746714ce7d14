"""The adaptive rate, the linear schedule and Levenberg-Marquardt."""

import numpy as np
import pytest

from backprop_playground import Run
from backprop_playground.text import UserError

MARQUARDT = {"optimizer": "levenberg_marquardt"}
ADAPTIVE = {"schedule": {"kind": "adaptive"}}


def create_run(training, seed=0, name="sine"):
    data, network = {"name": name, "samples": 60}, {"hidden": [{"units": 4}]}
    return Run({"seed": seed, "data": data, "network": network, "training": training})


def test_linear_schedule_reaches_zero():
    run = create_run({"learning_rate": 0.04, "schedule": {"kind": "linear", "epochs": 4}})
    statuses = [run.train(1) for _ in range(5)]
    assert [status["current_rate"] for status in statuses] == pytest.approx(
        [0.03, 0.02, 0.01, 0, 0]
    )
    assert "rate of 0" in statuses[-1]["message"]


def test_adaptive_rate_follows_its_rule():
    options = {"batch_size": "full", "shuffle": False, "precision": "float64"}
    run, plain, rate = create_run(ADAPTIVE | options), create_run(options), 0.03
    factors = set()
    for _ in range(150):
        plain.patch({"training": {"learning_rate": rate}})
        weights, start_loss = plain.weights, plain.status()["train_loss"]
        ratio = plain.train(1)["train_loss"] / start_loss
        factor = 1.05 if ratio < 1 else 0.7 if ratio > 1.04 else 1
        if factor == 0.7:
            plain.weights = weights
        expected_rate, rate = rate * factor, run.train(1)["current_rate"]
        factors.add(factor)
        assert rate == pytest.approx(expected_rate)
    assert factors == {1.05, 1, 0.7}
    assert run.status()["train_loss"] == pytest.approx(plain.status()["train_loss"])


def test_adaptive_rate_recovers_from_overflow():
    run = create_run(ADAPTIVE | {"learning_rate": 1000.0, "batch_size": 1})
    start_loss, status = run.status()["train_loss"], run.train(60)
    assert status["state"] == "paused" and status["train_loss"] < start_loss


def test_adaptive_rate_keeps_weights_edited_within_epoch():
    run = create_run(ADAPTIVE | {"learning_rate": 0.0})
    run.train(updates=1)
    run.weights = [layer | {"biases": layer["biases"] + 9} for layer in run.weights]
    run.train(1)
    assert run.weights[1]["biases"] == 9


@pytest.mark.parametrize("seed", range(2))
def test_marquardt_fits_sine(seed):
    x = np.linspace(-3, 3, 60)
    data = {"task": "regression", "inputs": x, "targets": np.sin(2 * x)}
    network = {"hidden": [{"units": 8}], "init": {"kind": "uniform", "scale": 1, "bias": 0.5}}
    run = Run({"seed": seed, "data": data, "network": network, "training": MARQUARDT})
    status = run.train(200)
    assert status["train_loss"] < 1e-5 and status["updates"] == 200


def test_marquardt_step_solves_damped_system():
    training = MARQUARDT | {"l2": 0.1, "precision": "float64"}
    run = Run({"data": {"name": "plane"}, "network": {"hidden": []}, "training": training})
    (layer,), train = run.weights, run.data["train"]
    weights = np.append(layer["weights"], layer["biases"])
    jacobian = np.column_stack([train["inputs"], np.ones(250)])
    penalty = 250 * np.array([0.1, 0.1, 0])
    errors = train["targets"][:, 0] - jacobian @ weights
    change = np.linalg.solve(
        jacobian.T @ jacobian + np.diag(penalty + 0.001), jacobian.T @ errors - penalty * weights
    )
    assert run.train(1)["damping"] == pytest.approx(1e-4)
    (layer,) = run.weights
    np.testing.assert_allclose(np.append(layer["weights"], layer["biases"]), weights + change)


def test_switch_to_marquardt_within_epoch_takes_full_batches():
    run = create_run({}, name="spirals")
    start_loss = run.train(updates=1)["train_loss"]
    run.patch({"training": MARQUARDT})
    status = run.train(updates=5)
    assert status["epoch"] == 5 and status["train_loss"] < start_loss


@pytest.mark.parametrize("training", [MARQUARDT, ADAPTIVE | {"optimizer": "momentum"}])
def test_saved_run_resumes_exactly(training, tmp_path):
    run = create_run(training)
    run.train(updates=20)
    run.save(tmp_path / "run.backprop")
    assert Run.load(tmp_path / "run.backprop").train(30) == run.train(30)


@pytest.mark.parametrize("training", [MARQUARDT, ADAPTIVE | {"learning_rate": 0.5}])
def test_ensemble_matches_single_runs(training):
    runs = [create_run(training | {"precision": "float64"}, seed) for seed in range(3)]
    trainer = runs[0].model.resolved_spec.create_trainer([run.spec for run in runs])
    while trainer.epoch < 8:
        trainer.run_updates(100)
    for run, parameters in zip(runs, trainer.network.parameters, strict=True):
        run.train(8)
        np.testing.assert_allclose(parameters, run.model.network.parameters, atol=1e-7)


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        ({"network": {"hidden": [{"units": 30}] * 2}}, "at most 500 parameters"),
        ({"network": {"hidden": [{"dropout": 0.5}]}}, "network.hidden.0.dropout"),
        ({"network": {"experts": 2}}, "network.experts"),
        (
            {
                "data": {"samples": 20_000, "test_fraction": 0.0},
                "network": {"hidden": [{"units": 99}]},
            },
            "Jacobian",
        ),
    ],
)
def test_marquardt_rejects_unsuitable_spec(patch, message):
    with pytest.raises(UserError, match=message):
        create_run(MARQUARDT).patch(patch)
