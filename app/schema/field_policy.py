"""Which fields of a spec a student may change, in a lesson or in a challenge."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

from .network import DenseLayer
from .paths import MISSING, WILDCARD, get_value, is_within, split_path, walk_path
from .spec import Spec, diff_specs


@dataclass(frozen=True)
class FieldPolicy:
    """Path patterns that list either the only editable fields or the only locked fields."""

    patterns: tuple[str, ...]
    is_allowlist: bool

    @classmethod
    def from_free(cls, patterns: Iterable[str]) -> Self:
        """Lock every field except `seed` and `patterns` (a lesson's `free`)."""
        return cls(("seed", *patterns), is_allowlist=True)

    @classmethod
    def from_locked(cls, patterns: Iterable[str]) -> Self:
        """Lock only `patterns` (a challenge's `locked`)."""
        return cls(tuple(patterns), is_allowlist=False)

    def is_editable(self, path: str) -> bool:
        """Whether `path` may change. An allowlist calls `network.weights` just `weights`."""
        if self.is_allowlist and path.startswith("network.weights"):
            path = "weights"
        return any(is_within(path, pattern) for pattern in self.patterns) == self.is_allowlist

    def find_violations(self, start: Spec, spec: Spec) -> list[str]:
        """Return the locked paths at which `spec` differs from `start`."""
        documents = start.model_dump(), spec.model_dump()
        if self.is_allowlist:
            return [path for path in diff_specs(*documents) if not self.is_editable(path)]
        return [
            path
            for pattern in self.patterns
            for path, expected, actual in _pair_values(pattern, *documents)
            if expected != actual
        ]

    def find_unknown_patterns(self, start: Spec) -> list[str]:
        """Return the patterns that name no field of `start`, and so would lock nothing."""
        original, extended = start.model_dump(), start.model_dump()
        # With an extra layer, `network.hidden.*` matches even if `start` has no hidden layer.
        extended["network"]["hidden"].append(DenseLayer().model_dump())

        def is_known(pattern: str) -> bool:
            values = [expected for _, expected, _ in _pair_values(pattern, original, extended)]
            return bool(values) and MISSING not in values

        return [pattern for pattern in self.patterns if not is_known(pattern)]


def _pair_values(pattern: str, start: Any, current: Any) -> Iterator[tuple[str, Any, Any]]:
    """Yield `(path, value in start, value in current)` for each match of `pattern` in `current`.

    An added layer is paired with the last layer of `start`, or with the default layer.
    """
    pattern_keys = split_path(pattern)
    for keys, actual in walk_path(current, pattern_keys):
        expected = start
        for pattern_key, key in zip(pattern_keys, keys, strict=True):
            if pattern_key == WILDCARD and isinstance(expected, list):
                items = expected or [DenseLayer().model_dump()]
                expected = items[min(int(key), len(items) - 1)]
            else:
                expected = get_value(expected, [key])
        yield ".".join(keys), expected, actual
