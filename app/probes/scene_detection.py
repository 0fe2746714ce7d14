"""Detection on the scenes that the page shows, by a detector or by a sliding window."""

from time import process_time
from typing import Any

from pydantic import Field

from ..data.images.scene_sets import GeneratedImageSet
from ..data.images.scenes import CORNERS, KEY_POINTS, LABEL, Scenes, get_object_boxes
from ..nn.boxes import NO_OBJECT, compute_pairwise_iou, match_detections
from ..nn.program import Array
from ..schema.fields import StrictModel
from ..text import UserError
from ..training.detection import (
    Candidates,
    Thresholds,
    describe_candidate,
    find_candidates,
    list_windows,
    scan_scenes,
    score_candidates,
)
from ..training.model import Model
from ..training.run import TrainingRun

_MAX_SCAN_SECONDS = 5
_TIMING_COUNT = 2
_METHODS = {"box": "localization", "grid": "yolo"}


class ScanOptions(StrictModel):
    stride: int = Field(2, ge=1, le=8)
    """The distance between successive positions of a sliding window, in pixels."""


class DetectionOptions(ScanOptions, Thresholds):
    pass


def get_shown_scenes(model: Model) -> Scenes:
    if not isinstance(model.data, GeneratedImageSet):
        raise UserError("detection.errors.not_scenes")
    return model.data.shown_scenes


def count_forward_passes(model: Model, stride: int) -> int:
    """Return how often the network runs for one scene."""
    return 1 if model.network.architecture.detection_head else len(list_windows(stride))


def propose_boxes(model: Model, pixels: Array, stride: int) -> Candidates:
    if model.network.architecture.detection_head:
        return find_candidates(model, pixels)
    pass_count = len(pixels) * count_forward_passes(model, stride)
    if model.resolved_spec.estimate_forward_seconds(pass_count) > _MAX_SCAN_SECONDS:
        raise UserError("detection.errors.slow_scan", field="stride", count=pass_count)
    return scan_scenes(model, pixels, stride)


def describe_scenes(
    scenes: Scenes, candidates: Candidates, thresholds: Thresholds
) -> list[dict[str, Any]]:
    """Return each scene's `pixels`, true `objects` and `detections`, best first."""
    kept_slots = candidates.select_kept(thresholds.min_score, thresholds.max_iou)
    detections, objects = candidates.select_slots(kept_slots), get_object_boxes(scenes.objects)
    iou = compute_pairwise_iou(detections, objects).max(axis=2).tolist()
    is_correct = match_detections(detections, objects).tolist()
    return [
        {
            "pixels": scenes.pixels[image],
            "objects": [
                {
                    "label": int(values[LABEL]),
                    "box": values[CORNERS].tolist(),
                    "key_points": values[KEY_POINTS].reshape(-1, 2).tolist(),
                }
                for values in scenes.objects[image]
                if values[LABEL] != NO_OBJECT
            ],
            "detections": [
                describe_candidate(candidates, image, slot)
                | {"slot": slot, "iou": iou[image][rank], "correct": is_correct[image][rank]}
                for rank, slot in enumerate(slots)
                if slot != NO_OBJECT
            ],
        }
        for image, slots in enumerate(kept_slots.tolist())
    ]


def measure_method(run: TrainingRun, options: ScanOptions) -> dict[str, Any]:
    """Score the shown scenes, and time one from its pixels to its boxes, in CPU seconds."""
    model, thresholds, durations = run.model, Thresholds(), []
    scenes = get_shown_scenes(model)
    for _ in range(_TIMING_COUNT):
        start = process_time()
        candidates = propose_boxes(model, scenes.pixels, options.stride)
        candidates.detect(thresholds.min_score, thresholds.max_iou)
        durations.append(process_time() - start)
    pass_count = count_forward_passes(model, options.stride)
    return score_candidates(candidates, scenes.objects) | {
        "method": _METHODS.get(model.network.architecture.output, "window"),
        "epoch": model.trainer.epoch,
        "passes": pass_count,
        "multiplications": pass_count * model.network.architecture.multiply_count,
        "seconds": min(durations) / len(scenes.pixels),
    }
