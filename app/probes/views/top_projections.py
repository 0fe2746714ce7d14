"""The top patches of one filter or dense unit, each with its projection to the pixels."""

from typing import Any

import numpy as np

from ...nn.propagation import Propagation
from ...training.run import TrainingRun
from ..deconvnet import find_strongest_cells, project_cells
from . import top_patches

FRAME_INTERVAL = top_patches.FRAME_INTERVAL
Params = top_patches.Params


@np.errstate(all="ignore")
def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    """The result of `top_patches`, with `projections` shaped like its `pixels`."""
    view = top_patches.compute_view(run, params)
    pixels = view["pixels"]
    propagation = Propagation(run.model.network, len(pixels))
    propagation.inputs.value[...] = pixels.reshape(len(pixels), -1).T / view["white"]
    propagation.forward.run()
    cells = find_strongest_cells(propagation, params.layer, params.unit)
    projections = project_cells(propagation, params.layer, params.unit, cells)
    return view | {"projections": projections.reshape(pixels.shape)}
