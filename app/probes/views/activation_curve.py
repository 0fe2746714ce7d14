"""The activation function of one layer and its derivative, sampled for plotting."""

from typing import Any

import numpy as np
from pydantic import Field

from ...nn.activations import record_activation
from ...nn.program import Program
from ...nn.tape import Tape
from ...schema.fields import StrictModel
from ...text import UserError
from ...training.run import TrainingRun
from ...training.weights import check_unit

_POINT_COUNT = 241


class Params(StrictModel):
    layer: int = Field(1, ge=1)
    limit: float = Field(4, gt=0, le=1e6)
    """z ranges from -limit to limit."""


@np.errstate(all="ignore")
def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    """`activation` is f(`z`), and `derivative` is f'(`z`)."""
    check_unit(run.model.network, params.layer, 0)
    layer = run.model.network.architecture.layers[params.layer - 1]
    if layer.activation == "softmax" or layer.is_pooling:
        raise UserError("chain.errors.no_curve", field="layer", layer=params.layer)
    tape, backward = Tape((), _POINT_COUNT, float, None), Program(float)
    z = tape.allocate_tensor((1,))
    z.value[0] = np.linspace(-params.limit, params.limit, _POINT_COUNT)
    a, derivative = record_activation(tape, z, layer.activation, layer.slope, False)
    tape.backward_functions[-1](backward)
    tape.forward.run()
    backward.run()
    return {"z": z.value[0], "activation": a.value[0], "derivative": derivative[0]}
