"""Validates an experiment, expands it into variants and runs, and groups runs into ensembles."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from ..nn.examples import Batches
from ..nn.levenberg_marquardt import LEVENBERG_MARQUARDT
from ..nn.program import Array
from ..text import UserError
from ..training.resolved_spec import ResolvedSpec
from .schema import SETTINGS, Experiment, SuccessCriterion, apply_overrides

FORMAT_VERSION = 1
MAX_ESTIMATED_SECONDS = 900
MAX_SPEC_MEGABYTES = 32
# An evaluation costs about as much as an epoch, so a curve has at most this many points.
_CURVE_POINTS = 33
# A larger ensemble is no faster per network, and its updates block other work.
_MAX_ENSEMBLE_VALUES = 400_000
_MAX_ENSEMBLE_RUNS = 200
_MAX_EVALUATION_SECONDS = 0.1
_MIN_RUNS_PER_CORE = 16
# The spec fields that may differ between the networks of one ensemble.
_PER_MODEL_FIELDS = {"seed": True, "training": {"learning_rate", "l1", "l2", "target_loss"}}


@dataclass(frozen=True)
class Variant:
    """One combination of the varied values. `spec` is a dumped spec with the first seed."""

    values: dict[str, Any]
    spec: dict[str, Any]
    success: dict[str, float]
    updates_per_epoch: int
    subset: bool


@dataclass(frozen=True)
class ExperimentPlan:
    """Run n is seed n % seeds of variant n // seeds. `experiment` is the request, dumped."""

    experiment: dict[str, Any]
    variants: list[Variant]
    stacks: list[list[int]]
    seconds: list[float]  # The estimated time of each ensemble, used to weight progress.

    @property
    def seeds(self) -> int:
        return int(self.experiment["seeds"])

    @property
    def scored_epochs(self) -> Array:
        """The epochs to evaluate. They are denser at the start, where scores change fastest."""
        epochs = np.linspace(0, 1, _CURVE_POINTS) ** 1.5 * self.experiment["epochs"]
        return np.unique(np.ceil(epochs).astype(int))

    def get_spec(self, run_index: int) -> dict[str, Any]:
        first = self.variants[run_index // self.seeds].spec
        return first | {"seed": (first["seed"] + run_index % self.seeds) % 2**32}

    def dump(self) -> bytes:
        return orjson.dumps({"format": FORMAT_VERSION, **vars(self)})

    @classmethod
    def load(cls, text: bytes) -> ExperimentPlan:
        document = orjson.loads(text)
        if document.pop("format") > FORMAT_VERSION:
            raise UserError("errors.checkpoint.newer")
        return cls(
            **document | {"variants": [Variant(**variant) for variant in document["variants"]]}
        )


def estimate_update_seconds(resolved_spec: ResolvedSpec, model_count: int) -> float:
    """Estimate the time of one ensemble update. NumPy's call overhead is paid only once."""
    overhead_seconds = 3 * resolved_spec.estimate_forward_seconds(0)
    return 2 * overhead_seconds + model_count * (
        resolved_spec.update_seconds - 0.9 * overhead_seconds
    )


def _count_updates_per_epoch(resolved_spec: ResolvedSpec) -> int:
    batches = Batches(
        resolved_spec.data.train, (), 2 if resolved_spec.architecture.has_batch_norm else 1
    )
    batches.set_batch_size(resolved_spec.batch_size)
    return batches.count


def _resolve_success(experiment: Experiment, resolved_spec: ResolvedSpec) -> dict[str, float]:
    requested, target = experiment.success, resolved_spec.spec.training.target_loss
    has_accuracy = resolved_spec.data.labels is not None
    if requested and requested.train_loss is None and not has_accuracy:
        raise UserError("experiments.errors.no_accuracy", field="success.train_accuracy")
    default = (
        SuccessCriterion(train_accuracy=0.95) if has_accuracy else SuccessCriterion(train_loss=0.01)
    )
    criterion = requested or (default if target is None else SuccessCriterion(train_loss=target))
    return criterion.model_dump(exclude_none=True)


def _format_values(values: dict[str, Any]) -> str:
    return ", ".join(
        _format_values(value)
        if isinstance(value, dict) and path == SETTINGS
        else f"{path} = {json.dumps(value, ensure_ascii=False)}"
        for path, value in values.items()
    )


def _varies_to_marquardt(experiment: Experiment) -> bool:
    """Levenberg-Marquardt minimizes squared error, and its rivals must show the same loss."""
    path, vary = "training.optimizer", experiment.vary
    settings = [entry.get(path) for entry in vary.get(SETTINGS, []) if isinstance(entry, dict)]
    return LEVENBERG_MARQUARDT in [*vary.get(path, []), *settings]


def _resolve_variants(
    experiment: Experiment, data_dir: Path
) -> Iterator[tuple[dict[str, Any], ResolvedSpec]]:
    resolved_spec, needs_squared_loss = None, _varies_to_marquardt(experiment)
    for combination in product(*experiment.vary.values()):
        values = dict(zip(experiment.vary, combination, strict=True))
        try:
            spec = apply_overrides(experiment.spec, values)
            if needs_squared_loss and spec.training.loss == "auto":
                spec = spec.apply_patch({"training": {"loss": "squared"}})
            resolved_spec = ResolvedSpec.from_spec(spec, data_dir, resolved_spec)
            if resolved_spec.spec.network.weights:
                # Raises if the weights do not match this variant's shape.
                resolved_spec.create_trainer()
        except UserError as cause:
            if not values:
                raise
            raise UserError(
                "experiments.errors.variant",
                field="vary",
                status=cause.status,
                values=_format_values(values)[:200],
                where=cause.field or "spec",
                cause=cause.message,
            ) from None
        yield values, resolved_spec


@dataclass(frozen=True)
class _CostEstimate:
    """Cost estimates, kept instead of the resolved spec, whose data may be large."""

    max_models: int
    shared_seconds: float
    per_model_seconds: float

    @classmethod
    def from_resolved_spec(
        cls, resolved_spec: ResolvedSpec, epochs: int, updates_per_epoch: int
    ) -> _CostEstimate:
        architecture, updates = resolved_spec.architecture, epochs * updates_per_epoch
        value_count = (
            architecture.parameter_count + architecture.activation_count * resolved_spec.batch_size
        )
        memory_limit = _MAX_ENSEMBLE_VALUES // (value_count + len(resolved_spec.data.inputs) // 4)
        scores_every_epoch = resolved_spec.spec.training.has_stop_condition
        evaluation_count = epochs if scores_every_epoch else min(epochs, _CURVE_POINTS)
        # Each network has its own shuffle order.
        shuffle_seconds = epochs * (1e-6 + 1e-8 * len(resolved_spec.data.train))
        shared_seconds = updates * estimate_update_seconds(resolved_spec, 0)
        per_model_seconds = updates * estimate_update_seconds(resolved_spec, 1) - shared_seconds
        return cls(
            max(
                min(
                    memory_limit,
                    int(_MAX_EVALUATION_SECONDS / resolved_spec.score_seconds),
                    _MAX_ENSEMBLE_RUNS,
                ),
                1,
            ),
            shared_seconds + evaluation_count * 2e-5,
            per_model_seconds
            + shuffle_seconds
            + resolved_spec.pretraining_seconds
            + evaluation_count * (resolved_spec.score_seconds - 2e-5),
        )


def _check_spec_size(run_count: int, size: int) -> None:
    if (megabytes := ceil(run_count * size / 1e6)) > MAX_SPEC_MEGABYTES:
        raise UserError(
            "experiments.errors.specs",
            field="spec",
            runs=run_count,
            megabytes=megabytes,
            most=MAX_SPEC_MEGABYTES,
        )


def plan_experiment(experiment: Experiment, data_dir: Path, core_count: int) -> ExperimentPlan:
    """Validate and plan `experiment`. A single large ensemble is split `core_count` ways."""
    seeds = experiment.seeds
    run_count = seeds * len(list(product(*experiment.vary.values())))
    variants: list[Variant] = []
    runs_by_key: dict[tuple[str, bool], list[int]] = defaultdict(list)
    costs: dict[tuple[str, bool], _CostEstimate] = {}
    for values, resolved_spec in _resolve_variants(experiment, data_dir):
        spec, first_index = resolved_spec.spec, len(variants) * seeds
        shared_json = spec.model_dump_json(exclude=_PER_MODEL_FIELDS)  # type: ignore[arg-type]
        _check_spec_size(run_count, len(shared_json))
        batch_count = _count_updates_per_epoch(resolved_spec)
        success = _resolve_success(experiment, resolved_spec)
        variants.append(
            Variant(values, spec.model_dump(), success, batch_count, resolved_spec.evaluates_subset)
        )
        key = shared_json, spec.training.target_loss is None
        runs_by_key[key] += range(first_index, first_index + seeds)
        costs[key] = _CostEstimate.from_resolved_spec(resolved_spec, experiment.epochs, batch_count)

    ensembles: list[list[int]] = []
    seconds: list[float] = []
    for key, run_indices in runs_by_key.items():
        cost = costs[key]
        split_count = min(core_count // len(runs_by_key), len(run_indices) // _MIN_RUNS_PER_CORE)
        for chunk in np.array_split(
            run_indices, max(ceil(len(run_indices) / cost.max_models), split_count)
        ):
            ensembles.append(chunk.tolist())
            seconds.append(cost.shared_seconds + len(chunk) * cost.per_model_seconds)
    if sum(seconds) > MAX_ESTIMATED_SECONDS:
        raise UserError(
            "experiments.errors.work",
            field="epochs",
            runs=run_count,
            epochs=experiment.epochs,
            seconds=ceil(sum(seconds)),
            most=MAX_ESTIMATED_SECONDS,
        )
    # Valid JSON can hold values that orjson rejects: 65-bit integers and lone surrogates.
    plan = ExperimentPlan(experiment.model_dump(), variants, ensembles, seconds)
    try:
        plan.dump()
    except orjson.JSONEncodeError as error:
        raise UserError("errors.invalid.other", field="vary", reason=str(error)) from None
    return plan
