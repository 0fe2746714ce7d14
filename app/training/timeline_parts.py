"""A timeline as immutable, separately stored parts, so that a save writes only the new ones.

A part is one snapshot, or one spec that several snapshots share.
"""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from ..data.archive import pack_archive, unpack_archive
from ..nn.trainer import TrainerState
from ..schema.spec import Spec
from .checkpoint import convert_decode_errors, load_run
from .run import SpecValidator, TrainingRun
from .timeline import TimelineSnapshot

_SPEC_PREFIX, _SNAPSHOT_PREFIX = "spec-", "snapshot-"
_KEY_BYTES = 8


@dataclass(frozen=True)
class SplitCheckpoint:
    """A checkpoint and the parts of its timeline. With no parts, `checkpoint` may hold one."""

    checkpoint: bytes
    parts: Mapping[str, bytes]


def _encode_spec(spec: Spec) -> bytes:
    return pack_archive({"spec": spec}, {})


def _encode_snapshot(snapshot: TimelineSnapshot, spec_key: str) -> bytes:
    state = snapshot.trainer_state
    return pack_archive({"spec": spec_key, "values": state.values}, state.arrays)


class TimelineCodec:
    """Tracks which parts of one run's timeline have been stored."""

    def __init__(self) -> None:
        # By `id` of the object. The reference to the object prevents reuse of its `id`.
        self._stored: dict[int, tuple[str, object]] = {}

    def encode_parts(self, run: TrainingRun) -> dict[str, bytes | None]:
        """Return every part by key. A part that the previous call returned is None."""
        previous, self._stored = self._stored, {}
        parts: dict[str, bytes | None] = {}

        def add_part(value: object, prefix: str, encode: Callable[[], bytes]) -> str:
            if id(value) not in self._stored:
                entry = previous.get(id(value))
                key = entry[0] if entry else prefix + secrets.token_hex(_KEY_BYTES)
                self._stored[id(value)], parts[key] = (key, value), None if entry else encode()
            return self._stored[id(value)][0]

        for snapshot in run.timeline.snapshots:
            spec_key = add_part(snapshot.spec, _SPEC_PREFIX, partial(_encode_spec, snapshot.spec))
            add_part(snapshot, _SNAPSHOT_PREFIX, partial(_encode_snapshot, snapshot, spec_key))
        return parts

    def decode_run(
        self, source: SplitCheckpoint, data_dir: Path, validate_spec: SpecValidator | None = None
    ) -> TrainingRun:
        """Load the run, and record the parts of `source` as stored."""
        run = load_run(TrainingRun, source.checkpoint, data_dir, validate_spec)

        @cache
        def decode_spec(key: str) -> Spec:
            spec = Spec.model_validate(unpack_archive(source.parts[key])[0]["spec"])
            self._stored[id(spec)] = key, spec
            return spec

        snapshots = []
        with convert_decode_errors():
            for key in filter(lambda key: key.startswith(_SNAPSHOT_PREFIX), source.parts):
                document, arrays = unpack_archive(source.parts[key])
                # `prune` may have deleted earlier parts while the session was loaded.
                if document["spec"] in source.parts:
                    state = TrainerState(arrays, document["values"])
                    snapshots.append(
                        snapshot := TimelineSnapshot(decode_spec(document["spec"]), state)
                    )
                    self._stored[id(snapshot)] = key, snapshot
        if snapshots:
            run.timeline.snapshots = sorted(snapshots, key=lambda snapshot: snapshot.updates)
        return run
