"""The Bayes boundary, Bayes error and calibration, for data with a known posterior."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ...data.built_in import BUILT_IN_DATASETS
from ...data.generated import DOMAIN_LIMIT, GeneratorOptions
from ...data.posteriors import POSTERIORS
from ...nn.evaluation import BatchedEvaluator
from ...nn.losses import predict_classes
from ...nn.program import Array
from ...schema.data import NamedData
from ...schema.fields import StrictModel
from ...text import UserError
from ...training.model import Model, create_evaluator
from ...training.run import TrainingRun
from ..contours import find_contours
from ..sampling import get_cached, get_row_budget, subsample_rows

FRAME_INTERVAL = 10
BIN_COUNT = 10
POPULATION_SIZE = 10_000
_PASS_SECONDS = 0.01

Params = StrictModel


@dataclass(frozen=True)
class BayesReference:
    """Shuffled new points from a dataset's generator, with their posterior and Bayes optimum."""

    points: Array
    posterior: Array
    error: float
    boundary: Array


@lru_cache(maxsize=16)
def _build_reference(name: str, noise: float, classes: int) -> BayesReference:
    def compute_posterior(points: Array) -> Array:
        return POSTERIORS[name](points, noise, classes)

    # No data seed produces this random stream, so the points differ from the training points.
    rng = np.random.default_rng([0, 2])
    table = BUILT_IN_DATASETS[name].create_table(
        GeneratorOptions(rng, POPULATION_SIZE, noise, classes, bits=0)
    )
    points = rng.permutation(table.inputs)
    probabilities = compute_posterior(points)
    boundary = find_contours(
        lambda coordinates: compute_posterior(coordinates).argmax(axis=0), DOMAIN_LIMIT, 40
    )
    return BayesReference(
        points, probabilities, float(1 - probabilities.max(axis=0).mean()), boundary
    )


def _get_reference(model: Model) -> BayesReference:
    data = model.spec.data
    if not isinstance(data, NamedData) or data.name not in POSTERIORS:
        raise UserError("drawer.refusal.posterior")
    return _build_reference(data.name, data.noise, data.classes)


def _create_evaluators(model: Model) -> tuple[BatchedEvaluator, BatchedEvaluator, Array]:
    """Create evaluators for the new points and for the test rows, within the row budget."""
    data, count = model.data, get_row_budget(model.resolved_spec, _PASS_SECONDS, POPULATION_SIZE)
    population_evaluator = create_evaluator(
        model.network, data.encoding(_get_reference(model).points[:count])
    )
    rows = subsample_rows(data.test if len(data.test) else data.train, count)
    return (
        population_evaluator,
        BatchedEvaluator(model.network, model.resolved_spec.examples, rows),
        rows,
    )


def _to_probabilities(output: str, a: Array) -> Array:
    return np.nan_to_num((a + 1) / 2 if output == "tanh" else a).clip(0, 1)


def _compute_calibration(predicted: Array, actual: Array) -> dict[str, Array]:
    """Both arguments are (classes, points). A single output is the probability of class 1."""
    actual = actual[-len(predicted) :].ravel()
    bins = np.minimum(predicted.ravel() * BIN_COUNT, BIN_COUNT - 1).astype(int)
    counts = np.bincount(bins, minlength=BIN_COUNT)
    is_nonempty = counts > 0
    return {
        "predicted": np.bincount(bins, predicted.ravel(), BIN_COUNT)[is_nonempty]
        / counts[is_nonempty],
        "actual": np.bincount(bins, actual, BIN_COUNT)[is_nonempty] / counts[is_nonempty],
        "counts": counts[is_nonempty],
    }


def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    """Both error rates are expectations over new points, so `network_error` >= `bayes_error`.

    `posterior_gap` is the mean absolute difference between the outputs and the true posterior.
    """
    model, reference = run.model, _get_reference(run.model)
    population_evaluator, test_evaluator, rows = get_cached(model, "bayes", _create_evaluators)
    output = model.network.architecture.output
    z, a = population_evaluator.compute_outputs()
    predicted, posterior = _to_probabilities(output, a), reference.posterior[:, : a.shape[1]]
    predicted_class_posterior = np.take_along_axis(
        posterior, predict_classes(output, z).astype(int)[np.newaxis], axis=0
    )
    labels = model.data.targets[rows] == np.arange(len(posterior))[:, np.newaxis]
    return {
        "bayes_error": reference.error,
        "network_error": reference.error
        + float((posterior.max(axis=0) - predicted_class_posterior).mean()),
        "posterior_gap": float(np.abs(predicted - posterior[-len(predicted) :]).mean()),
        "points": a.shape[1],
        "boundary": reference.boundary,
        "calibration": _compute_calibration(predicted, posterior),
        "observed": _compute_calibration(
            _to_probabilities(output, test_evaluator.compute_outputs()[1]), labels
        ),
        "observed_on": "test" if len(model.data.test) else "train",
    }
