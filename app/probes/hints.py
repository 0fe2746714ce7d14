"""Diagnosis of training problems, with evidence and a spec patch that corrects each."""

import statistics

import numpy as np

from ..text import Message, UserError
from ..training.history import COLUMNS
from ..training.resolved_spec import ResolvedSpec
from ..training.run import TrainingRun
from .configuration_hints import (
    MAX_NOISY_BATCH,
    detect_class_imbalance,
    detect_narrow_layer,
    detect_small_normalization_batch,
    detect_unstable_rate,
)
from .diagnostics import Diagnostics
from .remedies import (
    Hint,
    Patch,
    create_message,
    estimate_stable_rate,
    patch_hidden_layers,
    round_rate_down,
    suggest_lower_penalty,
    suggest_lower_rate,
)
from .sampling import reject_images

_RECENT_EPOCHS = 30
_XAVIER_INIT_PATCH: Patch = {"init": {"kind": "xavier", "bias": 0.0}, "weights": None}


def _diagnose_divergence(diagnostics: Diagnostics) -> Hint | None:
    rate, l2 = diagnostics.spec.training.learning_rate, diagnostics.spec.training.l2
    if rate * l2 > 2 and l2 >= 0.1:
        return suggest_lower_penalty(
            diagnostics, create_message("evidence.overshoot", product=rate * l2)
        )
    evidence = create_message("evidence.diverged", updates=diagnostics.model.trainer.updates + 1)
    return suggest_lower_rate(diagnostics, evidence, reset=True)


def _detect_symmetry(diagnostics: Diagnostics) -> Hint | None:
    # Exclude shrunken weights: a penalty also makes units equal, by driving them to zero.
    initial_rms, current_rms = diagnostics.weight_rms
    if (
        not diagnostics.has_trained_for(1, 10)
        or current_rms < initial_rms / 2
        or not diagnostics.is_underfitting
    ):
        return None
    for layer_number, layer in enumerate(diagnostics.model.network.layers[:-1], 1):
        weights = layer["weights"]
        if len(weights) > 1 and np.allclose(weights, weights[0], rtol=1e-4, atol=0):
            evidence = create_message("evidence.symmetric", layer=layer_number, units=len(weights))
            patch = {"network": _XAVIER_INIT_PATCH}
            return Hint("symmetric", evidence, create_message("remedy.xavier"), patch, True)
    return None


def _detect_linear_model(diagnostics: Diagnostics) -> Hint | None:
    hidden = diagnostics.spec.network.hidden
    if not diagnostics.has_trained_for(5, 50) or any(
        layer.activation != "linear" for layer in hidden
    ):
        return None
    reachable_error = diagnostics.baselines.reachable_error
    if (
        not diagnostics.architecture.inputs[0]
        or min(diagnostics.error, diagnostics.baselines.linear_error) < reachable_error + 0.1
    ):
        return None
    key = "evidence.linear" if diagnostics.model.data.classes else "evidence.linear_fit"
    evidence = create_message(
        key, error=round(100 * min(diagnostics.error, 1)), reachable=round(100 * reachable_error)
    )
    layers = patch_hidden_layers(diagnostics, lambda layer: {"activation": "tanh"}) or [
        {"units": 8}
    ]
    network = _XAVIER_INIT_PATCH | {"hidden": layers}
    if diagnostics.architecture.output == "step":
        network["output"] = "auto"
    remedy = create_message("remedy.tanh" if hidden else "remedy.add_layer")
    return Hint("linear", evidence, remedy, {"network": network}, True)


def _detect_high_rate(diagnostics: Diagnostics) -> Hint | None:
    losses = diagnostics.get_recent_losses(_RECENT_EPOCHS)
    constant_loss = diagnostics.baselines.constant_loss
    # The perceptron rule's trajectory does not depend on the learning rate.
    if len(losses) < 8 or diagnostics.architecture.output == "step" or not constant_loss:
        return None
    initial_rms, current_rms = diagnostics.weight_rms
    has_exploded = current_rms > 3 * initial_rms
    loss_changes, median_loss = np.diff(losses), statistics.median(losses)
    is_oscillating = (loss_changes > 0.05 * constant_loss).mean() >= 0.25 and loss_changes.clip(
        0
    ).mean() > 0.06 * constant_loss
    # With batch normalization, small-batch statistics make the loss oscillate at any rate.
    if (
        is_oscillating
        and median_loss > (0.9 if diagnostics.architecture.has_batch_norm else 0.4) * constant_loss
    ):
        evidence = create_message("evidence.jumps", low=losses.min(), high=losses.max())
        return suggest_lower_rate(
            diagnostics, evidence, reset=has_exploded or median_loss > constant_loss
        )
    if (
        has_exploded
        and diagnostics.relative_loss > 0.98
        and diagnostics.loss > diagnostics.run.score_history.rows[0, 1] * 1.2
    ):
        evidence = create_message(
            "evidence.rose", start=diagnostics.run.score_history.rows[0, 1], loss=diagnostics.loss
        )
        return suggest_lower_rate(diagnostics, evidence, reset=True)
    return None


def _detect_high_penalty(diagnostics: Diagnostics) -> Hint | None:
    l1, l2 = diagnostics.spec.training.l1, diagnostics.spec.training.l2
    if (
        not (l1 or l2)
        or not diagnostics.has_trained_for(8, 100)
        or diagnostics.progress > 0.03
        or not diagnostics.is_underfitting
    ):
        return None
    initial_rms, current_rms = diagnostics.weight_rms
    if current_rms > 0.6 * initial_rms and (
        max(l1, l2) < 0.02 or diagnostics.progress > 0.005 or current_rms > 1.5 * initial_rms
    ):
        return None
    return suggest_lower_penalty(
        diagnostics,
        create_message(
            "evidence.penalty", start=initial_rms, now=current_rms, loss=diagnostics.loss
        ),
    )


def _is_stalled(diagnostics: Diagnostics) -> bool:
    return (
        diagnostics.has_trained_for(8, 100)
        and diagnostics.progress < 0.1
        and diagnostics.is_underfitting
    )


def _describe_worst_layer(diagnostics: Diagnostics, state: str) -> Message | None:
    """Return the evidence if at least half of some layer's units are in `state`, else None."""
    fractions = [getattr(layer, state) / layer.unit_count for layer in diagnostics.unit_statistics]
    if max(fractions, default=0) < 0.5:
        return None
    index = fractions.index(max(fractions))
    layer = diagnostics.unit_statistics[index]
    return create_message(
        f"evidence.{state}", layer=index + 1, count=getattr(layer, state), units=layer.unit_count
    )


def _detect_dead_units(diagnostics: Diagnostics) -> Hint | None:
    if (
        not diagnostics.has_trained_for(3, 30)
        or not diagnostics.is_underfitting
        or not (evidence := _describe_worst_layer(diagnostics, "dead"))
    ):
        return None
    # Half the units often suffice, so also require a fully dead layer or stalled training.
    has_dead_layer = any(layer.dead == layer.unit_count for layer in diagnostics.unit_statistics)
    if not (has_dead_layer or (_is_stalled(diagnostics) and diagnostics.progress < 0.01)):
        return None
    leaky = {"activation": "leaky_relu"}
    hidden = patch_hidden_layers(
        diagnostics, lambda layer: leaky if layer["activation"] in ("relu", "gelu") else {}
    )
    patch = {"network": _XAVIER_INIT_PATCH | {"hidden": hidden}}
    return Hint("dead", evidence, create_message("remedy.leaky"), patch, True)


def _detect_saturation(diagnostics: Diagnostics) -> Hint | None:
    is_near_baseline = (
        diagnostics.has_trained_for(8, 100)
        and diagnostics.relative_loss > 0.9
        and diagnostics.is_underfitting
    )
    if not (is_near_baseline or _is_stalled(diagnostics)) or not (
        evidence := _describe_worst_layer(diagnostics, "saturated")
    ):
        return None
    network = diagnostics.spec.network
    has_steep_slope = any(
        layer.slope > 1 and layer.activation in ("sigmoid", "tanh") for layer in network.hidden
    )
    if has_steep_slope or network.weights or network.init.bias or network.init.kind != "xavier":
        patch = _XAVIER_INIT_PATCH | {
            "hidden": patch_hidden_layers(diagnostics, lambda layer: {"slope": 1.0})
        }
        return Hint(
            "saturated", evidence, create_message("remedy.xavier"), {"network": patch}, True
        )
    if (
        diagnostics.architecture.has_batch_norm
        or diagnostics.model.resolved_spec.batch_size <= MAX_NOISY_BATCH
    ):
        return None
    patch = {"hidden": patch_hidden_layers(diagnostics, lambda layer: {"batch_norm": True})}
    return Hint(
        "saturated", evidence, create_message("remedy.batch_norm"), {"network": patch}, True
    )


def _detect_vanishing_gradients(diagnostics: Diagnostics) -> Hint | None:
    if (
        len(diagnostics.architecture.layers) < 4
        or not _is_stalled(diagnostics)
        or diagnostics.relative_loss < 0.95
    ):
        return None
    first, *_, last = diagnostics.gradient_probe.compute_delta_rms()
    if not 0 < first < last / 300:
        return None
    evidence = create_message("evidence.vanishing", times=float(f"{last / first:.2g}"))
    tanh = {"activation": "tanh", "slope": 1.0}
    patch = {
        "network": _XAVIER_INIT_PATCH
        | {"hidden": patch_hidden_layers(diagnostics, lambda layer: tanh)}
    }
    return Hint("vanishing", evidence, create_message("remedy.tanh_xavier"), patch, True)


def _detect_low_rate(diagnostics: Diagnostics) -> Hint | None:
    training = diagnostics.spec.training
    if (
        not diagnostics.has_trained_for(20, 200)
        or not _is_stalled(diagnostics)
        or diagnostics.architecture.output == "step"
    ):
        return None
    stable_rate = estimate_stable_rate(diagnostics, diagnostics.model.network.parameters)
    if not training.learning_rate < stable_rate / 15:
        return None
    evidence = create_message(
        "evidence.slow",
        percent=100 * max(diagnostics.progress, 0),
        epochs=int(diagnostics.epochs // 2),
    )
    rate = round_rate_down(stable_rate)
    patch = {"training": {"learning_rate": rate}}
    return Hint("rate_low", evidence, create_message("remedy.raise", rate=rate), patch, False)


def _detect_overfitting(diagnostics: Diagnostics) -> Hint | None:
    data = diagnostics.model.data
    split = "validation" if len(data.validation) else "test"
    if len(getattr(data, split)) < 10 or len(diagnostics.history) < 20:
        return None
    losses = diagnostics.history[:, COLUMNS.index(f"{split}_loss")]
    best, best_loss = diagnostics.history[losses.argmin()], losses.min()
    # Use the minimum of the last 10 losses, so that one outlier is not treated as a trend.
    recent_loss = losses[-10:].min()
    has_worsened = (
        recent_loss > 1.25 * best_loss
        and recent_loss - best_loss > 0.15 * diagnostics.baselines.constant_loss
    )
    has_small_accuracy_gap = diagnostics.accuracy - diagnostics.scores[f"{split}_accuracy"] < 0.05
    if (
        not has_worsened
        or has_small_accuracy_gap
        or diagnostics.loss > min(best[1], recent_loss / 2)
    ):
        return None
    evidence = create_message(
        f"evidence.overfitting.{split}",
        best=best_loss,
        epoch=int(best[0]),
        now=diagnostics.scores[f"{split}_loss"],
        train=diagnostics.loss,
    )
    l2 = round_rate_down(min(max(10 * diagnostics.spec.training.l2, 0.01), 1))
    patch = {"training": {"l2": l2}}
    return Hint("overfitting", evidence, create_message("remedy.penalize", l2=l2), patch, False)


# Causes precede their effects: a high rate produces dead units, and dead units block gradients.
_DETECTORS = (
    detect_unstable_rate,
    _detect_symmetry,
    _detect_linear_model,
    detect_small_normalization_batch,
    _detect_high_rate,
    _detect_high_penalty,
    _detect_dead_units,
    _detect_saturation,
    _detect_vanishing_gradients,
    _detect_low_rate,
    detect_narrow_layer,
    detect_class_imbalance,
    _detect_overfitting,
)
_SCORE_DETECTORS = (detect_class_imbalance, _detect_overfitting)


def _is_effective(hint: Hint, run: TrainingRun) -> bool:
    """Whether `hint.patch` gives a valid spec that would train differently."""
    trainer = run.trainer
    if not hint.reset and not trainer.config.schedule.get_multiplier(trainer.epoch):
        return False
    try:
        spec = run.spec.apply_patch(hint.patch)
        ResolvedSpec.from_spec(spec, run.data_dir, run.model.resolved_spec)
    except UserError:
        return False
    return spec != run.spec


@np.errstate(all="ignore")
def find_hint(run: TrainingRun) -> Hint | None:
    reject_images(run.model.resolved_spec)
    diagnostics = Diagnostics(run)
    if run.model.state == "diverged":
        return _diagnose_divergence(diagnostics)
    # Layers below a step activation get no gradient. The run status already reports that.
    has_step_layer = any(
        layer.activation == "step" for layer in diagnostics.architecture.layers[:-1]
    )
    if has_step_layer or not diagnostics.updates:
        return None
    # A run can converge on the majority class alone.
    detectors = list((detect_class_imbalance,) if run.model.state == "converged" else _DETECTORS)
    if (
        run.spec.network.experts > 1
        or run.spec.training.uses_marquardt
        or run.trainer.adaptive_rate
    ):
        # The other detectors assume a single network and a rate that the user sets.
        detectors = [detector for detector in detectors if detector in _SCORE_DETECTORS]
    hints = (detector(diagnostics) for detector in detectors)
    return next((hint for hint in hints if hint and _is_effective(hint, run)), None)
