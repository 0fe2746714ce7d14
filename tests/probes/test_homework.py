import json
from pathlib import Path

import numpy as np
import pytest

from backprop_playground import Run, check
from backprop_playground.text import UserError
from tests.specs import STATEFUL_SPEC, make_network

NOTEBOOK = Path(__file__).parents[2] / "examples" / "write-your-own-backprop.ipynb"


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def create_backprop(
    error=lambda a, y: a * (1 - a) * (y - a),
    backward=lambda delta, w, a: a * (1 - a) * (delta @ w),
    gradient=lambda delta, a: -delta.T @ a / len(a),
    bias=lambda delta: -delta.mean(axis=0),
):
    def backprop(weights, biases, x, y):
        outputs = [x]
        for w, b in zip(weights, biases, strict=True):
            outputs.append(sigmoid(outputs[-1] @ w.T + b))
        delta, gradients = error(outputs[-1], y), []
        for w, a in zip(weights[::-1], outputs[-2::-1], strict=True):
            gradients.insert(0, (gradient(delta, a), bias(delta)))
            delta = backward(delta, w, a)
        return zip(*gradients, strict=True)

    return backprop


def test_check_accepts_correct_function():
    assert check(create_backprop())
    assert check(create_backprop(bias=lambda delta: -delta.mean(axis=0)[:, None]))


@pytest.mark.parametrize(
    ("override", "layer", "mistakes"),
    [
        ({"error": lambda a, y: a * (1 - a) * (a - y)}, 3, "sign"),
        ({"error": lambda a, y: y - a}, 3, "missing_derivative"),
        ({"error": lambda a, y: 2 * a * (1 - a) * (y - a)}, 3, "half"),
        ({"error": lambda a, y: a * (1 - a) * (y - a) * 0.1}, 3, "factor"),
        ({"error": lambda a, y: a * np.nan}, 3, "not_finite"),
        ({"error": lambda a, y: y * a}, 3, "unknown"),
        ({"gradient": lambda delta, a: -delta.T @ a}, 3, "sum"),
        ({"gradient": lambda delta, a: -a.T @ delta / len(a)}, 3, "transposed"),
        ({"gradient": lambda delta, a: a.T @ delta}, 3, "transposed sign sum"),
        ({"gradient": lambda delta, a: -delta.T @ np.log(a / (1 - a) + 0j).real / 7}, 3, "z_for_a"),
        ({"bias": lambda delta: -delta.sum(axis=0)}, 3, "sum"),
        ({"bias": lambda delta: -delta}, 3, "shape"),
        ({"backward": lambda delta, w, a: delta @ w}, 2, "missing_derivative"),
        ({"backward": lambda delta, w, a: a * (delta @ w)}, 2, "a_for_derivative"),
        ({"backward": lambda delta, w, a: a * (1 - a) * (delta @ w.T)}, 2, "transposed_weights"),
        ({"backward": lambda d, w, a: sigmoid(a) * sigmoid(-a) * (d @ w)}, 2, "derivative_of_a"),
    ],
)
def test_check_reports_mistake_and_layer(override, layer, mistakes):
    for language in ("en", "zh"):
        result = check(create_backprop(**override), language=language)
        assert not result
        assert (result.layer, result.slips) == (layer, tuple(mistakes.split()))
        assert "{" not in str(result)


@pytest.mark.parametrize("answer", [None, 3, ([], []), ("ab", "cd"), [np.zeros((3, 3))] * 3])
def test_check_reports_malformed_return_value(answer):
    assert check(lambda *_: answer).slips == ("form",)


def test_check_uses_network_of_given_run():
    run = Run({"network": make_network(4, activation="sigmoid")})
    assert check(create_backprop(error=lambda a, y: y - a), run)
    assert check(create_backprop(), run).slips == ("extra_derivative",)
    with pytest.raises(UserError, match="plain dense"):
        check(create_backprop(), Run(STATEFUL_SPEC))


def run_notebook(transform_source):
    namespace = {}
    for cell in json.loads(NOTEBOOK.read_text(encoding="utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec(transform_source("".join(cell["source"])), namespace)
    return namespace


def test_starter_notebook_reports_unimplemented_layer():
    result = run_notebook(str)["verdict"]
    assert (result.layer, result.slips) == (2, ("zeros",))


def test_solved_notebook_matches_engine_on_xor():
    solution = "a * (1 - a) * (delta @ weights[layer])"
    namespace = run_notebook(lambda source: source.replace("np.zeros_like(a)", solution))
    assert namespace["verdict"]
    np.testing.assert_allclose(namespace["yours"], namespace["ours"], atol=1e-8)
    np.testing.assert_array_equal(namespace["yours"].round(), namespace["y"])
