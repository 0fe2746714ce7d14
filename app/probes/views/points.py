"""The samples to plot, on the selected axes."""

from typing import Any

import numpy as np

from ...data.dataset import Dataset
from ...nn.program import Array
from ...training.run import TrainingRun
from ..grid import Axes

MAX_POINTS = 1000

Params = Axes


def get_version(run: TrainingRun) -> object:
    return run.model.data


def _describe_split(data: Dataset, rows: Array, axes: list[int]) -> dict[str, Any]:
    indices = data.sample_indices(rows, MAX_POINTS)
    plotted_rows = rows[indices]
    coordinates = data.inputs[plotted_rows][:, axes]
    targets = data.targets[plotted_rows]
    return {
        "indices": indices,
        "places": np.where(np.isnan(coordinates), data.encoding.fill_values[axes], coordinates),
        "targets": targets if data.classes else data.target_scaling.apply(targets)[:, 0],
    }


def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    """Point i of a split is its row `indices[i]`. Regression targets are in network units."""
    data = run.model.data
    axes = list(params.resolve_axes(data))
    return {
        "axes": axes,
        "train": _describe_split(data, data.train, axes),
        "test": _describe_split(data, data.test, axes),
    }
