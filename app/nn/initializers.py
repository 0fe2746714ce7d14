"""Weight initializers. `shape` is (units, inputs) or (filters, channels, size, size)."""

from collections.abc import Callable, Sequence
from math import prod, sqrt

import numpy as np
from numpy.random import Generator

from .network import Network
from .program import Array, Shape


def zero(rng: Generator, shape: Shape, scale: float) -> Array:
    return np.zeros(shape)


def uniform(rng: Generator, shape: Shape, scale: float) -> Array:
    return rng.uniform(-scale, scale, shape)


def normal(rng: Generator, shape: Shape, scale: float) -> Array:
    return rng.normal(0, scale, shape)


def xavier(rng: Generator, shape: Shape, scale: float) -> Array:
    """Uniform with variance 2 / (fan in + fan out), which preserves variance under tanh."""
    fan_sum = prod(shape[1:]) + shape[0] * prod(shape[2:])
    return uniform(rng, shape, sqrt(6 / max(fan_sum, 1)))


def he(rng: Generator, shape: Shape, scale: float) -> Array:
    """Normal with variance 2 / fan in. The 2 compensates for ReLU zeroing half of its inputs."""
    return normal(rng, shape, sqrt(2 / max(prod(shape[1:]), 1)))


INITIALIZERS: dict[str, Callable[[Generator, Shape, float], Array]] = {
    "xavier": xavier,
    "he": he,
    "uniform": uniform,
    "normal": normal,
    "zero": zero,
}


def initialize_weights(
    network: Network, rngs: Sequence[Generator], kind: str, scale: float, bias: float
) -> None:
    """Initialize each network of the ensemble from its generator in `rngs`."""
    architecture = network.architecture
    for layer, (units, *fan_in) in zip(network.layers, architecture.weight_shapes, strict=True):
        weights = layer["weights"][..., :-1]
        # Each expert is initialized as a network of its own. The last layer is the one gate.
        block_count = 1 if layer is network.layers[-1] else architecture.expert_count
        shape = units // block_count, *fan_in
        sampled = [
            INITIALIZERS[kind](rng, shape, scale) for rng in rngs for _ in range(block_count)
        ]
        weights[...] = np.reshape(sampled, weights.shape)
        layer["weights"][..., -1] = bias
