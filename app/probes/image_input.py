"""Selection and forward propagation of one image, from the dataset or from a drawing."""

from typing import Annotated, Literal

from pydantic import Field

from ..data.images.datasets import ImageSet
from ..data.images.handwriting import rasterize_strokes
from ..nn.program import Array, Shape
from ..nn.propagation import Propagation
from ..schema.fields import StrictModel
from ..text import UserError
from ..training.model import Model
from .sampling import get_cached

MAX_STROKE_POINTS = 600

SplitName = Literal["train", "test"]
Index = Annotated[int, Field(ge=0)]
_Point = Annotated[
    list[Annotated[float, Field(ge=-1e6, le=1e6)]], Field(min_length=2, max_length=2)
]
_Stroke = Annotated[list[_Point], Field(min_length=1, max_length=MAX_STROKE_POINTS)]


def get_image_set(model: Model) -> ImageSet:
    if not isinstance(model.data, ImageSet):
        raise UserError("images.errors.not_images")
    return model.data


def select_rows(images: ImageSet, split: SplitName, indices: list[int], field: str) -> Array:
    rows = getattr(images, split)
    if max(indices, default=-1) >= len(rows):
        raise UserError("errors.invalid.less_than", field=field, lt=len(rows))
    selected: Array = rows[indices]
    return selected


def get_evaluation_split(model: Model) -> tuple[SplitName, Array]:
    """Return the evaluation split (test, or train if test is empty) and its scored rows."""
    rows = model.resolved_spec.evaluation_rows
    return ("test", rows["test"]) if "test" in rows else ("train", rows["train"])


def get_input_shape(model: Model, layer: int) -> Shape:
    """Return the input shape of `layer`. For layer 1 it is the unflattened image shape."""
    input_shape = model.network.architecture.shapes[layer - 1]
    return get_image_set(model).image_shape if layer == 1 else input_shape


Strokes = Annotated[list[_Stroke], Field(min_length=1, max_length=MAX_STROKE_POINTS)]


def check_stroke_length(strokes: Strokes) -> None:
    if sum(map(len, strokes)) > MAX_STROKE_POINTS:
        raise UserError("errors.invalid.too_long", field="strokes", max_length=MAX_STROKE_POINTS)


class ImageSelection(StrictModel):
    part: SplitName = "test"
    index: Index = 0
    """The index of the image within `part`."""
    strokes: Strokes | None = None
    """A drawing to use instead: lists of [x, y] in any unit, y down. It is centred and scaled."""

    def get_pixels(self, images: ImageSet) -> tuple[Array, int | None]:
        """Return the pixels in the dataset's units, and the class (None for a drawing)."""
        if not self.strokes:
            (row,) = select_rows(images, self.part, [self.index], "index")
            return images.inputs[row], int(images.targets[row])
        check_stroke_length(self.strokes)
        return rasterize_strokes(self.strokes, images.image_shape[-1]), None


def propagate_image(model: Model, pixels: Array) -> Propagation:
    """Propagate `pixels` forward in evaluation mode. The next call reuses the buffers."""
    propagation = get_cached(
        model,
        "picture",
        lambda cached_model: Propagation(cached_model.network, 1, input_requires_grad=True),
    )
    propagation.inputs.value[:, 0] = pixels / get_image_set(model).max_pixel_value
    propagation.forward.run()
    return propagation
