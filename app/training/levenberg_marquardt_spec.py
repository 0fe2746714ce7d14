"""The networks that Levenberg-Marquardt can train, and the cost of its step."""

from ..nn.architecture import Architecture
from ..schema.spec import Spec
from ..text import UserError

MAX_PARAMETERS = 500
MAX_JACOBIAN_VALUES = 5_000_000
_FIELD = "training.optimizer"


def count_jacobian_values(architecture: Architecture, row_count: int) -> int:
    return row_count * architecture.shapes[-1][0] * architecture.parameter_count


def estimate_step_seconds(architecture: Architecture, row_count: int) -> float:
    """Estimate the time to fill J, to multiply J^T J, and to decompose the product."""
    count = architecture.parameter_count
    jacobian_seconds = count_jacobian_values(architecture, row_count) * (3e-9 + count * 4e-11)
    return 2e-4 + jacobian_seconds + count**2 * 1.5e-7


def check_levenberg_marquardt(spec: Spec, architecture: Architecture, row_count: int) -> None:
    """Raise `UserError` unless the loss is a fixed sum of squares with a small enough Jacobian."""
    layers = architecture.layers
    conflicts = {
        "training.loss": architecture.loss != "squared",
        "training.l1": spec.training.l1,
        "training.class_weights": architecture.class_weights,
        "network.experts": spec.network.experts > 1,
        "network.output": architecture.output == "step",
        "network.input_dropout": architecture.input_dropout,
    } | {
        f"network.hidden.{index}.{name}": value
        for index, layer in enumerate(layers)
        for name, value in (
            ("type", layer.window),
            ("dropout", layer.dropout),
            ("dropconnect", layer.dropconnect),
            ("batch_norm", layer.batch_norm),
        )
    }
    if path := next((path for path, value in conflicts.items() if value), None):
        raise UserError("experts.errors.marquardt_conflict", field=_FIELD, path=path)
    if architecture.parameter_count > MAX_PARAMETERS:
        raise UserError(
            "experts.errors.marquardt_parameters",
            field=_FIELD,
            found=architecture.parameter_count,
            most=MAX_PARAMETERS,
        )
    if (value_count := count_jacobian_values(architecture, row_count)) > MAX_JACOBIAN_VALUES:
        raise UserError(
            "experts.errors.marquardt_jacobian",
            field=_FIELD,
            found=value_count,
            most=MAX_JACOBIAN_VALUES,
        )
