from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from backprop_playground import Run
from backprop_playground.probes.views import contributions, regions, truth_table
from backprop_playground.text import UserError
from backprop_playground.workshop import (
    Polygon,
    TruthTable,
    build_polygon_spec,
    build_truth_table_spec,
)
from tests.specs import make_network

SQUARE = [[0, 0], [2, 0], [2, 2], [0, 2]]


def predict_truth_table(outputs):
    rows = list(product((0, 1), repeat=len(outputs).bit_length() - 1))
    return Run(build_truth_table_spec(TruthTable(outputs=outputs))).predict(rows)[:, 0].tolist()


def compute_area(vertices):
    x, y = np.transpose(vertices)
    return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2


@pytest.mark.parametrize("rows", [2, 4, 8])
def test_truth_table_network_is_exact_for_up_to_three_inputs(rows):
    for outputs in map(list, product((0, 1), repeat=rows)):
        assert predict_truth_table(outputs) == outputs


@given(st.lists(st.integers(0, 1), min_size=16, max_size=16))
def test_truth_table_network_is_exact_for_four_inputs(outputs):
    assert predict_truth_table(outputs) == outputs


@given(st.sets(st.integers(0, 71), min_size=3, max_size=16), st.sampled_from([1, -1]))
def test_polygon_network_classifies_exactly_the_polygon(steps, direction):
    angles = np.radians(5 * np.array(sorted(steps)))[::direction]
    vertices = np.c_[3 * np.cos(angles) + 1, 2 * np.sin(angles) - 0.5]
    run = Run(build_polygon_spec(Polygon(vertices=vertices.tolist(), extent=5)))
    midpoints = (vertices + np.roll(vertices, 1, axis=0)) / 2
    assert run.predict(np.r_[vertices, midpoints]).all()
    assert not run.predict(midpoints + 0.01 * (midpoints - vertices.mean(axis=0))).any()
    polygons = regions.compute_view(run, regions.Params())["pieces"]
    assert sum(compute_area(polygon["corners"]) for polygon in polygons) == pytest.approx(100)
    inside = sum(compute_area(polygon["corners"]) for polygon in polygons if polygon["picked"])
    assert inside == pytest.approx(compute_area(vertices), abs=1e-6)


@pytest.mark.parametrize(
    ("vertices", "code", "field"),
    [
        ([[0, 0], [4, 0], [1, 1], [0, 4]], "dent", "vertices.2"),
        ([[0, 0], [2, 2], [2, 0], [0, 2]], "crossed", "vertices"),
        ([[0, 3], [2, -3], [-3, 1], [3, 1], [-2, -3]], "crossed", "vertices"),
        ([[0, 0], [1, 1], [2, 2]], "flat", "vertices"),
        ([*SQUARE, [0, 0]], "repeated", "vertices.0"),
    ],
)
def test_non_convex_polygon_is_rejected(client, vertices, code, field):
    problem = client.post("/api/specs/from-polygon", json={"vertices": vertices}).json()
    assert (problem["code"], problem["field"]) == (f"workshop.errors.{code}", field)


def test_generated_specs_create_valid_sessions(server, client):
    spec = client.post("/api/specs/from-truth-table", json={"outputs": [0, 1, 1, 0]}).json()["spec"]
    table = client.post(f"{server.create_session(spec)}/views/truth_table").json()
    assert table["layers"][0]["a"] == [[0, 0], [1, 0], [0, 1], [0, 0]]
    assert (table["picked"], table["wrong"]) == ([0, 1, 1, 0], 0)
    spec = client.post("/api/specs/from-polygon", json={"vertices": SQUARE}).json()["spec"]
    prediction_response = client.post(
        f"{server.create_session(spec)}/predict", json={"inputs": [[1, 1], [3, 1]]}
    )
    assert prediction_response.json()["labels"] == [1, 0]
    for outputs in ([], [1], [0, 1, 1], [0, 2], [0] * 32):
        response = client.post("/api/specs/from-truth-table", json={"outputs": outputs})
        assert response.status_code == 422


def test_linear_unit_boundary_is_at_output_one_half():
    weights = {"layers": [{"weights": [[1, 0]], "biases": [0.25]}]}
    network = {"hidden": [], "output": "linear", "weights": weights}
    run = Run({"data": {"name": "xor_gate"}, "network": network})
    result = regions.compute_view(run, regions.Params(bounds=[0, 1]))
    assert result["lines"] == [[1, 0, -0.25]]
    areas = {polygon["picked"]: compute_area(polygon["corners"]) for polygon in result["pieces"]}
    assert areas == {0: 0.25, 1: 0.75}


def test_contributions_sum_to_prediction():
    run = Run({"data": {"name": "sine"}, "network": make_network(4, 5)})
    run.train(20)
    result = contributions.compute_view(run, contributions.Params())
    predicted = run.predict(result["x"][:, np.newaxis])[:, 0]
    assert result["parts"].shape == (5, 120)
    np.testing.assert_allclose(result["parts"].sum(axis=0) + result["bias"], predicted, atol=1e-5)
    np.testing.assert_allclose(result["curve"], predicted, atol=1e-5)


@pytest.mark.parametrize("view", [contributions, regions, truth_table])
def test_view_error_states_requirements(view):
    with pytest.raises(UserError, match="need"):
        view.compute_view(Run({"data": {"samples": 2000}}), view.Params())
