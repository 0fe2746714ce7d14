"""Selected images of an image set, with their classes."""

from typing import Any

from pydantic import Field

from ...schema.fields import StrictModel
from ...training.run import TrainingRun
from ..image_input import Index, SplitName, get_image_set, select_rows


class Params(StrictModel):
    part: SplitName = "test"
    indexes: list[Index] = Field(list(range(10)), max_length=1000)


def get_version(run: TrainingRun) -> object:
    return run.model.data


def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    """`pixels` is (images, rows, columns), with values from 0 to `white`."""
    images = get_image_set(run.model)
    rows = select_rows(images, params.part, params.indexes, "indexes")
    return {
        "indexes": params.indexes,
        "white": images.max_pixel_value,
        "pixels": images.inputs[rows].reshape(-1, *images.image_shape[1:]),
        "labels": images.targets[rows],
    }
