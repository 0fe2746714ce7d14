"""One unit in detail: a large heatmap of its output, its bias and its incoming weights."""

from typing import Any

from pydantic import Field

from ...training.mixture_spec import reject_mixture
from ...training.run import TrainingRun
from ...training.weights import check_unit
from ..grid import Axes, Grid
from ..quantization import QuantizedArray


class Params(Axes):
    layer: int = Field(1, ge=0)
    """0 is the input."""
    unit: int = Field(0, ge=0)


def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    model, layer, unit = run.model, params.layer, params.unit
    reject_mixture(model.network.architecture)
    check_unit(model.network, layer, unit)
    grid = Grid.get_cached(model, params.resolve_axes(model.data), 48)
    heatmap = QuantizedArray(
        grid.compute_heatmaps([(layer, slice(unit, unit + 1))]), companding=1.5
    )
    view = {"layer": layer, "unit": unit, "picture": heatmap}
    if layer == 0:
        return view
    *weights, bias = model.network.layers[layer - 1]["weights"][unit].tolist()
    return view | {"weights": weights, "bias": bias}
