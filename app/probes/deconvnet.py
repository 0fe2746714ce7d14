"""Zeiler and Fergus's deconvolutional network, which projects a cell back to the pixels."""

import numpy as np

from ..nn.architecture import Layer
from ..nn.batch_norm import EPSILON
from ..nn.mixture import Gate
from ..nn.program import Array, Program
from ..nn.propagation import Propagation
from ..nn.tape import Parameter, Tape, Tensor

_RECTIFIERS = ("relu", "leaky_relu", "gelu")


def _apply_transposed(layer: Layer, weights: Array, below: Tensor, signal: Array) -> Array:
    """Pass `signal` back through the connection: transposed weights, or the pooling switches."""
    tape = Tape((), signal.shape[-1], signal.dtype, None)
    inputs = tape.allocate_tensor(below.shape)
    inputs.value[...] = below.value
    assert not isinstance(layer.connection, Gate)
    z = layer.connection.record_connection(tape, inputs, Parameter(weights, np.zeros_like(weights)))
    backward = Program(signal.dtype)
    for backward_function in reversed(tape.backward_functions):
        backward_function(backward)
    tape.forward.run()
    z.error[...] = signal
    backward.run()
    return inputs.error


def find_strongest_cells(propagation: Propagation, layer: int, unit: int) -> Array:
    """Return, for each sample, the flat index of the largest z in feature map `unit`."""
    z = propagation.layers[layer - 1].z
    cells: Array = z.view_as_maps(z.value)[unit].reshape(-1, propagation.sample_count).argmax(0)
    return cells


def project_cells(propagation: Propagation, layer: int, unit: int, cells: Array) -> Array:
    """Project cell `cells[n]` of feature map `unit` for each sample n. Returns (samples, pixels).

    Unlike the gradient, a rectifier clips the descending signal, whether or not its unit was
    active. Other activations pass the signal unchanged.
    """
    network, samples = propagation.network, np.arange(propagation.sample_count)
    a = propagation.layers[layer - 1].a
    positions = unit * (len(a.value) // a.shape[0]) + cells
    # signals[l] belongs to the output of layer l.
    signals = [
        np.zeros(tensors.below.value.shape, network.dtype) for tensors in propagation.layers[:layer]
    ]
    signals.append(np.zeros(a.value.shape, network.dtype))
    signals[layer][positions, samples] = a.value[positions, samples]
    for index in reversed(range(layer)):
        definition, arrays = network.architecture.layers[index], network.layers[index]
        signal = signals[index + 1]
        if definition.shortcut:
            signals[index + 1 - definition.shortcut] += signal
        if definition.activation in _RECTIFIERS and not definition.is_pooling:
            signal = np.maximum(signal, 0)
        if definition.batch_norm:
            scales = arrays["gamma"] / np.sqrt(arrays["variance"] + EPSILON)
            signal = (signal.reshape(len(scales), -1) * scales).reshape(signal.shape)
        below = propagation.layers[index].below
        signals[index] += _apply_transposed(definition, arrays["weights"], below, signal)
    return signals[0].T
