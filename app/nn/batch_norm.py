"""Batch normalization, with PyTorch's formulas and defaults."""

from dataclasses import dataclass

import numpy as np

from .program import Array, Program
from .tape import Parameter, Tape, Tensor

EPSILON = 1e-5
MOMENTUM = 0.1


@dataclass(frozen=True)
class Normalization:
    """The values used by one forward pass. `mean` and `variance` are (..., channels, 1)."""

    mean: Array
    variance: Array
    normalized: Array


def batch_norm(
    tape: Tape,
    x: Tensor,
    gamma: Parameter,
    beta: Parameter,
    running_mean: Array,
    running_variance: Array,
) -> tuple[Tensor, Normalization]:
    """z = gamma * (x - mean) / sqrt(variance + epsilon) + beta, for each unit or feature map.

    Training takes the mean and variance from the batch; evaluation uses their running averages.
    """
    channels, view_by_channel = x.shape[0], x.view_by_channel
    z = tape.allocate_tensor(x.shape)
    inputs, outputs = view_by_channel(x.value), view_by_channel(z.value)
    count = inputs.shape[-1]
    average = np.full((count, 1), 1 / count, tape.dtype)
    normalized = tape.allocate_buffer(channels, count)
    deviation, column = tape.allocate_buffer(channels, 1), tape.allocate_buffer(channels, 1)
    mean, variance = running_mean, running_variance

    program = tape.forward
    if tape.training:
        mean, variance = tape.allocate_buffer(channels, 1), tape.allocate_buffer(channels, 1)
        program.record_matmul(inputs, average, out=mean)
    program(np.subtract, inputs, mean, out=normalized)
    if tape.training:
        program(np.square, normalized, out=outputs)
        program.record_matmul(outputs, average, out=variance)
        unbiased = count / (count - 1)
        for running, batch_statistic, weight in (
            (running_mean, mean, 1),
            (running_variance, variance, unbiased),
        ):
            tape.update_running_statistics(np.multiply, running, 1 - MOMENTUM, out=running)
            tape.update_running_statistics(
                np.multiply, batch_statistic, MOMENTUM * weight, out=column
            )
            tape.update_running_statistics(np.add, running, column, out=running)
    program(np.add, variance, EPSILON, out=deviation)
    program(np.sqrt, deviation, out=deviation)
    program(np.divide, normalized, deviation, out=normalized)
    program(np.multiply, normalized, gamma.value, out=outputs)
    program(np.add, outputs, beta.value, out=outputs)

    @tape.register_backward
    def backward(program: Program) -> None:
        delta, error = view_by_channel(z.error), view_by_channel(x.error)
        ones = np.ones_like(average)
        program.record_matmul(delta, ones, out=beta.negative_gradient)
        program(np.multiply, delta, normalized, out=error)
        program.record_matmul(error, ones, out=gamma.negative_gradient)
        if tape.training:
            # The batch's mean and variance also depend on x, which subtracts
            # mean(delta) + normalized * mean(delta * normalized).
            program(np.multiply, normalized, gamma.negative_gradient, out=error)
            program(np.add, error, beta.negative_gradient, out=error)
            program(np.multiply, error, 1 / count, out=error)
            program(np.subtract, delta, error, out=error)
        program(np.divide, gamma.value, deviation, out=column)
        program(np.multiply, error if tape.training else delta, column, out=error)

    return z, Normalization(mean, variance, normalized)
