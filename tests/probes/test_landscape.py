import numpy as np
import pytest

from backprop_playground import Run
from backprop_playground.probes.landscape import Params, compute_landscape_incrementally
from backprop_playground.text import UserError
from tests.probes.view_helpers import compute_view, create_trained_run
from tests.specs import STATEFUL_SPEC, make_network

WEIGHT, BIAS = {"layer": 1, "unit": 2, "source": 1}, {"layer": 3, "unit": 0}


def test_grid_loss_matches_loss_with_weights_set():
    run = create_trained_run({}, 10)
    result = compute_view(run, "landscape", weights=[WEIGHT, BIAS], size=9)
    assert result["path"]["x"][0] == pytest.approx(Run().weights[0]["weights"][2, 1])
    assert result["path"]["y"][-1] == pytest.approx(run.weights[2]["biases"][0])
    for row, column in [(0, 0), (2, 7), (8, 3)]:
        weights = run.weights
        weights[0]["weights"][2, 1], weights[2]["biases"][0] = result["x"][column], result["y"][row]
        run.weights = weights
        assert result["loss"][row, column] == pytest.approx(run.scores[0], rel=1e-4)


def test_path_is_exact_for_two_parameters():
    run = create_trained_run({"data": {"name": "sine"}, "network": make_network()}, 12)
    result = compute_view(run, "landscape")
    assert result["variance_shown"] == pytest.approx(1)
    assert result["path"]["epochs"] == list(range(13))
    assert result["path"]["loss"] == pytest.approx(run.history["train_loss"], rel=1e-4)


def test_plane_is_principal_plane_and_grid_contains_path():
    run = create_trained_run({}, 60)
    result = compute_view(run, "landscape", size=9)
    offsets = [snapshot.trainer_state.arrays["parameters"] for snapshot in run.timeline.snapshots]
    eigenvalues = np.linalg.svd(np.array(offsets) - run.model.network.parameters).S ** 2
    assert result["variance_shown"] == pytest.approx(
        eigenvalues[:2].sum() / eigenvalues.sum(), rel=1e-4
    )
    assert result["path"]["loss"][-1] == pytest.approx(run.scores[0], rel=1e-4)
    for axis in "xy":
        assert result[axis][0] < result["path"][axis].min() < result["path"][axis].max()
        assert result["path"][axis].max() < result[axis][-1]


def test_landscape_reports_two_largest_weight_changes():
    run = create_trained_run({}, 1)
    weights = run.weights
    weights[2]["biases"][0] += 9
    weights[0]["weights"][2, 1] -= 5
    run.weights = weights
    assert compute_view(run, "landscape", size=3)["moved_most"] == [BIAS | {"source": None}, WEIGHT]


def test_incremental_landscape_is_unaffected_by_training():
    run = create_trained_run(STATEFUL_SPEC, 5)
    expected, task = compute_view(run, "landscape"), compute_landscape_incrementally(run, Params())
    with pytest.raises(StopIteration) as stopped:
        while True:
            next(task)
            run.train(1)
    assert run.status()["epoch"] > 6
    assert stopped.value.value["loss"].tolist() == expected["loss"].tolist()


def test_first_direction_is_gradient_before_training():
    loss = compute_view(Run(), "landscape", size=3, reach=0.1)["loss"]
    assert abs(loss[1, 2] - loss[1, 0]) > 5 * abs(loss[2, 1] - loss[0, 1])


@pytest.mark.parametrize(
    ("other", "field"),
    [
        (WEIGHT, "weights"),
        ({"layer": 4, "unit": 0}, "layer"),
        ({"layer": 1, "unit": 6}, "unit"),
        ({"layer": 1, "unit": 0, "source": 2}, "source"),
    ],
)
def test_landscape_rejects_missing_or_duplicate_weight(other, field):
    with pytest.raises(UserError) as raised:
        compute_view(Run(), "landscape", weights=[WEIGHT, other])
    assert raised.value.field == field
