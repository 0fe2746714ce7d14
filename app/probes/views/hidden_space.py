"""The points and the input grid in each layer's activation space, and the class separation."""

from typing import Any, Literal

import numpy as np

from ...nn.evaluation import BatchedEvaluator
from ...nn.program import Array
from ...text import UserError
from ...training.model import Model
from ...training.run import TrainingRun
from ..grid import Axes, Grid
from ..projection import compute_explained_variance, find_principal_plane
from ..quantization import QuantizedArray
from ..sampling import get_cached, reject_images, sample_rows

FRAME_INTERVAL = 4
_GRID_SIZES = {1: 81, 2: 25}


class Params(Axes):
    projection: Literal["targets", "variance"] = "targets"
    """The plane for a layer of more than two units: the one that best separates the targets, or
    the one with the largest variance."""


def _create_evaluator(model: Model) -> tuple[Array, BatchedEvaluator]:
    rows = sample_rows(model.resolved_spec)
    return rows, BatchedEvaluator(model.network, model.resolved_spec.examples, rows)


@np.errstate(all="ignore")
def _collect_activations(evaluator: BatchedEvaluator) -> list[Array]:
    """Return the inputs and each layer's activations, as (rows, units)."""
    chunks = [
        [
            tensor.value[:, valid_columns].T.astype(float)
            for tensor in (propagation.inputs, *(layer.a for layer in propagation.layers))
        ]
        for propagation, valid_columns, _ in evaluator
    ]
    return [np.concatenate(layer_chunks) for layer_chunks in zip(*chunks, strict=True)]


def _build_contrasts(model: Model, rows: Array) -> Array:
    """Return the contrast matrix that maps centred activations to their target components.

    For classification, each component is a class mean times the square root of the class size.
    """
    targets = model.data.targets[rows]
    if not model.data.classes:
        return model.data.target_scaling.apply(targets).T
    class_masks = targets == np.flatnonzero(np.bincount(targets))[:, np.newaxis]
    return np.asarray(class_masks / np.sqrt(class_masks.sum(axis=1, keepdims=True)))


@np.errstate(all="ignore")
def _compute_scatter_ratio(centred: Array, contrasts: Array) -> float:
    """Compute trace(S_B) / trace(S_W), where S_W is the total scatter minus S_B."""
    between_scatter = np.square(contrasts @ centred).sum()
    return float(
        between_scatter / max(np.square(centred).sum() - between_scatter, 1e-12 * between_scatter)
    )


@np.errstate(all="ignore")
def compute_scatter_ratios(run: TrainingRun) -> list[float]:
    """Between-class over within-class scatter at the input and after each layer."""
    if not run.model.data.classes:
        raise UserError("drawer.refusal.classes")
    rows, evaluator = get_cached(run.model, "hidden_space", _create_evaluator)
    contrasts = _build_contrasts(run.model, rows)
    return [
        _compute_scatter_ratio(activations - activations.mean(axis=0), contrasts)
        for activations in _collect_activations(evaluator)
    ]


def _align_plane(plane: Array, centred: Array, previous: Array) -> Array:
    """Rotate or reflect `plane` to match the `previous` projection (orthogonal Procrustes)."""
    left, _, right = np.linalg.svd((centred @ plane.T).T @ previous)
    return np.asarray((left @ right).T @ plane)


@np.errstate(all="ignore")
def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    """A layer's `points` are (2, rows) and its `grid` is (2, y, x), both relative to `centre`.

    For a layer of one unit, the second coordinate is 0.
    """
    model, data = run.model, run.model.data
    reject_images(model.resolved_spec)
    rows, evaluator = get_cached(model, "hidden_space", _create_evaluator)
    axes = params.resolve_axes(data)
    grid = Grid.get_cached(model, axes, _GRID_SIZES[len(axes)])
    contrasts = _build_contrasts(model, rows)
    previous = np.zeros((len(rows), 2))
    layers = []
    for activations, grid_activations in zip(
        _collect_activations(evaluator), _collect_activations(grid.evaluator), strict=True
    ):
        if not np.isfinite(
            np.vdot(activations, activations) + np.vdot(grid_activations, grid_activations)
        ):
            raise UserError("drawer.refusal.overflow")
        unit_count, centre = activations.shape[1], activations.mean(axis=0)
        centred, plane = activations - centre, np.eye(2, unit_count)
        if unit_count > 2:
            preferred_directions = [contrasts @ centred] if params.projection == "targets" else []
            plane = _align_plane(
                find_principal_plane(*preferred_directions, centred), centred, previous
            )
        points = centred @ plane.T
        previous = points / (np.abs(points).max() or 1)
        layers.append(
            {
                "units": unit_count,
                "centre": (plane @ centre).tolist(),
                "points": QuantizedArray(points.T, companding=0.5),
                "grid": QuantizedArray(
                    grid.reshape_to_grid(plane @ (grid_activations - centre).T), companding=0.5
                ),
                "variance_shown": compute_explained_variance(centred, plane)
                if unit_count > 2
                else 1.0,
                "scatter_ratio": _compute_scatter_ratio(centred, contrasts)
                if data.classes
                else None,
            }
        )
    targets = data.targets[rows]
    return {
        "axes": axes,
        "targets": targets.astype(np.uint8)
        if data.classes
        else data.target_scaling.apply(targets)[:, 0],
        "layers": layers,
    }
