"""Training diagnostics for hints. Each is computed on demand."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..nn.losses import predict_classes
from ..nn.program import Array
from ..training.history import SCORE_NAMES
from ..training.model import Model
from ..training.run import TrainingRun
from .gradient_probe import GradientProbe, UnitStatistics, compute_rms
from .sampling import get_cached

_BASELINE_ROWS = 300
_BASELINE_COLUMNS = 100
# A dataset with at most this many rows is treated as a truth table, whose reachable error is 0.
_TRUTH_TABLE_ROWS = 16
_UNDERFIT_MARGIN = 0.1


@dataclass(frozen=True)
class Baselines:
    """The scores of baseline models on the training rows.

    An error is the misclassification rate or, for regression, the fraction of unexplained variance.
    """

    constant_loss: float  # Of the best constant prediction.
    constant_error: float
    linear_error: float  # Of a least-squares fit.
    reachable_error: float  # Of leave-one-out nearest neighbours.


def _compute_constant_loss(model: Model, targets: Array) -> float:
    architecture, data = model.network.architecture, model.data
    weights = None
    if architecture.class_weights:
        weights = np.take(architecture.class_weights, data.targets[data.train])
    mean = np.average(targets, axis=0, weights=weights)
    if architecture.loss == "squared":
        return float(np.average(np.square(targets - mean), axis=0, weights=weights).sum() / 2)
    class_frequencies = (
        mean if architecture.output == "softmax" else np.concatenate([mean, 1 - mean])
    )
    return float(-class_frequencies @ np.log(np.maximum(class_frequencies, 1e-12)))


def _compute_baselines(model: Model) -> Baselines:
    data = model.data
    rows = data.sample_rows(data.train, _BASELINE_ROWS)
    inputs = data.encoding(data.inputs[rows])[:, :_BASELINE_COLUMNS]
    inputs = inputs - inputs.mean(axis=0)
    targets = data.get_network_targets(model.network.architecture.output)[data.train]
    expected = (
        np.eye(len(data.classes))[data.targets[rows]]
        if data.classes
        else data.target_scaling.apply(data.targets[rows])
    )
    mean = np.broadcast_to(expected.mean(axis=0), expected.shape)

    def compute_error(predictions: Array) -> float:
        if data.classes:
            return float((predictions.argmax(axis=1) != expected.argmax(axis=1)).mean())
        return float(
            np.square(predictions - expected).sum() / (np.square(mean - expected).sum() or 1)
        )

    reachable_error = 0.0
    if data.table.split != "none" and len(rows) > _TRUTH_TABLE_ROWS:
        distances = np.square(inputs).sum(axis=1) - 2 * inputs @ inputs.T
        np.fill_diagonal(distances, np.inf)
        nearest = expected[np.argpartition(distances, (0, 4))[:, :5]]
        reachable_error = min(compute_error(nearest[:, 0]), compute_error(nearest.mean(axis=1)))
    linear_error = compute_error(mean + inputs @ np.linalg.lstsq(inputs, expected - mean)[0])
    return Baselines(
        _compute_constant_loss(model, targets), compute_error(mean), linear_error, reachable_error
    )


class Diagnostics:
    def __init__(self, run: TrainingRun) -> None:
        self.run, self.spec, self.model = run, run.spec, run.model
        self.architecture = run.model.network.architecture
        self.scores = dict(zip(SCORE_NAMES, run.scores, strict=True))
        self.loss, self.accuracy = self.scores["train_loss"], self.scores["train_accuracy"]
        trainer = run.model.trainer
        # Only the history since the last edit reflects the current settings.
        marks = [mark for mark in run.marks if mark["updates"] <= trainer.updates]
        edit = marks[-1] if marks else {"epoch": 0, "updates": 0}
        self.epoch = trainer.epoch
        self.epochs = trainer.epoch - edit["epoch"]
        self.updates = trainer.updates - edit["updates"]
        rows = run.score_history.get_rows_after(edit["epoch"])
        self.history = rows[rows[:, 0] <= trainer.epoch]

    def has_trained_for(self, epochs: int, updates: int) -> bool:
        return bool(self.epochs >= epochs and self.updates >= updates)

    def get_recent_losses(self, epochs: float) -> Array:
        return np.asarray(self.history[self.history[:, 0] >= self.epoch - epochs, 1])

    @cached_property
    def baselines(self) -> Baselines:
        return get_cached(self.model, "yardsticks", _compute_baselines)

    @property
    def relative_loss(self) -> float:
        """The loss divided by the loss of the best constant prediction."""
        constant = self.baselines.constant_loss
        return self.loss / constant if constant > 1e-12 else 0.0

    @property
    def error(self) -> float:
        return 1 - self.accuracy if self.model.data.classes else self.relative_loss

    @property
    def is_underfitting(self) -> bool:
        """Whether the error is clearly above the reachable error."""
        reachable_error, constant = self.baselines.reachable_error, self.baselines.constant_error
        is_learnable = reachable_error < constant / 2
        # Class weights trade accuracy for recall on purpose, so only the loss is evidence then.
        has_excess_error = (
            not self.architecture.class_weights and self.error > reachable_error + _UNDERFIT_MARGIN
        )
        return has_excess_error or (is_learnable and self.relative_loss > 0.8)

    @cached_property
    def minority_recall(self) -> float:
        """The accuracy on the scored training rows that are not of the most frequent class."""
        model = self.model
        labels = model.data.targets[model.resolved_spec.evaluation_rows["train"]]
        z, _ = model.split_evaluators["train"].compute_outputs()
        is_correct = predict_classes(self.architecture.output, z) == labels
        return float(is_correct[labels != model.data.class_counts.argmax()].mean())

    @property
    def progress(self) -> float:
        """The relative loss decrease over the second half of the epochs since the last edit."""
        losses = self.get_recent_losses(self.epochs / 2)
        return float(1 - self.loss / losses[0]) if len(losses) and losses[0] else 0.0

    @cached_property
    def gradient_probe(self) -> GradientProbe:
        return GradientProbe.from_run(self.run)

    @cached_property
    def unit_statistics(self) -> list[UnitStatistics]:
        return self.gradient_probe.compute_unit_statistics()

    @property
    def initial_parameters(self) -> Array:
        """The parameters that a reset would restore."""
        return get_cached(
            self.model,
            "start",
            lambda model: model.resolved_spec.create_trainer().network.parameters,
        )

    @cached_property
    def weight_rms(self) -> tuple[float, float]:
        """The root mean square of the initial weights and of the current weights."""
        network = self.model.network
        weight_mask = network.get_penalty_mask() > 0
        initial_rms, current_rms = (
            compute_rms(parameters[weight_mask].astype(float))
            for parameters in (self.initial_parameters, network.parameters)
        )
        return initial_rms, current_rms

    def estimate_curvature(self, parameters: Array) -> float:
        """Estimate the Hessian's largest eigenvalue L. Learning rates are stable below 2 / L.

        Uses power iteration, with a finite difference of gradients as the Hessian-vector product.
        """
        gradient_probe, epsilon = self.gradient_probe, 1e-6
        gradient = gradient_probe.evaluate_at(parameters).gradient
        direction = np.random.default_rng(0).normal(size=len(parameters))
        for _ in range(5):
            direction /= np.linalg.norm(direction) or 1
            direction = (
                gradient_probe.evaluate_at(parameters + epsilon * direction).gradient - gradient
            ) / epsilon
        gradient_probe.evaluate_at(self.model.network.parameters)
        return float(np.linalg.norm(direction))
