"""A small heatmap of each unit's output, for layers of at most `widest` units."""

from typing import Any

from pydantic import Field

from ...training.run import TrainingRun
from ..grid import Axes, Grid
from ..quantization import QuantizedArray

FRAME_INTERVAL = 6
IS_DEFERRABLE = True


class Params(Axes):
    size: int = Field(14, ge=2, le=48)
    widest: int = Field(10, ge=1, le=16)
    """Layers with more units than this are omitted."""


def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    """`pictures` concatenates the heatmaps of all units in `layers`. Layer 0 is the input."""
    model = run.model
    axes, shapes = params.resolve_axes(model.data), model.network.architecture.shapes
    layers = [index for index, (units,) in enumerate(shapes) if 0 < units <= params.widest]
    if not layers:
        return {"layers": [], "pictures": None}
    grid = Grid.get_cached(model, axes, params.size)
    heatmaps = grid.compute_heatmaps([(layer, slice(None)) for layer in layers])
    return {"layers": layers, "pictures": QuantizedArray(heatmaps, companding=1.5)}
