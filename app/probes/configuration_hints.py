"""Hints for settings that do not suit the data: rate, batch size, layer width and class balance."""

from ..schema.network import DenseLayer
from .diagnostics import Diagnostics
from .remedies import (
    Hint,
    create_message,
    estimate_stable_rate,
    patch_hidden_layers,
    suggest_lower_rate,
)

# Batch normalization's statistics are mostly noise up to this batch size.
MAX_NOISY_BATCH = 4
_NORMALIZATION_BATCH = 32
# The recommended rate is 0.15 / curvature, and gradient descent is unstable above 2 / curvature.
_UNSTABLE_RATE_FACTOR = 2 / 0.15
_WIDTH_RANGE = (16, 128)
_MIN_MAJORITY_SHARE = 0.7


def detect_unstable_rate(diagnostics: Diagnostics) -> Hint | None:
    """A very high rate saturates or kills units at once, and then the loss no longer oscillates."""
    rate = diagnostics.spec.training.learning_rate
    if (
        rate < 1
        or diagnostics.architecture.output == "step"
        or not diagnostics.has_trained_for(1, 10)
        or not diagnostics.is_underfitting
    ):
        return None
    initial_rms, current_rms = diagnostics.weight_rms
    if current_rms < 2 * initial_rms or not initial_rms:
        return None
    stable_rate = estimate_stable_rate(diagnostics, diagnostics.initial_parameters)
    if rate < _UNSTABLE_RATE_FACTOR * stable_rate:
        return None
    evidence = create_message("evidence.exploded", rate=rate, start=initial_rms, now=current_rms)
    return suggest_lower_rate(diagnostics, evidence, reset=True)


def detect_small_normalization_batch(diagnostics: Diagnostics) -> Hint | None:
    batch_size = diagnostics.model.resolved_spec.batch_size
    new_size = min(_NORMALIZATION_BATCH, len(diagnostics.model.data.train))
    if (
        not diagnostics.architecture.has_batch_norm
        or not batch_size <= MAX_NOISY_BATCH < new_size
        or not diagnostics.has_trained_for(3, 100)
        or not (diagnostics.is_underfitting or diagnostics.relative_loss > 0.5)
    ):
        return None
    evidence = create_message("evidence.small_batch", size=batch_size)
    remedy = create_message("remedy.batch_size", size=new_size)
    return Hint("small_batch", evidence, remedy, {"training": {"batch_size": new_size}}, True)


def detect_narrow_layer(diagnostics: Diagnostics) -> Hint | None:
    """A layer with far fewer units than there are classes, in a network that a baseline beats."""
    data, hidden = diagnostics.model.data, diagnostics.spec.network.hidden
    widths = [layer.units for layer in hidden if isinstance(layer, DenseLayer)]
    class_count = len(data.classes or ())
    if (
        not widths
        or 2 * min(widths) > class_count
        or min(widths) >= data.input_shape[0]
        # The encoder problem has a narrow layer by design.
        or data.table.split == "none"
        or not diagnostics.has_trained_for(20, 200)
        or diagnostics.progress > 0.25
    ):
        return None
    baselines = diagnostics.baselines
    reachable_error = min(baselines.linear_error, baselines.reachable_error)
    if diagnostics.error < reachable_error + 0.05:
        return None
    evidence = create_message(
        "evidence.narrow",
        layer=widths.index(min(widths)) + 1,
        units=min(widths),
        classes=class_count,
        error=round(100 * diagnostics.error),
        reachable=round(100 * reachable_error),
    )
    width = min(max(2 * class_count, _WIDTH_RANGE[0]), _WIDTH_RANGE[1])
    layers = patch_hidden_layers(diagnostics, lambda layer: {"units": max(layer["units"], width)})
    patch = {"network": {"hidden": layers, "weights": None}}
    return Hint("narrow", evidence, create_message("remedy.widen", units=width), patch, True)


def detect_class_imbalance(diagnostics: Diagnostics) -> Hint | None:
    data = diagnostics.model.data
    if not data.classes or diagnostics.architecture.class_weights or data.table.split == "none":
        return None
    majority_share = data.majority_accuracies["train"]
    has_settled = diagnostics.model.state == "converged" or (
        diagnostics.has_trained_for(10, 50) and diagnostics.progress < 0.25
    )
    if (
        not _MIN_MAJORITY_SHARE <= majority_share < 1
        or not has_settled
        or diagnostics.minority_recall >= 0.5
    ):
        return None
    evidence = create_message(
        "evidence.imbalanced",
        baseline=round(100 * majority_share),
        recall=round(100 * diagnostics.minority_recall),
    )
    patch = {"training": {"class_weights": "balanced"}}
    return Hint("imbalanced", evidence, create_message("remedy.balance"), patch, False)
