"""Per-layer activation and gradient statistics, measured on a sample of training rows."""

from dataclasses import dataclass, replace

import numpy as np

from ..nn.activations import SCALED_TANH_AMPLITUDE, SCALED_TANH_SLOPE
from ..nn.network import Network
from ..nn.program import Array
from ..nn.propagation import Propagation
from ..training.resolved_spec import ResolvedSpec
from ..training.run import TrainingRun
from .sampling import get_cached, sample_rows

# The maximum derivative of each activation that saturates at both ends.
_MAX_DERIVATIVES = {
    "sigmoid": 0.25,
    "tanh": 1.0,
    "scaled_tanh": SCALED_TANH_AMPLITUDE * SCALED_TANH_SLOPE,
}
_RECTIFIERS = ("relu", "gelu")
# A unit is saturated if, on the first fraction of rows, f' is below the second fraction of its max.
_SATURATED_ROW_FRACTION, _SATURATED_DERIVATIVE_FRACTION = 0.8, 0.1
_DEAD_DERIVATIVE = 1e-3


@np.errstate(all="ignore")
def compute_rms(values: Array) -> float:
    """Return the root mean square, which is comparable between layers of different widths."""
    return float(np.sqrt(np.vdot(values, values) / np.float64(values.size)))


@dataclass(frozen=True)
class UnitStatistics:
    """A layer's unit count, and the counts of units whose derivative is almost zero."""

    unit_count: int
    dead: int
    saturated: int


class GradientProbe:
    """A float64 copy of the network that propagates the sampled rows as one batch.

    Batch normalization uses that batch's statistics, as in training. Dropout is disabled.
    """

    def __init__(self, resolved_spec: ResolvedSpec) -> None:
        architecture = resolved_spec.architecture
        layers = tuple(
            replace(layer, dropout=0.0, dropconnect=0.0) for layer in architecture.layers
        )
        self.network = Network(replace(architecture, layers=layers, input_dropout=0.0), float)
        self.rows = sample_rows(resolved_spec)
        self.propagation = Propagation(self.network, len(self.rows), mask_rngs=())
        block = np.zeros(self.propagation.block.shape, resolved_spec.spec.training.precision)
        resolved_spec.examples.create_loader(block)(self.rows)
        self.propagation.block[...] = block

    @classmethod
    def from_run(cls, run: TrainingRun) -> GradientProbe:
        """Return the model's cached probe, evaluated at the current parameters of `run`."""
        probe = get_cached(run.model, "flow", lambda model: cls(model.resolved_spec))
        return probe.evaluate_at(run.model.network.parameters)

    @np.errstate(all="ignore")
    def evaluate_at(self, parameters: Array) -> GradientProbe:
        self.network.parameters[...] = parameters
        self.propagation.forward.run()
        self.propagation.backward.run()
        return self

    @property
    def gradient(self) -> Array:
        """dJ/dw without the penalty term, in the layout of the parameter vector."""
        return self.propagation.negative_gradient / -len(self.rows)

    def compute_gradient_rms(self) -> list[float]:
        """Return the RMS of each layer's weight gradients, excluding the biases."""
        negative_gradients = self.network.split_by_layer(self.propagation.negative_gradient)
        return [
            compute_rms(layer["weights"][:, :-1]) / len(self.rows) for layer in negative_gradients
        ]

    def compute_delta_rms(self) -> list[float]:
        return [compute_rms(layer.z.error) for layer in self.propagation.layers]

    def compute_unit_statistics(self) -> list[UnitStatistics]:
        """Return the statistics of each hidden layer. A feature map counts as one unit."""
        statistics = []
        hidden = self.network.architecture.layers[:-1]
        for layer, tensors in zip(hidden, self.propagation.layers, strict=False):
            assert tensors.derivative is not None
            unit_count = tensors.z.shape[0]
            derivatives = np.abs(tensors.derivative).reshape(unit_count, -1)
            dead = saturated = np.zeros(unit_count, bool)
            if layer.activation in _RECTIFIERS:
                dead = derivatives.max(axis=1) < _DEAD_DERIVATIVE
            if max_derivative := _MAX_DERIVATIVES.get(layer.activation):
                is_flat = (
                    derivatives < _SATURATED_DERIVATIVE_FRACTION * max_derivative * layer.slope
                )
                saturated = is_flat.mean(axis=1) >= _SATURATED_ROW_FRACTION
            statistics.append(UnitStatistics(unit_count, int(dead.sum()), int(saturated.sum())))
        return statistics


def compute_gradient_rms(run: TrainingRun) -> list[float]:
    """Return the RMS of dJ/dw for each layer, from the first hidden layer to the output."""
    return GradientProbe.from_run(run).compute_gradient_rms()
