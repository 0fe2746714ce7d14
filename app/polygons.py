"""Splits a simple polygon into convex pieces."""

from itertools import combinations

Point = list[float]


def _compute_turn(a: Point, b: Point, c: Point) -> float:
    """Return a positive number if a, b, c turn left, negative if right, and 0 if collinear."""
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def _is_on_segment(point: Point, a: Point, b: Point) -> bool:
    return _compute_turn(a, b, point) == 0 and min(a, b) <= point <= max(a, b)


def list_edges(vertices: list[Point]) -> list[tuple[Point, Point]]:
    return list(zip(vertices, vertices[1:] + vertices[:1], strict=True))


def has_self_intersection(vertices: list[Point]) -> bool:
    """Whether two edges that are not adjacent cross or touch."""
    for (first, (a, b)), (second, (c, d)) in combinations(enumerate(list_edges(vertices)), 2):
        if second - first in (1, len(vertices) - 1):
            continue
        crosses = (
            _compute_turn(a, b, c) * _compute_turn(a, b, d) < 0
            and _compute_turn(c, d, a) * _compute_turn(c, d, b) < 0
        )
        triples = (c, a, b), (d, a, b), (a, c, d), (b, c, d)
        if crosses or any(_is_on_segment(*triple) for triple in triples):
            return True
    return False


def _list_corners(vertices: list[Point]) -> list[list[Point]]:
    """Return [previous, vertex, next] for each vertex."""
    return [[vertices[index - 1], *edge] for index, edge in enumerate(list_edges(vertices))]


def _triangulate(vertices: list[Point]) -> list[list[Point]]:
    """Repeatedly clip an ear: a convex corner whose triangle contains no other vertex."""
    remaining, triangles = list(vertices), []
    while ear := next(
        (
            corner
            for corner in _list_corners(remaining)
            if _compute_turn(*corner) > 0
            and not any(
                all(_compute_turn(a, b, point) >= 0 for a, b in list_edges(corner))
                for point in remaining
                if point not in corner
            )
        ),
        None,
    ):
        triangles.append(ear)
        remaining.remove(ear[1])
    return triangles


def _merge_if_convex(first: list[Point], second: list[Point]) -> list[Point] | None:
    """Return the union of two pieces if they share an edge and it is convex."""
    for index, (a, b) in enumerate(list_edges(first)):
        if (b, a) in list_edges(second):
            start = second.index(a)
            union = (
                first[: index + 1] + (second[start:] + second[:start])[1:-1] + first[index + 1 :]
            )
            if all(_compute_turn(*corner) >= 0 for corner in _list_corners(union)):
                return union
    return None


def split_into_convex_pieces(vertices: list[Point]) -> list[list[Point]]:
    """Triangulate, then drop the diagonals that are not needed (Hertel and Mehlhorn).

    `vertices` and the pieces are anticlockwise.
    """
    pieces: list[list[Point]] = []
    for piece in _triangulate(vertices):
        for neighbour in list(pieces):
            if union := _merge_if_convex(piece, neighbour):
                pieces.remove(neighbour)
                piece = union
        pieces.append(piece)
    return pieces
