"""`Hint`, and the remedies that several hints share."""

from collections.abc import Callable
from dataclasses import dataclass
from math import floor, inf, log10
from typing import Any

from ..nn.optimizers import OPTIMIZERS
from ..nn.program import Array
from ..text import Message
from .diagnostics import Diagnostics

Patch = dict[str, Any]

# Suitable learning rates for adaptive optimizers, independent of the loss curvature.
_ADAPTIVE_RATES = {"adagrad": 0.1, "rmsprop": 0.003, "adam": 0.003}


@dataclass(frozen=True)
class Hint:
    """A diagnosis. The remedy is to apply `patch` to the spec, then reset the run if `reset`."""

    fault: str
    evidence: Message
    remedy: Message
    patch: Patch
    reset: bool


def create_message(key: str, **values: float) -> Message:
    rounded = {
        name: value if isinstance(value, int) else float(f"{value:.3g}")
        for name, value in values.items()
    }
    return Message(f"hints.{key}", rounded)


def round_rate_down(rate: float) -> float:
    """Round `rate` down to one of ..., 0.01, 0.03, 0.1, 0.3, ..."""
    power = floor(log10(rate) + 1e-9)
    return float(f"{3 if rate >= 2.999 * 10**power else 1}e{power}")


def patch_hidden_layers(
    diagnostics: Diagnostics, get_patch: Callable[[dict[str, Any]], Patch]
) -> list[Patch]:
    layers = [layer.model_dump() for layer in diagnostics.spec.network.hidden]
    return [layer | get_patch(layer) for layer in layers]


def estimate_stable_rate(diagnostics: Diagnostics, parameters: Array) -> float:
    """Estimate a learning rate that is stable but not slow near `parameters`."""
    training = diagnostics.spec.training
    if training.optimizer in _ADAPTIVE_RATES:
        return _ADAPTIVE_RATES[training.optimizer]
    momentum = training.momentum if OPTIMIZERS[training.optimizer].uses_momentum else 0
    curvature = diagnostics.estimate_curvature(parameters) + training.l2
    # Stay well below the limit 2 / curvature: a mini-batch has higher curvature than the full set.
    return (1 - momentum) * (min(0.15 / curvature, 1.0) if 0 < curvature < inf else 1.0)


def suggest_lower_rate(diagnostics: Diagnostics, evidence: Message, reset: bool) -> Hint | None:
    rate = min(
        diagnostics.spec.training.learning_rate / 10,
        estimate_stable_rate(diagnostics, diagnostics.initial_parameters),
    )
    if rate < 1e-40:
        return None
    rate = round_rate_down(rate)
    remedy = create_message("remedy.lower_and_reset" if reset else "remedy.lower", rate=rate)
    return Hint("rate_high", evidence, remedy, {"training": {"learning_rate": rate}}, reset)


def suggest_lower_penalty(diagnostics: Diagnostics, evidence: Message) -> Hint:
    reduced_penalties = {
        name: round_rate_down(min(strength / 10, 0.001)) if strength > 1e-9 else 0.0
        for name, strength in (
            ("l1", diagnostics.spec.training.l1),
            ("l2", diagnostics.spec.training.l2),
        )
    }
    remedy = create_message("remedy.weaken", strength=max(reduced_penalties.values()))
    return Hint("penalty", evidence, remedy, {"training": reduced_penalties}, True)
