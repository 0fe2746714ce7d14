import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from backprop_playground import Run
from backprop_playground.nn.optimizers import OPTIMIZERS
from backprop_playground.text import UserError
from tests.nn.image_specs import make_conv, make_digits_spec, make_pool
from tests.specs import DIVERGING_SPEC, MAZUR_SPEC, STATEFUL_SPEC


def create_float64_run(**training):
    return Run(
        STATEFUL_SPEC
        | {"training": STATEFUL_SPEC["training"] | {"precision": "float64"} | training}
    )


def test_trace_route_matches_mazur_example(server, client):
    result = client.post(f"{server.create_session(MAZUR_SPEC)}/trace", json={"sample": 0}).json()
    hidden, output = result["layers"]
    assert result["loss"] == pytest.approx(0.298371109, abs=1e-9)
    assert result["loss_after"] == pytest.approx(0.2804714468, abs=1e-9)
    assert_allclose(hidden["z"], [0.3775, 0.3925])
    assert_allclose(output["a"], [0.75136507, 0.772928465], atol=1e-9)
    assert output["delta"][0] == pytest.approx(-0.138498562, abs=1e-9)
    assert output["weight_gradients"][0][0] == pytest.approx(0.082167041, abs=1e-9)
    assert output["bias_gradients"][0] == pytest.approx(0.138498562, abs=1e-9)
    assert_allclose(
        [layer["update"]["weights"]["after"] for layer in result["layers"]],
        [
            [[0.149780716, 0.19956143], [0.24975114, 0.29950229]],
            [[0.35891648, 0.408666186], [0.511301270, 0.561370121]],
        ],
        atol=5e-9,
    )


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_update_terms_sum_to_next_update(optimizer, precision):
    run = create_float64_run(optimizer=optimizer, precision=precision)
    # Crosses an epoch boundary, where the rows are reshuffled and the learning rate changes.
    for _ in range(5):
        result = run.trace(batch="next")
        run.train(updates=1)
        for layer, weights in zip(result["layers"], run.weights, strict=True):
            for name, stages in layer["update"].items():
                assert_array_equal(stages["after"], weights[name])
                assert_array_equal(stages["before"] + stages["change"], weights[name])
                term_sum = stages["samples"] + stages["penalty"] + stages["optimizer"]
                assert_allclose(term_sum, stages["change"], atol=1e-7)
                assert optimizer != "sgd" or not stages["optimizer"].any()
            weight_stages = layer["update"]["weights"]
            penalty_gradient = 0.01 * weight_stages["before"] + 0.001 * np.sign(
                weight_stages["before"]
            )
            assert_allclose(weight_stages["penalty"], -result["rate"] * penalty_gradient, atol=1e-9)
            assert_allclose(
                weight_stages["samples"], -result["rate"] * layer["weight_gradients"], atol=1e-8
            )


def test_batch_trace_is_consistent_with_masks_normalization_and_shortcut():
    run = create_float64_run()
    run.train(updates=6)
    result = run.trace(batch="next")
    first, second, output = result["layers"]
    w1, w2, w3 = run.weights
    inputs = run.data["train"]["inputs"][result["samples"]]
    assert_allclose(result["inputs"], run.model.data.encoding(inputs))
    assert_allclose(result["kept_inputs"], result["inputs"] * result["input_mask"])
    masked_weights = w1["weights"] * first["dropconnect_mask"]
    assert_allclose(first["z"], result["kept_inputs"] @ masked_weights.T + w1["biases"])
    assert_allclose(second["mean"], second["weighted"].mean(axis=0))
    assert_allclose(second["z"], w2["gamma"] * second["normalized"] + w2["beta"])
    assert_allclose(second["a"], second["activated"] * second["dropout_mask"] + first["a"])
    assert_allclose(output["delta"], result["targets"] - output["a"])
    assert_allclose(second["error"], output["delta"] @ w3["weights"])
    assert_allclose(
        second["delta"], second["error"] * second["dropout_mask"] * second["derivative"]
    )
    assert_allclose(first["error"], second["weighted_delta"] @ w2["weights"] + second["error"])
    assert_allclose(
        first["weight_gradients"],
        -first["delta"].T
        @ result["kept_inputs"]
        / result["batch_size"]
        * first["dropconnect_mask"],
    )


@pytest.mark.parametrize("split", ["train", "test"])
def test_sample_trace_uses_evaluation_mode(split):
    run = create_float64_run()
    run.train(epochs=2)
    result = run.trace(np.int64(7), part=split)
    assert_allclose(result["layers"][-1]["a"], run.predict(run.data[split]["inputs"][7:8])[0])
    assert_array_equal(result["layers"][1]["mean"], run.weights[1]["mean"])
    assert "dropout_mask" not in result["layers"][1]


def test_trace_preserves_feature_map_shapes(server, client):
    session = server.create_session(make_digits_spec(make_conv(3, 3), make_pool("max", 2, 2)))
    maps, pooled, _ = client.post(f"{session}/trace", json={"sample": 4}).json()["layers"]
    assert np.shape(maps["weight_gradients"]) == (3, 1, 3, 3)
    assert_array_equal(np.reshape(maps["a"], (3, 3, 2, 3, 2)).max(axis=(2, 4)), pooled["a"])
    assert pooled["weight_gradients"] == []


def test_truncated_trace_has_full_batch_gradient(server, client):
    session = server.create_session({"training": {"batch_size": "full"}})
    truncated, complete = (
        client.post(f"{session}/trace", json={"batch": "next", "listed": listed}).json()
        for listed in (3, 1000)
    )
    assert (len(truncated["samples"]), len(complete["samples"])) == (3, complete["batch_size"])
    assert truncated["layers"][0]["z"] == complete["layers"][0]["z"][:3]
    assert truncated["layers"][0]["update"] == complete["layers"][0]["update"]


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"sample": 1}, "sample"),
        ({"sample": -1}, "sample"),
        ({"sample": 0, "part": "test"}, "sample"),
        ({"sample": 0, "batch": "next"}, "batch"),
        ({"batch": "last"}, "batch"),
    ],
)
def test_invalid_request_error_names_field(server, client, body, field):
    response = client.post(f"{server.create_session(MAZUR_SPEC)}/trace", json=body)
    assert (response.status_code, response.json()["field"]) == (422, field)


def test_diverged_run_traces_sample_but_rejects_next_batch():
    run = Run(DIVERGING_SPEC)
    assert run.train(epochs=50)["state"] == "diverged"
    assert len(run.trace(0)["layers"]) == 2
    with pytest.raises(UserError, match="diverged"):
        run.trace(batch="next")
