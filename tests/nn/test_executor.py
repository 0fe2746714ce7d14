"""The native executor gives the bits of the Python replay."""

import numpy as np
import pytest

from backprop_playground.nn import program as program_module
from backprop_playground.nn.activations import ACTIVATIONS
from backprop_playground.nn.optimizers import OPTIMIZERS
from backprop_playground.nn.program import Program
from backprop_playground.training.run import TrainingRun
from tests.nn.image_specs import IMAGE_LAYER_CASES, make_digits_spec

pytestmark = pytest.mark.skipif(
    program_module.EXECUTOR_NAME != "native", reason="The native executor is not built."
)


@pytest.fixture(autouse=True)
def compile_on_first_run(monkeypatch):
    monkeypatch.setattr(program_module, "_REPLAYS_BEFORE_COMPILING", 0)


def make_random_spec(seed):
    rng = np.random.default_rng(seed)

    def choose(*options):
        return options[rng.integers(len(options))]

    batch_size = choose(1, 2, 7, 10, 33, "full")
    training = {
        "optimizer": choose(*OPTIMIZERS),
        "learning_rate": choose(0.003, 0.03, 3),
        "batch_size": batch_size,
        "precision": choose("float32", "float64"),
        "loss": choose("auto", "squared"),
        "l1": choose(0, 0.001),
        "l2": choose(0, 0.01),
    }
    if seed < len(IMAGE_LAYER_CASES):
        layers = list(IMAGE_LAYER_CASES.values())[seed]
        return make_digits_spec(*layers, **training | {"batch_size": choose(2, 16)})
    hidden = [
        {
            "units": choose(1, 2, 3, 8, 17, 70),
            "activation": choose(*ACTIVATIONS),
            "dropout": choose(0, 0, 0.3),
            "dropconnect": choose(0, 0, 0.2),
            "batch_norm": batch_size != 1 and choose(False, False, True),
        }
        for _ in range(rng.integers(4))
    ]
    data = choose(
        {"name": "spirals", "samples": 62},
        {"name": "spirals", "samples": 90, "classes": 3},
        {"name": "plane", "samples": 40},
    )
    return {"seed": seed, "data": data, "network": {"hidden": hidden}, "training": training}


def train_and_dump(resolved_spec, ensemble):
    trainer = resolved_spec.create_trainer(ensemble)
    for limit in (1, 3, 8, 8):
        trainer.run_updates(limit)
    state = trainer.get_state()
    arrays = state.arrays | {"scores": resolved_spec.create_scorer(trainer.network)()}
    # The sign and payload of a NaN carry no meaning.
    return state.values, {
        name: np.where(np.isnan(array), np.nan, array).tobytes() for name, array in arrays.items()
    }


@pytest.mark.parametrize("seed", range(100))
def test_random_spec_trains_to_same_bits(seed, monkeypatch, tmp_path):
    resolved_spec = TrainingRun(make_random_spec(seed), tmp_path).model.resolved_spec
    spec = resolved_spec.spec
    ensemble = [spec, spec.apply_patch({"seed": 1000})] if seed % 4 == 3 else []
    native_result = train_and_dump(resolved_spec, ensemble)
    monkeypatch.setattr(program_module, "EXECUTOR_NAME", "Python")
    assert native_result == train_and_dump(resolved_spec, ensemble)


def test_overlapping_and_casting_calls_keep_numpy_semantics():
    values, is_large = np.arange(6.0), np.empty(6)
    program = Program(float)
    program(np.add, values[:-1], values[:-1], out=values[1:])
    program(np.greater, values, 3, out=is_large)
    program.run()
    assert values.tolist() == [0, 0, 2, 4, 6, 8]
    assert is_large.tolist() == [0, 0, 0, 1, 1, 1]


def test_count_and_calls_recorded_after_a_run():
    total = np.zeros(1)
    program = Program(float)
    program(np.add, total, 1, out=total)
    program.run()
    program(np.add, total, 10, out=total)
    program.run()
    program.run(1)
    assert total.tolist() == [13]


def test_error_in_python_call_propagates():
    program = Program(float)
    program(int, "not a number")
    with pytest.raises(ValueError, match="not a number"):
        program.run()
