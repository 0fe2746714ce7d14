import numpy as np
import pytest

from backprop_playground import Run
from backprop_playground.nn.activations import ACTIVATIONS
from backprop_playground.nn.optimizers import OPTIMIZERS
from backprop_playground.nn.propagation import Propagation
from backprop_playground.schema.spec import merge_patch
from tests.specs import DIVERGING_SPEC, STATEFUL_SPEC, make_network


def get_network_values(run: Run):
    network = run.model.network
    return np.concatenate([network.parameters, network.statistics])


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_slicing_and_resuming_preserve_weights(optimizer, tmp_path):
    spec = merge_patch(STATEFUL_SPEC, {"training": {"optimizer": optimizer}})
    unsliced, stepwise, resumed = Run(spec), Run(spec), Run(spec)
    unsliced.train(updates=23)
    for _ in range(23):
        stepwise.train(updates=1)
        resumed.train(updates=1)
        resumed.save(tmp_path / "run")
        resumed = Run.load(tmp_path / "run")
    assert not np.array_equal(get_network_values(unsliced), get_network_values(Run(spec)))
    for other in stepwise, resumed:
        assert np.array_equal(get_network_values(other), get_network_values(unsliced))
        assert np.array_equal(other.score_history.rows, unsliced.score_history.rows, equal_nan=True)


def compute_reference_changes(optimizer, gradients, rate):
    """Yield the change for each of `gradients`, by the documented formula of `optimizer`."""
    v = s = 0
    for t, g in enumerate(gradients, 1):
        if optimizer in ("momentum", "nesterov"):
            v = 0.9 * v + g
            yield -rate * (v if optimizer == "momentum" else g + 0.9 * v)
        elif optimizer == "adagrad":
            s += g**2
            yield -rate * g / (s**0.5 + 1e-10)
        elif optimizer == "rmsprop":
            s = 0.99 * s + 0.01 * g**2
            yield -rate * g / (s**0.5 + 1e-8)
        elif optimizer == "adam":
            v, s = 0.9 * v + 0.1 * g, 0.999 * s + 0.001 * g**2
            yield -rate * v / (1 - 0.9**t) / ((s / (1 - 0.999**t)) ** 0.5 + 1e-8)
        else:
            yield -rate * g


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_optimizer_and_penalty_match_reference_formulas(optimizer):
    x, y = np.array([1.0, -2.0, 0.5]), np.array([2.0, 1.0, -1.0])
    run = Run(
        {
            "data": {"task": "regression", "inputs": x[:, None].tolist(), "targets": y.tolist()},
            "network": {
                "hidden": [],
                "weights": {"layers": [{"weights": [[0.7]], "biases": [0.2]}]},
            },
            "training": {
                "optimizer": optimizer,
                "learning_rate": 0.1,
                "l1": 0.05,
                "l2": 0.3,
                "batch_size": "full",
                "precision": "float64",
            },
        }
    )
    expected = np.array([0.7, 0.2])

    def iter_gradients():
        for _ in range(6):
            w, b = expected
            residual = w * x + b - y
            yield np.array([(residual * x).mean() + 0.3 * w + 0.05 * np.sign(w), residual.mean()])

    for change in compute_reference_changes(optimizer, iter_gradients(), 0.1):
        expected += change
    run.train(6)
    assert get_network_values(run) == pytest.approx(expected, abs=1e-13)


@pytest.mark.parametrize(
    ("schedule", "multipliers"),
    [
        ({"kind": "constant"}, [1, 1, 1, 1, 1]),
        ({"kind": "step", "epochs": 2, "factor": 0.1}, [1, 1, 0.1, 0.1, 0.01]),
        ({"kind": "cosine", "epochs": 3}, [1, 0.75, 0.25, 0, 0]),
    ],
)
def test_schedule_scales_learning_rate(schedule, multipliers):
    # With input 0 and a large target, the bias changes by about rate * target per epoch.
    run = Run(
        {
            "data": {"task": "regression", "inputs": [[0]], "targets": [1e6]},
            "network": {"hidden": []},
            "training": {"learning_rate": 1e-6, "schedule": schedule, "precision": "float64"},
        }
    )
    biases = [run.train(1) and run.weights[0]["biases"][0] for _ in multipliers]
    assert np.diff(biases, prepend=0) == pytest.approx(multipliers, abs=1e-5)


@pytest.mark.parametrize(("normalized", "sizes"), [(False, [10, 10, 10, 1]), (True, [10, 10, 11])])
def test_trailing_sample_merges_into_previous_batch_only_with_batch_norm(normalized, sizes):
    model = Run({"data": {"samples": 62}, "network": make_network(3, batch_norm=normalized)}).model
    trainer, batches = model.trainer, []
    while trainer.epoch == 0:
        completed_before = trainer.batches.completed_count
        trainer.run_updates(1)
        completed_after, trainer.batches.completed_count = (
            trainer.batches.completed_count,
            completed_before,
        )
        batches.append(trainer.batches.get_next_batches(1)[0].tolist())
        trainer.batches.completed_count = completed_after
    assert [len(batch) for batch in batches] == sizes
    assert sorted(row for batch in batches for row in batch) == sorted(model.data.train)


def test_dropout_mask_has_unit_mean_and_configured_probability():
    model = Run({"network": make_network(200, dropout=0.2, dropconnect=0.7)}).model
    propagation = Propagation(model.network, 500, model.trainer.mask_rngs)
    propagation.sample_masks.run()
    units, weights = propagation.layers[0].dropout_mask, propagation.layers[0].dropconnect_mask
    assert (units == 0).mean() == pytest.approx(0.2, abs=0.01)
    assert units.mean() == pytest.approx(1, abs=0.01)
    assert (weights[:, :-1] == 0).mean() == pytest.approx(0.7, abs=0.07)
    assert (weights[:, -1] == 1).all()


@pytest.mark.parametrize(
    ("kind", "deviation"),
    [
        ("zero", 0),
        ("uniform", 0.5 / 3**0.5),
        ("normal", 0.5),
        ("xavier", (2 / 500) ** 0.5),
        ("he", (2 / 200) ** 0.5),
    ],
)
def test_initializer_has_expected_deviation_and_bias(kind, deviation):
    layer = Run(
        {"network": make_network(200, 300) | {"init": {"kind": kind, "bias": 0.25}}}
    ).weights[1]
    assert layer["weights"].std() == pytest.approx(deviation, rel=0.02)
    assert (layer["biases"] == 0.25).all()


def test_divergence_restores_last_finite_weights_for_any_slice_size():
    unsliced, stepwise = Run(DIVERGING_SPEC), Run(DIVERGING_SPEC)
    status = unsliced.train(50)
    assert status["state"] == "diverged"
    assert "learning rate of 1 " in status["message"]
    assert status["train_loss"] > 1e6
    for _ in range(status["updates"]):
        assert stepwise.train(updates=1)["state"] == "paused"
    assert np.array_equal(get_network_values(stepwise), get_network_values(unsliced))
    assert stepwise.train(updates=1)["state"] == "diverged"
    assert np.array_equal(get_network_values(stepwise), get_network_values(unsliced))
    assert np.isfinite(get_network_values(unsliced)).all()


def test_divergence_message_reports_excessive_l2_penalty():
    status = Run({"training": {"learning_rate": 1, "l2": 3}}).train(100)
    assert status["state"] == "diverged"
    assert "L2 penalty" in status["message"]


def test_target_loss_stops_at_the_first_epoch_that_reaches_it():
    run = Run({"training": {"target_loss": 0.1}})
    assert run.train(1000)["state"] == "converged"
    *earlier, last = run.history["train_loss"]
    assert last <= 0.1 < min(earlier)


def test_ensemble_matches_individual_runs():
    spec = merge_patch(STATEFUL_SPEC, {"training": {"precision": "float64"}})
    runs = [
        Run(merge_patch(spec, {"seed": seed, "training": {"learning_rate": rate}}))
        for seed, rate in [(1, 0.01), (2, 0.03), (2, 0.001)]
    ]
    ensemble = runs[0].model.resolved_spec.create_trainer([run.spec for run in runs])
    while ensemble.epoch < 5:
        ensemble.run_updates(100)
    for run, parameters in zip(runs, ensemble.network.parameters, strict=True):
        run.train(5)
        assert parameters == pytest.approx(run.model.network.parameters, abs=1e-7)


def test_gathered_batches_match_single_updates():
    # An epoch is 125 batches, which is more than are gathered at once.
    unsliced, stepwise = (Run({"training": {"batch_size": 2}}) for _ in range(2))
    unsliced.train(updates=140)
    for _ in range(140):
        stepwise.train(updates=1)
    assert np.array_equal(get_network_values(stepwise), get_network_values(unsliced))


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("batch_size", [10, 200])
def test_shared_activation_arena_matches_separate_buffers(activation, batch_size):
    training = {"batch_size": batch_size, "precision": "float64"}
    run = Run({"network": make_network(4, 4, 3, 4, 4, activation=activation), "training": training})
    ensemble = run.model.resolved_spec.create_trainer([run.spec])
    run.train(epochs=2)
    while ensemble.epoch < 2:
        ensemble.run_updates(100)
    assert ensemble.network.parameters[0] == pytest.approx(get_network_values(run), abs=1e-12)
