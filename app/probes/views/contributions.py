"""A fitted curve, decomposed into the contributions of the last hidden layer's units."""

from typing import Any

import numpy as np
from pydantic import Field

from ...schema.fields import StrictModel
from ...text import UserError
from ...training.mixture_spec import reject_mixture
from ...training.run import TrainingRun
from ..grid import Grid

MAX_UNITS = 256


class Params(StrictModel):
    size: int = Field(120, ge=2, le=200)
    """Points along the curve."""


def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    """`parts[j]` is w_j a_j(x). Their sum plus `bias` is `curve`, in the dataset's units."""
    model = run.model
    reject_mixture(model.network.architecture)
    data, architecture = model.data, model.network.architecture
    is_curve = not data.classes and data.inputs.shape[1] == 1 and architecture.shapes[-1] == (1,)
    if (
        not is_curve
        or architecture.output != "linear"
        or not 0 < architecture.shapes[-2][0] <= MAX_UNITS
    ):
        raise UserError("workshop.errors.curve", most=MAX_UNITS)
    grid, last_hidden_layer = (
        Grid.get_cached(model, (0,), params.size),
        len(architecture.layers) - 1,
    )
    (weights,) = model.network.layers[-1]["weights"]
    scaling = data.target_scaling
    return {
        "x": np.linspace(*data.bounds[0], params.size),
        "weights": weights[:-1].copy(),
        "parts": scaling.scale
        * weights[:-1, np.newaxis]
        * grid.compute_heatmaps([(last_hidden_layer, slice(None))]),
        "bias": float(scaling.invert(weights[-1:])[0]),
        "curve": scaling.invert(grid.evaluator.compute_outputs()[1][0]),
    }
