"""The exact regions into which a first layer of threshold units partitions the plane."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ...nn.losses import get_decision_threshold
from ...schema.fields import Number, StrictModel
from ...text import UserError
from ...training.model import Model
from ...training.run import TrainingRun

MAX_LINES = 42  # The edges of the 14 triangles of a polygon with 16 vertices.

Region = list[tuple[float, float]]


class Params(StrictModel):
    bounds: Annotated[list[Number], Field(min_length=2, max_length=2)] | None = None
    """The minimum and maximum on both axes. Defaults to the dataset's bounds."""


def _get_boundary_lines(model: Model) -> list[list[float]]:
    """Return (a, b, c) for each first-layer unit, whose boundary is a x + b y + c = 0."""
    data, architecture = model.data, model.network.architecture
    first_layer, weights = architecture.layers[0], model.network.layers[0]
    # A single output unit without hidden layers has a linear boundary for any activation.
    is_single_unit = architecture.shapes[1:] == ((1,),)
    has_raw_inputs = (
        data.classes and data.encoding.names == ("x1", "x2") and not data.table.standardize
    )
    has_step_layer = (
        first_layer.activation == "step" and not first_layer.batch_norm and architecture.layers[1:]
    )
    has_shortcuts = any(layer.shortcut for layer in architecture.layers)
    if (
        not has_raw_inputs
        or not (is_single_unit or has_step_layer)
        or has_shortcuts
        or architecture.shapes[1][0] > MAX_LINES
    ):
        raise UserError("workshop.errors.regions", most=MAX_LINES)
    offset = get_decision_threshold(architecture.output) if is_single_unit else 0
    lines: list[list[float]] = (weights["weights"] - [0, 0, offset]).tolist()
    return lines


def _split_polygon(polygon: Region, line: list[float]) -> list[Region]:
    """Split the convex `polygon` along `line`. Return it unchanged if they do not intersect."""
    a, b, c = line
    distances = [a * x + b * y + c for x, y in polygon]
    if min(distances) >= 0 or max(distances) <= 0:
        return [polygon]
    above: Region = []
    below: Region = []
    for index, (x, y) in enumerate(polygon):
        (previous_x, previous_y), previous_distance, distance = (
            polygon[index - 1],
            distances[index - 1],
            distances[index],
        )
        if min(previous_distance, distance) < 0 < max(previous_distance, distance):
            fraction = previous_distance / (previous_distance - distance)
            crossing = (
                previous_x + fraction * (x - previous_x),
                previous_y + fraction * (y - previous_y),
            )
            above.append(crossing)
            below.append(crossing)
        if distance >= 0:
            above.append((x, y))
        if distance <= 0:
            below.append((x, y))
    return [above, below]


def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    """Activations are constant within a region, so `picked` is predicted at its centroid."""
    model = run.model
    lines = _get_boundary_lines(model)
    (left, right), (bottom, top) = [params.bounds] * 2 if params.bounds else model.data.bounds
    polygons = [[(left, bottom), (right, bottom), (right, top), (left, top)]]
    for line in lines:
        polygons = [fragment for polygon in polygons for fragment in _split_polygon(polygon, line)]
    _, predicted_classes = model.predict(
        np.array([np.mean(polygon, axis=0) for polygon in polygons])
    )
    assert predicted_classes is not None
    return {
        "lines": lines,
        "pieces": [
            {"corners": polygon, "picked": label}
            for polygon, label in zip(polygons, predicted_classes.tolist(), strict=True)
        ],
    }
