"""Serialization of a run to bytes, from which training resumes bit for bit."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..data.archive import pack_archive, unpack_archive
from ..nn.program import Array
from ..nn.trainer import TrainerState
from ..schema.data import InlineData
from ..schema.spec import Spec
from ..text import UserError
from .edit_log import EditLog
from .run import SpecValidator, TrainingRun
from .timeline import TimelineSnapshot

FORMAT_VERSION = 1
_BYTES_PER_NUMBER = 8

CheckpointContents = tuple[dict[str, Any], dict[str, Array]]


def _select_snapshots(run: TrainingRun, max_bytes: int) -> list[TimelineSnapshot]:
    """Return the snapshots that fit in `max_bytes`, counting the inline data of their specs."""
    snapshots = run.timeline.select_within(max_bytes)
    datasets = {id(snapshot.spec.data): snapshot.spec.data for snapshot in snapshots}
    datasets.pop(id(run.spec.data), None)
    number_count = sum(
        len(data.inputs) * (len(data.inputs[0]) + 1)
        for data in datasets.values()
        if isinstance(data, InlineData)
    )
    return snapshots[:: -(1 + number_count * _BYTES_PER_NUMBER // max(max_bytes, 1))][::-1]


def serialize_run(run: TrainingRun, timeline_bytes: int) -> CheckpointContents:
    """Return the current state, the history, and the snapshots that fit in `timeline_bytes`."""
    snapshots = [run.take_snapshot(), *_select_snapshots(run, timeline_bytes)]
    specs = {id(snapshot.spec): snapshot.spec for snapshot in snapshots}
    spec_indices = {key: spec_index for spec_index, key in enumerate(specs)}
    document = {
        "format": FORMAT_VERSION,
        "specs": list(specs.values()),
        "moments": [
            {"spec": spec_indices[id(snapshot.spec)], "values": snapshot.trainer_state.values}
            for snapshot in snapshots
        ],
        "stride": run.timeline.stride,
        "marks": run.marks,
        "rewound": run.rewound,
        "journal": run.edit_log,
    }
    arrays = {
        f"{index}.{name}": array
        for index, snapshot in enumerate(snapshots)
        for name, array in snapshot.trainer_state.arrays.items()
    }
    return document, arrays | {"curves": run.score_history.rows}


def dump_run(run: TrainingRun, timeline_bytes: int = 500_000) -> bytes:
    return pack_archive(*serialize_run(run, timeline_bytes))


@contextmanager
def convert_decode_errors(key: str = "errors.checkpoint.damaged") -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except LookupError, TypeError, ValueError:
        raise UserError(key) from None


def unpack_checkpoint(blob: bytes) -> CheckpointContents:
    document, arrays = unpack_archive(blob)
    if document["format"] > FORMAT_VERSION:
        raise UserError("errors.checkpoint.newer")
    return document, arrays


def read_snapshots(document: dict[str, Any], arrays: dict[str, Array]) -> list[TimelineSnapshot]:
    """Return the current state, followed by the timeline's snapshots."""
    specs = [Spec.model_validate(spec) for spec in document["specs"]]
    snapshots = [
        TimelineSnapshot(specs[entry["spec"]], TrainerState({}, entry["values"]))
        for entry in document["moments"]
    ]
    for key in arrays.keys() - {"curves"}:
        index, _, name = key.partition(".")
        snapshots[int(index)].trainer_state.arrays[name] = arrays[key]
    return snapshots


def load_run[AnyRun: TrainingRun](
    run_class: type[AnyRun], blob: bytes, data_dir: Path, validate_spec: SpecValidator | None = None
) -> AnyRun:
    """Load a trusted checkpoint. Validate an uploaded file with saved_file.py first."""
    with convert_decode_errors():
        document, arrays = unpack_checkpoint(blob)
        current, *snapshots = read_snapshots(document, arrays)
        run = run_class(current.spec, data_dir, validate_spec)
        run.restore_checkpoint(current, snapshots, arrays["curves"])
        run.timeline.stride = document["stride"]
        run.marks = document["marks"]
        run.rewound = document["rewound"]
        run.edit_log = EditLog.model_validate(document["journal"])
    return run
