"""P(class | point) for the synthetic data sets that define it on the whole plane.

Each function takes points as (points, 2), the noise and the number of classes, and returns
(classes, points).
"""

from collections.abc import Callable

import numpy as np

from ..nn.program import Array
from . import generated

# Nodes of the midpoint rule on [0, 1], for integrals that have no closed form.
_QUADRATURE_NODES = (np.arange(32) + 0.5) / 32


def _stack_binary_posteriors(positive_probability: Array) -> Array:
    return np.stack([1 - positive_probability, positive_probability])


def _compute_mixture_posterior(points: Array, centres: Array, variance: float) -> Array:
    """Assume equal priors. Each class is a mixture of Gaussians centred at `centres[class]`."""
    # Of -|x - c|^2 / 2, the term in x alone is the same for every class, and cancels.
    exponents = centres / variance @ points.T
    exponents -= np.square(centres).sum(axis=2, keepdims=True) / (2 * variance)
    exponents -= exponents.max(axis=(0, 1))
    densities = np.exp(exponents, out=exponents).sum(axis=1)
    return np.asarray(densities / densities.sum(axis=0))


def compute_gaussians_posterior(points: Array, noise: float, class_count: int) -> Array:
    centres = generated.GAUSSIAN_CENTRES[:, np.newaxis]
    return _compute_mixture_posterior(points, centres, generated.get_blob_variance(noise))


def compute_blobs_posterior(points: Array, noise: float, class_count: int) -> Array:
    centres = generated.get_blob_centres(class_count)[:, np.newaxis]
    return _compute_mixture_posterior(points, centres, generated.get_blob_variance(noise))


def compute_moons_posterior(points: Array, noise: float, class_count: int) -> Array:
    upper = generated.get_upper_moon_points(_QUADRATURE_NODES)
    return _compute_mixture_posterior(
        points, np.stack([upper, -upper]), generated.get_moon_deviation(noise) ** 2
    )


# In the data sets below, the label is evaluated at a point drawn uniformly from a square around
# the sample. A class's posterior is therefore the fraction of that square that it covers.


def _get_jitter_half_width(max_offset: float, noise: float) -> float:
    return max(max_offset * noise, 1e-6)


def _compute_xor_probability(probabilities: Array) -> Array:
    """Return P(A xor B) for independent events with `probabilities` of shape (points, 2)."""
    first, second = probabilities.T
    return np.asarray(first * (1 - second) + second * (1 - first))


def compute_circle_posterior(points: Array, noise: float, class_count: int) -> Array:
    half_width = _get_jitter_half_width(generated.LABEL_JITTER, noise)
    x1, x2 = points.T
    strips = x1 + half_width * (2 * _QUADRATURE_NODES[:, np.newaxis] - 1)
    half_chord = np.sqrt(np.maximum(generated.CIRCLE_RADIUS**2 - np.square(strips), 0))
    overlap = np.minimum(x2 + half_width, half_chord) - np.maximum(x2 - half_width, -half_chord)
    return _stack_binary_posteriors(np.clip(overlap / (2 * half_width), 0, 1).mean(axis=0))


def compute_xor_posterior(points: Array, noise: float, class_count: int) -> Array:
    half_width = _get_jitter_half_width(generated.LABEL_JITTER, noise)
    return _stack_binary_posteriors(
        1 - _compute_xor_probability(np.clip(0.5 + points / (2 * half_width), 0, 1))
    )


def compute_checkerboard_posterior(points: Array, noise: float, class_count: int) -> Array:
    half_width, side = (
        _get_jitter_half_width(generated.CHECKER_JITTER, noise),
        generated.CHECKER_SIDE,
    )

    def measure_odd_length(end: Array) -> Array:
        """Return the length of the interval from 0 to `end` that lies in odd-numbered squares."""
        pairs, remainder = np.divmod(end, 2 * side)
        return np.asarray(pairs * side + np.maximum(remainder - side, 0))

    odd_fraction = (
        measure_odd_length(points + half_width) - measure_odd_length(points - half_width)
    ) / (2 * half_width)
    return _stack_binary_posteriors(_compute_xor_probability(odd_fraction.clip(0, 1)))


POSTERIORS: dict[str, Callable[[Array, float, int], Array]] = {
    "gaussians": compute_gaussians_posterior,
    "blobs": compute_blobs_posterior,
    "moons": compute_moons_posterior,
    "circle": compute_circle_posterior,
    "xor": compute_xor_posterior,
    "checkerboard": compute_checkerboard_posterior,
}
