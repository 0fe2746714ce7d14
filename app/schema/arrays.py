"""Converts NumPy arrays and data frames in a spec to the lists that the schema validates."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..nn.program import Array


def _convert_arrays(value: Any) -> Any:
    """Return `value` with every array-like object and NumPy scalar as plain Python values."""
    if isinstance(value, Mapping):
        return {name: _convert_arrays(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_convert_arrays(item) for item in value]
    return np.asarray(value).tolist() if hasattr(value, "__array__") else value


def get_column_names(frame: object) -> list[str] | None:
    """Return the names of a data frame's columns or of a series, if they are all strings."""
    names = list(getattr(frame, "columns", [getattr(frame, "name", None)]))
    return names if all(isinstance(name, str) for name in names) else None


def convert_to_matrix(frame: object) -> Array:
    """Return `frame` with one row per sample, and with booleans as numbers."""
    array = np.asarray(frame)
    # A frame with columns of several types converts to an array of objects.
    if array.dtype.kind in "bO":
        array = np.frompyfunc(lambda cell: int(cell) if isinstance(cell, bool) else cell, 1, 1)(
            array
        )
    return array[:, np.newaxis] if array.ndim == 1 else array


def _convert_inline_data(data: Mapping[str, Any]) -> dict[str, Any]:
    converted, inferred = dict(data), dict[str, Any]()
    if hasattr(inputs := data.get("inputs"), "__array__"):
        converted["inputs"] = convert_to_matrix(inputs)
        inferred["input_names"] = get_column_names(inputs)
    if hasattr(targets := data.get("targets"), "__array__"):
        matrix = convert_to_matrix(targets)
        is_single = matrix.shape[1:] == (1,)
        converted["targets"] = matrix[:, 0] if is_single else matrix
        inferred["target_names"] = get_column_names(targets)
        if not is_single or (matrix.dtype.kind == "f" and (matrix != matrix.round()).any()):
            inferred["task"] = "regression"
    return inferred | converted


def convert_spec_arrays(spec: Mapping[str, Any]) -> dict[str, Any]:
    """Convert a spec or a patch. Without a `task`, fractional or several targets are regression."""
    if isinstance(data := spec.get("data"), Mapping):
        spec = {**spec, "data": _convert_inline_data(data)}
    return {name: _convert_arrays(section) for name, section in spec.items()}
