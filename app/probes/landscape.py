"""The training loss on a plane through the current weights, and the training trajectory."""

from collections.abc import Generator
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ..nn.evaluation import Scorer
from ..nn.network import Network
from ..nn.program import Array
from ..schema.fields import StrictModel
from ..text import UserError
from ..training.run import TrainingRun
from ..training.weights import get_weight_column
from .gradient_probe import GradientProbe
from .projection import compute_explained_variance, find_principal_plane
from .sampling import MIN_ROWS, reject_images, sample_rows
from .snapshots import get_fractional_epoch, select_earlier_snapshots

_GRID_SECONDS = 0.3
_MIN_GRID_SIZE = 7
_MIN_HALF_WIDTH = 1.0
# The largest ensemble, in array elements, that fits in the CPU cache.
_MAX_ENSEMBLE_VALUES = 250_000
_MAX_PATH_VALUES = 500_000
_MIN_SNAPSHOTS = 6
_MAX_WEIGHT = 1e100


class Weight(StrictModel):
    layer: int = Field(ge=1)
    """1 is the first hidden layer."""
    unit: int = Field(ge=0)
    source: Annotated[int, Field(ge=0)] | None = None
    """The source unit in the previous layer, or null for the bias."""


class Params(StrictModel):
    weights: Annotated[list[Weight], Field(min_length=2, max_length=2)] | None = None
    """The weights on the x and y axes. By default, the trajectory's principal directions."""
    size: int = Field(31, ge=3, le=61)
    """Points along each axis; fewer for a large network."""
    reach: float = Field(1.0, ge=0.1, le=100)
    """The zoom-out factor. Values above 1 show a larger area around the trajectory."""


def _get_parameter_index(network: Network, weight: Weight) -> int:
    """Return the index of `weight` in the parameter vector."""
    column = get_weight_column(network, weight.layer, weight.unit, weight.source)
    indices = network.split_by_layer(np.arange(network.parameters.size))
    return int(indices[weight.layer - 1]["weights"][weight.unit, column])


def _build_weight_plane(network: Network, weights: list[Weight]) -> Array:
    indices = [_get_parameter_index(network, weight) for weight in weights]
    if indices[0] == indices[1]:
        raise UserError("drawer.refusal.same_weight", field="weights")
    plane = np.zeros((2, network.parameters.size))
    plane[(0, 1), indices] = 1
    return plane


def _find_largest_changes(network: Network, offset: Array) -> list[dict[str, int | None]]:
    """Return the two weights with the largest absolute `offset`."""
    candidates = []
    for layer, arrays in enumerate(network.split_by_layer(np.abs(offset)), 1):
        changes = arrays["weights"]
        for index in np.argpartition(-changes.ravel(), min(1, changes.size - 1))[:2].tolist():
            unit, column = divmod(index, changes.shape[1])
            source = column if column < changes.shape[1] - 1 else None
            candidates.append(
                (changes[unit, column], {"layer": layer, "unit": unit, "source": source})
            )
    return [weight for _, weight in sorted(candidates, key=lambda entry: -entry[0])[:2]]


def _get_trajectory(run: TrainingRun) -> tuple[list[float], Array]:
    """Return the snapshots' epochs, and their parameters minus the current parameters."""
    current = run.model.network.parameters
    snapshots = [
        snapshot
        for snapshot in select_earlier_snapshots(
            run, max(_MAX_PATH_VALUES // len(current), _MIN_SNAPSHOTS)
        )
        if snapshot.trainer_state.arrays["parameters"].shape == current.shape
    ]
    trajectory = np.array(
        [*(snapshot.trainer_state.arrays["parameters"] for snapshot in snapshots), current], float
    )
    if np.abs(trajectory).max() > _MAX_WEIGHT:
        raise UserError("drawer.refusal.overflow")
    trajectory -= current
    return [*(snapshot.epoch for snapshot in snapshots), get_fractional_epoch(run)], trajectory


def _find_principal_plane(run: TrainingRun, offsets: Array) -> Array:
    """Return the principal plane of `offsets`, completed by the gradient or a random direction."""
    if offsets.shape[1] < 2:
        raise UserError("drawer.refusal.one_weight")
    point_sets = [offsets]
    if len(offsets) < 3:
        gradient = np.nan_to_num(GradientProbe.from_run(run).gradient, posinf=0, neginf=0)
        point_sets += [
            gradient[np.newaxis],
            np.random.default_rng(0).normal(size=offsets[:1].shape),
        ]
    plane = find_principal_plane(*point_sets)
    # Fix the arbitrary signs of the directions, so that the plot does not flip during training.
    start, total = plane @ offsets[0], plane @ offsets.sum(axis=0)
    return np.asarray(plane * np.where([[start[0] > 0], [total[1] < start[1]]], -1, 1))


def _build_axis_values(path: Array, params: Params, size: int) -> Array:
    """Return (2, size) axis coordinates that cover `path` and have 0 on a grid point."""
    low, high = path.min(axis=0), path.max(axis=0)
    spans = high - low
    half_width = (
        np.maximum(0.8 * np.maximum(spans, 0.5 * spans.max()), _MIN_HALF_WIDTH) * params.reach
    )
    step = 2 * half_width / (size - 1)
    # With reach < 1, the centre moves toward the current weights.
    middle = (low + high) / 2 * min(params.reach, 1)
    first = np.round((middle - half_width) / step)
    return np.asarray((first[:, np.newaxis] + np.arange(size)) * step[:, np.newaxis])


class LandscapeEvaluator:
    """Computes one landscape. The constructor copies its inputs, so training may continue."""

    @np.errstate(all="ignore")
    def __init__(self, run: TrainingRun, params: Params) -> None:
        resolved_spec, network = run.model.resolved_spec, run.model.network
        reject_images(resolved_spec)
        epochs, offsets = _get_trajectory(run)
        weights = params.weights
        plane = (
            _build_weight_plane(network, weights)
            if weights
            else _find_principal_plane(run, offsets)
        )
        path = offsets @ plane.T

        network_budget = _GRID_SECONDS / resolved_spec.estimate_forward_seconds(MIN_ROWS)
        self._size = size = min(params.size, max(int(network_budget**0.5), _MIN_GRID_SIZE))
        rows = sample_rows(resolved_spec, _GRID_SECONDS / size**2)
        axis_values = _build_axis_values(path, params, size)
        origin = plane @ network.parameters if weights else np.zeros(2)
        self._path = {"epochs": epochs, "x": path[:, 0] + origin[0], "y": path[:, 1] + origin[1]}
        self._view = {
            "x": axis_values[0] + origin[0],
            "y": axis_values[1] + origin[1],
            "rows": len(rows),
            "variance_shown": compute_explained_variance(offsets, plane),
            "moved_most": _find_largest_changes(network, offsets[0]),
        }

        coordinates = np.concatenate(
            [np.stack(np.meshgrid(*axis_values), axis=-1).reshape(-1, 2), path]
        )
        architecture, self._point_count = network.architecture, len(coordinates)
        ensemble_size = _MAX_ENSEMBLE_VALUES // (
            architecture.activation_count * len(rows) + architecture.parameter_count
        )
        ensemble_size = int(np.clip(ensemble_size, 1, len(coordinates)))
        # Nearly diverged weights overflow float32, but have a finite loss in float64.
        dtype = np.dtype(float) if np.abs(network.parameters).max() > 1e4 else network.dtype
        self._ensemble = network.copy(dtype, (ensemble_size,))
        self._scorer = Scorer(self._ensemble, resolved_spec.examples, [rows], None)
        self._current_parameters, self._plane = (
            network.parameters.astype(dtype),
            plane.astype(dtype),
        )
        self.coordinate_batches = np.resize(
            coordinates.astype(dtype), (-(-len(coordinates) // ensemble_size), ensemble_size, 2)
        )

    @np.errstate(all="ignore")
    def compute_losses(self, coordinates: Array) -> Array:
        """Return the losses at one of `coordinate_batches`, in one pass of the ensemble."""
        np.matmul(coordinates, self._plane, out=self._ensemble.parameters)
        self._ensemble.parameters += self._current_parameters
        return self._scorer()[:, 0, 0]

    def build_view(self, batch_losses: list[Array]) -> dict[str, Any]:
        grid, path = np.split(np.concatenate(batch_losses)[: self._point_count], [self._size**2])
        loss = grid.reshape(self._size, self._size)
        return self._view | {"loss": loss, "path": self._path | {"loss": path}}


def compute_landscape(run: TrainingRun, params: Params) -> dict[str, Any]:
    """`loss[row][column]` is at (`x[column]`, `y[row]`), in evaluation mode, without the penalty.

    `path` is the projection of the earlier weights onto the plane, and its `loss` is the loss at
    the projected points. `variance_shown` is the fraction of the path's variance in the plane.
    """
    evaluator = LandscapeEvaluator(run, params)
    return evaluator.build_view(
        [evaluator.compute_losses(coordinates) for coordinates in evaluator.coordinate_batches]
    )


def compute_landscape_incrementally(
    run: TrainingRun, params: Params
) -> Generator[None, None, dict[str, Any]]:
    """Compute the landscape as a worker task that yields before each batch of coordinates."""
    evaluator, batch_losses = LandscapeEvaluator(run, params), []
    for coordinates in evaluator.coordinate_batches:
        yield
        batch_losses.append(evaluator.compute_losses(coordinates))
    return evaluator.build_view(batch_losses)
