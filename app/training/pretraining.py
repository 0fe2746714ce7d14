"""What a spec needs for pre-training, its cost, and its progress."""

from math import ceil
from typing import Any

from ..data.dataset import Dataset
from ..nn.architecture import Architecture
from ..nn.pretraining import Pretrainer
from ..schema.spec import PretrainingSpec
from ..text import UserError

# CD-1 has three matrix products, and one of twice the size for the change of the weights.
_PRODUCTS_PER_UPDATE = 5
_MAX_MINUTES = 30


def check_pretraining(architecture: Architecture, data: Dataset, seconds: float) -> None:
    """Raise `UserError` unless each hidden layer can be an RBM, and the estimate `seconds` fits."""
    field, hidden_layers = "training.pretraining", architecture.layers[:-1]
    if not hidden_layers:
        raise UserError("pretraining.errors.no_layers", field=field)
    for number, layer in enumerate(hidden_layers, 1):
        is_logistic = (layer.activation, layer.slope) == ("sigmoid", 1)
        if not is_logistic or layer.window or layer.batch_norm or layer.shortcut:
            raise UserError("pretraining.errors.layer", field=field, layer=number)
    if not data.image_shape:
        inputs = data.encoding(data.inputs[data.train])
        low, high = float(inputs.min()), float(inputs.max())
        if low < 0 or high > 1:
            raise UserError("pretraining.errors.inputs", field=field, low=low, high=high)
    if (minutes := ceil(seconds / 60)) > _MAX_MINUTES:
        raise UserError(
            "pretraining.errors.too_long", field=field, minutes=minutes, most=_MAX_MINUTES
        )


def estimate_layer_seconds(
    architecture: Architecture, pretraining: PretrainingSpec, row_count: int
) -> float:
    """Estimate one update of every hidden layer on one core, for scheduling and limits."""
    sample_count = min(pretraining.batch_size, row_count)
    return (
        3e-5 * len(architecture.layers)
        + architecture.parameter_count * 2e-9
        + sample_count * architecture.activation_count * 1e-8
        + sample_count * architecture.multiply_count * _PRODUCTS_PER_UPDATE * 3e-11
    )


def describe_progress(pretrainer: Pretrainer) -> dict[str, Any]:
    """Return the current `layer`, from 1, and its completed epochs. A finished run has the last."""
    epochs, layer_count = pretrainer.config.epochs, len(pretrainer.rbms)
    layer_index = min(pretrainer.epoch // epochs, layer_count - 1)
    return {
        "layer": layer_index + 1,
        "layers": layer_count,
        "epoch": pretrainer.epoch - layer_index * epochs,
        "epochs": epochs,
        "finished": pretrainer.is_finished,
    }
