"""A mixture of experts (Jacobs, Jordan, Nowlan and Hinton 1991): K networks and a softmax gate.

    gate            g = softmax(W x + b)
    likelihood      p_k = exp(-J_k), where J_k is expert k's own loss
    loss            J = -log sum_k g_k p_k
    responsibility  h_k = g_k p_k / sum_j g_j p_j
    delta           expert k: h_k (y - a_k)        gate: h_k - g_k

The experts are stacked: each layer holds the units of expert 1, then those of expert 2, and so on.
The gate is one more layer after the experts' output layer.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod

import numpy as np

from .dense import Dense
from .losses import record_sample_losses
from .program import Array, Program, Shape
from .tape import Parameter, Tape, Tensor


def view_by_expert(array: Array, expert_count: int) -> Array:
    """View (..., experts * units, columns) as (..., experts, units, columns)."""
    *ensemble_shape, row_count, column_count = array.shape
    shape = *ensemble_shape, expert_count, row_count // expert_count, column_count
    return array.reshape(shape, copy=False)


@dataclass(frozen=True)
class ExpertDense:
    """A dense layer of `units` in each expert, connected only to that expert's units below."""

    units: int
    expert_count: int

    def get_output_shape(self, below: Shape) -> Shape:
        return (self.expert_count * self.units,)

    def get_weight_shape(self, below: Shape) -> Shape:
        return (self.expert_count * self.units, prod(below) // self.expert_count)

    def record_connection(self, tape: Tape, below: Tensor, weights: Parameter) -> Tensor:
        """z_k = W_k a_k + b_k, as one stacked matrix product."""
        z = tape.allocate_tensor(self.get_output_shape(below.shape))
        count = self.expert_count
        matrices, z_values = view_by_expert(weights.value, count), view_by_expert(z.value, count)
        padded = tape.allocate_buffer(count, matrices.shape[-1], tape.sample_count)
        padded[..., -1, :] = 1
        tape.forward.record_copy(view_by_expert(below.value, count), out=padded[..., :-1, :])
        tape.forward(np.matmul, matrices, padded, out=z_values)

        @tape.register_backward
        def backward(program: Program) -> None:
            delta = view_by_expert(z.error, count)
            gradient = view_by_expert(weights.negative_gradient, count)
            program(np.matmul, delta, padded.mT, out=gradient)
            program(np.matmul, matrices[..., :-1].mT, delta, out=view_by_expert(below.error, count))

        return z


@dataclass(frozen=True)
class Gate:
    """The last layer of a mixture. Its weights join the network's inputs to the gate's units."""

    expert_count: int
    input_count: int

    def get_output_shape(self, below: Shape) -> Shape:
        return (prod(below) // self.expert_count,)

    def get_weight_shape(self, below: Shape) -> Shape:
        return (self.expert_count, self.input_count)


def _record_log_sum_exp(program: Program, values: Array, axis: int) -> Array:
    """log(sum(exp(values))) over `axis`, which is kept with length 1."""
    largest = np.empty_like(values.take([0], axis))
    terms, total = np.empty_like(values), np.empty_like(largest)
    program(np.maximum.reduce, values, axis=axis, keepdims=True, out=largest)
    program(np.subtract, values, largest, out=terms)
    program(np.exp, terms, out=terms)
    program(np.add.reduce, terms, axis=axis, keepdims=True, out=total)
    program(np.log, total, out=total)
    program(np.add, total, largest, out=total)
    return total


def _record(program: Program, function: np.ufunc, *operands: Array) -> Array:
    """Record the elementwise `function` of `operands`, and return its new output buffer."""
    result = np.zeros(np.broadcast_shapes(*(operand.shape for operand in operands)), program.dtype)
    program(function, *operands, out=result)
    return result


def _record_log_softmax(program: Program, z: Array) -> Array:
    return _record(program, np.subtract, z, _record_log_sum_exp(program, z, -2))


class Mixture:
    """The gate's tensors. Arrays are (..., experts, samples) or (..., experts, outputs, samples).

    `z` is defined so that the output activation turns it into sum_k g_k a_k. `weight_samples`
    multiplies an array by the class weight of each sample.
    """

    def __init__(
        self,
        tape: Tape,
        gate: Gate,
        output: str,
        weights: Parameter,
        *,
        inputs: Tensor,
        experts: Tensor,
        targets: Array,
        weight_samples: Callable[[Program, Array], None],
    ) -> None:
        self._output, self._targets = output, targets[..., np.newaxis, :, :]
        program = tape.forward
        self.expert_z = view_by_expert(experts.value, gate.expert_count)
        self.gate_z = Dense(gate.expert_count).record_connection(tape, inputs, weights)
        self._log_gate = _record_log_softmax(program, self.gate_z.value)
        self.gate = _record(program, np.exp, self._log_gate)
        self.z = tape.allocate_tensor(gate.get_output_shape(experts.shape))
        self.expert_outputs, mixed_z = self._record_outputs(program)
        program.record_copy(mixed_z[..., 0, :, :], out=self.z.value)

        self.loss_program = Program(tape.dtype)
        self.expert_losses, self.responsibilities, self.losses = self._record_losses()

        @tape.register_backward
        def backward(program: Program) -> None:
            program.extend(self.loss_program)
            program(np.subtract, self.responsibilities, self.gate, out=self.gate_z.error)
            delta = view_by_expert(experts.error, gate.expert_count)
            program(np.subtract, self._targets, self.expert_outputs, out=delta)
            program(np.multiply, delta, self.responsibilities[..., np.newaxis, :], out=delta)
            weight_samples(program, self.gate_z.error)
            weight_samples(program, experts.error)

    def _record_outputs(self, program: Program) -> tuple[Array, Array]:
        """Return each expert's a, and the mixture's z. Probabilities are mixed as logarithms."""
        z = self.expert_z

        def mix_logarithms(log_probabilities: Array) -> Array:
            terms = _record(program, np.add, self._log_gate[..., np.newaxis, :], log_probabilities)
            return _record_log_sum_exp(program, terms, -3)

        if self._output == "linear":
            terms = _record(program, np.multiply, self.gate[..., np.newaxis, :], z)
            mean = np.empty_like(terms[..., :1, :, :])
            program(np.add.reduce, terms, axis=-3, keepdims=True, out=mean)
            return z, mean
        if self._output == "softmax":
            log_a = _record_log_softmax(program, z)
            return _record(program, np.exp, log_a), mix_logarithms(log_a)
        # For a sigmoid, log(1 - a) = -log(1 + exp(z)) and log(a) = z + log(1 - a).
        softplus = _record(program, np.logaddexp, z, np.zeros((), z.dtype))
        log_a = _record(program, np.subtract, z, softplus)
        log_complement = _record(program, np.negative, softplus)
        logit = _record(program, np.subtract, mix_logarithms(log_a), mix_logarithms(log_complement))
        return _record(program, np.exp, log_a), logit

    def _record_losses(self) -> tuple[Array, Array, Array]:
        """Record `loss_program`, and return its buffers for J_k, h_k and J."""
        program, loss = (
            self.loss_program,
            "squared" if self._output == "linear" else "cross_entropy",
        )
        expert_losses = record_sample_losses(
            program, loss, self._output, self.expert_z, self.expert_outputs, self._targets
        )
        log_joint = _record(program, np.subtract, self._log_gate, expert_losses)
        log_total = _record_log_sum_exp(program, log_joint, -2)
        responsibilities = _record(
            program, np.exp, _record(program, np.subtract, log_joint, log_total)
        )
        return expert_losses, responsibilities, _record(program, np.negative, log_total)[..., 0, :]
