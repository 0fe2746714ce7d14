"""Projection of high-dimensional points onto their principal directions."""

import numpy as np

from ..nn.program import Array

_SKETCH_SIZE = 12
_POWER_ITERATIONS = 2


def find_principal_directions(points: Array, count: int) -> Array:
    """Return up to `count` principal directions of the uncentred `points`, as orthonormal rows.

    A large matrix is first reduced to a random sketch (randomized SVD). Directions with a zero
    singular value are omitted.
    """
    max_magnitude = np.abs(points).max(initial=0)
    if not max_magnitude:
        return points[:0]
    points = points / max_magnitude
    if min(points.shape) > _SKETCH_SIZE:
        sketch = np.random.default_rng(0).normal(size=(len(points), _SKETCH_SIZE))
        for _ in range(_POWER_ITERATIONS):
            sketch = np.linalg.qr(points @ (sketch.T @ points).T).Q
        points = sketch.T @ points
    # The eigendecomposition of the smaller Gram matrix is much faster than a full SVD.
    is_wide = points.shape[1] > len(points)
    eigenvalues, eigenvectors = np.linalg.eigh(points @ points.T if is_wide else points.T @ points)
    top_eigenvectors = eigenvectors.T[eigenvalues > 1e-12 * eigenvalues[-1]][::-1][:count]
    directions = top_eigenvectors @ points if is_wide else top_eigenvectors
    return np.asarray(directions / np.linalg.norm(directions, axis=1, keepdims=True))


def find_principal_plane(*point_sets: Array) -> Array:
    """Return two orthonormal rows: the principal directions of `point_sets`, taken in order."""
    width = point_sets[0].shape[1]
    plane = np.empty((0, width))
    for points in (*point_sets, np.eye(min(width, 3), width)):
        residual = points - points @ plane.T @ plane if len(plane) else points
        # Skip a residual that is only rounding error.
        if np.abs(residual).max(initial=0) > 1e-6 * np.abs(points).max(initial=0):
            plane = np.concatenate([plane, find_principal_directions(residual, 2 - len(plane))])
        if len(plane) == 2:
            break
    return plane


@np.errstate(all="ignore")
def compute_explained_variance(points: Array, plane: Array) -> float:
    """Return the fraction of the sum of squares of `points` that lies in `plane`."""
    points = points / np.abs(points).max()
    return float(np.square(points @ plane.T).sum() / np.vdot(points, points))
