"""A restricted Boltzmann machine (RBM), and its update by contrastive divergence (CD-1).

    h  = sigmoid(W v + b)              hidden probabilities, given the data v
    v' = sigmoid(W^T sample(h) + c)    the reconstruction
    h' = sigmoid(W v' + b)
    change of W = rate * (h v^T - h' v'^T - decay * W), averaged over the batch, with momentum

`weights` is [W | b], the weights of a dense sigmoid layer, so that the RBM trains that layer in
place. Values are (..., units, samples), and a visible buffer ends with a row of ones.
"""

from dataclasses import dataclass

import numpy as np

from .activations import sigmoid
from .program import Array, Program, Shape


@dataclass(frozen=True)
class RBM:
    weights: Array  # (..., hidden units, visible units + 1)
    visible_biases: Array  # c: (..., visible units, 1)

    def create_visible_buffer(self, sample_count: int) -> Array:
        *ensemble_shape, _, column_count = self.weights.shape
        return np.ones((*ensemble_shape, column_count, sample_count), self.weights.dtype)

    def create_hidden_buffer(self, sample_count: int) -> Array:
        return np.empty((*self.weights.shape[:-1], sample_count), self.weights.dtype)

    @property
    def velocity_shapes(self) -> dict[str, Shape]:
        return {
            "weights": self.weights.shape[-2:],
            "visible_biases": self.visible_biases.shape[-2:],
        }

    def record_hidden(self, program: Program, visible: Array, out: Array) -> None:
        """P(h = 1 | v) = sigmoid(W v + b)."""
        program.record_matmul(self.weights, visible, out)
        sigmoid(program, out, out)

    def record_visible(self, program: Program, hidden: Array, visible: Array) -> None:
        """P(v = 1 | h) = sigmoid(W^T h + c), written above the row of ones of `visible`."""
        out = visible[..., :-1, :]
        program.record_matmul(self.weights[..., :-1].mT, hidden, out)
        program(np.add, out, self.visible_biases, out=out)
        sigmoid(program, out, out)


def record_upward_pass(program: Program, rbms: list[RBM], visible: Array) -> Array:
    """Return the visible buffer above `rbms`: a layer's probabilities are the next one's data."""
    for rbm in rbms:
        *ensemble_shape, unit_count, _ = rbm.weights.shape
        above = np.ones((*ensemble_shape, unit_count + 1, visible.shape[-1]), visible.dtype)
        rbm.record_hidden(program, visible, above[..., :-1, :])
        visible = above
    return visible


def record_sample(program: Program, probabilities: Array, uniforms: Array, out: Array) -> None:
    """1 where `uniforms`, drawn from [0, 1), is below `probabilities`, else 0."""
    program(np.subtract, probabilities, uniforms, out=out)
    program(np.heaviside, out, 0, out=out)


class ContrastiveDivergence:
    """Records one CD-1 update of `rbm` on `visible`. Set `uniforms` and `momentum` for each run."""

    def __init__(
        self,
        program: Program,
        rbm: RBM,
        visible: Array,
        velocities: dict[str, Array],
        *,
        rate: float,
        weight_decay: float,
    ) -> None:
        sample_count = visible.shape[-1]
        self.uniforms, hidden, sample, reconstructed_hidden = (
            rbm.create_hidden_buffer(sample_count) for _ in range(4)
        )
        self.momentum = np.zeros((), program.dtype)
        reconstruction = rbm.create_visible_buffer(sample_count)
        rbm.record_hidden(program, visible, hidden)
        record_sample(program, hidden, self.uniforms, sample)
        rbm.record_visible(program, sample, reconstruction)
        rbm.record_hidden(program, reconstruction, reconstructed_hidden)

        # h v^T - h' v'^T = [h, -h'] [v, v']^T. The row of ones gives the change of b.
        scale = rate / sample_count
        both_hidden = rbm.create_hidden_buffer(2 * sample_count)
        both_visible = rbm.create_visible_buffer(2 * sample_count)
        program(np.multiply, hidden, scale, out=both_hidden[..., :sample_count])
        program(np.multiply, reconstructed_hidden, -scale, out=both_hidden[..., sample_count:])
        program.record_copy(visible, both_visible[..., :sample_count])
        program.record_copy(reconstruction, both_visible[..., sample_count:])
        change = np.empty(rbm.weights.shape, program.dtype)
        program.record_matmul(both_hidden, both_visible.mT, change)
        self._record_accumulation(program, velocities["weights"], change)
        decays = np.full(rbm.weights.shape[-1], -rate * weight_decay, program.dtype)
        decays[-1] = 0  # Biases do not decay.
        program(np.multiply, rbm.weights, decays, out=change)
        program(np.add, velocities["weights"], change, out=velocities["weights"])

        self.residuals = np.empty(visible[..., :-1, :].shape, program.dtype)  # v - v'
        program(np.subtract, visible[..., :-1, :], reconstruction[..., :-1, :], out=self.residuals)
        bias_change = np.empty(rbm.visible_biases.shape, program.dtype)
        scales = np.full((sample_count, 1), scale, program.dtype)
        program.record_matmul(self.residuals, scales, bias_change)
        self._record_accumulation(program, velocities["visible_biases"], bias_change)

        program(np.add, rbm.weights, velocities["weights"], out=rbm.weights)
        program(np.add, rbm.visible_biases, velocities["visible_biases"], out=rbm.visible_biases)

    def _record_accumulation(self, program: Program, velocity: Array, change: Array) -> None:
        """velocity = momentum * velocity + change."""
        program(np.multiply, velocity, self.momentum, out=velocity)
        program(np.add, velocity, change, out=velocity)
