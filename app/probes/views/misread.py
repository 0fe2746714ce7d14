"""The confusion matrix of an image set, and the misclassified images."""

from typing import Any

import numpy as np

from ...nn.evaluation import BatchedEvaluator
from ...nn.program import Array
from ...schema.fields import StrictModel
from ...training.run import TrainingRun
from ..image_input import get_evaluation_split, get_image_set
from ..sampling import get_cached, reject_detector
from .metrics import compute_confusion_matrix

FRAME_INTERVAL = 10
MAX_IMAGES_PER_CELL = 24

Params = StrictModel


@np.errstate(all="ignore")
def _build_report(run: TrainingRun, rows: Array, evaluator: BatchedEvaluator) -> dict[str, Any]:
    reject_detector(run.model.resolved_spec)
    images, split = get_image_set(run.model), get_evaluation_split(run.model)[0]
    z, _ = evaluator.compute_outputs()
    labels, predicted_classes, class_count = images.targets[rows], z.argmax(axis=0), len(z)
    margin = z.max(axis=0) - z[labels, np.arange(len(rows))]
    misclassified = np.flatnonzero(predicted_classes != labels)
    misclassified = misclassified[np.argsort(-margin[misclassified], kind="stable")]
    cells = (labels * class_count + predicted_classes)[misclassified]
    rank_in_cell = (cells[:, np.newaxis] == np.arange(class_count**2)).cumsum(
        axis=0, dtype=np.int32
    )
    misclassified = misclassified[
        rank_in_cell[np.arange(len(misclassified)), cells] <= MAX_IMAGES_PER_CELL
    ]
    split_rows = getattr(images, split)
    order = np.argsort(split_rows, kind="stable")
    indices = order[np.searchsorted(split_rows, rows[misclassified], sorter=order)]
    return {
        "part": split,
        "rows": len(rows),
        "updates": run.model.trainer.updates,
        "confusion": compute_confusion_matrix(labels, predicted_classes, class_count),
        "mistakes": np.column_stack(
            [indices, labels[misclassified], predicted_classes[misclassified]]
        ),
    }


def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    """Uses the scored rows. `mistakes` has (index, class, prediction), largest margin first."""
    get_image_set(run.model)
    _, rows = get_evaluation_split(run.model)
    evaluator = get_cached(
        run.model,
        "misread",
        lambda model: BatchedEvaluator(model.network, model.resolved_spec.examples, rows),
    )
    return _build_report(run, rows, evaluator)


def evaluate_full_split(run: TrainingRun) -> dict[str, Any]:
    model = run.model
    rows = getattr(get_image_set(model), get_evaluation_split(model)[0])
    return _build_report(
        run, rows, BatchedEvaluator(model.network, model.resolved_spec.examples, rows)
    )
