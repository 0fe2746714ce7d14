"""Builds the architecture of a mixture of experts from that of one expert."""

from dataclasses import replace

from ..data.dataset import Dataset
from ..nn.architecture import Architecture, Layer
from ..nn.dense import Dense
from ..nn.mixture import ExpertDense, Gate
from ..nn.program import Shape
from ..text import UserError

_FIELD = "network.experts"
_LOSS_OF_OUTPUT = {"linear": "squared", "sigmoid": "cross_entropy", "softmax": "cross_entropy"}


def build_mixture(expert: Architecture, expert_count: int, data: Dataset) -> Architecture:
    """Return `expert_count` stacked copies of `expert` under a gate. One needs no gate."""
    if expert_count == 1:
        return expert
    if data.image_shape:
        raise UserError("experts.errors.images", field=_FIELD)
    if _LOSS_OF_OUTPUT.get(expert.output) != expert.loss:
        raise UserError("experts.errors.loss", field=_FIELD)
    layers = []
    for index, (layer, (units,)) in enumerate(zip(expert.layers, expert.shapes[1:], strict=True)):
        if layer.shortcut > index:
            raise UserError("experts.errors.shortcut", field=f"network.hidden.{index}.shortcut")
        # All experts read the same inputs, so their first layers are one dense layer.
        connection = ExpertDense(units, expert_count) if index else Dense(units * expert_count)
        layers.append(replace(layer, connection=connection))
    # The gate's layer applies the output activation, to each expert's z and to the mixture's.
    layers[-1] = replace(layers[-1], activation="linear")
    gate = Layer(Gate(expert_count, expert.inputs[0]), expert.output)
    return replace(expert, layers=(*layers, gate))


def reject_mixture(architecture: Architecture) -> None:
    if architecture.expert_count > 1:
        raise UserError("experts.errors.unsupported")


def get_expert_shapes(architecture: Architecture) -> tuple[Shape, ...]:
    """Return the `shapes` of one expert. A plain network is its own single expert."""
    if (count := architecture.expert_count) == 1:
        return architecture.shapes
    return (architecture.inputs, *((units // count,) for (units,) in architecture.shapes[1:-1]))
