"""The downloadable run file: a checkpoint with the uploaded tables that it references.

Such a file is untrusted input, so all of it is validated before it is loaded.
"""

from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from ..data.archive import pack_archive
from ..data.embedded_tables import (
    import_tables,
    load_untrusted_table,
    read_referenced_tables,
    require_all,
    stage_tables,
)
from ..data.uploads import UPLOAD_QUOTA_BYTES
from ..nn.pretraining import POSITION_NAME, VELOCITY_NAME
from ..nn.program import Array
from ..schema.fields import StrictModel
from .checkpoint import convert_decode_errors, read_snapshots, serialize_run, unpack_checkpoint
from .edit_log import Count, EditedPath, EditLog
from .history import CAPACITY, COLUMNS, VALIDATION_SCORE_NAMES, pad_scores
from .model import Model
from .resolved_spec import ResolvedSpec
from .run import MAX_MARKS, TrainingRun
from .timeline import MAX_SNAPSHOTS, TimelineSnapshot

_TIMELINE_BYTES = 8_000_000
_TABLE_PREFIX = "tables/"

_Index = Annotated[int, Field(ge=0)]
# The name of an option, or a formula.
_Choice = Annotated[str, Field(max_length=200, pattern=r"^[\w\s.+*/^()-]+$")]
_Uint128 = Annotated[int, Field(ge=0, lt=2**128)]


class _RngState(StrictModel):
    bit_generator: Literal["PCG64"]
    state: dict[Literal["state", "inc"], _Uint128] = Field(min_length=2)
    has_uint32: Literal[0, 1]
    uinteger: int = Field(ge=0, lt=2**32)


class _TrainerValues(StrictModel):
    epoch: Count
    updates: Count
    batch_size: int = Field(ge=1)
    batches_done: Count
    streams: list[_RngState] = Field(min_length=2, max_length=2)
    halts: list[list[Literal[0, "converged", "diverged"]]] = Field(max_length=1)


class _SavedSnapshot(StrictModel):
    spec: _Index
    values: _TrainerValues


class _SavedMark(StrictModel):
    epoch: Count
    updates: Count
    changes: dict[EditedPath, bool | float | _Choice | None] = Field(max_length=1000)


class _SavedRun(StrictModel):
    format: int = Field(ge=1)
    specs: list[dict[str, Any]] = Field(max_length=MAX_SNAPSHOTS + 2)
    moments: list[_SavedSnapshot] = Field(min_length=1, max_length=MAX_SNAPSHOTS + 2)
    stride: int = Field(ge=1, lt=2**53)
    marks: list[_SavedMark] = Field(max_length=MAX_MARKS)
    rewound: bool
    journal: EditLog


def _check_snapshot(snapshot: TimelineSnapshot, model: Model) -> None:
    """Validate `snapshot` against `model`, an untrained model with the same spec."""
    arrays, values = snapshot.trainer_state.arrays, snapshot.trainer_state.values
    expected, rows = model.trainer.get_state().arrays, model.data.train
    if values["batches_done"]:
        expected["order"] = rows
        require_all(np.array_equal(np.sort(arrays["order"]), np.sort(rows)))
    if pretrainer := model.trainer.pretrainer:
        require_all(pretrainer.is_valid_position(arrays[POSITION_NAME], snapshot.updates))
        if snapshot.updates:
            del expected[VELOCITY_NAME]
    require_all(arrays.keys() == expected.keys())
    for name, array in arrays.items():
        require_all((array.shape, array.dtype) == (expected[name].shape, expected[name].dtype))
        require_all(np.isfinite(array).all())
    # The current epoch may still use the batch size from before an edit.
    batch_size, spec = values["batch_size"], snapshot.spec
    if batch_size != model.resolved_spec.batch_size:
        training = spec.training.model_copy(update={"batch_size": batch_size})
        ResolvedSpec.from_spec(
            spec.model_copy(update={"training": training}), Path(), model.resolved_spec
        )
    require_all(
        values["halts"] in ([], [[0, "converged"]], [[0, "diverged"]]),
        values["batches_done"] * batch_size < len(rows),
        snapshot.epoch + values["batches_done"] <= snapshot.updates,
        0 <= arrays["clock"] <= snapshot.updates,
        all(rng_state["state"]["inc"] % 2 for rng_state in values["streams"]),
    )
    network = model.network.copy()
    network.statistics[...] = arrays["statistics"]
    require_all(
        *((layer["variance"] >= 0).all() for layer in network.layers if "variance" in layer)
    )


def _check_snapshots(snapshots: list[TimelineSnapshot], data_dir: Path) -> None:
    current = model = Model(ResolvedSpec.from_spec(snapshots[0].spec, data_dir))
    for snapshot in snapshots:
        if snapshot.spec is not model.spec:
            model = Model(ResolvedSpec.from_spec(snapshot.spec, data_dir, model.resolved_spec))
        require_all(model.is_compatible_with(current))
        _check_snapshot(snapshot, model)


def _check_chronology(saved: _SavedRun, history_rows: Array) -> None:
    """Require history, snapshots, marks and edits to be ordered, and not after the last epoch."""
    current, *snapshot_values = (snapshot.values for snapshot in saved.moments)
    shapes = (len(COLUMNS),), (len(COLUMNS) - len(VALIDATION_SCORE_NAMES),)
    require_all(history_rows.dtype == float, history_rows.shape[1:] in shapes)
    require_all(0 < len(history_rows) <= CAPACITY)
    epochs = history_rows[:, 0]
    require_all(np.isfinite(epochs).all(), epochs[0] == 0, (epochs.round() == epochs).all())
    require_all((epochs[1:] > epochs[:-1]).all(), current.epoch <= epochs[-1] <= 10**12)
    is_accuracy = [name.endswith("accuracy") for name in COLUMNS]
    accuracies = pad_scores(history_rows, len(COLUMNS))[:, is_accuracy]
    require_all(not (accuracies < 0).any(), not (accuracies > 1).any())
    require_all(saved.rewound or epochs[-1] == current.epoch)
    for events in (snapshot_values, saved.marks, saved.journal.edits):
        for name, current_value in (("epoch", current.epoch), ("updates", current.updates)):
            times = [getattr(event, name) for event in events]
            require_all(
                times == sorted(times), saved.rewound or max(times, default=0) <= current_value
            )
        require_all(*(event.epoch <= epochs[-1] for event in events))


def encode_run_file(run: TrainingRun) -> bytes:
    document, arrays = serialize_run(run, _TIMELINE_BYTES)
    for name, table in read_referenced_tables(document, run.data_dir).items():
        arrays[_TABLE_PREFIX + name] = np.frombuffer(table, np.uint8)
    return pack_archive(document, arrays)


def decode_run_file(blob: bytes, data_dir: Path, quota: int = UPLOAD_QUOTA_BYTES) -> bytes:
    """Validate `blob` and return a checkpoint. Its tables are stored only if all of it is valid."""
    with convert_decode_errors("sharing.errors.not_a_run"):
        document, arrays = unpack_checkpoint(blob)
        saved = _SavedRun.model_validate(document)
        tables = {
            key.removeprefix(_TABLE_PREFIX): load_untrusted_table(arrays.pop(key).tobytes())
            for key in list(arrays)
            if key.startswith(_TABLE_PREFIX)
        }
        _check_chronology(saved, arrays["curves"])
        with stage_tables(tables, data_dir) as staging_directory:
            _check_snapshots(read_snapshots(document, arrays), staging_directory)
    return pack_archive(import_tables(tables, document, data_dir, quota), arrays)
