"""Each layer's weight matrix, with the biases as its last column."""

from typing import Any

import numpy as np

from ...nn.program import Array
from ...schema.fields import StrictModel
from ...training.run import TrainingRun
from ..quantization import QuantizedArray

FRAME_INTERVAL = 3
_MAX_SIDE = 24

Params = StrictModel


def _describe_layer(matrix: Array) -> dict[str, Any]:
    """A large matrix is subsampled. `strides` gives the row and column strides."""
    unit_count, source_count = len(matrix), matrix.shape[1] - 1
    if max(unit_count, source_count) <= _MAX_SIDE:
        return {"strides": (1, 1), "matrix": matrix[np.newaxis]}
    row_stride, column_stride = (-(-side // _MAX_SIDE) or 1 for side in (unit_count, source_count))
    sampled = matrix[::row_stride, [*range(0, source_count, column_stride), source_count]]
    return {
        "strides": (row_stride, column_stride),
        "matrix": QuantizedArray(sampled[np.newaxis], companding=1.5),
    }


def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    return {"layers": [_describe_layer(layer["weights"]) for layer in run.model.network.layers]}
