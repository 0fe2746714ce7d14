"""A small sample of each built-in data set, for its thumbnail on the page."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ..nn.program import Array
from .built_in import BUILT_IN_DATASETS, BuiltInDataset
from .dataset import Dataset
from .encoding import DEFAULT_FEATURES
from .generated import GeneratorOptions

_POINT_COUNT = 110
_GRID_STEPS = 60
# Precomputed for the bundled tables, so that server start-up does not import scikit-learn.
_PRECOMPUTED_PATH = Path(__file__).with_name("bundled_thumbnails.json")


def _select_discriminative_columns(inputs: Array, labels: Array) -> list[int]:
    """Return the two columns with the highest ratio of between-class to total variance."""
    means = np.array([inputs[labels == label].mean(axis=0) for label in np.unique(labels)])
    return sorted(np.argsort(means.var(axis=0) / inputs.var(axis=0))[-2:].tolist())


def build_thumbnail(entry: BuiltInDataset) -> dict[str, Any]:
    options = GeneratorOptions(np.random.default_rng(0), _POINT_COUNT, noise=0, classes=3, bits=4)
    data = Dataset(entry.create_table(options), 0, 0, DEFAULT_FEATURES)
    low, high = np.transpose(data.bounds)
    coordinates = (data.inputs - low) / (high - low)
    targets = data.targets if data.classes else data.targets[:, 0]
    axes = (
        _select_discriminative_columns(coordinates, targets) if entry.group == "tables" else [0, 1]
    )
    if coordinates.shape[1] == 1:
        coordinates = np.column_stack([coordinates, 0.5 + targets / 3])
    elif entry.group == "logic" and len(coordinates) == coordinates.shape[1]:
        # One-hot rows are drawn as a diagonal.
        coordinates = np.column_stack([(targets + 1) / (len(coordinates) + 1)] * 2)
    elif entry.group == "logic" and coordinates.shape[1] > 2:
        # Half of the bits encode x and the other half y, as in a Karnaugh map.
        halves = np.array_split(data.inputs, 2, axis=1)
        coordinates = np.column_stack(
            [
                (half @ 2 ** np.arange(half.shape[1]) + 1) / (2 ** half.shape[1] + 1)
                for half in halves
            ]
        )
    rows = data.train[: 2 * _POINT_COUNT if entry.spec_fields == () else _POINT_COUNT]
    x, y = (coordinates[rows][:, axes].T * _GRID_STEPS).round().astype(int).tolist()
    return {
        "group": entry.group,
        "reads": entry.spec_fields,
        "columns": len(low),
        "axes": axes,
        "steps": _GRID_STEPS,
        "x": x,
        "y": y,
        "classes": len(data.classes or ()),
        "targets": targets[rows].round(1).tolist(),
    }


@cache
def get_thumbnails() -> dict[str, dict[str, Any]]:
    precomputed = json.loads(_PRECOMPUTED_PATH.read_bytes())
    return {
        name: precomputed.get(name) or build_thumbnail(entry)
        for name, entry in BUILT_IN_DATASETS.items()
    }
