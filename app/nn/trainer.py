"""Trains batch by batch. It can stop after any update and resume with identical results."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .adaptive_rate import AdaptiveRate
from .config import TrainingConfig
from .examples import Batches, Examples
from .levenberg_marquardt import LEVENBERG_MARQUARDT
from .network import Network
from .optimizers import OPTIMIZERS
from .pretraining import VELOCITY_NAME, Pretrainer
from .program import Array, Program
from .step import BatchRunner, UpdateStep

WEIGHTS_STREAM, ORDER_STREAM, MASKS_STREAM = range(3)


def create_rngs(seeds: tuple[int, ...], purpose: int) -> list[np.random.Generator]:
    """Return a generator per seed. Each `purpose` has its own, so dropout does not affect order."""
    return [np.random.default_rng([seed, purpose]) for seed in seeds]


@dataclass(frozen=True)
class TrainerState:
    """The state needed to resume a trainer: arrays, and JSON-serializable values."""

    arrays: dict[str, Array]
    values: dict[str, Any]


@dataclass(frozen=True)
class Halt:
    """Why and when a network stopped training, and its arrays at that point."""

    reason: str
    epoch: int
    updates: int
    arrays: list[Array]


class RollbackBuffer:
    """Rollback buffer for updates that produce inf or NaN: a copy of `arrays` and `step_count`."""

    def __init__(self, arrays: list[Array], step_count: Array) -> None:
        self.arrays = [np.empty_like(array) for array in arrays]
        self.save_program, self.restore_program = Program(float), Program(float)
        for live, saved in zip(
            [*arrays, step_count], [*self.arrays, step_count.copy()], strict=True
        ):
            self.save_program.record_copy(live, out=saved)
            self.restore_program.record_copy(saved, out=live)
        self._check_program = Program(float)
        self._dot_products = np.empty(len(arrays), arrays[0].dtype)
        for array, out in zip(arrays, self._dot_products.reshape(-1, 1, 1), strict=True):
            zeros = np.zeros((array.size, 1), array.dtype)
            self._check_program.record_matmul(array.reshape(1, -1, copy=False), zeros, out)

    def has_non_finite(self) -> bool:
        """Whether any value is inf or NaN: only then is the dot product with zeros not 0."""
        self._check_program.run()
        return any(self._dot_products.tolist())


class Trainer:
    """Trains a network, or an ensemble, on the given `rows` of `examples`."""

    def __init__(
        self, network: Network, examples: Examples, rows: Array, config: TrainingConfig
    ) -> None:
        self.network = network
        self.examples = examples
        self.config = config
        self.epoch = 0
        self.updates = 0
        self.halts: dict[int, Halt] = {}
        self.pretrainer: Pretrainer | None = None
        self.batches = Batches(
            rows, network.ensemble_shape, 2 if network.architecture.has_batch_norm else 1
        )
        self.batches.set_batch_size(config.batch_size)
        self.order_rngs = create_rngs(config.seeds, ORDER_STREAM)
        self.mask_rngs = create_rngs(config.seeds, MASKS_STREAM)
        is_marquardt = config.optimizer == LEVENBERG_MARQUARDT
        state_count = 1 if is_marquardt else OPTIMIZERS[config.optimizer].state_array_count
        self.optimizer_state = [np.zeros_like(network.parameters) for _ in range(state_count)]
        self.step_count = np.zeros((), np.int64)
        self._rates = network.broadcast_per_network(config.rates)
        self.rate = self._rates.astype(network.dtype)
        self._rate_multipliers: tuple[float, ...] = (1.0,)
        self._runners: dict[int, BatchRunner] = {}  # By batch size.
        # Every array that an update changes, with one row for each network.
        self._mutable_arrays = [
            np.atleast_2d(array)
            for array in (network.parameters, network.statistics, *self.optimizer_state)
            if array.size
        ]
        self._rollback = RollbackBuffer(self._mutable_arrays, self.step_count)
        self.adaptive_rate = (
            AdaptiveRate(network, examples, rows, config, self._mutable_arrays)
            if config.schedule.kind == "adaptive" and not is_marquardt
            else None
        )

    @property
    def halted(self) -> bool:
        return len(self.halts) == len(self.config.seeds)

    @property
    def pending_pretrainer(self) -> Pretrainer | None:
        """The pretrainer, if it has yet to finish. It must do so before the first update."""
        return self.pretrainer if self.pretrainer and not self.pretrainer.is_finished else None

    def _get_rate_multipliers(self) -> tuple[float, ...]:
        if self.adaptive_rate:
            return tuple(self.adaptive_rate.multipliers.tolist())
        return (self.config.schedule.get_multiplier(self.epoch),)

    @property
    def current_rate(self) -> float:
        """The first network's learning rate in this epoch, with the schedule applied."""
        return self.config.rates[0] * self._get_rate_multipliers()[0]

    def set_rates(self, rates: tuple[float, ...]) -> None:
        """Change each network's learning rate. The recorded programs read it from `rate`."""
        self.config = replace(self.config, rates=rates)
        self._rates = self.network.broadcast_per_network(rates)
        self._write_rate()

    @np.errstate(under="ignore")
    def _write_rate(self) -> None:
        self.rate[...] = self._rates * self.network.broadcast_per_network(self._rate_multipliers)
        for runner in self._runners.values():
            runner.step.refresh_rate()

    def prepare_step(self, limit: int) -> tuple[UpdateStep, Array]:
        """Return the step and the rows of up to `limit` next batches. Shuffles at epoch start."""
        if self.batches.completed_count == 0:
            self.batches.shuffle(self.order_rngs if self.config.shuffle else ())
            self.batches.set_batch_size(self.config.batch_size)
            if self.adaptive_rate:
                self.adaptive_rate.start_epoch()
        if (multipliers := self._get_rate_multipliers()) != self._rate_multipliers:
            self._rate_multipliers = multipliers
            self._write_rate()
        next_batches = self.batches.get_next_batches(limit)
        sample_count = next_batches.shape[-1]
        if sample_count not in self._runners:
            step = UpdateStep(
                self.network,
                self.config,
                sample_count,
                mask_rngs=self.mask_rngs,
                rate=self.rate,
                optimizer_state=self.optimizer_state,
                step_count=self.step_count,
            )
            step.refresh_rate()
            self._runners[sample_count] = BatchRunner(step, self.examples, self.batches.count)
        return self._runners[sample_count].step, next_batches

    def run_updates(self, limit: int) -> None:
        """Make at most `limit` updates, and never go past the end of the epoch."""
        step, next_batches = self.prepare_step(limit)
        if not self._try_batches(step, next_batches):
            # inf and NaN persist, so one check per call detects them. Repeat the updates one at
            # a time to find the last finite weights.
            for index in range(len(next_batches)):
                if not self.halted:
                    self._try_batches(step, next_batches[index : index + 1])

    def _try_batches(self, step: UpdateStep, batches: Array) -> bool:
        """Run `batches`. On overflow, roll back and return False if they must be run one by one."""
        self._rollback.save_program.run()
        active_rngs = self.mask_rngs if step.propagation.sample_masks.calls else []
        states = [rng.bit_generator.state for rng in active_rngs]
        self._runners[batches.shape[-1]].run_batches(batches)
        self._restore_halted()
        if self._rollback.has_non_finite():
            if len(batches) == 1:
                finite = np.all(
                    [np.isfinite(rows).all(axis=1) for rows in self._mutable_arrays], axis=0
                )
                for model_index in np.flatnonzero(~finite).tolist():
                    self._handle_overflow(model_index)
                self._restore_halted()
            if len(batches) > 1 or self.halted:
                self._rollback.restore_program.run()
                for rng, state in zip(active_rngs, states, strict=True):
                    rng.bit_generator.state = state
                return self.halted
        self.updates += len(batches)
        self.batches.completed_count += len(batches)
        if self.batches.completed_count >= self.batches.count:
            self.batches.completed_count = 0
            self.epoch += 1
            if self.adaptive_rate:
                self.adaptive_rate.end_epoch()
        return True

    def _handle_overflow(self, model_index: int) -> None:
        """Halt the network. With an adaptive rate, skip the update: the epoch will be undone."""
        if not self.adaptive_rate:
            self.halt_model(model_index, "diverged", self._rollback.arrays)
            return
        for rows, saved in zip(self._mutable_arrays, self._rollback.arrays, strict=True):
            rows[model_index] = saved[model_index]

    def halt_model(self, model_index: int, reason: str, arrays: list[Array] | None = None) -> None:
        """Freeze the network at `model_index`; the rest of the ensemble continues to train."""
        saved = [rows[model_index].copy() for rows in arrays or self._mutable_arrays]
        self.halts[model_index] = Halt(reason, self.epoch, self.updates, saved)

    def _restore_halted(self) -> None:
        for model_index, halt_record in self.halts.items():
            for rows, saved in zip(self._mutable_arrays, halt_record.arrays, strict=True):
                rows[model_index] = saved

    def reset_optimizer_state(self) -> None:
        for array in (*self.optimizer_state, self.step_count):
            array.fill(0)

    def _get_state_arrays(self) -> dict[str, Array]:
        pretraining_arrays = self.pretrainer.get_state_arrays() if self.pretrainer else {}
        return {
            **pretraining_arrays,
            "parameters": self.network.parameters,
            "statistics": self.network.statistics,
            "clock": self.step_count,
            "order": self.batches.order,
            **(self.adaptive_rate.get_state_arrays() if self.adaptive_rate else {}),
        } | {
            f"memory{index}": state_array for index, state_array in enumerate(self.optimizer_state)
        }

    def get_state(self) -> TrainerState:
        # Between epochs `order` is omitted, because the next epoch reshuffles it.
        arrays = {
            name: array.copy()
            for name, array in self._get_state_arrays().items()
            if (name != "order" or self.batches.completed_count)
            and (name != VELOCITY_NAME or not self.updates)
        }
        return TrainerState(
            arrays,
            {
                "epoch": self.epoch,
                "updates": self.updates,
                "batch_size": self.batches.size,
                "batches_done": self.batches.completed_count,
                "streams": [rng.bit_generator.state for rng in self.order_rngs + self.mask_rngs],
                "halts": [
                    [model_index, halt_record.reason]
                    for model_index, halt_record in self.halts.items()
                ],
            },
        )

    def restore_state(self, trainer_state: TrainerState) -> None:
        """Resume from `trainer_state`. Arrays that it omits keep their values."""
        state_arrays, values = self._get_state_arrays(), trainer_state.values
        for name, array in trainer_state.arrays.items():
            state_arrays[name][...] = array
        self.epoch, self.updates = values["epoch"], values["updates"]
        self.batches.set_batch_size(values["batch_size"])
        self.batches.completed_count = min(values["batches_done"], self.batches.count - 1)
        for rng, state in zip(self.order_rngs + self.mask_rngs, values["streams"], strict=True):
            rng.bit_generator.state = state
        self.halts = {}
        for model_index, reason in values["halts"]:
            self.halt_model(model_index, reason)
