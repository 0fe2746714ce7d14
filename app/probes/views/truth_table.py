"""Every unit's z and a for each row of a small training set, with the target class."""

from typing import Any

import numpy as np

from ...nn.losses import predict_classes
from ...schema.fields import StrictModel
from ...text import UserError
from ...training.run import TrainingRun
from ..trace import propagate_rows

MAX_ROWS = 256
MAX_UNITS = 256

Params = StrictModel


def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    """`layers` starts at the first hidden layer. `z` and `a` are indexed [row][unit]."""
    model = run.model
    data, architecture = model.data, model.network.architecture
    if not data.classes or len(data.train) > MAX_ROWS or architecture.activation_count > MAX_UNITS:
        raise UserError("workshop.errors.table", rows=MAX_ROWS, units=MAX_UNITS)
    propagation = propagate_rows(model, model.network, data.train)
    predicted_classes = predict_classes(architecture.output, propagation.output.z.value).astype(int)
    targets = data.targets[data.train]
    return {
        "inputs": data.inputs[data.train].tolist(),
        "targets": targets.tolist(),
        "layers": [
            {"z": layer.z.value.T.tolist(), "a": layer.a.value.T.tolist()}
            for layer in propagation.layers
        ],
        "picked": predicted_classes.tolist(),
        "wrong": int(np.count_nonzero(predicted_classes != targets)),
    }
