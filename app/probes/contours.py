"""The contours between the classes of a labelled plane, as line segments."""

from collections.abc import Callable

import numpy as np

from ..nn.program import Array

_BISECTION_STEPS = 8


def _find_crossings(classify: Callable[[Array], Array], start: Array, end: Array) -> Array:
    """Find by bisection where the class changes between each `start` and `end` point."""
    start_labels = classify(start)
    for _ in range(_BISECTION_STEPS):
        middle = (start + end) / 2
        is_same_class = (classify(middle) == start_labels)[:, np.newaxis]
        start, end = np.where(is_same_class, middle, start), np.where(is_same_class, end, middle)
    return np.asarray((start + end) / 2)


def find_contours(classify: Callable[[Array], Array], extent: float, size: int) -> Array:
    """Return (segments, 2 endpoints, 2) within ±`extent`, from a `size` by `size` grid."""
    axis_values = np.linspace(-extent, extent, size)
    nodes = np.stack(np.meshgrid(axis_values, axis_values), axis=-1)
    labels = classify(nodes.reshape(-1, 2)).reshape(size, size)
    # Each cell's corners in cyclic order, so that consecutive corners share an edge.
    corner_slices = [np.s_[:-1, :-1], np.s_[:-1, 1:], np.s_[1:, 1:], np.s_[1:, :-1]]
    corners = np.stack(
        [nodes[corner_slice].reshape(-1, 2) for corner_slice in corner_slices], axis=1
    )
    corner_labels = np.stack(
        [labels[corner_slice].ravel() for corner_slice in corner_slices], axis=1
    )
    cells, edges = np.nonzero(corner_labels != np.roll(corner_labels, -1, axis=1))
    crossings = _find_crossings(classify, corners[cells, edges], corners[cells, (edges + 1) % 4])
    segments = []
    for cell_crossings in np.split(crossings, np.flatnonzero(np.diff(cells)) + 1):
        # Three or four crossings in one cell are joined at their centroid.
        segments += (
            [cell_crossings]
            if len(cell_crossings) == 2
            else [np.stack([crossing, cell_crossings.mean(axis=0)]) for crossing in cell_crossings]
        )
    return np.reshape(segments, (-1, 2, 2))
