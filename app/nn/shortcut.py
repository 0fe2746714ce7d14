"""Residual shortcuts, which pass the error backwards unchanged."""

import numpy as np

from .program import Program
from .tape import Tape, Tensor


def record_branch(tape: Tape, source: Tensor) -> None:
    """Record that the errors of shortcuts from `source` add to its error from the layer above."""

    @tape.register_backward
    def backward(program: Program) -> None:
        for error in source.shortcut_errors:
            program(np.add, source.error, error, out=source.error)


def record_shortcut(tape: Tape, a: Tensor, source: Tensor) -> Tensor:
    """Record a + source. Both terms receive the error of the sum."""
    total = tape.allocate_tensor(a.shape)
    tape.forward(np.add, a.value, source.value, out=total.value)

    @tape.register_backward
    def backward(program: Program) -> None:
        a.padded_error = total.padded_error
        source.shortcut_errors.append(total.error)

    return total
