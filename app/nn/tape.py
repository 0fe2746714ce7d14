"""Tensors, parameters, and the tape on which operations record their forward and backward pass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np
from numpy.typing import DTypeLike

from .program import Array, Program, Shape

_ARENA_VALUES = 2048


class Tensor:
    """The values of a layer's units for one batch, and their backpropagated errors.

    `value` and `error` are (..., units, samples); `error` is -dJ/dvalue for each sample. The padded
    forms have one more row, a constant 1, so that a bias is just the weight of that row.
    """

    def __init__(self, padded: Array, shape: Shape) -> None:
        padded[..., -1, :] = 1
        self.padded = padded
        self.value = padded[..., :-1, :]
        self.shape = shape  # Of one sample: (units,), or (channels, rows, columns).
        self.requires_grad = True
        self.shortcut_errors: list[Array] = []

    @cached_property
    def padded_error(self) -> Array:
        return np.zeros(self.padded.shape, self.padded.dtype)

    @property
    def error(self) -> Array:
        return self.padded_error[..., :-1, :]

    def view_as_maps(self, array: Array) -> Array:
        """`value` or `error`, viewed as (..., channels, rows, columns, samples)."""
        return array.reshape((*array.shape[:-2], *self.shape, -1), copy=False)

    def view_by_channel(self, array: Array) -> Array:
        """`value` or `error`, viewed with one row for each feature map or unit."""
        return array.reshape((*array.shape[:-2], self.shape[0], -1), copy=False)


@dataclass(frozen=True)
class Parameter:
    """A trainable array. `negative_gradient` receives -dJ/dvalue, summed over the batch."""

    value: Array
    negative_gradient: Array


class ActivationArena:
    """Contiguous storage for the activations and derivatives of several layers.

    One NumPy call then computes f'(z) for all of those layers.
    """

    def __init__(self, padded: Array) -> None:
        self._padded, self._derivatives = padded, np.empty_like(padded)
        self._used_rows = 0
        self.last_tensor: Tensor | None = None

    def has_capacity(self, shape: Shape) -> bool:
        return bool(self._used_rows + prod(shape) < self._padded.shape[-2])

    def allocate_tensor(self, shape: Shape) -> tuple[Tensor, Array]:
        """Return a new tensor of `shape`, and the buffer for its derivative."""
        start, self._used_rows = self._used_rows, self._used_rows + prod(shape) + 1
        self.last_tensor = Tensor(self._padded[..., start : self._used_rows, :], shape)
        return self.last_tensor, self._derivatives[..., start : self._used_rows - 1, :]

    def get_allocated_views(self) -> tuple[Array, Array]:
        """Return views of all allocated activations and of all their derivatives."""
        return self._padded[..., : self._used_rows - 1, :], self._derivatives[
            ..., : self._used_rows - 1, :
        ]


BackwardFunction = Callable[[Program], None]


class Tape:
    """Collects the programs of one pass through a network.

    With `mask_rngs`, one generator for each network, the pass is in training mode.
    """

    def __init__(
        self,
        ensemble_shape: Shape,
        sample_count: int,
        dtype: DTypeLike,
        mask_rngs: Sequence[np.random.Generator] | None,
    ) -> None:
        self.ensemble_shape = ensemble_shape
        self.sample_count = sample_count
        self.dtype = np.dtype(dtype)
        self.mask_rngs = mask_rngs or ()
        self.training = mask_rngs is not None
        self.sample_masks = Program(dtype)
        self.forward = Program(dtype)
        self.update_running_statistics = Program(dtype)
        self.backward_functions: list[BackwardFunction] = []
        self._arenas: dict[str, ActivationArena] = {}

    def allocate_buffer(self, *shape: int) -> Array:
        return np.zeros((*self.ensemble_shape, *shape), self.dtype)

    def allocate_tensor(self, shape: Shape) -> Tensor:
        return Tensor(self.allocate_buffer(prod(shape) + 1, self.sample_count), shape)

    def get_arena(self, shape: Shape, kind: str | None) -> ActivationArena:
        """Return an arena with capacity for `shape`. Small layers of one `kind` share an arena."""
        if kind is None or self.ensemble_shape:
            return ActivationArena(self.allocate_buffer(prod(shape) + 1, self.sample_count))
        if kind not in self._arenas or not self._arenas[kind].has_capacity(shape):
            row_count = max(prod(shape) + 1, _ARENA_VALUES // self.sample_count)
            self._arenas[kind] = ActivationArena(self.allocate_buffer(row_count, self.sample_count))
        return self._arenas[kind]

    def register_backward(self, backward: BackwardFunction) -> None:
        """Register an operation's derivative. The last one registered runs first."""
        self.backward_functions.append(backward)
