"""Levenberg-Marquardt: solve (J^T J + mu I) d = J^T e, where J is the Jacobian of the outputs.

A small mu gives the Gauss-Newton step, and a large one a short step of gradient descent. mu starts
at 0.001. It is divided by 10 after a step that lowers the loss; otherwise it is multiplied by 10
and the step is tried again. The arithmetic is in float64.
"""

import numpy as np

from .network import Network
from .program import Array
from .propagation import Propagation

LEVENBERG_MARQUARDT = "levenberg_marquardt"
_INITIAL_DAMPING = 1e-3
# The optimizer's state is the exponent n in mu = 0.001 * 10^n, so that it starts at 0.
_MIN_EXPONENT, _MAX_EXPONENT = -9, 13


def _get_exponent(state: Array) -> int:
    return int(np.clip(state.flat[0], _MIN_EXPONENT, _MAX_EXPONENT))


def get_damping(state: Array) -> float:
    """Return the mu that the next step tries first."""
    return _INITIAL_DAMPING * 10.0 ** _get_exponent(state)


class LevenbergMarquardt:
    """Computes the change of each network of `batch`, whose layers must all be dense."""

    def __init__(self, batch: Propagation, l2: tuple[float, ...], state: Array) -> None:
        self._batch, self._l2, self._state = batch, l2, state
        self._network = network = Network(batch.network.architecture, float)
        self._propagation = Propagation(network, batch.sample_count)
        self._penalty_mask = network.get_penalty_mask() * batch.sample_count
        self._jacobian = np.zeros(
            (*network.architecture.shapes[-1], batch.sample_count, network.parameters.size)
        )

    def write_changes(self) -> None:
        """Overwrite the batch's `negative_gradient` with an accepted step, or with 0."""
        batch = self._batch
        blocks = batch.block.reshape(len(batch.block), -1, batch.sample_count).swapaxes(0, 1)
        arrays = batch.network.parameters, self._state, batch.negative_gradient
        for block, l2, weights, state, change in zip(
            blocks, self._l2, *map(np.atleast_2d, arrays), strict=True
        ):
            self._propagation.block[...] = block
            change[...], state[...] = self._find_step(weights, l2, _get_exponent(state))

    def _compute_total_loss(self, weights: Array, penalty: Array) -> float:
        self._network.parameters[...] = weights
        self._propagation.forward.run()
        penalty_loss = penalty @ np.square(self._network.parameters) / 2
        return float(self._propagation.compute_losses().sum() + penalty_loss)

    def _compute_jacobian(self) -> Array:
        """Backpropagate an error of 1 from each output in turn: da/dw_ij = delta_i * a_j."""
        propagation = self._propagation
        for output_index, rows in enumerate(self._jacobian):
            propagation.output.a.error[...] = 0
            propagation.output.a.error[output_index] = 1
            propagation.backward_from_error.run()
            for tensors, views in zip(
                propagation.layers, self._network.split_by_layer(rows), strict=True
            ):
                np.einsum("in,jn->nij", tensors.z.error, tensors.below.padded, out=views["weights"])
        return self._jacobian.reshape(-1, self._network.parameters.size)

    def _find_step(self, weights: Array, l2: float, exponent: int) -> tuple[Array | float, int]:
        """Return the change and the next exponent. If no mu lowers the loss, both are 0."""
        propagation, penalty = self._propagation, l2 * self._penalty_mask
        loss = self._compute_total_loss(weights, penalty)
        errors = (propagation.targets - propagation.output.a.value).ravel()
        jacobian = self._compute_jacobian()
        curvature = jacobian.T @ jacobian + np.diag(penalty)
        if not np.isfinite(curvature).all():
            return 0.0, 0
        # One eigendecomposition solves the system for every mu.
        eigenvalues, eigenvectors = np.linalg.eigh(curvature)
        projection = eigenvectors.T @ (jacobian.T @ errors - penalty * weights)
        for trial in range(exponent, _MAX_EXPONENT + 1):
            damped = eigenvalues.clip(0) + _INITIAL_DAMPING * 10.0**trial
            change = (eigenvectors @ (projection / damped)).astype(weights.dtype)
            if self._compute_total_loss(weights + change, penalty) < loss:
                return change, max(trial - 1, _MIN_EXPONENT)
        return 0.0, 0
