"""Experiment planning, and the equivalence of ensemble runs and single runs."""

from math import sqrt

import numpy as np
import pytest

from backprop_playground import Run
from backprop_playground.experiments import results
from backprop_playground.experiments.ensemble import EnsembleRun
from backprop_playground.experiments.outcomes import ExperimentSnapshot
from backprop_playground.experiments.planning import plan_experiment
from backprop_playground.experiments.schema import Experiment
from backprop_playground.schema.fields import parse_model
from backprop_playground.schema.spec import merge_patch
from backprop_playground.text import UserError
from backprop_playground.training.history import SCORE_NAMES
from backprop_playground.training.weights import to_public_arrays
from tests.specs import DIVERGING_SPEC, MAZUR_SPEC, STATEFUL_SPEC, make_network

LEARNING_RATE_PATH = "training.learning_rate"
FLOAT64_SPEC = merge_patch(STATEFUL_SPEC, {"training": {"precision": "float64"}})
XOR = {
    "data": {"name": "xor_gate"},
    "network": make_network(2, activation="sigmoid") | {"init": {"kind": "uniform", "scale": 1}},
    "training": {"loss": "squared", "learning_rate": 2, "batch_size": "full", "shuffle": False},
}


@pytest.fixture
def create_plan(tmp_path):
    return lambda core_count=1, **body: plan_experiment(
        parse_model(Experiment, body), tmp_path, core_count
    )


@pytest.fixture
def train_plan(tmp_path):
    def train_plan(plan):
        runs = [EnsembleRun(plan, ensemble, tmp_path) for ensemble in range(len(plan.stacks))]
        for run in runs:
            run.advance(float("inf"))
        return ExperimentSnapshot(
            "done", plan.dump(), dict(enumerate(run.dump_outcomes() for run in runs))
        )

    return train_plan


def assert_matches_single_run(result, epochs):
    single_run = Run(result["spec"]).train(epochs)
    assert single_run["state"] == result["state"].replace("done", "paused")
    assert (single_run["epoch"], single_run["updates"]) == (result["epoch"], result["updates"])
    for score in SCORE_NAMES:
        expected = np.nan if single_run[score] is None else single_run[score]
        assert result[score] == pytest.approx(expected, rel=1e-9, nan_ok=True)


def test_ensemble_weights_match_single_runs_with_shuffle_dropout_and_batch_norm(
    create_plan, tmp_path
):
    vary = {LEARNING_RATE_PATH: [0.01, 0.03], "training.l2": [0, 0.01]}
    plan = create_plan(spec=FLOAT64_SPEC, vary=vary, seeds=2, epochs=12)
    assert plan.stacks == [list(range(8))]
    ensemble = EnsembleRun(plan, 0, tmp_path)
    ensemble.advance(float("inf"))
    network = ensemble.trainer.network
    for model_index in range(8):
        single_run = Run(plan.get_spec(model_index))
        single_run.train(12)
        model_layers = [
            {name: array[model_index] for name, array in layer.items()} for layer in network.layers
        ]
        ensemble_layers = to_public_arrays(model_layers, network.architecture.weight_shapes)
        for actual, expected in zip(ensemble_layers, single_run.weights, strict=True):
            for name in expected:
                np.testing.assert_allclose(actual[name], expected[name], rtol=0, atol=1e-9)


def test_ensemble_curve_matches_single_run(create_plan, train_plan):
    vary = {"training.optimizer": ["sgd", "nesterov"]}
    snapshot = train_plan(create_plan(spec=FLOAT64_SPEC, vary=vary, seeds=2, epochs=50))
    result = results.build_run_report(snapshot, 3)
    assert (result["seed"], result["spec"]["training"]["optimizer"]) == (4, "nesterov")
    single_run = Run(result["spec"])
    single_run.train(50)
    epochs = result["history"]["epoch"]
    assert (epochs[0], epochs[-1]) == (0, 50)
    for score in SCORE_NAMES:
        np.testing.assert_allclose(
            result["history"][score], single_run.history[score][epochs], 1e-9
        )


def test_convolutional_ensemble_matches_single_run(create_plan, train_plan):
    hidden = [{"type": "conv", "filters": 2, "size": 3}, {"type": "pool"}]
    spec = {
        "data": {"name": "digits"},
        "network": {"hidden": hidden},
        "training": {"precision": "float64", "batch_size": 200},
    }
    plan = create_plan(spec=spec, vary={"network.hidden.*.activation": ["tanh"]}, seeds=2, epochs=1)
    assert plan.stacks == [[0, 1]]
    assert_matches_single_run(results.build_report(train_plan(plan))["runs"][1], 1)


def test_diverged_run_does_not_affect_other_runs(create_plan, train_plan):
    spec = merge_patch(DIVERGING_SPEC, {"training": {"precision": "float64"}})
    plan = create_plan(spec=spec, vary={LEARNING_RATE_PATH: [1e-7, 0.003, 1]}, seeds=2, epochs=5)
    assert len(plan.stacks) == 1
    snapshot = train_plan(plan)
    report = results.build_report(snapshot)
    assert [run["state"] for run in report["runs"]] == ["done"] * 4 + ["diverged"] * 2
    for run in report["runs"][:4]:
        assert_matches_single_run(run, 5)
    for run in report["runs"][4:]:
        assert run["updates"] == Run(run["spec"]).train(5)["updates"]
    assert [group["verdict"] for group in report["groups"]] == ["too_slow", "best", "divergent"]
    assert results.build_curves(snapshot)["groups"][2]["train_loss"]["median"][-1] == np.inf


def test_target_loss_stops_runs_individually(create_plan, train_plan):
    vary = {"training.target_loss": [1.2, 1.1, 0, None]}
    report = results.build_report(
        train_plan(create_plan(spec=FLOAT64_SPEC, vary=vary, seeds=2, epochs=30))
    )
    assert {run["state"] for run in report["runs"]} == {"converged", "done"}
    for run in report["runs"]:
        assert_matches_single_run(run, 30)
        assert run["succeeded"] == (run["state"] == "converged")


def test_ensemble_resumed_after_every_slice_gives_same_result(create_plan, train_plan, tmp_path):
    # Some runs diverge between two scored epochs, and must still report the exact update.
    spec = merge_patch(DIVERGING_SPEC, {"data": {"samples": 40}, "network": {"input_dropout": 0.1}})
    plan = create_plan(
        spec=spec, vary={LEARNING_RATE_PATH: [0.003, 0.07, 0.1, 1]}, seeds=3, epochs=120
    )
    run, slice_count = EnsembleRun(plan, 0, tmp_path), 0
    while not run.is_finished:
        run = EnsembleRun(plan, 0, tmp_path, run.dump_checkpoint())
        run.advance(0)
        slice_count += 1
    assert slice_count >= 120
    assert run.dump_outcomes() == train_plan(plan).ensemble_outcomes[0]


def test_xor_success_rate_matches_reference(create_plan, train_plan):
    plan = create_plan(spec=XOR, vary={"network.width": [2, 4]}, seeds=200, epochs=5000)
    groups = results.build_report(train_plan(plan))["groups"]
    for group, reference in zip(groups, (164, 199), strict=True):
        pooled = (group["succeeded"] + reference) / 400
        assert abs(group["succeeded"] - reference) <= 1.96 * sqrt(400 * pooled * (1 - pooled))
        assert group["interval"][0] < group["share"] <= group["interval"][1]


def test_summary_quartiles_match_numpy(create_plan, train_plan):
    snapshot = train_plan(
        create_plan(spec=STATEFUL_SPEC, vary={"training.batch_size": [10, 31]}, seeds=6, epochs=4)
    )
    report, curves = results.build_report(snapshot), results.build_curves(snapshot)
    expected = np.quantile([run["test_loss"] for run in report["runs"][:6]], [0.25, 0.5, 0.75])
    assert list(report["groups"][0]["test_loss"].values()) == pytest.approx(expected)
    assert [band[-1] for band in curves["groups"][0]["test_loss"].values()] == pytest.approx(
        expected
    )
    # Of 31 rows in batches of 10, the last is merged into the previous batch.
    assert [group["updates"][-1] for group in curves["groups"]] == [12, 4]
    assert [report["runs"][run]["updates"] for run in (0, 6)] == [12, 4]


def test_wilson_interval():
    assert results.compute_wilson_interval(50, 100) == pytest.approx((0.4038, 0.5962), abs=1e-4)
    assert results.compute_wilson_interval(10, 10) == pytest.approx((0.7225, 1), abs=1e-4)


def test_plan_groups_runs_that_differ_only_in_per_model_fields(create_plan):
    vary = {"training.l1": [0, 0.1], "network.hidden.*.activation": ["relu", "tanh"]}
    assert create_plan(vary=vary, seeds=2).stacks == [[0, 1, 4, 5], [2, 3, 6, 7]]
    assert [len(ensemble) for ensemble in create_plan(core_count=2, seeds=100).stacks] == [50, 50]


def test_overrides_set_shapes_layers_and_grouped_fields(create_plan):
    def get_layer_values(variant, name):
        return [layer[name] for layer in variant.spec["network"]["hidden"]]

    grid = create_plan(vary={"network.width": [3], "network.depth": [0, 1, 3]}).variants
    assert [get_layer_values(variant, "units") for variant in grid] == [[], [3], [3, 3, 3]]
    both = {"training.l2": 0.1, "network.hidden.1.dropout": 0.2}
    plain, changed = create_plan(vary={"settings": [{}, both]}).variants
    assert (get_layer_values(plain, "dropout"), plain.spec["training"]["l2"]) == ([0, 0], 0)
    assert (get_layer_values(changed, "dropout"), changed.spec["training"]["l2"]) == ([0, 0.2], 0.1)
    (noisy,) = create_plan(vary={"data.noise": [0.3], "data.name": ["moons"]}).variants
    assert (noisy.spec["data"]["name"], noisy.spec["data"]["noise"]) == ("moons", 0.3)
    assert create_plan(spec={"seed": 2**32 - 1}, seeds=2).get_spec(1)["seed"] == 0


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ({"seeds": 600, "vary": {LEARNING_RATE_PATH: [0.1, 0.2]}}, "1,200 runs (2 × 600 seeds)"),
        ({"seeds": 1000, "epochs": 100_000}, "1,000 runs of 100,000 epochs are an estimated"),
        ({"vary": {"a": [1], "b": [1], "c": [1]}}, "at most 2"),
        ({"vary": {LEARNING_RATE_PATH: []}}, "at least 1"),
        ({"vary": {LEARNING_RATE_PATH: [0.1, -1]}}, "training.learning_rate = -1"),
        ({"vary": {"training.speed": [1]}}, "no such field"),
        ({"vary": {"network.hidden.*.colour": [1]}}, "no such field"),
        ({"vary": {"network.hidden.2.units": [1]}}, "There are 2 hidden layers"),
        ({"vary": {"network.depth": [10**9]}}, "at most 32"),
        ({"vary": {"settings": [3]}}, "object of dotted paths"),
        ({"vary": {"training.target_loss": [10**30]}}, "64-bit"),
        ({"spec": MAZUR_SPEC, "vary": {"network.width": [3]}}, "shape 3 × 2"),
        ({"spec": MAZUR_SPEC, "success": {"train_accuracy": 1}}, "no accuracy"),
        ({"success": {}}, "either"),
        (
            {"spec": {"data": {"inputs": [[0.123456789]] * 4000, "targets": [0, 1] * 2000}}}
            | {"seeds": 1000},
            "MB",
        ),
    ],
)
def test_invalid_experiment_error_states_cause(create_plan, body, expected):
    with pytest.raises(UserError) as raised:
        create_plan(**body)
    assert expected in raised.value.translate()
    assert raised.value.translate("zh") != raised.value.translate()
