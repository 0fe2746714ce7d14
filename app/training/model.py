"""One network built from one spec, with its trainer, scores and predictions."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from ..nn.adaptive_rate import MULTIPLIERS_KEY
from ..nn.early_stopping import STATE_PREFIX, EarlyStoppingTrainer
from ..nn.evaluation import BatchedEvaluator, Scorer, retry_in_float64
from ..nn.examples import ArrayExamples
from ..nn.losses import predict_classes
from ..nn.network import Network
from ..nn.pretraining import STATE_PREFIX as PRETRAINING_PREFIX
from ..nn.program import Array
from ..nn.trainer import TrainerState
from ..text import Message
from .pretraining import describe_progress
from .resolved_spec import ResolvedSpec


def create_evaluator(network: Network, inputs: Array) -> BatchedEvaluator:
    """Return an evaluator for `inputs`, which are already encoded and have no targets."""
    targets = np.zeros((len(inputs), prod(network.architecture.shapes[-1])))
    with np.errstate(over="ignore"):
        examples = ArrayExamples(inputs, targets, network.dtype)
    return BatchedEvaluator(network, examples, np.arange(len(inputs)))


class Model:
    def __init__(self, resolved_spec: ResolvedSpec) -> None:
        self.resolved_spec = resolved_spec
        self.spec = resolved_spec.spec
        self.data = resolved_spec.data
        self.trainer = resolved_spec.create_trainer()
        self.network = self.trainer.network
        # Buffers that probes reuse between frames.
        self.cache: dict[str, Any] = {}

    @cached_property
    def _epoch_scorer(self) -> Scorer:
        return self.resolved_spec.create_scorer(self.network)

    @cached_property
    def split_evaluators(self) -> dict[str, BatchedEvaluator]:
        """An evaluator for each entry of `resolved_spec.evaluation_rows`."""
        return {
            split: BatchedEvaluator(self.network, self.resolved_spec.examples, rows)
            for split, rows in self.resolved_spec.evaluation_rows.items()
        }

    def compute_scores(self, exact: bool = False) -> tuple[float, ...]:
        """Return the scores in the order of `SCORE_NAMES`, with NaN where one is undefined."""

        def score_network(network: Network) -> Array:
            return self.resolved_spec.create_scorer(network, exact)()

        score_table = score_network(self.network) if exact else self._epoch_scorer()
        score_table = retry_in_float64(self.network, score_network, score_table, score_table[0])
        return self.resolved_spec.arrange_scores(score_table)

    def predict(self, rows: Sequence[Sequence[object]] | Array) -> tuple[Array, Array | None]:
        """Return the outputs and the class indices for `rows`, given in the data's units."""
        inputs = self.data.encoding(self.data.encoding.parse_rows(rows))

        def evaluate_network(network: Network) -> tuple[Array, Array]:
            return create_evaluator(network, inputs).compute_outputs()

        z, a = evaluate_network(self.network)
        z, a = retry_in_float64(self.network, evaluate_network, (z, a), a)
        if self.network.architecture.detection_head:
            return a.T, None
        if self.data.classes:
            return a.T, predict_classes(self.network.architecture.output, z).astype(int)
        return self.data.target_scaling.invert(a.T), None

    def fork(self, trainer_state: TrainerState | None = None) -> Model:
        """Return an independent copy in the state of `snapshot` (default: the current state)."""
        clone = Model(self.resolved_spec)
        clone.trainer.restore_state(trainer_state or self.trainer.get_state())
        return clone

    def replace_learning_rate(self, resolved_spec: ResolvedSpec) -> Model:
        """Return a model for `resolved_spec` that takes over this one's trainer and caches."""
        model = copy(self)
        model.resolved_spec, model.spec = resolved_spec, resolved_spec.spec
        model.trainer.set_rates((model.spec.training.learning_rate,))
        return model

    def is_compatible_with(self, previous: Model) -> bool:
        """Whether `previous` has the same initialization and shapes, so its weights can be kept."""

        def get_signature(model: Model) -> tuple[object, ...]:
            spec = model.spec
            return (
                spec.seed,
                spec.network.init,
                spec.network.weights,
                spec.training.precision,
                spec.training.pretraining,
                model.network.architecture.weight_shapes,
                model.network.architecture.shapes,
            )

        # An edit before the first update replaces the initial spec, so it must give the same RBMs.
        pretrainer = previous.trainer.pretrainer
        is_pretraining_stale = (
            pretrainer is not None
            and pretrainer.has_started
            and not previous.trainer.updates
            and self.data is not previous.data
        )
        return get_signature(self) == get_signature(previous) and not is_pretraining_stale

    def copy_state_from(self, previous: Model) -> None:
        """Copy weights, step count and compatible optimizer state from `previous`."""
        for layer, previous_layer in zip(self.network.layers, previous.network.layers, strict=True):
            for name in layer.keys() & previous_layer.keys():
                layer[name][...] = previous_layer[name]
        trainer_state = previous.trainer.get_state()
        values: dict[str, Any] = trainer_state.values | {"halts": []}
        arrays = trainer_state.arrays
        same_optimizer = (
            self.spec.training.optimizer == previous.spec.training.optimizer
            and self.network.architecture.parameter_shapes
            == previous.network.architecture.parameter_shapes
            and previous.state != "diverged"
        )
        # The lowest validation loss remains valid only for the same rows and the same function.
        same_validation_loss = (
            self.spec.training.early_stopping is not None
            and self.data is previous.data
            and self.network.architecture == previous.network.architecture
        )
        retained_arrays = {
            name: array
            for name, array in arrays.items()
            if (same_optimizer and name.startswith(("memory", "clock")))
            or (same_optimizer and self.trainer.adaptive_rate and name == MULTIPLIERS_KEY)
            or name.startswith(PRETRAINING_PREFIX)
            or (same_validation_loss and name.startswith(STATE_PREFIX))
        }
        # Levenberg-Marquardt cannot finish an epoch of mini-batches.
        is_mid_epoch = "order" in arrays and not self.spec.training.uses_marquardt
        if is_mid_epoch and np.array_equal(self.data.train, previous.data.train):
            retained_arrays["order"] = arrays["order"]
        else:
            values["batches_done"] = 0
        self.trainer.restore_state(TrainerState(retained_arrays, values))

    @property
    def state(self) -> str:
        halt = self.trainer.halts.get(0)
        return halt.reason if halt else "paused"

    @property
    def best_epoch(self) -> int | None:
        """With early stopping, the epoch of the lowest validation loss so far."""
        trainer = self.trainer
        if isinstance(trainer, EarlyStoppingTrainer) and trainer.has_best:
            return int(trainer.best_epochs[0])
        return None


def _explain_divergence(model: Model) -> Message:
    training = model.spec.training
    values = {"rate": training.learning_rate, "l2": training.l2}
    if training.learning_rate * training.l2 > 2:
        return Message("status.diverged.penalty", values)
    max_input = float(abs(model.data.inputs[model.data.train[:1000]]).max())
    if max_input > 100 and not model.data.table.standardize:
        return Message("status.diverged.inputs", values | {"largest": max_input})
    return Message("status.diverged.rate", values)


def get_notice(model: Model) -> Message | None:
    """Return the message that explains why `model` has halted or cannot learn, if any."""
    architecture, training = model.network.architecture, model.spec.training
    if pretrainer := model.trainer.pending_pretrainer:
        return Message("pretraining.progress", describe_progress(pretrainer))
    if model.state == "diverged":
        return _explain_divergence(model)
    if model.state == "converged":
        trainer = model.trainer
        if isinstance(trainer, EarlyStoppingTrainer) and trainer.is_restored[0]:
            values = {"patience": trainer.patience, "epoch": model.best_epoch}
            return Message("scores.stopped_early", values)
        return Message("status.converged", {"target": training.target_loss})
    if architecture.layers[1:] and any(layer.activation == "step" for layer in architecture.layers):
        return Message("status.step")
    has_last_epoch = training.schedule.kind in ("cosine", "linear") and not training.uses_marquardt
    if has_last_epoch and model.trainer.epoch > training.schedule.epochs:
        return Message("status.schedule_over", {"epochs": training.schedule.epochs})
    return None
