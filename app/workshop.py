"""Construction of threshold networks without training, as specs that include the weights."""

from itertools import product
from math import atan2, hypot, pi
from typing import Annotated, Any

from pydantic import Field

from .polygons import Point, has_self_intersection, list_edges, split_into_convex_pieces
from .schema.fields import StrictModel, parse_model
from .schema.spec import Spec
from .text import UserError

MAX_INPUTS = 4
MAX_VERTICES = 16
# The rounding tolerance for points on an edge, relative to the polygon's size.
_TOLERANCE = 1e-9
_GRID_SIZE = 12

Unit = tuple[list[float], float]  # (weights, threshold)


class TruthTable(StrictModel):
    outputs: list[Annotated[int, Field(ge=0, le=1)]] = Field(max_length=2**MAX_INPUTS)
    """One output per row, in binary order: for two inputs, 00, 01, 10 and 11."""


class Polygon(StrictModel):
    vertices: list[
        Annotated[list[Annotated[float, Field(ge=-1e6, le=1e6)]], Field(min_length=2, max_length=2)]
    ] = Field(min_length=3, max_length=MAX_VERTICES)
    """The vertices, in clockwise or anticlockwise order."""
    extent: Annotated[float, Field(gt=0, le=2e6)] | None = None
    """Sample points lie in [-extent, extent]. Defaults to 1.25 times the largest coordinate."""
    allow_concave: bool = False
    """Build a concave polygon as a union of convex pieces, with a second hidden layer."""


def _build_layer(units: list[Unit]) -> dict[str, Any]:
    """Convert `units` to a layer's weights and biases. A bias is the negated threshold."""
    return {
        "weights": [weights for weights, _ in units],
        "biases": [-threshold for _, threshold in units],
    }


def _build_spec(data: dict[str, Any], layers: list[list[Unit]]) -> Spec:
    network = {
        "hidden": [{"units": len(units), "activation": "step"} for units in layers[:-1]],
        "output": "step",
        "weights": {"layers": [_build_layer(units) for units in layers]},
    }
    training = {"precision": "float64"}
    return parse_model(
        Spec, {"data": data | {"classes": [0, 1]}, "network": network, "training": training}
    )


def build_truth_table_spec(table: TruthTable) -> Spec:
    """Build one hidden unit per row with output 1, active only on that row, and an OR output."""
    input_count = len(table.outputs).bit_length() - 1
    if input_count < 1 or len(table.outputs) != 2**input_count:
        raise UserError("workshop.errors.rows", field="outputs", found=len(table.outputs))
    rows = [list(row) for row in product((0, 1), repeat=input_count)]
    hidden = [
        ([2.0 * bit - 1 for bit in row], sum(row) - 0.5)
        for row, output in zip(rows, table.outputs, strict=True)
        if output
    ]
    or_weights = [1.0] * len(hidden) or [0.0] * input_count
    output_layer = [(or_weights, 0.5)]
    layers = [hidden, output_layer] if hidden else [output_layer]
    return _build_spec({"inputs": rows, "targets": table.outputs}, layers)


def _compute_exterior_angles(vertices: list[Point]) -> list[float]:
    """Return the signed exterior angle at each vertex. A left turn is positive."""
    angles = []
    for index, (x, y) in enumerate(vertices):
        previous_vertex, next_vertex = vertices[index - 1], vertices[(index + 1) % len(vertices)]
        if [x, y] == previous_vertex:
            raise UserError("workshop.errors.repeated", field=f"vertices.{index}")
        incoming, outgoing = (
            (x - previous_vertex[0], y - previous_vertex[1]),
            (next_vertex[0] - x, next_vertex[1] - y),
        )
        cross, dot = (
            incoming[0] * outgoing[1] - incoming[1] * outgoing[0],
            incoming[0] * outgoing[0] + incoming[1] * outgoing[1],
        )
        angles.append(atan2(cross, dot))
    return angles


def _get_orientation(vertices: list[Point]) -> int:
    """Return 1 for anticlockwise and -1 for clockwise. Raises `UserError` if neither."""
    angles = _compute_exterior_angles(vertices)
    if any(abs(angle) > pi - _TOLERANCE for angle in angles):
        raise UserError("workshop.errors.flat", field="vertices")
    orientation = round(sum(angles) / (2 * pi))
    if abs(orientation) != 1:
        raise UserError("workshop.errors.crossed", field="vertices")
    return orientation


def _find_reflex_vertex(vertices: list[Point], orientation: int) -> int | None:
    angles = enumerate(_compute_exterior_angles(vertices))
    return next((index for index, angle in angles if angle * orientation < -_TOLERANCE), None)


def _build_edge_unit(start: Point, end: Point, orientation: int, size: float) -> Unit:
    """Return the unit that is active on the edge and on its interior side."""
    (x, y), (next_x, next_y) = start, end
    length = orientation * hypot(next_x - x, next_y - y)
    normal_x, normal_y = (y - next_y) / length, (next_x - x) / length
    return [normal_x, normal_y], normal_x * x + normal_y * y - _TOLERANCE * size


def build_polygon_spec(polygon: Polygon) -> Spec:
    """Build one hidden unit per edge and an AND for each convex piece, and an OR of several."""
    vertices = polygon.vertices
    orientation = _get_orientation(vertices)
    pieces = [vertices]
    if (index := _find_reflex_vertex(vertices, orientation)) is not None:
        if not polygon.allow_concave:
            raise UserError("workshop.errors.dent", field=f"vertices.{index}", corner=index + 1)
        if has_self_intersection(vertices):
            raise UserError("workshop.errors.crossed", field="vertices")
        pieces, orientation = split_into_convex_pieces(vertices[::orientation]), 1
    size = max(abs(value) for vertex in vertices for value in vertex)
    units_by_piece = [
        [_build_edge_unit(*edge, orientation, size) for edge in list_edges(piece)]
        for piece in pieces
    ]
    edge_units = [unit for units in units_by_piece for unit in units]
    and_units = [
        ([float(other is units) for other in units_by_piece for _ in other], len(units) - 0.5)
        for units in units_by_piece
    ]

    extent = polygon.extent or 1.25 * size
    axis_values = [extent * ((2 * step + 1) / _GRID_SIZE - 1) for step in range(_GRID_SIZE)]
    points = [[x, y] for y in axis_values for x in axis_values]
    inside = [
        int(
            any(
                all(a * x + b * y >= threshold for (a, b), threshold in units)
                for units in units_by_piece
            )
        )
        for x, y in points
    ]
    or_layers = [[([1.0] * len(pieces), 0.5)]] if pieces[1:] else []
    data = {"inputs": points, "targets": inside, "extent": extent}
    return _build_spec(data, [edge_units, and_units, *or_layers])
