"""Registry of the file formats that a run can be exported to."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..data.uploads import is_upload_name
from ..schema.data import NamedData
from ..training.history import COLUMNS
from ..training.run import TrainingRun
from ..training.saved_file import encode_run_file
from .script import export_script
from .spreadsheet import MEDIA_TYPE, write_csv

_BINARY_MEDIA_TYPE, _PYTHON_MEDIA_TYPE = "application/octet-stream", "text/x-python; charset=utf-8"


@dataclass(frozen=True)
class ExportFormat:
    write: Callable[[TrainingRun, str], bytes]  # Arguments: run, language.
    suffix: str
    media_type: str


def _list_changes(run: TrainingRun) -> list[tuple[int, dict[str, Any]]]:
    """Return (epoch, changes) for each update that was followed by edits.

    The chart's marks hold only the latest edits, and the edit log only those before it overflowed.
    """
    by_update: dict[int, tuple[int, dict[str, Any]]] = {}
    logged = [
        (edit.updates, edit.epoch, edit.changes or {"weights": None}) for edit in run.edit_log.edits
    ]
    marked = [(mark["updates"], mark["epoch"], mark["changes"]) for mark in run.marks]
    for updates, epoch, changes in logged + marked:
        if updates:
            by_update.setdefault(updates, (epoch, {}))[1].update(changes)
    return list(by_update.values())


def export_history_csv(run: TrainingRun) -> bytes:
    """Write one row per recorded epoch. `edits` lists the changes made before the next row."""
    rows = run.score_history.rows.tolist()
    epochs = [int(row[0]) for row in rows]
    edits: defaultdict[int, list[str]] = defaultdict(list)
    for epoch, changes in _list_changes(run):
        edits[bisect_right(epochs, epoch) - 1] += [
            path if value is None or isinstance(value, list | dict) else f"{path} = {value}"
            for path, value in changes.items()
        ]
    return write_csv(
        (*COLUMNS, "edits"),
        ((epochs[index], *row[1:], "; ".join(edits[index])) for index, row in enumerate(rows)),
    )


def _export_onnx(run: TrainingRun, language: str) -> bytes:
    # Imported lazily, because importing onnx is slow.
    from .onnx_model import export_onnx_model

    return export_onnx_model(run)


FORMATS = {
    "run": ExportFormat(
        lambda run, language: encode_run_file(run), ".backprop", _BINARY_MEDIA_TYPE
    ),
    "onnx": ExportFormat(_export_onnx, ".onnx", _BINARY_MEDIA_TYPE),
    "numpy": ExportFormat(
        lambda run, language: export_script(run, "numpy", language), "_numpy.py", _PYTHON_MEDIA_TYPE
    ),
    "pytorch": ExportFormat(
        lambda run, language: export_script(run, "pytorch", language),
        "_torch.py",
        _PYTHON_MEDIA_TYPE,
    ),
    "csv": ExportFormat(lambda run, language: export_history_csv(run), "_history.csv", MEDIA_TYPE),
}


def export_run(run: TrainingRun, format_name: str, language: str = "en") -> tuple[str, bytes]:
    """Return (file name, content). A script's file name is a valid Python module name."""
    data, stem = run.spec.data, "points"
    if isinstance(data, NamedData):
        stem = "table" if is_upload_name(data.name) else data.name
    export_format = FORMATS[format_name]
    return f"{stem}_epoch{run.model.trainer.epoch}{export_format.suffix}", export_format.write(
        run, language
    )
