"""Large calls run in blocks, with results that do not depend on the thread count."""

import numpy as np
import pytest

from backprop_playground import Run
from backprop_playground.nn import parallel
from backprop_playground.nn import program as program_module
from backprop_playground.nn.optimizers import OPTIMIZERS
from backprop_playground.nn.program import Program
from tests.specs import make_network


@pytest.mark.parametrize(
    ("left_shape", "right_shape"),
    [((801, 300), (300, 129)), ((129, 300), (300, 801)), ((1, 40, 300), (7, 300, 500))],
)
def test_blocks_compute_whole_product(left_shape, right_shape, monkeypatch):
    monkeypatch.setattr(parallel, "_thread_count", 3)
    rng = np.random.default_rng(0)
    left, right = rng.normal(size=left_shape), rng.normal(size=right_shape)
    expected = left @ right
    out = np.full_like(expected, np.nan)
    assert len(parallel.split_product(left, right, out)) > 1
    program = Program(float)
    program.record_matmul(left, right, out)
    program.run()
    np.testing.assert_allclose(out, expected, atol=1e-10)


def train_parameters(spec):
    run = Run(spec)
    run.train(updates=6)
    return run.model.network.parameters.tobytes()


def test_weights_do_not_depend_on_thread_count(monkeypatch):
    spec = {"network": make_network(400, 400), "training": {"batch_size": 125}}
    expected = train_parameters(spec)
    monkeypatch.setattr(parallel, "_thread_count", 3)
    assert train_parameters(spec) == expected


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_optimizer_in_blocks_gives_same_bits(optimizer, monkeypatch):
    spec = {"training": {"optimizer": optimizer, "l1": 0.001, "l2": 0.01}}
    expected = train_parameters(spec)
    monkeypatch.setattr(program_module, "_VECTOR_BLOCK_SIZE", 4)
    assert train_parameters(spec) == expected
