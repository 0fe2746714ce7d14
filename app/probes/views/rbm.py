"""One layer of a pre-trained stack, in pixels: its filters, reconstructions and Gibbs chains."""

from typing import Any

import numpy as np
from pydantic import Field

from ...nn.program import Array, Program
from ...nn.rbm import RBM, record_sample, record_upward_pass
from ...schema.fields import Seed, StrictModel
from ...text import UserError
from ...training.pretraining import describe_progress
from ...training.run import TrainingRun
from ..image_input import get_input_shape
from ..quantization import QuantizedArray

FRAME_INTERVAL = 3
MAX_UNITS = 32
SAMPLE_COUNT = 8
CHAIN_COUNT = 3
CHAIN_STEPS = (1, 2, 5, 10, 20, 50, 100)


class Params(StrictModel):
    layer: int | None = Field(None, ge=1)
    """The hidden layer, from 1. Null follows the layer that is being pre-trained."""
    seed: Seed = 0
    """Selects the images, and seeds the chains."""


def _project_to_pixels(rbms: list[RBM], hidden: Array) -> Array:
    """Pass probabilities from the top of `rbms` down to the inputs, and return one row each."""
    program = Program(hidden.dtype)
    for rbm in reversed(rbms):
        visible = rbm.create_visible_buffer(hidden.shape[-1])
        rbm.record_visible(program, hidden, visible)
        hidden = visible[:-1]
    program.run()
    return hidden.T


def _run_gibbs_chains(rbm: RBM, visible: Array, rng: np.random.Generator) -> Array:
    """Alternately sample h and compute v. Return v at `CHAIN_STEPS`, as (units, chains * steps)."""
    program = Program(visible.dtype)
    hidden, uniforms = (rbm.create_hidden_buffer(visible.shape[-1]) for _ in range(2))
    rbm.record_hidden(program, visible, hidden)
    record_sample(program, hidden, uniforms, hidden)
    rbm.record_visible(program, hidden, visible)
    states = []
    for step in range(1, CHAIN_STEPS[-1] + 1):
        rng.random(dtype=uniforms.dtype, out=uniforms)
        program.run()
        if step in CHAIN_STEPS:
            states.append(visible[:-1].copy())
    return np.stack(states, -1).reshape(len(visible) - 1, -1)


@np.errstate(all="ignore")
def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    """`errors` has each layer's reconstruction error by epoch. Images have pixels from 0 to 1.

    `chains` has, for each of the first `inputs`, one image for each of `steps`. Above the first
    layer, `filters` is the product of the weight matrices, which ignores the sigmoids.
    """
    if not (pretrainer := run.trainer.pretrainer):
        raise UserError("pretraining.errors.off")
    side, data = get_input_shape(run.model, 1)[-1], run.model.data
    layer = params.layer or describe_progress(pretrainer)["layer"]
    if layer > len(pretrainer.rbms):
        raise UserError("errors.invalid.less_than_equal", field="layer", le=len(pretrainer.rbms))
    *lower_rbms, rbm = rbms = pretrainer.rbms[:layer]

    rng, program = np.random.default_rng(params.seed), Program(rbm.weights.dtype)
    load_rows, inputs = pretrainer.create_input_loader(program, SAMPLE_COUNT)
    load_rows(rng.choice(data.test if len(data.test) else data.train, SAMPLE_COUNT))
    visible = record_upward_pass(program, lower_rbms, inputs)
    hidden = record_upward_pass(program, [rbm], visible)[:-1]
    program.run()
    chains = _run_gibbs_chains(rbm, visible[:, :CHAIN_COUNT].copy(), rng)
    filters = rbm.weights[:MAX_UNITS, :-1]
    for lower_rbm in reversed(lower_rbms):
        filters = filters @ lower_rbm.weights[:, :-1]

    def quantize_images(rows: Array, companding: float = 0) -> QuantizedArray:
        return QuantizedArray(rows.reshape(-1, side, side), companding)

    epochs, completed_errors = pretrainer.config.epochs, pretrainer.errors[: pretrainer.epoch]
    return {
        "layer": layer,
        "units": len(rbm.weights),
        "errors": [
            completed_errors[start : start + epochs].tolist()
            for start in range(0, pretrainer.epoch_count, epochs)
        ],
        "filters": quantize_images(filters, 0.5),
        "inputs": quantize_images(inputs[:-1].T),
        "reconstructions": quantize_images(_project_to_pixels(rbms, hidden)),
        "steps": list(CHAIN_STEPS),
        "chains": quantize_images(_project_to_pixels(lower_rbms, chains)),
    }
