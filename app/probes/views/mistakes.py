"""Which plotted points are misclassified."""

from typing import Any

import numpy as np

from ...nn.evaluation import BatchedEvaluator
from ...nn.losses import predict_classes
from ...nn.program import Array
from ...schema.fields import StrictModel
from ...text import UserError
from ...training.model import Model
from ...training.run import TrainingRun
from ..sampling import get_cached, reject_images
from .points import MAX_POINTS

Params = StrictModel


def _create_evaluator(model: Model) -> tuple[Array, int, BatchedEvaluator]:
    data = model.data
    train, test = (data.sample_rows(rows, MAX_POINTS) for rows in (data.train, data.test))
    rows = np.concatenate([train, test])
    return rows, len(train), BatchedEvaluator(model.network, model.resolved_spec.examples, rows)


def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    """One flag for each point of the view `points`."""
    model = run.model
    reject_images(model.resolved_spec)
    if not model.data.classes:
        raise UserError("drawer.refusal.classes")
    rows, train_count, evaluator = get_cached(model, "mistakes", _create_evaluator)
    z, _ = evaluator.compute_outputs()
    is_misclassified = (
        predict_classes(model.network.architecture.output, z) != model.data.targets[rows]
    )
    return {"train": is_misclassified[:train_count], "test": is_misclassified[train_count:]}
