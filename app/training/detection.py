"""Turns a network's outputs into boxes, for `box` and `grid` outputs and for a sliding window."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isqrt
from typing import Any

import numpy as np
from pydantic import Field

from ..data.images.scene_sets import BACKGROUND, WINDOW_SIDES
from ..data.images.scenes import SCENE_SIDE, cut_windows, get_object_boxes, make_squares
from ..nn.boxes import (
    NO_OBJECT,
    Boxes,
    compute_mean_average_precision,
    compute_mean_iou,
    suppress_non_maxima,
)
from ..nn.detection import DETECTION_HEADS, view_by_cell
from ..nn.evaluation import BatchedEvaluator
from ..nn.program import Array
from ..schema.fields import StrictModel
from ..text import UserError
from .model import Model, create_evaluator

DETECTION_SCORE_NAMES = ("test_map", "validation_map", "test_iou", "validation_iou")
# Average precision ranks all detections, so it also needs the unconfident ones.
_MIN_RANKED_SCORE = 0.01


class Thresholds(StrictModel):
    min_score: float = Field(0.3, ge=0, le=1)
    """Boxes with a lower score are dropped. A `box` output's one box is always kept."""
    max_iou: float = Field(0.3, ge=0, le=1)
    """A box is suppressed if its IoU with a better box is higher than this."""


@dataclass(frozen=True)
class Candidates(Boxes):
    """One box for each cell or window, before suppression."""

    unclipped_corners: Array  # `corners` ends at the image's edges.
    confidences: Array
    key_points: Array  # (images, slots, points, xy)

    def select_kept(self, min_score: float, max_iou: float) -> Array:
        """Return the slots that remain after suppression. A sole candidate always remains."""
        return suppress_non_maxima(self, min_score if self.scores.shape[1] > 1 else 0, max_iou)

    def detect(self, min_score: float, max_iou: float) -> Boxes:
        return self.select_slots(self.select_kept(min_score, max_iou))


@np.errstate(all="ignore")
def decode_outputs(evaluator: BatchedEvaluator) -> Candidates:
    """Run `evaluator`, whose network has a `box` or `grid` output, and decode each cell."""
    architecture = evaluator.network.architecture
    head, chunks = DETECTION_HEADS[architecture.output], []
    for propagation, columns, _ in evaluator:
        a = view_by_cell(propagation.output.a.value, architecture.shapes[-1])[..., columns]
        classes = a[:, head.classes]
        best = [classes.argmax(axis=1, keepdims=True), classes.max(axis=1, keepdims=True)]
        chunks.append(np.concatenate([a[:, : head.classes.start], *best], axis=1, dtype=a.dtype))
    # Outputs overflow only just before divergence. They then count as empty boxes.
    cells = np.nan_to_num(np.concatenate(chunks, axis=-1).transpose(2, 0, 1).astype(float))
    grid_side = isqrt(cells.shape[1])
    points = cells[..., head.coordinates].reshape(*cells.shape[:2], -1, 2) * SCENE_SIDE
    origins = np.indices((grid_side, grid_side))[::-1].reshape(2, -1).T * SCENE_SIDE
    centres, half_sizes = (origins + points[:, :, 0]) / grid_side, points[:, :, 1] / 2
    corners = np.concatenate([centres - half_sizes, centres + half_sizes], axis=-1)
    confidences = cells[..., 0] if head.has_confidence else np.ones(cells.shape[:2])
    return Candidates(
        cells[..., -2].astype(np.intp),
        corners.clip(0, SCENE_SIDE),
        confidences * cells[..., -1],
        corners,
        confidences,
        points[:, :, 2:],
    )


def list_windows(stride: int) -> Array:
    """Return the corners of every window in scanning order: by size, then row, then column."""
    squares = []
    for side in WINDOW_SIDES:
        starts = np.arange(0, SCENE_SIDE - side + 1, stride)
        origins = np.stack(np.meshgrid(starts, starts), axis=-1).reshape(-1, 2)
        squares.append(make_squares(origins, np.full(len(origins), side)))
    return np.concatenate(squares)


def scan_scenes(model: Model, pixels: Array, stride: int) -> Candidates:
    """Classify every window of the scenes `pixels` with a network trained on `digit_windows`."""
    windows, scene_count = list_windows(stride), len(pixels)
    corners = np.tile(windows, (scene_count, 1))
    images = cut_windows(pixels, np.arange(scene_count).repeat(len(windows)), corners)
    _, a = create_evaluator(model.network, model.data.encoding(images)).compute_outputs()
    digits = np.nan_to_num(a.T[:, :BACKGROUND]).clip(0, 1).reshape(scene_count, len(windows), -1)
    boxes = corners.reshape(scene_count, -1, 4).astype(float)
    return Candidates(
        digits.argmax(axis=-1),
        boxes,
        digits.max(axis=-1).astype(float),
        boxes,
        np.minimum(digits.sum(axis=-1, dtype=float), 1),
        np.empty((scene_count, len(windows), 0, 2)),
    )


def find_candidates(model: Model, scenes: Array) -> Candidates:
    """Return the candidates of a `box` or `grid` output."""
    inputs = model.data.encoding(scenes.reshape(len(scenes), -1))
    return decode_outputs(create_evaluator(model.network, inputs))


def score_candidates(candidates: Candidates, objects: Array) -> dict[str, float]:
    """Return `map` and `iou` under the default thresholds. `objects` is `Scenes.objects`."""
    thresholds, expected = Thresholds(), get_object_boxes(objects)
    ranked = candidates.detect(_MIN_RANKED_SCORE, thresholds.max_iou)
    confident = candidates.detect(thresholds.min_score, thresholds.max_iou)
    return {
        "map": compute_mean_average_precision(ranked, expected),
        "iou": compute_mean_iou(confident, expected),
    }


def describe_candidate(candidates: Candidates, image: int, slot: int) -> dict[str, Any]:
    key_points = candidates.key_points[image, slot].tolist()
    return {
        "label": int(candidates.labels[image, slot]),
        "score": float(candidates.scores[image, slot]),
        "box": candidates.corners[image, slot].tolist(),
    } | ({"key_points": key_points} if key_points else {})


def detect_objects(
    model: Model, rows: Sequence[Sequence[object]] | Array, thresholds: Thresholds
) -> list[list[dict[str, Any]]]:
    """Return the detections in each of `rows`, best first."""
    if not model.network.architecture.detection_head:
        raise UserError("detection.errors.not_detector")
    candidates = find_candidates(model, model.data.encoding.parse_rows(rows))
    kept_slots = candidates.select_kept(thresholds.min_score, thresholds.max_iou)
    return [
        [describe_candidate(candidates, image, slot) for slot in slots if slot != NO_OBJECT]
        for image, slots in enumerate(kept_slots.tolist())
    ]
