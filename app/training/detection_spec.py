"""Validation of a detector's spec, and its output layer."""

from ..data.dataset import Dataset
from ..data.images.scene_sets import SceneSet
from ..nn.architecture import Architecture, Layer
from ..nn.convolution import Convolution
from ..nn.dense import Dense
from ..nn.detection import DETECTION_HEADS
from ..nn.window import Window
from ..schema.spec import Spec
from ..text import UserError

MAX_GRID_SIDE = 16


def resolve_detection_output(spec: Spec, data: Dataset) -> str | None:
    """Return `box` or `grid`, or None if `spec` is not a detector's."""
    output: str = spec.network.output
    if not isinstance(data, SceneSet):
        if output in DETECTION_HEADS:
            raise UserError("detection.errors.needs_scenes", field="network.output", output=output)
        return None
    max_objects = data.options.objects
    if output == "auto":
        output = "box" if max_objects == 1 else "grid"
    if output not in DETECTION_HEADS:
        raise UserError("detection.errors.needs_detector", field="network.output")
    if output == "box" and max_objects > 1:
        raise UserError("detection.errors.one_object", field="data.objects")
    if output == "grid" and any(layer.type == "dense" for layer in spec.network.hidden):
        raise UserError("detection.errors.dense_layer", field="network.hidden")
    if spec.training.loss != "auto":
        raise UserError("detection.errors.own_loss", field="training.loss")
    if spec.training.class_weights:
        raise UserError("detection.errors.own_loss", field="training.class_weights")
    return output


def create_output_layer(output: str, unit_count: int) -> Layer:
    """A grid's cells share their weights: its output layer is a 1 x 1 convolution."""
    is_grid = output == "grid"
    return Layer(Convolution(unit_count, Window(1, 1, 0)) if is_grid else Dense(unit_count), output)


def check_grid_size(architecture: Architecture) -> None:
    side = architecture.shapes[-1][-1]
    if architecture.output == "grid" and side > MAX_GRID_SIDE:
        raise UserError(
            "detection.errors.grid_size", field="network.hidden", found=side, most=MAX_GRID_SIDE
        )
