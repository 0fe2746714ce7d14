"""Deterministic row subsampling and per-model caching, which bound the cost of a probe."""

from collections.abc import Callable

import numpy as np

from ..nn.program import Array
from ..text import UserError
from ..training.model import Model
from ..training.resolved_spec import ResolvedSpec

MIN_ROWS = 64
MAX_ROWS = 500
_PASS_SECONDS = 0.003


def get_cached[Value](model: Model, name: str, factory: Callable[[Model], Value]) -> Value:
    """Return the cache entry `name`, created by `factory` on first use after a spec change."""
    if name not in model.cache:
        model.cache[name] = factory(model)
    value: Value = model.cache[name]
    return value


def get_row_budget(resolved_spec: ResolvedSpec, seconds: float, max_rows: int) -> int:
    """Return how many rows can be propagated forward in about `seconds`."""
    seconds_per_row = resolved_spec.estimate_forward_seconds(
        1
    ) - resolved_spec.estimate_forward_seconds(0)
    return int(np.clip(seconds / seconds_per_row, MIN_ROWS, max_rows))


def subsample_rows(rows: Array, count: int) -> Array:
    """Select `count` rows with a fixed seed. A stride would be biased if classes alternate."""
    if len(rows) <= count:
        return rows
    return np.asarray(rows[np.sort(np.random.default_rng(0).choice(len(rows), count, False))])


def sample_rows(resolved_spec: ResolvedSpec, seconds: float = _PASS_SECONDS) -> Array:
    return subsample_rows(
        resolved_spec.data.train, get_row_budget(resolved_spec, seconds, MAX_ROWS)
    )


def reject_detector(resolved_spec: ResolvedSpec) -> None:
    if resolved_spec.architecture.detection_head:
        raise UserError("detection.errors.unsupported")


def reject_images(resolved_spec: ResolvedSpec) -> None:
    if resolved_spec.data.image_shape:
        raise UserError("drawer.refusal.images")
