"""Seeded, stratified row sampling. A stride would select one class if the labels alternate."""

import numpy as np

from ..nn.program import Array


def shuffle_stratified(rows: Array, labels: Array | None, rng: np.random.Generator) -> Array:
    """Shuffle `rows` so that every slice has about the class proportions of `labels[rows]`."""
    shuffled = rng.permutation(rows)
    if labels is None:
        return shuffled
    row_labels, positions = labels[shuffled], np.empty(len(rows))
    for label, class_size in enumerate(np.bincount(row_labels).tolist()):
        positions[row_labels == label] = (np.arange(class_size) + 0.5) / max(class_size, 1)
    return np.asarray(shuffled[np.argsort(positions, kind="stable")])


def sample_indices(row_count: int, max_count: int, labels: Array | None = None) -> Array:
    """Return up to `max_count` ascending indices below `row_count`, the same on every call.

    Each class of `labels` is represented in proportion, and at least once if `max_count` allows.
    """
    indices = np.arange(row_count)
    if row_count <= max_count:
        return indices
    indices = shuffle_stratified(indices, labels, np.random.default_rng(0))
    if labels is not None:
        _, first_of_class = np.unique(labels[indices], return_index=True)
        indices = np.concatenate([indices[first_of_class], np.delete(indices, first_of_class)])
    return np.sort(indices[:max_count])
