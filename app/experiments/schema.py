"""The experiment schema: a spec, the fields to vary, and the number of seeds per variant."""

from collections.abc import Mapping
from math import prod
from typing import Annotated, Any, Self

from pydantic import Field, JsonValue, model_validator

from ..schema.data import NamedData
from ..schema.fields import StrictModel, parse_model, require_exactly_one
from ..schema.network import MAX_LAYERS, DenseLayer
from ..schema.paths import WILDCARD, match_indices, nest_value, split_path
from ..schema.spec import MAX_EPOCHS, Spec, merge_patch
from ..text import UserError

MAX_RUNS = 1_000

DEPTH, WIDTH, SETTINGS = "network.depth", "network.width", "settings"
_HIDDEN = ["network", "hidden"]
_MAX_PATH_LENGTH = 64


class SuccessCriterion(StrictModel):
    """The condition on a run's final scores that counts as success. Set exactly one field."""

    train_accuracy: Annotated[float, Field(ge=0, le=1)] | None = None
    """The minimum."""
    train_loss: Annotated[float, Field(ge=0)] | None = None
    """The maximum."""

    @model_validator(mode="after")
    def _require_one_measure(self) -> Self:
        require_exactly_one("experiments.errors.one_measure", self.train_accuracy, self.train_loss)
        return self


class Experiment(StrictModel):
    spec: Spec = Spec()
    vary: dict[
        Annotated[str, Field(max_length=_MAX_PATH_LENGTH)],
        Annotated[list[JsonValue], Field(min_length=1)],
    ] = Field({}, max_length=2)
    """Up to two dotted paths into the spec, each with its values; every pair is tried.

    `network.hidden.*.activation` sets every layer, and `network.depth` and `network.width` the
    shape. A value of `settings` is an object of several paths that change together.
    """
    seeds: int = Field(10, ge=1, le=2**32)
    """Runs of each variant, from the spec's seed upwards."""
    epochs: int = Field(100, ge=1, le=MAX_EPOCHS)
    success: SuccessCriterion | None = None
    """By default the spec's `target_loss`; else 95% accuracy, or a loss of 0.01 for regression."""

    @model_validator(mode="after")
    def _check_run_count(self) -> Self:
        variant_count = prod(map(len, self.vary.values()))
        if variant_count * self.seeds > MAX_RUNS:
            raise UserError(
                "experiments.errors.runs",
                field="seeds",
                runs=variant_count * self.seeds,
                variants=variant_count,
                seeds=self.seeds,
                most=MAX_RUNS,
            )
        return self


class _Depth(StrictModel):
    depth: int = Field(ge=0, le=MAX_LAYERS)


def _apply_override(spec: Spec, path: str, value: Any) -> Spec:
    keys = split_path("network.hidden.*.units" if path == WIDTH else path)
    hidden = [layer.model_dump() for layer in spec.network.hidden]
    if path == DEPTH:
        depth = parse_model(_Depth, {"depth": value}).depth
        last = hidden[-1] if hidden else DenseLayer().model_dump()
        keys, value = _HIDDEN, (hidden + [last] * depth)[:depth]
    elif path == "data.name" and isinstance(spec.data, NamedData):
        # A patch with a new name resets the other data fields, which would differ between variants.
        keys, value = ["data"], spec.data.model_dump() | {"name": value}
    elif keys[:2] == _HIDDEN and keys[2:]:
        layer_key, layer_patch = keys[2], nest_value(keys[3:], value)
        indices = match_indices(hidden, layer_key)
        if not indices and layer_key != WILDCARD:
            raise UserError("experiments.errors.layer", field=path, layers=len(hidden))
        # `*` skips layers that lack the field, such as `activation` in a pooling layer.
        selected_indices = [
            index for index in indices if set(keys[3:4]) <= hidden[index].keys()
        ] or indices
        value = [
            merge_patch(layer, layer_patch) if index in selected_indices else layer
            for index, layer in enumerate(hidden)
        ]
        keys = _HIDDEN
    return spec.apply_patch(nest_value(keys, value))


def apply_overrides(spec: Spec, values: Mapping[str, Any]) -> Spec:
    """Return `spec` with each dotted path in `values` set to its value."""
    changes = dict(values)
    grouped_changes = changes.pop(SETTINGS, {})
    if not isinstance(grouped_changes, dict) or any(
        len(path) > _MAX_PATH_LENGTH for path in grouped_changes
    ):
        raise UserError("experiments.errors.settings", field=SETTINGS)
    changes = grouped_changes | changes
    # Set the layer list and the data source before any of their fields.
    for path in sorted(
        changes, key=lambda path: path not in (DEPTH, "network.hidden", "data.name")
    ):
        spec = _apply_override(spec, path, changes[path])
    return spec
