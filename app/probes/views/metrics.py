"""For each split: the confusion matrix of a classifier, or the residuals of a regression."""

from typing import Any

import numpy as np
from pydantic import Field

from ...data.dataset import Dataset
from ...data.sampling import sample_indices
from ...nn.losses import predict_classes
from ...nn.program import Array
from ...schema.fields import StrictModel
from ...text import UserError
from ...training.fit import compute_regression_scores, predict_targets
from ...training.run import TrainingRun

FRAME_INTERVAL = 10
MAX_RESIDUALS = 600


class Params(StrictModel):
    output: int = Field(0, ge=0)
    """The index of the regression target."""


def compute_confusion_matrix(labels: Array, predicted_classes: Array, class_count: int) -> Array:
    """Element [i][j] counts the samples of class i that were predicted as class j."""
    pairs = labels.astype(np.intp) * class_count + predicted_classes
    return np.bincount(pairs, minlength=class_count**2).reshape(class_count, class_count)


def _compute_classification_metrics(
    data: Dataset, rows: Array, predicted_classes: Array
) -> dict[str, Any]:
    matrix = compute_confusion_matrix(
        data.targets[rows], predicted_classes, len(data.classes or ())
    )
    correct_counts = matrix.diagonal()
    return {
        "confusion": matrix,
        "accuracy": float(correct_counts.sum() / len(rows)),
        "recall": correct_counts / matrix.sum(axis=1),
        "precision": correct_counts / matrix.sum(axis=0),
    }


def _compute_regression_metrics(
    data: Dataset, rows: Array, predictions: Array, output: int
) -> dict[str, Any]:
    targets, labels = data.targets[rows, output], data.table.row_labels
    residuals = targets - predictions
    plotted_indices = sample_indices(len(targets), MAX_RESIDUALS)
    plotted_rows = rows[plotted_indices]
    return {
        "row_numbers": plotted_rows + 1,
        "row_labels": labels and [labels[row] for row in plotted_rows.tolist()],
        "targets": targets[plotted_indices],
        "predictions": predictions[plotted_indices],
        "residuals": residuals[plotted_indices],
        "mae": float(np.abs(residuals).mean()),
        **compute_regression_scores(targets, predictions),
    }


@np.errstate(all="ignore")
def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    """Uses the same rows as the status scores. A residual is target minus prediction."""
    model, data = run.model, run.model.data
    if params.output >= len(data.target_names):
        raise UserError("errors.invalid.less_than", field="output", lt=len(data.target_names))
    view = {
        "classes": data.classes,
        "subset": model.resolved_spec.evaluates_subset,
        "ordered": data.table.split == "ordered",
        "row_label_name": data.table.row_label_name,
        "validation": None,
        "test": None,
    }
    splits = {}
    for name, rows in model.resolved_spec.evaluation_rows.items():
        evaluator = model.split_evaluators[name]
        if data.classes:
            z, _ = evaluator.compute_outputs()
            predicted_classes = predict_classes(model.network.architecture.output, z)
            metrics = _compute_classification_metrics(data, rows, predicted_classes)
        else:
            predictions = predict_targets(model, evaluator)[:, params.output]
            metrics = _compute_regression_metrics(data, rows, predictions, params.output)
        splits[name] = {"rows": len(rows)} | metrics
    return view | splits
