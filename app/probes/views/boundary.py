"""The output layer over a grid: the decision surface, or the fitted curve."""

from typing import Any

import numpy as np
from pydantic import Field

from ...nn.losses import predict_classes
from ...training.run import TrainingRun
from ..grid import Axes, Grid
from ..quantization import QuantizedArray

_MAX_VALUES = 200_000


class Params(Axes):
    size: int = Field(48, ge=2, le=200)
    """Points per axis. Reduced for a network with many outputs."""


def _get_grid(run: TrainingRun, params: Params) -> Grid:
    axes = params.resolve_axes(run.model.data)
    (output_count,) = run.model.network.architecture.shapes[-1]
    size = min(params.size, int((_MAX_VALUES / output_count) ** 0.5))
    return Grid.get_cached(run.model, axes, size)


def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    """`field` is a for regression, and z for classification (for a sharp interpolated boundary)."""
    grid = _get_grid(run, params)
    z, a = map(grid.reshape_to_grid, grid.evaluator.compute_outputs())
    axes = params.resolve_axes(run.model.data)
    if len(axes) == 1:
        return {"axes": axes, "field": a}
    if not run.model.data.classes:
        return {"axes": axes, "field": QuantizedArray(a, companding=0.5)}
    # Softmax is invariant to a common offset, so centre z to improve quantization precision.
    return {"axes": axes, "field": QuantizedArray(z - z.mean(axis=0) if len(z) > 1 else z)}


def compute_plot_data(run: TrainingRun, params: Params) -> dict[str, Any]:
    """`outputs[k][row][column]` is output k at (x[column], y[row]), in the dataset's units."""
    data, grid = run.model.data, _get_grid(run, params)
    z, a = grid.evaluator.compute_outputs()
    axes = params.resolve_axes(data)
    axis_values = {
        name: np.linspace(*data.bounds[axis], grid.shape[0])
        for name, axis in zip("xy", axes, strict=False)
    }
    if not data.classes:
        return {
            "axes": axes,
            **axis_values,
            "outputs": grid.reshape_to_grid(data.target_scaling.invert(a.T).T),
        }
    predicted_classes = predict_classes(run.model.network.architecture.output, z).astype(int)
    return {
        "axes": axes,
        **axis_values,
        "outputs": grid.reshape_to_grid(a),
        "classes": data.classes,
        "picked": grid.reshape_to_grid(predicted_classes),
    }
