"""The image patches that maximize the z of one filter or dense unit."""

from typing import Any

import numpy as np
from pydantic import Field

from ...nn.evaluation import BatchedEvaluator
from ...nn.program import Array
from ...schema.fields import StrictModel
from ...training.model import Model
from ...training.run import TrainingRun
from ...training.weights import check_unit
from ..image_input import Index, get_evaluation_split, get_image_set
from ..sampling import get_cached, get_row_budget, subsample_rows

FRAME_INTERVAL = 20
_SEARCH_SECONDS, _MAX_SEARCHED_IMAGES = 0.04, 1000


class Params(StrictModel):
    layer: int = Field(1, ge=1)
    unit: Index = 0
    count: int = Field(8, ge=1, le=32)


def _create_evaluator(model: Model) -> tuple[Array, BatchedEvaluator]:
    """Return sampled indices into the evaluation split, and an evaluator for those rows."""
    rows = getattr(model.data, get_evaluation_split(model)[0])
    count = get_row_budget(model.resolved_spec, _SEARCH_SECONDS, _MAX_SEARCHED_IMAGES)
    indices = subsample_rows(np.arange(len(rows)), count)
    return indices, BatchedEvaluator(model.network, model.resolved_spec.examples, rows[indices])


@np.errstate(all="ignore")
def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    """Sorted by z, one patch per image. `boxes` locates them in `pixels`; null if dense."""
    model, images = run.model, get_image_set(run.model)
    check_unit(model.network, params.layer, params.unit)
    indices, evaluator = get_cached(model, "top_patches", _create_evaluator)
    peaks, peak_indices = np.empty(len(indices)), np.empty(len(indices), int)
    for propagation, valid_columns, index in evaluator:
        z = propagation.layers[params.layer - 1].z
        cells = z.view_as_maps(z.value)[params.unit].reshape(-1, propagation.sample_count)[
            :, valid_columns
        ]
        peaks[index], peak_indices[index] = cells.max(axis=0), cells.argmax(axis=0)
    top_indices = np.argsort(-peaks, kind="stable")[: params.count]
    architecture, split = model.network.architecture, get_evaluation_split(model)[0]
    receptive_field, side = (
        architecture.receptive_fields[params.layer - 1],
        architecture.shapes[params.layer][-1],
    )
    rows = getattr(images, split)[indices[top_indices]]
    return {
        "layer": params.layer,
        "unit": params.unit,
        "searched": len(indices),
        "part": split,
        "indexes": indices[top_indices],
        "z": peaks[top_indices],
        "white": images.max_pixel_value,
        "pixels": images.inputs[rows].reshape(-1, *images.image_shape[1:]),
        "boxes": receptive_field
        and [
            receptive_field.get_box(*divmod(int(index), side))
            for index in peak_indices[top_indices]
        ],
    }
