"""The measures of a run that lessons can refer to, and conditions on them."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from math import nan, prod

import numpy as np

from ..probes.gradient_probe import GradientProbe, compute_gradient_rms
from ..probes.views import bayes
from ..probes.views.hidden_space import compute_scatter_ratios
from ..schema.fields import StrictModel
from ..text import UserError
from ..training.fit import compute_fit_scores
from ..training.history import SCORE_NAMES
from ..training.mixture_spec import get_expert_shapes
from ..training.run import TrainingRun

Measure = Callable[[TrainingRun], float]


def _create_score_measure(name: str) -> Measure:
    return lambda run: run.scores[SCORE_NAMES.index(name)]


def _create_detection_measure(name: str) -> Measure:
    return lambda run: score if (score := compute_fit_scores(run.model)[name]) is not None else nan


def _count_distinct_units(run: TrainingRun) -> int:
    """Count the first layer's units with distinct weights (to 4 decimals)."""
    rows = run.model.network.layers[0]["weights"]
    return len(np.unique(rows.astype(float).round(4) + 0.0, axis=0))


def _compute_gradient_ratio(run: TrainingRun) -> float:
    magnitudes = compute_gradient_rms(run)
    return magnitudes[0] / magnitudes[-1] if magnitudes[-1] else nan


def _compute_saturated_fraction(run: TrainingRun) -> float:
    layers = GradientProbe.from_run(run).compute_unit_statistics()
    unit_count = sum(layer.unit_count for layer in layers)
    return sum(layer.saturated for layer in layers) / unit_count if unit_count else nan


def _compute_excess_error(run: TrainingRun) -> float:
    errors = bayes.compute_view(run, StrictModel())
    return float(errors["network_error"] - errors["bayes_error"])


MEASURES: dict[str, Measure] = {
    **{name: _create_score_measure(name) for name in SCORE_NAMES},
    **{name: _create_detection_measure(name) for name in ("test_map", "test_iou")},
    "epoch": lambda run: run.model.trainer.epoch,
    "updates": lambda run: run.model.trainer.updates,
    "parameters": lambda run: run.model.network.architecture.parameter_count,
    "hidden_layers": lambda run: len(run.spec.network.hidden),
    "hidden_units": lambda run: (
        sum(map(prod, get_expert_shapes(run.model.network.architecture)[1:-1]))
        * run.spec.network.experts
    ),
    "distinct_units": _count_distinct_units,
    "first_gradient": lambda run: compute_gradient_rms(run)[0],
    "gradient_ratio": _compute_gradient_ratio,
    "saturated_share": _compute_saturated_fraction,
    "scatter_ratio": lambda run: compute_scatter_ratios(run)[-2],
    "posterior_gap": lambda run: bayes.compute_view(run, StrictModel())["posterior_gap"],
    "excess_error": _compute_excess_error,
}


def compute_measures(run: TrainingRun, names: Iterable[str]) -> dict[str, float]:
    """Compute the measures `names`. An inapplicable one is NaN, which meets no condition."""
    values = dict.fromkeys(names, nan)
    for name in values:
        with suppress(UserError):
            values[name] = float(MEASURES[name](run))
    return values


def validate_measure_name(name: str) -> str:
    if name not in MEASURES:
        raise UserError("lessons.file.measure", name=name, allowed=", ".join(MEASURES))
    return name


_RELATIONS = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
_NUMBER_PATTERN = r"-?(?:\d+\.?\d*|\.\d+)(?:e-?\d{1,2})?"
_CONDITION_PATTERN = re.compile(
    rf"(?P<measure>\w+) *(?P<relation>{'|'.join(_RELATIONS)}) *"
    rf"(?:(?P<bound>{_NUMBER_PATTERN})"
    rf"|(?:(?P<factor>{_NUMBER_PATTERN}) *\* *)?(?P<run>\w+)\.(?P<other>\w+))"
)


@dataclass(frozen=True)
class Condition:
    """`test_loss < 0.1`, or against another run, `test_loss < 0.5 * plain.test_loss`."""

    text: str
    measure: str
    relation: str
    number: float
    reference: tuple[str, str] | None  # The run and the measure that `number` multiplies.

    @classmethod
    def from_text(cls, text: object) -> Condition:
        match = _CONDITION_PATTERN.fullmatch(text.strip()) if isinstance(text, str) else None
        if not match:
            raise UserError("lessons.file.condition", text=str(text))
        return cls(
            match[0],
            validate_measure_name(match["measure"]),
            match["relation"],
            float(match["bound"] or match["factor"] or 1),
            (match["run"], validate_measure_name(match["other"])) if match["run"] else None,
        )

    def is_met(self, value: float, runs: Mapping[str, Mapping[str, float]] = {}) -> bool:
        scale = runs[self.reference[0]].get(self.reference[1], nan) if self.reference else 1
        return bool(_RELATIONS[self.relation](value, self.number * scale))
