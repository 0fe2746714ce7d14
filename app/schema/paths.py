"""Dotted paths into a JSON document, such as `network.hidden.0.units`.

A key is a dictionary key, a list index, or `*`, which matches every index of a list.
"""

from collections.abc import Iterator, Sequence
from typing import Any

WILDCARD = "*"
MISSING = object()  # The value at a path that does not exist.


def split_path(path: str) -> list[str]:
    return path.split(".")


def match_indices(items: Sequence[object], key: str) -> list[int]:
    """Return the indices of `items` that `key` selects: all for `*`, otherwise at most one."""
    return [index for index in range(len(items)) if key in (WILDCARD, str(index))]


def _match_keys(parent: object, key: str) -> Sequence[int | str]:
    if isinstance(parent, list):
        return match_indices(parent, key)
    return [key] if isinstance(parent, dict) and key in parent else []


def walk_path(document: Any, keys: Sequence[str]) -> Iterator[tuple[list[str], Any]]:
    """Yield `(concrete keys, value)` for each match of `keys`, with every `*` expanded.

    A literal key that does not exist yields `MISSING`; a `*` with nothing to match yields nothing.
    """
    if not keys:
        yield [], document
        return
    key, *remaining = keys
    children = [(str(match), document[match]) for match in _match_keys(document, key)]
    if not children and key != WILDCARD:
        children = [(key, MISSING)]
    for child_key, child in children:
        for child_keys, value in walk_path(child, remaining):
            yield [child_key, *child_keys], value


def get_value(document: Any, keys: Sequence[str]) -> Any:
    """Return the first value that `keys` matches, or `MISSING`."""
    return next((value for _, value in walk_path(document, keys)), MISSING)


def set_value(document: Any, keys: Sequence[str], value: object) -> None:
    """Replace the existing values at `keys` in place. Raise `KeyError` if there are none."""
    targets = [
        (parent, match)
        for _, parent in walk_path(document, keys[:-1])
        for match in _match_keys(parent, keys[-1])
    ]
    if not targets:
        raise KeyError(".".join(keys))
    for parent, match in targets:
        parent[match] = value


def nest_value(keys: Sequence[str], value: Any) -> Any:
    """Return the merge patch that sets `value` at `keys`: `{"a": {"b": value}}` for `a.b`."""
    for key in reversed(keys):
        value = {key: value}
    return value


def iter_paths(document: object, prefix: str = "") -> Iterator[str]:
    """Yield the path of every key in nested dictionaries. Lists are not entered."""
    if isinstance(document, dict):
        for key, value in document.items():
            yield prefix + key
            yield from iter_paths(value, f"{prefix}{key}.")


def is_within(path: str, pattern: str) -> bool:
    """Whether `pattern` matches `path` or one of its ancestors."""
    keys, pattern_keys = split_path(path), split_path(pattern)
    return len(pattern_keys) <= len(keys) and all(
        pattern_key in (WILDCARD, key) for pattern_key, key in zip(pattern_keys, keys, strict=False)
    )
