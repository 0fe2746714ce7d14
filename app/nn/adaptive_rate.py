"""The adaptive learning rate.

After an epoch that lowers the loss, the rate is multiplied by 1.05. An epoch that raises the loss
by more than 4% is undone, and the rate is multiplied by 0.7. The loss includes the penalties.
"""

import numpy as np

from .config import TrainingConfig
from .evaluation import Scorer
from .examples import Examples
from .network import Network
from .program import Array

MULTIPLIERS_KEY = "rate_multipliers"
_GROWTH, _SHRINKAGE, _TOLERATED_RATIO = 1.05, 0.7, 1.04
# On separable data the loss falls for ever, and an unbounded rate would overflow.
_MULTIPLIER_RANGE = 1e-12, 1e9
_MAX_SCORED_ROWS = 2000


class AdaptiveRate:
    """`arrays` are those that an update changes, with one row for each network."""

    def __init__(
        self,
        network: Network,
        examples: Examples,
        rows: Array,
        config: TrainingConfig,
        arrays: list[Array],
    ) -> None:
        self._network, self._config, self._arrays = network, config, arrays
        self._start_arrays = [np.zeros_like(array) for array in arrays]
        self._has_start = np.zeros((), np.int64)
        self.multipliers = np.ones(len(config.seeds))
        scored_rows = rows[:: -(-len(rows) // _MAX_SCORED_ROWS)]
        self._scorer = Scorer(network, examples, [scored_rows], None)
        self._penalty_mask = network.get_penalty_mask()

    def get_state_arrays(self) -> dict[str, Array]:
        arrays = {MULTIPLIERS_KEY: self.multipliers, "has_epoch_start": self._has_start}
        return arrays | {
            f"epoch_start{index}": array for index, array in enumerate(self._start_arrays)
        }

    def start_epoch(self) -> None:
        for saved, live in zip(self._start_arrays, self._arrays, strict=True):
            saved[...] = live
        self._has_start[()] = 1

    def discard_start(self) -> None:
        """Keep the current epoch whatever its loss, so that an edit made in it is not undone."""
        self._has_start[()] = 0

    def _compute_losses(self) -> Array:
        losses = self._scorer()[..., 0, 0].reshape(-1)
        if any(self._config.l1 + self._config.l2):
            weights = np.atleast_2d(self._network.parameters * self._penalty_mask).astype(float)
            losses += np.abs(weights).sum(axis=1) * self._config.l1
            losses += np.square(weights).sum(axis=1) * self._config.l2 / 2
        return losses

    def _swap_with_start(self) -> None:
        for saved, live in zip(self._start_arrays, self._arrays, strict=True):
            saved[...], live[...] = live, saved.copy()

    @np.errstate(all="ignore")
    def end_epoch(self) -> None:
        if not self._has_start:
            return
        # The loss at the start is computed now, because the data or the penalty may have changed.
        self._swap_with_start()
        start_losses = self._compute_losses()
        self._swap_with_start()
        losses = self._compute_losses()
        is_undone = ~(losses <= _TOLERATED_RATIO * start_losses)
        for saved, live in zip(self._start_arrays, self._arrays, strict=True):
            live[is_undone] = saved[is_undone]
        self.multipliers[losses < start_losses] *= _GROWTH
        self.multipliers[is_undone] *= _SHRINKAGE
        self.multipliers.clip(*_MULTIPLIER_RANGE, out=self.multipliers)
