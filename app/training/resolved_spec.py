"""A spec validated against its data set, with its architecture and cost estimates."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from math import nan
from pathlib import Path

import numpy as np

from ..data.dataset import Dataset
from ..nn.architecture import Architecture
from ..nn.config import Schedule, TrainingConfig
from ..nn.early_stopping import EarlyStoppingTrainer
from ..nn.evaluation import Scorer
from ..nn.examples import Examples
from ..nn.initializers import initialize_weights
from ..nn.network import Network
from ..nn.pretraining import Pretrainer, PretrainingConfig
from ..nn.program import Array
from ..nn.trainer import WEIGHTS_STREAM, Trainer, create_rngs
from ..schema.spec import Spec
from ..text import UserError
from .datasets import load_dataset
from .detection_spec import check_grid_size, create_output_layer, resolve_detection_output
from .history import SCORE_NAMES
from .levenberg_marquardt_spec import check_levenberg_marquardt, estimate_step_seconds
from .mixture_spec import build_mixture, reject_mixture
from .pretraining import check_pretraining, estimate_layer_seconds
from .shapes import check_shapes
from .weights import write_weights

MAX_PARAMETERS = 4_000_000
MAX_BATCH_MULTIPLICATIONS = 4_000_000_000
MAX_BATCH_VALUES = 30_000_000
# Scores are computed after every epoch, on as many rows of each split as fit in this time.
_EVALUATION_SECONDS = 0.025
_EVALUATION_ROW_RANGE = (1_000, 20_000)
_MIN_EVALUATION_BATCH = 32  # The smallest chunk that `BatchedEvaluator` uses.
_BACKGROUND_THRESHOLD_SECONDS = 0.003


def _resolve_output_and_loss(spec: Spec, data: Dataset) -> tuple[str, str]:
    if detection_output := resolve_detection_output(spec, data):
        return detection_output, "detection"
    output: str = spec.network.output
    if output == "auto":
        output = "linear" if not data.classes else "softmax" if data.classes[2:] else "sigmoid"
    if output == "softmax" and not data.classes:
        raise UserError("errors.network.softmax", field="network.output")
    outputs_probabilities = output in ("sigmoid", "softmax")
    loss: str = spec.training.loss
    if loss == "auto":
        is_squared = spec.training.uses_marquardt or not outputs_probabilities
        loss = "squared" if is_squared else "cross_entropy"
    if loss == "cross_entropy" and not outputs_probabilities:
        raise UserError("errors.network.cross_entropy", field="training.loss", output=output)
    if loss == "cross_entropy" and not data.classes:
        targets = data.get_network_targets(output)
        # Scaling version 2 maps the training targets into (0, 1); test targets can lie outside.
        if data.table.scaling_version == 1 and (targets.min() < 0 or targets.max() > 1):
            raise UserError("errors.network.probabilities", field="training.loss")
    return output, loss


def _resolve_class_weights(spec: Spec, data: Dataset) -> tuple[float, ...] | None:
    if not spec.training.class_weights:
        return None
    if not data.classes:
        raise UserError("scores.errors.no_classes", field="training.class_weights")
    return data.compute_balanced_weights()


@dataclass(frozen=True)
class ResolvedSpec:
    """Allocates no network, so that an oversized spec is rejected cheaply."""

    spec: Spec
    data: Dataset
    architecture: Architecture

    @classmethod
    def from_spec(
        cls, spec: Spec, data_dir: Path, previous: ResolvedSpec | None = None
    ) -> ResolvedSpec:
        """Resolve `spec`, reusing the data set of `previous` if both have the same `data`."""
        same_data = previous and previous.spec.data == spec.data
        data = previous.data if previous and same_data else load_dataset(spec.data, data_dir)
        data = data.adapt_to_output(spec.network.output)
        output, loss = _resolve_output_and_loss(spec, data)
        if spec.training.early_stopping and not len(data.validation):
            raise UserError("scores.errors.no_validation", field="training.early_stopping")
        layers = (
            *(layer.to_layer() for layer in spec.network.hidden),
            create_output_layer(output, data.count_output_units(output)),
        )
        inputs = data.image_shape if data.image_shape and layers[0].window else data.input_shape
        architecture = Architecture(
            inputs, layers, loss, spec.network.input_dropout, _resolve_class_weights(spec, data)
        )
        check_shapes(architecture)
        check_grid_size(architecture)
        if spec.training.uses_marquardt:
            check_levenberg_marquardt(spec, architecture, len(data.train))
        architecture = build_mixture(architecture, spec.network.experts, data)
        resolved_spec = cls(spec, data, architecture)
        resolved_spec._check_size()
        if spec.training.pretraining:
            reject_mixture(architecture)
            check_pretraining(architecture, data, resolved_spec.pretraining_seconds)
        return resolved_spec

    def replace_learning_rate(self, spec: Spec) -> ResolvedSpec:
        """Resolve `spec`, which differs only in the learning rate, and keep the cached values."""
        resolved_spec = copy(self)
        vars(resolved_spec)["spec"] = spec
        return resolved_spec

    def _check_size(self) -> None:
        architecture = self.architecture
        if architecture.parameter_count > MAX_PARAMETERS:
            raise UserError(
                "errors.network.parameters",
                field="network.hidden",
                found=architecture.parameter_count,
                most=MAX_PARAMETERS,
            )
        # An activation needs several buffers, and a window element at most two.
        value_count = architecture.activation_count + architecture.window_value_count // 2
        max_batch_size = min(
            MAX_BATCH_MULTIPLICATIONS // max(architecture.multiply_count, 1),
            MAX_BATCH_VALUES // value_count,
        )
        if max_batch_size < _MIN_EVALUATION_BATCH:
            raise UserError("images.errors.too_large", field="network.hidden")
        if self.batch_size > max_batch_size:
            raise UserError(
                "errors.network.update",
                field="training.batch_size",
                found=self.batch_size,
                most=max_batch_size,
            )
        if architecture.has_batch_norm and self.batch_size < 2:
            raise UserError("errors.network.batch_of_one", field="training.batch_size")

    @property
    def batch_size(self) -> int:
        size, row_count = self.spec.training.batch_size, len(self.data.train)
        return (
            row_count
            if size == "full" or self.spec.training.uses_marquardt
            else min(size, row_count)
        )

    @cached_property
    def examples(self) -> Examples:
        return self.data.create_examples(self.architecture, self.spec.training.precision)

    @cached_property
    def evaluation_rows(self) -> dict[str, Array]:
        """The rows of each split that are scored after every epoch: all, or a fixed subset."""
        max_rows = int(np.clip(_EVALUATION_SECONDS / self._sample_seconds, *_EVALUATION_ROW_RANGE))
        data = self.data
        return {name: data.sample_rows(rows, max_rows) for name, rows in data.splits.items()}

    @cached_property
    def _evaluation_row_count(self) -> int:
        return sum(map(len, self.evaluation_rows.values()))

    @cached_property
    def evaluates_subset(self) -> bool:
        return self._evaluation_row_count < sum(map(len, self.data.splits.values()))

    @cached_property
    def _sample_seconds(self) -> float:
        architecture = self.architecture
        multiply_seconds = 2.5e-11 if self.spec.training.precision == "float32" else 5e-11
        return (
            architecture.multiply_count * multiply_seconds
            + architecture.activation_count * 2e-9
            + architecture.window_value_count * 2e-10
        )

    def estimate_forward_seconds(self, sample_count: int) -> float:
        """Estimate the time on one core. Used for scheduling and limits; never displayed."""
        return 1.2e-6 * len(self.architecture.layers) + sample_count * self._sample_seconds

    @cached_property
    def update_seconds(self) -> float:
        if self.spec.training.uses_marquardt:
            return estimate_step_seconds(self.architecture, self.batch_size)
        return (
            3 * self.estimate_forward_seconds(self.batch_size)
            + self.architecture.parameter_count * 1e-9
        )

    @cached_property
    def epoch_seconds(self) -> float:
        updates = -(-len(self.data.train) // self.batch_size)
        return updates * self.update_seconds + self.score_seconds

    @cached_property
    def _pretraining_update_seconds(self) -> float:
        pretraining, row_count = self.spec.training.pretraining, len(self.data.train)
        return (
            estimate_layer_seconds(self.architecture, pretraining, row_count) if pretraining else 0
        )

    @property
    def pretraining_seconds(self) -> float:
        if not (pretraining := self.spec.training.pretraining):
            return 0
        updates = pretraining.epochs * -(-len(self.data.train) // pretraining.batch_size)
        return updates * self._pretraining_update_seconds

    @cached_property
    def score_seconds(self) -> float:
        return 2e-5 + self.estimate_forward_seconds(self._evaluation_row_count)

    @property
    def needs_background_worker(self) -> bool:
        """Whether one update, evaluation or heatmap would delay other sessions on its worker."""
        slowest = max(
            self.update_seconds,
            self._pretraining_update_seconds,
            self.score_seconds,
            self.estimate_forward_seconds(2500),
        )
        return slowest > _BACKGROUND_THRESHOLD_SECONDS or self.data.inputs.size > 200_000

    def create_trainer(self, ensemble: Sequence[Spec] = ()) -> Trainer:
        """Return a new trainer. The specs of `ensemble` may differ in seed, rate and penalty."""
        spec, model_specs = self.spec, ensemble or [self.spec]
        training, init = spec.training, spec.network.init
        config = TrainingConfig(
            seeds=tuple(model_spec.seed for model_spec in model_specs),
            rates=tuple(model_spec.training.learning_rate for model_spec in model_specs),
            l1=tuple(model_spec.training.l1 for model_spec in model_specs),
            l2=tuple(model_spec.training.l2 for model_spec in model_specs),
            optimizer=training.optimizer,
            momentum=training.momentum,
            batch_size=self.batch_size,
            shuffle=training.shuffle,
            schedule=Schedule(**training.schedule.model_dump()),
        )
        network = Network(
            self.architecture, training.precision, (len(ensemble),) if ensemble else ()
        )
        if spec.network.weights:
            write_weights(network, spec.network.weights, "network.weights.layers")
        else:
            rngs = create_rngs(config.seeds, WEIGHTS_STREAM)
            initialize_weights(network, rngs, init.kind, init.scale, init.bias)
        arguments = network, self.examples, self.data.train, config
        stopping = training.early_stopping
        trainer = (
            EarlyStoppingTrainer(*arguments, stopping.patience) if stopping else Trainer(*arguments)
        )
        if training.pretraining:
            pretraining = PretrainingConfig(**training.pretraining.model_dump(exclude={"kind"}))
            trainer.pretrainer = Pretrainer(
                network, self.examples, self.data.train, config.seeds, pretraining
            )
        return trainer

    def create_scorer(self, network: Network, exact: bool = False) -> Scorer:
        """Return a scorer for the splits that have rows. `arrange_scores` names its results."""
        splits = self.data.splits if exact else self.evaluation_rows
        return Scorer(network, self.examples, list(splits.values()), self.data.labels)

    @cached_property
    def _score_indices(self) -> list[int]:
        """The index of each of `SCORE_NAMES` in a scorer's flattened result, or -1."""
        names = [
            f"{split}_{measure}"
            for measure in ("loss", "accuracy")
            for split in self.evaluation_rows
        ]
        return [names.index(name) if name in names else -1 for name in SCORE_NAMES]

    def arrange_scores(self, score_table: Array) -> tuple[float, ...]:
        """Order one network's (2, splits) scores as `SCORE_NAMES`. An empty split has NaN."""
        losses, accuracies = score_table.tolist()
        scores = [*losses, *accuracies, nan]
        return tuple([scores[index] for index in self._score_indices])
