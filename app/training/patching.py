"""Applies a user's merge patch to a run."""

from collections.abc import Mapping
from typing import Any

from ..schema.unused_fields import reject_unused_fields
from .run import TrainingRun


def apply_user_patch(run: TrainingRun, patch: Mapping[str, Any], reset: bool = False) -> None:
    """Like `TrainingRun.patch`, but rejects a field of `patch` that the data set would ignore."""
    spec = run.spec.apply_patch(patch)
    reject_unused_fields(spec.data, patch.get("data") or ())
    (run.restart if reset else run.replace_spec)(spec)
