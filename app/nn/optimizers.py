"""From a batch's gradient to the change of each weight, with PyTorch's formulas and defaults.

Arrays are (..., parameters). p = -dJ/dw is the mean of delta_i * a_j over the batch, so each rule's
change is added to the weights, where PyTorch subtracts.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import sqrt

import numpy as np

from .program import Array, Program

ADAGRAD_EPSILON = 1e-10
EPSILON = 1e-8
RMSPROP_DECAY = 0.99
ADAM_DECAYS = (0.9, 0.999)
_FLUSH_THRESHOLD, _FLUSH_PERIOD, _FLUSH_MIN_PARAMETERS = 1e-30, 64, 10_000


@dataclass(frozen=True)
class UpdateBuffers:
    """The inputs of an optimizer rule, which overwrites `negative_gradient` with the change."""

    negative_gradient: Array  # Summed over the batch.
    sample_count: int
    rate: Array  # An array, so that a schedule can change it without re-recording the program.
    rate_per_sample: Array
    momentum: float
    state: list[Array]  # The optimizer's state, laid out like the weights.
    step_count: Array  # The number of updates made with this state, for rules that count them.


def record_penalty(
    program: Program, update: UpdateBuffers, weights: Array, l1: Array, l2: Array
) -> None:
    """Subtract the gradient of l2/2 * sum(w^2) + l1 * sum(|w|), once per sample in the batch."""
    penalty_gradient = np.empty_like(weights)
    if l2.any():
        program(np.multiply, weights, l2 * update.sample_count, out=penalty_gradient)
        program(
            np.subtract, update.negative_gradient, penalty_gradient, out=update.negative_gradient
        )
    if l1.any():
        program(np.sign, weights, out=penalty_gradient)
        program(np.multiply, penalty_gradient, l1 * update.sample_count, out=penalty_gradient)
        program(
            np.subtract, update.negative_gradient, penalty_gradient, out=update.negative_gradient
        )


def _average_over_batch(program: Program, update: UpdateBuffers) -> Array:
    program(
        np.multiply, update.negative_gradient, 1 / update.sample_count, out=update.negative_gradient
    )
    return update.negative_gradient


def _decay_and_add(program: Program, state: Array, decay: float, increment: Array) -> None:
    program(np.multiply, state, decay, out=state)
    program(np.add, state, increment, out=state)


def flush_subnormals(
    program: Program, update: UpdateBuffers, increments_step_count: bool = True
) -> None:
    """Every `_FLUSH_PERIOD` updates, zero state values too small to change a weight.

    The state of a weight whose gradient is always 0 decays into subnormal numbers, which many
    processors multiply a hundred times more slowly.
    """

    def flush_state() -> None:
        update.step_count[()] += increments_step_count
        if update.step_count % _FLUSH_PERIOD == 0:
            for state in update.state:
                state *= np.abs(state) > _FLUSH_THRESHOLD

    if update.negative_gradient.shape[-1] >= _FLUSH_MIN_PARAMETERS:
        program(flush_state)


def _update_mean_square(program: Program, squares: Array, decay: float, p: Array) -> Array:
    """s = decay s + (1 - decay) p^2. Returns the buffer that will hold sqrt(s)."""
    root = np.empty_like(p)
    program(np.square, p, out=root)
    program(np.multiply, root, 1 - decay, out=root)
    _decay_and_add(program, squares, decay, root)
    program(np.sqrt, squares, out=root)
    return root


def _divide_by_root(
    program: Program, update: UpdateBuffers, numerator: Array, root: Array, epsilon: float
) -> None:
    """change = rate * top / (root + epsilon)."""
    program(np.add, root, epsilon, out=root)
    program(np.divide, numerator, root, out=update.negative_gradient)
    program(np.multiply, update.negative_gradient, update.rate, out=update.negative_gradient)


def sgd(program: Program, update: UpdateBuffers) -> None:
    """change = rate * p."""
    program(
        np.multiply, update.negative_gradient, update.rate_per_sample, out=update.negative_gradient
    )


def momentum(program: Program, update: UpdateBuffers) -> None:
    """v = m v + p; change = rate * v."""
    (velocity,) = update.state
    _decay_and_add(program, velocity, update.momentum, _average_over_batch(program, update))
    program(np.multiply, velocity, update.rate, out=update.negative_gradient)
    flush_subnormals(program, update)


def nesterov(program: Program, update: UpdateBuffers) -> None:
    """v = m v + p; change = rate * (p + m v), which looks one momentum step ahead."""
    (velocity,) = update.state
    p, lookahead = _average_over_batch(program, update), np.empty_like(velocity)
    _decay_and_add(program, velocity, update.momentum, p)
    program(np.multiply, velocity, update.momentum, out=lookahead)
    program(np.add, p, lookahead, out=p)
    program(np.multiply, p, update.rate, out=p)
    flush_subnormals(program, update)


def adagrad(program: Program, update: UpdateBuffers) -> None:
    """s = s + p^2; change = rate * p / (sqrt(s) + epsilon)."""
    (squares,) = update.state
    p, root = _average_over_batch(program, update), np.empty_like(squares)
    program(np.square, p, out=root)
    program(np.add, squares, root, out=squares)
    program(np.sqrt, squares, out=root)
    _divide_by_root(program, update, p, root, ADAGRAD_EPSILON)


def rmsprop(program: Program, update: UpdateBuffers) -> None:
    """s = 0.99 s + 0.01 p^2; change = rate * p / (sqrt(s) + epsilon)."""
    (squares,) = update.state
    p = _average_over_batch(program, update)
    _divide_by_root(
        program, update, p, _update_mean_square(program, squares, RMSPROP_DECAY, p), EPSILON
    )
    flush_subnormals(program, update)


def adam(program: Program, update: UpdateBuffers) -> None:
    """m = 0.9 m + 0.1 p; s = 0.999 s + 0.001 p^2; change = rate * m' / (sqrt(s') + epsilon).

    Both averages start at 0, so after t updates m' = m / (1 - 0.9^t) and s' = s / (1 - 0.999^t).
    """
    mean, squares = update.state
    beta1, beta2 = ADAM_DECAYS
    mean_correction, root_correction = np.ones((), program.dtype), np.ones((), program.dtype)

    def update_bias_corrections() -> None:
        t = update.step_count.item() + 1
        update.step_count[()] = t
        mean_correction[()], root_correction[()] = 1 - beta1**t, sqrt(1 - beta2**t)

    program(update_bias_corrections)
    p = _average_over_batch(program, update)
    root = _update_mean_square(program, squares, beta2, p)
    program(np.divide, root, root_correction, out=root)
    program(np.multiply, p, 1 - beta1, out=p)
    _decay_and_add(program, mean, beta1, p)
    program(np.divide, mean, mean_correction, out=p)
    _divide_by_root(program, update, p, root, EPSILON)
    flush_subnormals(program, update, increments_step_count=False)


@dataclass(frozen=True)
class Optimizer:
    rule: Callable[[Program, UpdateBuffers], None]
    state_array_count: int
    uses_momentum: bool = False


OPTIMIZERS = {
    "sgd": Optimizer(sgd, 0),
    "momentum": Optimizer(momentum, 1, uses_momentum=True),
    "nesterov": Optimizer(nesterov, 1, uses_momentum=True),
    "adagrad": Optimizer(adagrad, 1),
    "rmsprop": Optimizer(rmsprop, 1),
    "adam": Optimizer(adam, 2),
}
