"""Rejects a `data` field that the chosen data set would ignore.

Only new input is checked: stored specs can contain such fields, and must still open.
"""

from collections.abc import Container

from ..data.built_in import BUILT_IN_DATASETS
from ..data.formula import FORMULA_DATASET
from ..data.images.files import IMAGE_SOURCES
from ..data.images.scene_sets import SCENE_SETS
from ..text import UserError
from .data import Data, NamedData

_OPTIONAL_FIELDS = ("samples", "noise", "test_fraction", "classes", "bits", "distance", "objects")


def _get_used_fields(name: str) -> tuple[str, ...]:
    if name in BUILT_IN_DATASETS:
        return BUILT_IN_DATASETS[name].spec_fields
    if name in SCENE_SETS:
        return "samples", "test_fraction", "objects"
    if name == FORMULA_DATASET:
        return "samples", "noise", "test_fraction"
    return () if name in IMAGE_SOURCES else ("test_fraction",)


def reject_unused_fields(data: Data, fields: Container[str] = _OPTIONAL_FIELDS) -> None:
    """Raise `UserError` if one of `fields` differs from its default and has no effect."""
    if not isinstance(data, NamedData):
        return
    for field in _OPTIONAL_FIELDS:
        value = getattr(data, field)
        # A built-in set that ignores `test_fraction` has no test rows, which is what 0 requests.
        is_satisfied = value == NamedData.model_fields[field].default or (
            value == 0 and data.name in BUILT_IN_DATASETS
        )
        if field in fields and not is_satisfied and field not in _get_used_fields(data.name):
            raise UserError("scores.errors.unused_field", field=f"data.{field}", name=data.name)
