"""One whole update, from top to bottom.

For a batch of N samples, W is (units, units below), b is (units, 1), and z, a and delta are
(units, N). `*` is elementwise.

    1. forward, layers 1 to L      z = W a_below + b                        dense.py
                                   a = f(z)                                 activations.py
    2. error at the output         e = y - a                                propagation.py
                                   J = sum(e^2) / 2N                        losses.py
    3. backward, layer L           delta = f'(z) * e                        activations.py
       layers L - 1 to 1           delta = f'(z) * (W_above^T delta_above)  dense.py
    4. gradient                    -dJ/dW = delta a_below^T / N             dense.py
    5. penalty                     -dJ/dW -= l2 W + l1 sign(W)              optimizers.py
    6. optimizer (here plain SGD)  change = rate * -dJ/dW                   optimizers.py
    7. update                      W += change                              this file

So the change of w_ij is rate * delta_i * a_j, averaged over the batch. A bias is the weight of a
constant input 1, and has no penalty. With cross-entropy the output's delta is e itself.
"""

from collections.abc import Sequence

import numpy as np

from .config import TrainingConfig
from .examples import Examples
from .levenberg_marquardt import LEVENBERG_MARQUARDT, LevenbergMarquardt
from .network import Network
from .optimizers import OPTIMIZERS, UpdateBuffers, record_penalty
from .program import Array, Program
from .propagation import Propagation

_MAX_GATHERED_VALUES, _MAX_GATHERED_BATCHES = 16_384, 64


class UpdateStep:
    """Records `program`: one update of `network` on the batch in `propagation.block`."""

    def __init__(
        self,
        network: Network,
        config: TrainingConfig,
        sample_count: int,
        *,
        mask_rngs: Sequence[np.random.Generator],
        rate: Array,
        optimizer_state: list[Array],
        step_count: Array,
    ) -> None:
        weights = network.parameters  # Every W and b, as one flat vector.
        self.program = program = Program(network.dtype)
        # Separate programs, so that the microscope can run them one at a time.
        self.penalty, self.optimizer, self.apply_change = (Program(network.dtype) for _ in range(3))

        # 1. Forward: z = W a_below + b and a = f(z), with new dropout masks.
        self.propagation = propagation = Propagation(network, sample_count, mask_rngs)
        program.extend(propagation.sample_masks, propagation.forward)

        # 2 to 4. Backward: e = y - a, each layer's delta, and the sum of delta_i * a_j.
        program.extend(propagation.backward, propagation.update_running_statistics)
        self.update = update = UpdateBuffers(
            propagation.negative_gradient,
            sample_count,
            rate,
            rate.copy(),
            config.momentum,
            optimizer_state,
            step_count,
        )

        # 5. Penalty: -dJ/dW -= l2 W + l1 sign(W).
        if any(config.l1 + config.l2):
            l1, l2 = (
                network.broadcast_per_network(strengths).astype(network.dtype)
                * network.get_penalty_mask()
                for strengths in (config.l1, config.l2)
            )
            record_penalty(self.penalty, update, weights, l1, l2)

        # 6. Optimizer: overwrites the summed -dJ/dW with the change, for SGD rate / N times it.
        if config.optimizer == LEVENBERG_MARQUARDT:
            solver = LevenbergMarquardt(propagation, config.l2, optimizer_state[0])
            self.optimizer(solver.write_changes)
        else:
            OPTIMIZERS[config.optimizer].rule(self.optimizer, update)
        change = update.negative_gradient

        # 7. Update: W += change.
        self.apply_change(np.add, weights, change, out=weights)
        program.extend_in_blocks(weights.shape[-1], self.penalty, self.optimizer, self.apply_change)

    def refresh_rate(self) -> None:
        """Recompute rate / N after `update.rate` has changed."""
        np.divide(self.update.rate, self.update.sample_count, out=self.update.rate_per_sample)


class BatchRunner:
    """Runs `step` on successive batches of `examples`.

    Gathering a few rows costs about as much as gathering many, so several small batches are
    gathered in one call, and the program is unrolled to one update for each.
    """

    def __init__(self, step: UpdateStep, examples: Examples, epoch_batch_count: int) -> None:
        self.step = step
        block = step.propagation.block
        count = min(_MAX_GATHERED_VALUES // block.size, _MAX_GATHERED_BATCHES, epoch_batch_count)
        gathered = block[:, np.newaxis].repeat(max(count, 1), axis=1)
        self._gather_rows = examples.create_loader(gathered)
        self._rows = np.zeros(gathered.shape[1:], np.intp)
        self._program = Program(step.program.dtype)
        self._calls_per_update = 1 + len(step.program.calls)
        for batch in gathered.swapaxes(0, 1):
            self._program.record_copy(batch, out=block)
            self._program.extend(step.program)

    def run_batches(self, batches: Array) -> None:
        """Make one update for each of `batches`: row indices, as (batches, ..., samples)."""
        rows = self._rows
        for start in range(0, len(batches), len(rows)):
            chunk = batches[start : start + len(rows)]
            rows[: len(chunk)] = chunk
            self._gather_rows(rows)
            self._program.run(len(chunk) * self._calls_per_update)
