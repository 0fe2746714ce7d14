"""Scores that put a loss in context: the majority baseline, R² and RMSE, and mAP and IoU."""

from collections.abc import Mapping
from math import isfinite

import numpy as np

from ..data.dataset import SPLIT_NAMES
from ..nn.evaluation import BatchedEvaluator
from ..nn.program import Array
from .detection import DETECTION_SCORE_NAMES, decode_outputs, score_candidates
from .model import Model

FIT_SCORE_NAMES = (
    *(f"{split}_{measure}" for measure in ("baseline", "r2", "rmse") for split in SPLIT_NAMES),
    *DETECTION_SCORE_NAMES,
)


@np.errstate(all="ignore")
def compute_regression_scores(targets: Array, predictions: Array) -> dict[str, float]:
    """Score (rows, outputs) arrays. R² is the mean over outputs; RMSE pools their errors."""
    squared_errors = np.square(targets - predictions).mean(axis=0)
    return {
        "r2": float(np.mean(1 - squared_errors / targets.var(axis=0))),
        "rmse": float(np.sqrt(squared_errors.mean())),
    }


def predict_targets(model: Model, evaluator: BatchedEvaluator) -> Array:
    """Return the regression outputs of `evaluator` as (rows, outputs), in the table's units."""
    _, a = evaluator.compute_outputs()
    return model.data.target_scaling.invert(a.T.astype(float))


def _score_split(model: Model, split: str, exact: bool) -> dict[str, float]:
    data, resolved_spec = model.data, model.resolved_spec
    if data.labels is not None:
        return {"baseline": data.majority_accuracies[split]}
    is_detector = data.task == "detection"
    if is_detector and split == "train":
        return {}
    rows = (data.splits if exact else resolved_spec.evaluation_rows)[split]
    evaluator = (
        BatchedEvaluator(model.network, resolved_spec.examples, rows)
        if exact and resolved_spec.evaluates_subset
        else model.split_evaluators[split]
    )
    if is_detector:
        return score_candidates(decode_outputs(evaluator), data.targets[rows])
    return compute_regression_scores(data.targets[rows], predict_targets(model, evaluator))


def _score_splits(model: Model, exact: bool) -> dict[str, float | None]:
    return dict.fromkeys(FIT_SCORE_NAMES) | {
        f"{split}_{measure}": score
        for split in model.data.splits
        for measure, score in _score_split(model, split, exact).items()
        if isfinite(score)
    }


def compute_fit_scores(model: Model, exact: bool = False) -> Mapping[str, float | None]:
    """Return each of `FIT_SCORE_NAMES`, or None where it does not apply or is undefined."""
    if model.data.labels is None:
        return _score_splits(model, exact)
    # A classifier has only baselines, which do not depend on its weights.
    if "baselines_by_split" not in model.cache:
        model.cache["baselines_by_split"] = _score_splits(model, exact)
    baselines: Mapping[str, float | None] = model.cache["baselines_by_split"]
    return baselines
