"""Activation functions a = f(z), each followed by its derivative f'(z).

z, a and `out` are all (..., units, samples).
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import pi, sqrt

import numpy as np

from .program import Array, Program
from .tape import Tape, Tensor

LEAKY_RELU_SLOPE = 0.01
GELU_SCALE = sqrt(2 / pi)
GELU_CUBIC = 0.044715
SCALED_TANH_AMPLITUDE, SCALED_TANH_SLOPE = 1.7159, 2 / 3
# Up to this array size `np.sign` is faster (less call overhead); above it `np.greater` is.
_MAX_SIGN_SIZE = 2048


def step(program: Program, z: Array, a: Array) -> None:
    """1 where z >= 0, else 0."""
    program(np.heaviside, z, 1, out=a)


def step_derivative(program: Program, z: Array, a: Array, out: Array) -> None:
    """0: a threshold passes no gradient."""
    program(out.fill, 0)


def linear(program: Program, z: Array, a: Array) -> None:
    """z."""
    program(np.positive, z, out=a)


def linear_derivative(program: Program, z: Array, a: Array, out: Array) -> None:
    """1. The value is constant, so `out` is filled once instead of on every run."""
    out.fill(1)


def sigmoid(program: Program, z: Array, a: Array) -> None:
    """1 / (1 + exp(-z))."""
    program(np.negative, z, out=a)
    program(np.exp, a, out=a)
    program(np.add, a, 1, out=a)
    program(np.reciprocal, a, out=a)


def sigmoid_derivative(program: Program, z: Array, a: Array, out: Array) -> None:
    """a (1 - a)."""
    program(np.subtract, 1, a, out=out)
    program(np.multiply, a, out, out=out)


def tanh(program: Program, z: Array, a: Array) -> None:
    """tanh(z)."""
    program(np.tanh, z, out=a)


def tanh_derivative(program: Program, z: Array, a: Array, out: Array) -> None:
    """1 - a^2."""
    program(np.square, a, out=out)
    program(np.subtract, 1, out, out=out)


def scaled_tanh(program: Program, z: Array, a: Array) -> None:
    """1.7159 tanh(2z / 3), as in Haykin. It maps -1 to -1 and 1 to 1."""
    program(np.multiply, z, SCALED_TANH_SLOPE, out=a)
    program(np.tanh, a, out=a)
    program(np.multiply, a, SCALED_TANH_AMPLITUDE, out=a)


def scaled_tanh_derivative(program: Program, z: Array, a: Array, out: Array) -> None:
    """(2/3) (1.7159^2 - a^2) / 1.7159."""
    program(np.square, a, out=out)
    program(np.subtract, SCALED_TANH_AMPLITUDE**2, out, out=out)
    program(np.multiply, out, SCALED_TANH_SLOPE / SCALED_TANH_AMPLITUDE, out=out)


def relu(program: Program, z: Array, a: Array) -> None:
    """max(z, 0)."""
    # `np.maximum` is twice as fast on two arrays as on an array and a scalar.
    program(np.maximum, z, np.zeros(z.shape, z.dtype), out=a)


def relu_derivative(program: Program, z: Array, a: Array, out: Array) -> None:
    """1 where z > 0, which is where a > 0, else 0."""
    if out.size <= _MAX_SIGN_SIZE:
        program(np.sign, a, out=out)
    else:
        program(np.greater, a, 0, out=out)


def leaky_relu(program: Program, z: Array, a: Array) -> None:
    """max(z, 0.01 z)."""
    program(np.multiply, z, LEAKY_RELU_SLOPE, out=a)
    program(np.maximum, z, a, out=a)


def leaky_relu_derivative(program: Program, z: Array, a: Array, out: Array) -> None:
    """1 where z > 0, else 0.01."""
    relu_derivative(program, z, a, out)
    program(np.maximum, out, LEAKY_RELU_SLOPE, out=out)


def _gelu_gate(program: Program, z: Array, out: Array) -> None:
    """g = (1 + tanh(u)) / 2, where u = sqrt(2 / pi) (z + 0.044715 z^3)."""
    program(np.square, z, out=out)
    program(np.multiply, out, GELU_SCALE * GELU_CUBIC, out=out)
    program(np.add, out, GELU_SCALE, out=out)
    program(np.multiply, out, z, out=out)
    program(np.tanh, out, out=out)
    program(np.add, out, 1, out=out)
    program(np.multiply, out, 0.5, out=out)


def gelu(program: Program, z: Array, a: Array) -> None:
    """z g(z), where g approximates the standard normal distribution function."""
    _gelu_gate(program, z, a)
    program(np.multiply, a, z, out=a)


def gelu_derivative(program: Program, z: Array, a: Array, out: Array) -> None:
    """g + 2 a (1 - g) du/dz."""
    gate, gate_complement = np.empty_like(out), np.empty_like(out)
    _gelu_gate(program, z, gate)
    program(np.subtract, 1, gate, out=gate_complement)
    program(np.square, z, out=out)
    program(np.multiply, out, 6 * GELU_SCALE * GELU_CUBIC, out=out)
    program(np.add, out, 2 * GELU_SCALE, out=out)
    program(np.multiply, out, gate_complement, out=out)
    program(np.multiply, out, a, out=out)
    program(np.add, out, gate, out=out)


def sine(program: Program, z: Array, a: Array) -> None:
    """sin(z)."""
    program(np.sin, z, out=a)


def sine_derivative(program: Program, z: Array, a: Array, out: Array) -> None:
    """cos(z)."""
    program(np.cos, z, out=out)


@dataclass(frozen=True)
class Activation:
    function: Callable[[Program, Array, Array], None]
    derivative: Callable[[Program, Array, Array, Array], None]
    has_slope: bool = False
    derivative_reads_z: bool = False


ACTIVATIONS = {
    "tanh": Activation(tanh, tanh_derivative, has_slope=True),
    "sigmoid": Activation(sigmoid, sigmoid_derivative, has_slope=True),
    "relu": Activation(relu, relu_derivative),
    "leaky_relu": Activation(leaky_relu, leaky_relu_derivative),
    "gelu": Activation(gelu, gelu_derivative, derivative_reads_z=True),
    "sine": Activation(sine, sine_derivative, derivative_reads_z=True),
    "linear": Activation(linear, linear_derivative),
    "step": Activation(step, step_derivative),
    "scaled_tanh": Activation(scaled_tanh, scaled_tanh_derivative),
}


def record_activation(
    tape: Tape, z: Tensor, name: str, slope: float, is_hidden: bool
) -> tuple[Tensor, Array]:
    """Record a = f(slope * z). Return a, and the buffer that the backward pass fills with da/dz."""
    activation = ACTIVATIONS[name]
    has_slope = activation.has_slope and slope != 1
    needs_own_arena = has_slope or activation.derivative_reads_z or not is_hidden
    arena = tape.get_arena(z.shape, None if needs_own_arena else name)
    a, derivative = arena.allocate_tensor(z.shape)
    argument = z.value
    if has_slope:
        argument = np.empty_like(z.value)
        tape.forward(np.multiply, z.value, slope, out=argument)
    activation.function(tape.forward, argument, a.value)

    @tape.register_backward
    def backward(program: Program) -> None:
        if a is arena.last_tensor:  # The backward pass reaches the arena's last layer first.
            activation.derivative(program, argument, *arena.get_allocated_views())
        if has_slope:
            program(np.multiply, derivative, slope, out=derivative)
        # delta = f'(z) * e, where e = -dJ/da
        program(np.multiply, derivative, a.error, out=z.error)

    return a, derivative


def softmax(tape: Tape, z: Tensor) -> Tensor:
    """a_i = exp(z_i) / sum_k exp(z_k). Every output depends on every z, so f' is a matrix."""
    a = tape.allocate_tensor(z.shape)
    per_sample = tape.allocate_buffer(1, tape.sample_count)
    ones = np.ones((1, *z.shape), tape.dtype)
    program = tape.forward
    # Subtracting max(z) leaves a unchanged and prevents overflow in exp.
    program(np.maximum.reduce, z.value, axis=-2, keepdims=True, out=per_sample)
    program(np.subtract, z.value, per_sample, out=a.value)
    program(np.exp, a.value, out=a.value)
    program.record_matmul(ones, a.value, out=per_sample)
    program(np.divide, a.value, per_sample, out=a.value)

    @tape.register_backward
    def backward(program: Program) -> None:
        # delta_i = a_i (e_i - sum_k a_k e_k)
        program(np.multiply, a.value, a.error, out=z.error)
        program.record_matmul(ones, z.error, out=per_sample)
        program(np.subtract, a.error, per_sample, out=z.error)
        program(np.multiply, a.value, z.error, out=z.error)

    return a
