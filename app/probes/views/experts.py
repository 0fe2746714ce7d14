"""A mixture of experts over a grid: the gate's partition, and each expert's surface or curve."""

from typing import Any

import numpy as np
from pydantic import Field

from ...text import UserError
from ...training.run import TrainingRun
from ..grid import Axes, Grid
from ..quantization import QuantizedArray

FRAME_INTERVAL = 2
_MAX_VALUES = 200_000


class Params(Axes):
    size: int = Field(32, ge=2, le=200)
    """Points per axis. Reduced for a network with many outputs."""


def _compute_shares(run: TrainingRun) -> list[float]:
    """Return each expert's mean responsibility for the training rows."""
    responsibilities = []
    for propagation, valid_columns, _ in run.model.split_evaluators["train"]:
        assert propagation.mixture
        propagation.mixture.loss_program.run()
        responsibilities.append(propagation.mixture.responsibilities[:, valid_columns].copy())
    return list(np.concatenate(responsibilities, axis=1).mean(axis=1).tolist())


@np.errstate(all="ignore")
def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    """`gate` holds g, and `fields[k]` is expert k's `field`, as in the boundary view."""
    model = run.model
    architecture, axes = model.network.architecture, params.resolve_axes(model.data)
    if architecture.expert_count == 1:
        raise UserError("experts.errors.single")
    size = min(params.size, int((_MAX_VALUES / architecture.shapes[-2][0]) ** 0.5))
    grid, is_curve = Grid.get_cached(model, axes, size), len(axes) == 1
    shows_z = bool(model.data.classes) and not is_curve
    gates, outputs = [], []
    for propagation, valid_columns, _ in grid.evaluator:
        mixture = propagation.mixture
        assert mixture
        gates.append(mixture.gate[:, valid_columns].copy())
        values = mixture.expert_z if shows_z else mixture.expert_outputs
        outputs.append(values[..., valid_columns].copy())
    gate, fields = (
        grid.reshape_to_grid(np.concatenate(chunks, axis=-1)) for chunks in (gates, outputs)
    )
    if shows_z and fields.shape[1] > 1:
        fields -= fields.mean(axis=1, keepdims=True)
    return {
        "axes": axes,
        "gate": gate if is_curve else QuantizedArray(gate),
        "fields": [field if is_curve else QuantizedArray(field) for field in fields],
        "shares": _compute_shares(run),
    }
