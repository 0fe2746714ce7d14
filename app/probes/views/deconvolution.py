"""One cell of one image, projected back to the pixels (Zeiler and Fergus)."""

from typing import Any

import numpy as np
from pydantic import Field

from ...text import UserError
from ...training.run import TrainingRun
from ...training.weights import check_unit
from ..deconvnet import find_strongest_cells, project_cells
from ..image_input import ImageSelection, Index, get_image_set, propagate_image

FRAME_INTERVAL = 4


class Params(ImageSelection):
    layer: int = Field(1, ge=1)
    unit: Index = 0
    """The index of the feature map or dense unit."""
    cell: Index | None = None
    """The row-major index within the feature map. Defaults to the cell with the largest z."""


@np.errstate(all="ignore")
def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    """`map` is the feature map (1 x 1 if dense), and `field` the cell's receptive field."""
    images, network = get_image_set(run.model), run.model.network
    check_unit(network, params.layer, params.unit)
    pixels = params.get_pixels(images)[0]
    propagation = propagate_image(run.model, pixels)
    a = propagation.layers[params.layer - 1].a
    feature_map = np.atleast_2d(a.view_as_maps(a.value)[params.unit, ..., 0]).copy()
    cell = params.cell
    if cell is None:
        cell = int(find_strongest_cells(propagation, params.layer, params.unit)[0])
    if cell >= feature_map.size:
        raise UserError("errors.invalid.less_than", field="cell", lt=feature_map.size)
    projection = project_cells(propagation, params.layer, params.unit, np.array([cell]))
    receptive_field = network.architecture.receptive_fields[params.layer - 1]
    return {
        "pixels": pixels.reshape(images.image_shape[1:]),
        "white": images.max_pixel_value,
        "map": feature_map,
        "cell": cell,
        "field": receptive_field and receptive_field.get_box(*divmod(cell, feature_map.shape[1])),
        "projection": projection.reshape(images.image_shape[1:]),
    }
