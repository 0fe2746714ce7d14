"""Conversion of a session's small network to a hand exercise."""

import secrets
from typing import Any

import numpy as np

from ..nn.dense import Dense
from ..text import UserError
from ..training.run import TrainingRun
from ..training.weights import read_weights
from .definitions import LATEX_DEFINITIONS, Exercise
from .grading import has_relu_at_zero, solve_exercise

MAX_UNITS = 4
MAX_HIDDEN_LAYERS = 2
_MAX_MAGNITUDE = 1000


def _validate_network(run: TrainingRun) -> None:
    architecture = run.model.network.architecture
    if len(architecture.layers) > MAX_HIDDEN_LAYERS + 1 or any(
        len(shape) > 1 or shape[0] > MAX_UNITS for shape in architecture.shapes
    ):
        raise UserError("materials.errors.too_large", units=MAX_UNITS, layers=MAX_HIDDEN_LAYERS)
    for layer in architecture.layers:
        if layer.activation not in LATEX_DEFINITIONS:
            raise UserError("materials.errors.activation", name=layer.activation)
        has_extras = layer.dropout or layer.dropconnect or layer.batch_norm or layer.shortcut
        has_slope = layer.slope != 1 and layer.activation in ("sigmoid", "tanh")
        if has_extras or has_slope or not isinstance(layer.connection, Dense):
            raise UserError("materials.errors.plain_layers")
    if architecture.input_dropout:
        raise UserError("materials.errors.plain_layers")
    has_formula = architecture.loss == "squared" or (
        architecture.loss == "cross_entropy" and architecture.shapes[-1] == (1,)
    )
    if not has_formula:
        raise UserError("materials.errors.loss")


def build_exercise(run: TrainingRun, title: str, rate: float, same_numbers: bool) -> dict[str, Any]:
    """Return the definition of an exercise on the run's weights and its first training sample."""
    _validate_network(run)
    network, data = run.model.network, run.model.data
    architecture, row = network.architecture, data.train[:1]
    values = {
        f"a0_{unit}": value for unit, value in enumerate(data.encoding(data.inputs[row])[0], 1)
    }
    for layer, parameters in enumerate(read_weights(network), 1):
        for (unit, source), weight in np.ndenumerate(parameters["weights"]):
            values[f"w{layer}_{unit + 1}{source + 1}"] = weight
        values |= {f"b{layer}_{unit}": bias for unit, bias in enumerate(parameters["biases"], 1)}
    given = {"rate": rate}
    exercise = Exercise(
        id=f"own-{secrets.token_hex(6)}",
        sizes=tuple(shape[0] for shape in architecture.shapes),
        activations=tuple(layer.activation for layer in architecture.layers),
        loss=architecture.loss,
        rates=(rate,),
        title=title,
        given=given,
        same_numbers=same_numbers,
    )
    targets = data.get_network_targets(architecture.output)[row[0]]
    values |= zip(exercise.target_names, targets, strict=True)
    given |= {name: round(float(value), 2) for name, value in values.items()}
    solution = solve_exercise(exercise, given)
    if not all(abs(value) <= _MAX_MAGNITUDE for value in solution.values()):
        raise UserError("materials.errors.magnitude", most=_MAX_MAGNITUDE)
    if same_numbers and has_relu_at_zero(exercise, solution):
        raise UserError("materials.errors.relu_at_zero")
    return exercise.to_document()
