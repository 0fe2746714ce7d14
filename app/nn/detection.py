"""The output layer of a detector, with its loss and its delta.

Each cell of the output has these channels. A `box` output is one cell that covers the whole image.

    confidence   sigmoid   whether an object's centre is in the cell (`grid` only)
    coordinates  sigmoid   the centre within the cell, then width, height and any key points as
                           fractions of the image
    classes      softmax

With m = 1 in a cell that holds an object, and 0 elsewhere, a sample's loss is the sum over cells of

    cross-entropy(confidence) + m (5 sum((y - a)^2) + cross-entropy(classes))
"""

from dataclasses import dataclass
from math import prod

import numpy as np

from .activations import ACTIVATIONS
from .losses import sigmoid_cross_entropy, softmax_cross_entropy, squared_error
from .program import Array, Program, Shape
from .tape import Tape, Tensor

COORDINATE_WEIGHT = 5


def view_by_cell(array: Array, shape: Shape) -> Array:
    """View (..., units, samples) as (..., cells, channels, samples). `shape` is one sample's."""
    by_channel = (*array.shape[:-2], shape[0], prod(shape[1:]), array.shape[-1])
    return array.reshape(by_channel, copy=False).swapaxes(-2, -3)


def _record_channel_sum(program: Program, values: Array) -> Array:
    total = np.empty_like(values[..., :1, :])
    program(np.add.reduce, values, axis=-2, keepdims=True, out=total)
    return total


@dataclass(frozen=True)
class DetectionHead:
    """`z`, `a` and `y` are (..., cells, channels, samples) in all methods that take arrays."""

    has_confidence: bool
    key_point_count: int

    @property
    def coordinates(self) -> slice:
        start = int(self.has_confidence)
        return slice(start, start + 4 + 2 * self.key_point_count)

    @property
    def classes(self) -> slice:
        return slice(self.coordinates.stop, None)

    def record_activation(self, tape: Tape, z_tensor: Tensor) -> Tensor:
        a_tensor, program = tape.allocate_tensor(z_tensor.shape), tape.forward
        z, a = (view_by_cell(tensor.value, tensor.shape) for tensor in (z_tensor, a_tensor))
        sigmoids = np.s_[..., : self.classes.start, :]
        ACTIVATIONS["sigmoid"].function(program, z[sigmoids], a[sigmoids])
        z, a = z[..., self.classes, :], a[..., self.classes, :]
        max_z = np.empty_like(z[..., :1, :])
        program(np.maximum.reduce, z, axis=-2, keepdims=True, out=max_z)
        program(np.subtract, z, max_z, out=a)
        program(np.exp, a, out=a)
        program(np.divide, a, _record_channel_sum(program, a), out=a)
        # The backward pass starts from `record_delta`, which includes this activation.
        tape.register_backward(lambda program: None)
        return a_tensor

    def record_losses(self, program: Program, z: Array, a: Array, y: Array) -> Array:
        """Record each sample's loss, and return its (..., samples) buffer."""
        has_object = _record_channel_sum(program, y[..., self.classes, :])[..., 0, :]
        losses = squared_error(program, a[..., self.coordinates, :], y[..., self.coordinates, :])
        program(np.multiply, losses, 2 * COORDINATE_WEIGHT, out=losses)
        class_losses = softmax_cross_entropy(
            program, z[..., self.classes, :], y[..., self.classes, :]
        )
        program(np.add, losses, class_losses, out=losses)
        program(np.multiply, losses, has_object, out=losses)
        if self.has_confidence:
            confidence_losses = sigmoid_cross_entropy(program, z[..., :1, :], y[..., :1, :])
            program(np.add, losses, confidence_losses, out=losses)
        return _record_channel_sum(program, losses)[..., 0, :]

    def record_delta(self, program: Program, a: Array, y: Array, delta: Array) -> None:
        """delta = y - a for the confidence, m (y - a) for the classes, and
        10 m (y - a) a (1 - a) for the coordinates.
        """
        program(np.subtract, y, a, out=delta)
        masked = delta[..., self.coordinates.start :, :]
        has_object = _record_channel_sum(program, y[..., self.classes, :])
        program(np.multiply, masked, has_object, out=masked)
        a, delta = a[..., self.coordinates, :], delta[..., self.coordinates, :]
        complement = np.empty_like(a)
        program(np.subtract, 1, a, out=complement)
        for factor in (a, complement, 2 * COORDINATE_WEIGHT):
            program(np.multiply, delta, factor, out=delta)


DETECTION_HEADS = {
    "box": DetectionHead(has_confidence=False, key_point_count=2),
    "grid": DetectionHead(has_confidence=True, key_point_count=0),
}
