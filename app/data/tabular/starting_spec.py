"""Chooses a network, optimizer and learning rate that suit a table."""

from math import ceil
from typing import Any

import numpy as np

from ..encoding import DEFAULT_FEATURES, Encoding, Scaling
from ..table import Table

_TEST_FRACTION = 0.25
_MAX_UNITS = 128
_NOISE_SAMPLE_ROWS = 500


def _estimate_noise_fraction(table: Table) -> float:
    """Estimate the fraction of a regression target's variance that the inputs cannot explain.

    The residuals of a linear fit and of the nearest neighbor both overestimate it.
    """
    rows = np.random.default_rng(0).permutation(len(table.inputs))[:_NOISE_SAMPLE_ROWS]
    inputs, targets = table.inputs[rows], table.targets[rows]
    inputs = Encoding.fit(table.columns, inputs, True, DEFAULT_FEATURES, True)(inputs)
    targets = Scaling.fit(targets, True).apply(targets)
    # Each row omits its own squared norm, which does not change the nearest neighbor.
    distances = (inputs**2).sum(axis=1) - 2 * inputs @ inputs.T
    np.fill_diagonal(distances, np.inf)
    estimates = [1.0, np.mean((targets - targets[distances.argmin(axis=1)]) ** 2) / 2]
    if (degrees_of_freedom := len(rows) - inputs.shape[1] - 1) > 2:
        design = np.column_stack([inputs, np.ones(len(rows))])
        residuals = targets - design @ np.linalg.lstsq(design, targets)[0]
        estimates.append(np.mean(residuals**2) * len(rows) / degrees_of_freedom)
    return float(min(estimates))


def build_starting_spec(table: Table, name: str | None) -> dict[str, Any]:
    """Return a partial spec. The `defaults` benchmark suite measures how well it learns."""
    test_fraction = 0 if table.split == "none" else _TEST_FRACTION
    row_count = len(table.inputs) * (1 - test_fraction)
    input_count = sum(column.width for column in table.columns)
    output_count = len(table.classes or table.target_names)
    # Every unit is drawn, so the layer is no wider than the table needs.
    needed_units = max(input_count, 2 * output_count, row_count**0.5)
    units = min(16 * ceil(needed_units / 16), _MAX_UNITS)
    # More inputs and more noise need a larger weight penalty, and more rows a smaller one.
    if table.split == "none":
        penalty = 0.0
    elif table.classes:
        penalty = min(0.1 * input_count, 3)
    else:
        penalty = min(2 * input_count, 40) * _estimate_noise_fraction(table)
    return {
        "data": {"name": name, "test_fraction": test_fraction},
        "network": {"hidden": [{"units": units, "activation": "relu"}]},
        "training": {
            "optimizer": "adam",
            "learning_rate": 0.01 if row_count <= 200 else 0.003,
            "batch_size": 32 if row_count <= 5_000 else 128,
            "l2": float(f"{penalty / row_count:.1g}"),
        },
    }
