"""Wall tiles: the summary and thumbnail of one run. These functions run in worker processes."""

import os
from collections.abc import Generator
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from ..probes.preview import describe_scene
from ..probes.views import boundary
from ..schema.data import NamedData
from ..sessions.frames import encode_frame
from ..text import UserError
from ..training.checkpoint import load_run
from ..training.run import TrainingRun

STORED_VERSION = "stored"  # The version of a tile that was built from a checkpoint.
STUCK_MIN_EPOCHS = 200
_BOUNDARY_PARAMS = boundary.Params(size=24)
_CURVE_POINT_COUNT = 32
_STATUS_KEYS = ("state", "epoch", "train_loss", "test_loss", "train_accuracy", "test_accuracy")


@dataclass(frozen=True)
class TileScene:
    """A frame with a thumbnail's data points. It is sent once for all tiles with the same `key`."""

    key: str
    frame: bytes


@dataclass(frozen=True)
class Tile:
    version: object
    summary: dict[str, Any]
    frame: bytes  # The decision surface and the loss curve.
    scene: TileScene | None


def _get_scene(run: TrainingRun) -> TileScene | None:
    """Return the cached scene, or None for image data and networks too slow to evaluate here."""
    model = run.model
    if "scene" not in model.cache and (content := describe_scene(run)):
        key = sha256(encode_frame(content)).hexdigest()[:12]
        model.cache["scene"] = TileScene(key, encode_frame({"key": key} | content))
    scene: TileScene | None = model.cache.get("scene")
    return scene


def is_stuck(run: TrainingRun) -> bool:
    """Return whether the fit is poor and the training loss has reached a plateau.

    A plateau is a fall of under 2% over the second half of the epochs since the last edit.
    """
    history, data = run.score_history.rows, run.model.data
    edit_epoch = run.marks[-1]["epoch"] if run.marks else 0
    epoch = run.model.trainer.epoch
    if epoch - edit_epoch < STUCK_MIN_EPOCHS or run.model.state != "paused" or run.rewound:
        return False
    loss, _, accuracy, *_ = run.scores
    if data.classes:
        is_poor_fit = accuracy < 0.9
    else:
        # The loss of the best constant output is half the variance of the targets.
        is_poor_fit = loss > 0.1 * float(data.get_network_targets("linear").var(axis=0).sum())
    start, middle = np.searchsorted(history[:, 0], [edit_epoch, (edit_epoch + epoch) / 2])
    first_half, second_half = history[start : middle + 1, 1], history[middle:, 1]
    return bool(is_poor_fit and second_half.min() > 0.98 * first_half.min())


def _build_tile(run: TrainingRun, session_id: str, version: object, is_running: bool) -> Tile:
    progress, scene, history = run.get_progress(), _get_scene(run), run.score_history.rows
    data = run.spec.data
    summary = {name: progress[name] for name in _STATUS_KEYS} | {
        "session": session_id,
        "state": "running" if is_running else progress["state"],
        "stuck": is_stuck(run),
        "data": data.name if isinstance(data, NamedData) else None,
        "parameters": run.model.resolved_spec.architecture.parameter_count,
    }
    indices = np.searchsorted(history[:, 0], np.linspace(0, history[-1, 0], _CURVE_POINT_COUNT))
    thumbnail = {
        "session": session_id,
        "scene": scene and scene.key,
        "boundary": scene and boundary.compute_view(run, _BOUNDARY_PARAMS),
        "curve": history[indices, 1],
    }
    return Tile(version, summary, encode_frame(thumbnail), scene)


def build_tile_if_changed(
    run: TrainingRun, session_id: str, is_running: bool, cached_version: object
) -> Tile | None:
    """Build the tile of a loaded session, or return None if `cached_version` is current."""
    version = os.getpid(), run.version, is_running
    return None if version == cached_version else _build_tile(run, session_id, version, is_running)


def build_stored_tiles(
    checkpoints: dict[str, bytes], data_dir: Path
) -> Generator[None, None, dict[str, Tile]]:
    """Build tiles from `checkpoints`, yielding after each. Unloadable checkpoints are skipped."""
    tiles = {}
    for session_id, checkpoint in checkpoints.items():
        try:
            run = load_run(TrainingRun, checkpoint, data_dir)
        except UserError:
            continue
        tiles[session_id] = _build_tile(run, session_id, STORED_VERSION, False)
        yield
    return tiles
