"""Early stopping: halt when the validation loss stops falling, and restore the best weights."""

from math import prod

import numpy as np

from .config import TrainingConfig
from .examples import Examples
from .network import Network
from .program import Array
from .trainer import Trainer

# Finite, unlike inf, because a saved run may contain only finite arrays.
_NO_LOSS = np.finfo(float).max
STATE_PREFIX = "best_"


class EarlyStoppingTrainer(Trainer):
    """Also keeps, for each network of the ensemble, the weights with the lowest validation loss."""

    def __init__(
        self,
        network: Network,
        examples: Examples,
        rows: Array,
        config: TrainingConfig,
        patience: int,
    ) -> None:
        super().__init__(network, examples, rows, config)
        self.patience = patience
        model_count = prod(network.ensemble_shape)
        self._best_network = network.copy()
        self._best_losses = np.full(model_count, _NO_LOSS)
        self.best_epochs = np.zeros(model_count, np.int64)
        # Epochs since the lowest loss, or since training resumed after a stop.
        self._stale_counts = np.zeros(model_count, np.int64)
        self.is_restored = np.zeros(model_count, np.int64)

    @property
    def has_best(self) -> bool:
        return bool((self._best_losses < _NO_LOSS).all())

    def record_losses(self, validation_losses: Array) -> None:
        """Keep the weights of each running network whose validation loss is a new minimum."""
        is_improved = validation_losses < self._best_losses
        is_improved[list(self.halts)] = False
        if is_improved.any():
            _copy_models(self.network, self._best_network, is_improved)
            self._best_losses[is_improved] = validation_losses[is_improved]
            self.best_epochs[is_improved] = self.epoch
            self._stale_counts[is_improved] = 0

    def end_epoch(self, validation_losses: Array) -> list[int]:
        """Restore and halt the networks with no new minimum in `patience` epochs; return them."""
        is_running = np.ones(len(validation_losses), bool)
        is_running[list(self.halts)] = False
        self._stale_counts += is_running
        self.is_restored[is_running] = False
        self.record_losses(validation_losses)
        is_stopping = is_running & (self._stale_counts >= self.patience)
        model_indices: list[int] = np.flatnonzero(is_stopping).tolist()
        if model_indices:
            _copy_models(self._best_network, self.network, is_stopping)
            self._stale_counts[is_stopping], self.is_restored[is_stopping] = 0, True
        for model_index in model_indices:
            self.halt_model(model_index, "converged")
        return model_indices

    def _get_state_arrays(self) -> dict[str, Array]:
        arrays = {
            "parameters": self._best_network.parameters,
            "statistics": self._best_network.statistics,
            "losses": self._best_losses,
            "epochs": self.best_epochs,
            "stale_counts": self._stale_counts,
            "restored": self.is_restored,
        }
        return super()._get_state_arrays() | {
            STATE_PREFIX + name: array for name, array in arrays.items()
        }


def _copy_models(source: Network, destination: Network, mask: Array) -> None:
    """Copy the weights and running statistics of the networks that `mask` selects."""
    where = mask.reshape(*source.ensemble_shape, 1)
    np.copyto(destination.parameters, source.parameters, where=where)
    np.copyto(destination.statistics, source.statistics, where=where)
