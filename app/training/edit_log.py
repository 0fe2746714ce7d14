"""A run's initial spec and all later edits, from which the run can be replayed exactly."""

from difflib import SequenceMatcher
from functools import cached_property
from math import inf
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, JsonValue, model_validator

from ..schema.data import Data, InlineData
from ..schema.fields import StrictModel, parse_model, require_exactly_one
from ..schema.network import WeightEdit, Weights
from ..schema.paths import get_value, set_value, split_path
from ..schema.spec import Spec
from ..text import UserError
from .model import Model

MAX_EDITS = 1000
MAX_EDIT_LOG_BYTES = 500_000
# `SequenceMatcher` can take quadratic time, and hand-drawn data sets are smaller than this.
_MAX_SPLICED_ROWS = 1_000

Count = Annotated[int, Field(ge=0, le=10**12)]
# A path that an edit can change without resetting the run.
EditedPath = Annotated[
    str, Field(pattern=r"^(weights|data|network|training)(\.[a-z0-9_]{1,32}){0,3}$")
]


def _get_hashable_rows(data: InlineData) -> list[tuple[object, ...]]:
    return [(*row, str(target)) for row, target in zip(data.inputs, data.targets, strict=True)]


def encode_splices(changes: dict[str, Any], old: Data, new: Data) -> dict[str, Any]:
    """Return `changes` with each list of points as `{"splices": [[start, end, items], ...]}`."""
    paths = changes.keys() & {"data.inputs", "data.targets"}
    if not (paths and isinstance(old, InlineData) and isinstance(new, InlineData)):
        return changes
    if max(len(old.inputs), len(new.inputs)) > _MAX_SPLICED_ROWS:
        return changes
    opcodes = SequenceMatcher(None, _get_hashable_rows(old), _get_hashable_rows(new)).get_opcodes()
    return changes | {
        path: {
            "splices": [
                [start, end, changes[path][new_start:new_end]]
                for tag, start, end, new_start, new_end in reversed(opcodes)
                if tag != "equal"
            ]
        }
        for path in paths
    }


def apply_splices(items: list[Any], change: Any) -> list[Any]:
    items = list(items)
    for start, end, replacement in change["splices"]:
        items[start:end] = replacement
    return items


class Edit(StrictModel):
    """New values at paths of the spec, or new weights, applied after `updates` updates."""

    epoch: Count
    updates: Count
    diverged: bool = False
    """Whether the next update had already been attempted and had diverged."""
    changes: dict[EditedPath, JsonValue] | None = None
    weight: WeightEdit | None = None
    weights: Weights | None = None

    @model_validator(mode="after")
    def _check_exactly_one(self) -> Self:
        require_exactly_one("sharing.errors.edit", self.changes, self.weight, self.weights)
        return self

    @cached_property
    def byte_count(self) -> int:
        return len(self.model_dump_json(exclude_defaults=True))

    def apply_to_spec(self, spec: Spec) -> Spec:
        document = spec.model_dump()
        for path, value in (self.changes or {}).items():
            keys = split_path(path)
            current = get_value(document, keys)
            is_splice = isinstance(current, list) and isinstance(value, dict)
            try:
                set_value(document, keys, apply_splices(current, value) if is_splice else value)
            except LookupError, TypeError, ValueError:
                raise UserError("errors.invalid.extra_forbidden", field=path) from None
        return parse_model(Spec, document)


def _check_order_and_size(edits: list[Edit]) -> list[Edit]:
    updates = [edit.updates for edit in edits]
    if updates != sorted(updates) or sum(edit.byte_count for edit in edits) > MAX_EDIT_LOG_BYTES:
        raise UserError("sharing.errors.edits", kilobytes=MAX_EDIT_LOG_BYTES // 1000)
    return edits


Edits = Annotated[
    list[Edit], Field(max_length=MAX_EDITS, fail_fast=True), AfterValidator(_check_order_and_size)
]


class EditLog(StrictModel, frozen=False):
    start: Spec
    edits: Edits = Field([])
    full_at: Count | None = None
    """The update at which the log overflowed. The run cannot be replayed from there on."""
    coming: Edits | None = None
    """A link's edits that are not yet applied. None unless the run is replaying a link."""
    failed: bool = False
    """Whether the replay stopped because an edit could not be applied."""

    def record_edit(self, model: Model, new_spec: Spec, **edit_fields: Any) -> None:
        self.coming = None
        if self.full_at is not None:
            return
        trainer, diverged = model.trainer, model.state == "diverged"
        if "changes" in edit_fields and not (trainer.updates or self.edits or diverged):
            self.start = new_spec
            return
        edit = Edit(epoch=trainer.epoch, updates=trainer.updates, diverged=diverged, **edit_fields)
        if self._has_capacity(edit):
            self.edits.append(edit)
        else:
            self.full_at = edit.updates

    def _has_capacity(self, edit: Edit) -> bool:
        used_bytes = sum(logged_edit.byte_count for logged_edit in self.edits)
        return len(self.edits) < MAX_EDITS and used_bytes + edit.byte_count <= MAX_EDIT_LOG_BYTES

    def get_edits_until(self, updates: int) -> list[Edit]:
        return [edit for edit in self.edits if edit.updates <= updates]

    def can_replay(self, updates: int) -> bool:
        return self.full_at is None or updates < self.full_at

    def truncate_after(self, updates: int) -> None:
        """Remove the edits after `updates`. During a replay they become pending again."""
        retained_edits = self.get_edits_until(updates)
        if self.coming is not None:
            self.coming = self.edits[len(retained_edits) :] + self.coming
        self.edits = retained_edits
        if self.can_replay(updates):
            self.full_at = None

    def count_updates_to_next_edit(self, model: Model) -> float:
        """Return the number of updates before the next pending edit: 0 if it is due."""
        if not self.coming or model.trainer.pending_pretrainer:
            return inf
        edit = self.coming[0]
        awaits_divergence = edit.diverged and model.state != "diverged"
        return max(edit.updates + awaits_divergence - model.trainer.updates, 0)
