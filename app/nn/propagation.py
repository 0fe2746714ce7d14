"""Backpropagation: the forward and backward pass of one batch through all the layers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from .activations import record_activation, softmax
from .architecture import Layer
from .batch_norm import Normalization, batch_norm
from .detection import DETECTION_HEADS, view_by_cell
from .dropout import dropconnect, dropout
from .losses import record_sample_losses, record_sample_weights
from .mixture import Gate, Mixture
from .network import Network
from .program import Array, Program
from .shortcut import record_branch, record_shortcut
from .tape import Parameter, Tape, Tensor


@dataclass(frozen=True)
class LayerTensors:
    """The tensors of one layer. A stage that the layer lacks aliases the previous stage."""

    below: Tensor  # The layer's input, a_below.
    weighted: Tensor  # W a_below + b.
    z: Tensor  # After batch normalization. `z.error` is the layer's delta.
    activated: Tensor  # f(z).
    a: Tensor  # After dropout and the shortcut.
    derivative: Array | None  # f'(z), filled by the backward pass; None if f includes a softmax.
    normalization: Normalization | None
    dropout_mask: Array | None
    dropconnect_mask: Array | None


class Propagation:
    """The buffers and programs that propagate batches of `sample_count` samples through `network`.

    Fill `inputs.value` and `targets`, then run `forward` and `backward`; `negative_gradient` then
    holds -dJ/dw summed over the samples. Neither changes the network. In training mode (given
    `mask_rngs`), run `sample_masks` before them and `update_running_statistics` after them.
    """

    def __init__(
        self,
        network: Network,
        sample_count: int,
        mask_rngs: Sequence[np.random.Generator] | None = None,
        *,
        input_requires_grad: bool = False,
    ) -> None:
        self.network = network
        self.sample_count = sample_count
        architecture = network.architecture
        self._tape = tape = Tape(network.ensemble_shape, sample_count, network.dtype, mask_rngs)
        self.sample_masks, self.forward, self.update_running_statistics = (
            tape.sample_masks,
            tape.forward,
            tape.update_running_statistics,
        )
        self.negative_gradient = np.zeros(network.parameters.shape, network.dtype)

        # Inputs, the constant 1 and targets share a block, so that one call loads a batch.
        width = prod(architecture.inputs) + 1
        self.block = np.zeros(
            (width + prod(architecture.shapes[-1]), *network.ensemble_shape, sample_count),
            tape.dtype,
        )
        rows = self.block.swapaxes(0, -2)
        self.inputs = Tensor(rows[..., :width, :], architecture.inputs)
        self.inputs.requires_grad = input_requires_grad
        self.targets = rows[..., width:, :]

        activations, self.input_mask = dropout(tape, self.inputs, architecture.input_dropout)
        self.mixture: Mixture | None = None
        self.layers: list[LayerTensors] = []
        for layer, values, negative_gradients in zip(
            architecture.layers,
            network.layers,
            network.split_by_layer(self.negative_gradient),
            strict=True,
        ):
            self.layers.append(self._record_layer(layer, activations, values, negative_gradients))
            activations = self.layers[-1].a
        self.output = self.layers[-1]

    def _record_layer(
        self,
        layer: Layer,
        below: Tensor,
        values: dict[str, Array],
        negative_gradients: dict[str, Array],
    ) -> LayerTensors:
        tape = self._tape
        parameters = {
            name: Parameter(values[name], negative_gradient)
            for name, negative_gradient in negative_gradients.items()
        }
        record_branch(tape, below)
        weights, dropconnect_mask = dropconnect(tape, parameters["weights"], layer.dropconnect)
        if isinstance(layer.connection, Gate):
            self.mixture = Mixture(
                tape,
                layer.connection,
                layer.activation,
                weights,
                inputs=self.layers[0].below,
                experts=below,
                targets=self.targets,
                weight_samples=self._record_class_weighting,
            )
            z = weighted = self.mixture.z
        else:
            z = weighted = layer.connection.record_connection(tape, below, weights)
        is_hidden = len(self.layers) + 1 < len(self.network.layers)
        normalization = None
        if layer.batch_norm:
            z, normalization = batch_norm(
                tape,
                weighted,
                parameters["gamma"],
                parameters["beta"],
                values["mean"],
                values["variance"],
            )
        if layer.activation == "softmax":
            activated, derivative = softmax(tape, z), None
        elif head := DETECTION_HEADS.get(layer.activation):
            activated, derivative = head.record_activation(tape, z), None
        elif layer.is_pooling:
            activated, derivative = z, np.broadcast_to(tape.dtype.type(1), z.value.shape)
        else:
            activated, derivative = record_activation(
                tape, z, layer.activation, layer.slope, is_hidden
            )
        a, dropout_mask = dropout(tape, activated, layer.dropout)
        if layer.shortcut:
            layer_inputs = [*(previous.below for previous in self.layers), below]
            a = record_shortcut(tape, a, layer_inputs[-layer.shortcut])
        return LayerTensors(
            below,
            weighted,
            z,
            activated,
            a,
            derivative,
            normalization,
            dropout_mask,
            dropconnect_mask,
        )

    def _record_output_error(self, program: Program, error: Array) -> None:
        """e = y - a, times the weight of the sample's class if there are class weights."""
        program(np.subtract, self.targets, self.output.a.value, out=error)
        self._record_class_weighting(program, error)

    def _record_class_weighting(self, program: Program, values: Array) -> None:
        """Multiply `values`, shaped (..., rows, samples), by the weight of each sample's class."""
        architecture = self.network.architecture
        if architecture.class_weights:
            weights = record_sample_weights(
                program, architecture.class_weights, architecture.output, self.targets
            )
            program(np.multiply, values, weights[..., np.newaxis, :], out=values)

    def _view_by_cell(self, *arrays: Array) -> list[Array]:
        return [view_by_cell(array, self.output.z.shape) for array in arrays]

    @cached_property
    def backward(self) -> Program:
        """Start from the error e = y - a, and visit the operations in reverse."""
        architecture, output = self.network.architecture, self.output
        program = Program(self.network.dtype)
        if head := architecture.detection_head:
            head.record_delta(
                program, *self._view_by_cell(output.a.value, self.targets, output.z.error)
            )
        elif architecture.loss == "cross_entropy" or architecture.output in ("step", "linear"):
            # delta = y - a: cross-entropy cancels f', the perceptron rule ignores it, and a linear
            # unit has f' = 1. The output activation's backward function is therefore skipped.
            self._record_output_error(program, output.z.error)
        else:
            self._record_output_error(program, output.a.error)
            self._tape.backward_functions[-1](program)
        program.extend(self.backward_from_output)
        return program

    @cached_property
    def backward_from_error(self) -> Program:
        """The backward pass from an arbitrary error, which must be in `output.a.error`."""
        program = Program(self.network.dtype)
        self._tape.backward_functions[-1](program)
        program.extend(self.backward_from_output)
        return program

    @cached_property
    def backward_from_output(self) -> Program:
        """The backward pass from the output layer's delta, which must be in `output.z.error`."""
        program = Program(self.network.dtype)
        if self.network.architecture.output == "step":
            # The perceptron rule is not a gradient, so no error propagates to the layers below.
            self.output.below.requires_grad = False
        for backward in reversed(self._tape.backward_functions[:-1]):
            backward(program)
        return program

    @cached_property
    def loss_program(self) -> tuple[Program, Array]:
        """The program that computes each sample's loss after `forward`, and its output buffer."""
        architecture, z, a = self.network.architecture, self.output.z.value, self.output.a.value
        program = Program(self.network.dtype)
        if head := architecture.detection_head:
            return program, head.record_losses(program, *self._view_by_cell(z, a, self.targets))
        if self.mixture:
            program.extend(self.mixture.loss_program)
            losses = self.mixture.losses
        else:
            losses = record_sample_losses(
                program, architecture.loss, architecture.output, z, a, self.targets
            )
        self._record_class_weighting(program, losses[..., np.newaxis, :])
        return program, losses

    def compute_losses(self) -> Array:
        """Return each sample's loss after `forward`, as (..., samples)."""
        program, loss_buffer = self.loss_program
        program.run()
        return loss_buffer.copy()
