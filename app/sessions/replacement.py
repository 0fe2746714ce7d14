"""Detects edits that discard work, and captures the discarded run. Runs in session workers."""

from collections.abc import Callable
from copy import copy
from functools import partial
from hashlib import sha256
from typing import Any

import orjson

from ..data.images.scene_sets import SCENE_SETS
from ..probes.preview import describe_scene
from ..probes.views import boundary
from ..schema.data import InlineData
from ..schema.detection_presets import get_detection_presets
from ..schema.image_presets import get_image_presets
from ..schema.spec import Spec
from ..store.runs import RunRecord
from ..training.checkpoint import dump_run, load_run
from ..training.history import COLUMNS, SCORE_NAMES, downsample
from ..training.patching import apply_user_patch
from ..training.run import TrainingRun
from .frames import encode_frame

_BOUNDARY_PARAMS = boundary.Params(size=48)
_CURVE_BUCKETS = 100


def _get_drawn_points(spec: Spec) -> set[tuple[object, ...]]:
    """Inline data with given weights is a worked example, not a drawing."""
    data = spec.data
    is_drawing = isinstance(data, InlineData) and data.extent and not spec.network.weights
    return set(map(tuple, data.inputs)) if is_drawing and isinstance(data, InlineData) else set()


def _has_custom_stack(run: TrainingRun) -> bool:
    data = run.spec.data
    if isinstance(data, InlineData) or not run.model.data.image_shape:
        return False
    hidden = run.spec.network.hidden
    presets = get_detection_presets() if data.name in SCENE_SETS else get_image_presets(data.name)
    return all(hidden != preset.network.hidden for preset in presets.values())


def _has_progress(run: TrainingRun) -> bool:
    return bool(run.trainer.updates or run.rewound or run.edit_log.edits)


def _loses_work(previous: TrainingRun, spec: Spec, is_incremental: bool) -> bool:
    """Return whether restarting from `spec` discards training, a drawing or a layer stack."""
    replaces_stack = not is_incremental and spec.network.hidden != previous.spec.network.hidden
    return (
        _has_progress(previous)
        or not _get_drawn_points(previous.spec) <= _get_drawn_points(spec)
        or (replaces_stack and _has_custom_stack(previous))
    )


def _abbreviate_settings(spec: Spec) -> dict[str, Any]:
    """Return `spec` with its inline rows and weights replaced by short digests."""
    settings = spec.model_dump()
    for section, name in (("data", "inputs"), ("data", "targets"), ("network", "weights")):
        if value := settings[section].get(name):
            settings[section][name] = sha256(orjson.dumps(value)).hexdigest()[:6]
    return settings


def _encode_preview(run: TrainingRun) -> bytes:
    scene, history = describe_scene(run), downsample(run.score_history.rows, _CURVE_BUCKETS)
    return encode_frame(
        {
            "scene": scene,
            "boundary": scene and boundary.compute_view(run, _BOUNDARY_PARAMS),
            "history": dict(zip(COLUMNS, history.T, strict=True)),
        }
    )


def capture_run(run: TrainingRun) -> RunRecord:
    """Serialize `run`. A rewound run is captured at the end of its timeline."""
    if run.rewound:
        run = copy(run)
        run.model, run.validate_spec = run.model.fork(), None
        run.seek_epoch(run.timeline.snapshots[-1].epoch)
    spec, progress = run.spec.model_dump_json(), run.get_progress()
    digest = sha256(f"{spec} {run.trainer.updates} {run.edit_log.model_dump_json()}".encode())
    for layer in run.model.network.layers:
        for name in sorted(layer):
            digest.update(layer[name].tobytes())
    summary = {
        name: progress[name] for name in ("state", "epoch", "updates", "subset", *SCORE_NAMES)
    }
    summary |= {
        "parameters": run.model.resolved_spec.architecture.parameter_count,
        "edits": len(run.edit_log.edits),
        "images": bool(run.model.data.image_shape),
        "settings": _abbreviate_settings(run.spec),
    }
    return RunRecord(digest.hexdigest(), summary, _encode_preview(run), spec, dump_run(run))


def capture_if_rewound(run: TrainingRun) -> RunRecord | None:
    """Training a rewound run discards the rest of its timeline."""
    return capture_run(run) if run.rewound else None


def capture_if_modified(run: TrainingRun) -> RunRecord | None:
    has_work = _has_progress(run) or _get_drawn_points(run.spec) or _has_custom_stack(run)
    return capture_run(run) if has_work else None


def edit_without_loss(
    run: TrainingRun, function: Callable[..., object], *arguments: object
) -> Callable[[], RunRecord] | None:
    """Call `function(run, *arguments)`. If that discards work, return a function to capture it."""
    if run.rewound and function is not TrainingRun.seek_epoch:
        # The edit may truncate the timeline in place, so the capture cannot be deferred.
        record = capture_run(run)
        function(run, *arguments)
        return lambda: record
    # A restart rebinds the run's attributes and mutates none, so a shallow copy preserves them.
    previous = copy(run)
    function(run, *arguments)
    is_incremental = function in (TrainingRun.patch, apply_user_patch) and not arguments[-1]
    if run.edit_log is not previous.edit_log and _loses_work(previous, run.spec, is_incremental):
        return partial(capture_run, previous)
    return None


def restore_run(run: TrainingRun, checkpoint: bytes) -> None:
    """Replace the whole state of `run` with that of `checkpoint`."""
    vars(run).update(vars(load_run(TrainingRun, checkpoint, run.data_dir, run.validate_spec)))
