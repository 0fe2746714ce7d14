"""The plotted training point nearest to the decision boundary, or with the largest loss."""

from typing import Any

import numpy as np

from ...nn.evaluation import BatchedEvaluator
from ...nn.losses import get_decision_threshold
from ...schema.fields import StrictModel
from ...training.run import TrainingRun
from ..sampling import get_cached
from .points import MAX_POINTS

FRAME_INTERVAL = 30

Params = StrictModel


@np.errstate(all="ignore")
def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    """`sample` indexes the training rows, as in a trace."""
    model = run.model
    indices = get_cached(
        model, "plotted", lambda model: model.data.sample_indices(model.data.train, MAX_POINTS)
    )
    rows = model.data.train[indices]
    uncertainty = np.empty(len(rows))
    for propagation, valid_columns, row_slice in BatchedEvaluator(
        model.network, model.trainer.examples, rows
    ):
        z = propagation.output.z.value[:, valid_columns]
        if not model.data.classes:
            uncertainty[row_slice] = propagation.compute_losses()[valid_columns]
        elif len(z) == 1:
            uncertainty[row_slice] = -np.abs(
                z[0] - get_decision_threshold(model.network.architecture.output)
            )
        else:
            second, first = np.sort(z, axis=0)[-2:]
            uncertainty[row_slice] = second - first
    return {"sample": int(indices[uncertainty.argmax()])}
