"""The fully connected layer."""

from dataclasses import dataclass
from math import prod

from .program import Program, Shape
from .tape import Parameter, Tape, Tensor


@dataclass(frozen=True)
class Dense:
    units: int

    def get_output_shape(self, below: Shape) -> Shape:
        return (self.units,)

    def get_weight_shape(self, below: Shape) -> Shape:
        return (self.units, prod(below))

    def record_connection(self, tape: Tape, below: Tensor, weights: Parameter) -> Tensor:
        """z = W a_below + b, where `weights` is (..., units, units below + 1), the bias last."""
        z = tape.allocate_tensor((self.units,))
        tape.forward.record_matmul(weights.value, below.padded, out=z.value)

        @tape.register_backward
        def backward(program: Program) -> None:
            # -dJ/dw_ij = delta_i * a_j; the matrix product sums it over the samples.
            program.record_matmul(z.error, below.padded.mT, out=weights.negative_gradient)
            if below.requires_grad:
                # The error of the layer below is W^T delta.
                program.record_matmul(weights.value.mT, z.error, out=below.padded_error)

        return z
