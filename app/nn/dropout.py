"""Dropout and DropConnect: random masks that act in training mode only."""

import numpy as np

from .program import Array, Program, Shape
from .tape import Parameter, Tape, Tensor


def _record_mask(tape: Tape, shape: Shape, probability: float) -> Array:
    """Return a mask that is 0 with `probability`, else 1 / (1 - probability), so its mean is 1."""
    mask = tape.allocate_buffer(*shape)
    for rng, network_mask in zip(tape.mask_rngs, mask.reshape(-1, *shape), strict=True):
        tape.sample_masks(rng.random, None, tape.dtype, network_mask)
    # For u uniform in [0, 1), floor(u - probability) + 1 is 0 where u < probability, else 1.
    tape.sample_masks(np.subtract, mask, probability, out=mask)
    tape.sample_masks(np.floor, mask, out=mask)
    tape.sample_masks(np.add, mask, 1, out=mask)
    tape.sample_masks(np.multiply, mask, 1 / (1 - probability), out=mask)
    return mask


def dropout(tape: Tape, a: Tensor, probability: float) -> tuple[Tensor, Array | None]:
    """Record a * mask, with a new mask for each sample. Return the product and the mask."""
    if not (probability and tape.training):
        return a, None
    mask = _record_mask(tape, a.value.shape[-2:], probability)
    masked = tape.allocate_tensor(a.shape)
    masked.requires_grad = a.requires_grad
    tape.forward(np.multiply, a.value, mask, out=masked.value)

    @tape.register_backward
    def backward(program: Program) -> None:
        if a.requires_grad:
            program(np.multiply, masked.error, mask, out=a.error)

    return masked, mask


def dropconnect(
    tape: Tape, weights: Parameter, probability: float
) -> tuple[Parameter, Array | None]:
    """Record W * mask, with one mask for the whole batch. Biases are never dropped."""
    if not (probability and tape.training):
        return weights, None
    mask = _record_mask(tape, weights.value.shape[-2:], probability)
    tape.sample_masks(mask[..., -1].fill, 1)
    masked = Parameter(np.empty_like(mask), weights.negative_gradient)
    tape.forward(np.multiply, weights.value, mask, out=masked.value)

    @tape.register_backward
    def backward(program: Program) -> None:
        program(np.multiply, weights.negative_gradient, mask, out=weights.negative_gradient)

    return masked, mask
