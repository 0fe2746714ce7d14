import numpy as np
import pytest

from backprop_playground import Run
from backprop_playground.text import UserError


def create_run(formula, **fields):
    return Run({"data": {"name": "formula", "formula": formula, "range": [1, 3], **fields}})


@pytest.mark.parametrize(
    ("formula", "function"),
    [
        ("1/x", lambda x: 1 / x),
        ("sin(x1)*x2", lambda x1, x2: np.sin(x1) * x2),
        ("-x^2 + 2**-x - 1 - 1e-1", lambda x: -(x**2) + 2**-x - 1.1),
        ("2^x^2 / 4 / ln(e + pi)", lambda x: 2 ** (x**2) / 4 / np.log(np.e + np.pi)),
        ("x2", lambda x1, x2: x2),
        ("-" * 199 + "x", lambda x: -x),
    ],
)
def test_targets_follow_formula(formula, function):
    train = create_run(formula).data["train"]
    assert 1 <= train["inputs"].min() < train["inputs"].max() <= 3
    np.testing.assert_allclose(train["targets"][:, 0], function(*train["inputs"].T))


def test_noise_is_relative_to_target_deviation():
    train = create_run("100*x", noise=0.2, samples=4000).data["train"]
    expected = 100 * train["inputs"]
    assert (train["targets"] - expected).std() / expected.std() == pytest.approx(0.2, rel=0.1)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("2x", "character 2"),
        ("", "cannot be read"),
        ("sin(x", "cannot be read"),
        ("x.real", "character 2"),
        ("open(x)", "“open” is unknown"),
        ("x + x1", "“x” is unknown"),
        ("sqrt(x - 2)", "undefined or too large at x = 1."),
        ("9^9^9^9", "too large"),
    ],
)
def test_invalid_formula_is_rejected(formula, message):
    with pytest.raises(UserError, match=message) as error:
        create_run(formula)
    assert error.value.field == "data.formula"


def test_run_with_edited_formula_can_be_saved(tmp_path):
    run = create_run("1/x")
    run.train(2)
    run.patch({"data": {"formula": "exp(-x) * 2.5"}})
    expected = run.train(2)
    run.save(tmp_path / "run.backprop")
    assert Run.load(tmp_path / "run.backprop").status() == expected
