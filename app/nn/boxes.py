"""Intersection over union, non-maximum suppression and average precision.

A box is (left, top, right, bottom) in pixels. Each function processes many images at once.
"""

from dataclasses import dataclass

import numpy as np

from .program import Array

NO_OBJECT = -1
MATCH_IOU = 0.5
MAX_DETECTIONS = 100


@dataclass(frozen=True)
class Boxes:
    """The first two axes are (images, slots). An empty slot has the label `NO_OBJECT`."""

    labels: Array
    corners: Array
    scores: Array

    def select_slots(self, slots: Array) -> Boxes:
        """Return each image's `slots`, where `NO_OBJECT` gives an empty slot."""
        index = np.arange(len(slots))[:, np.newaxis], slots
        labels = np.where(slots == NO_OBJECT, NO_OBJECT, self.labels[index])
        return Boxes(labels, self.corners[index], self.scores[index])


def compute_iou(first: Array, second: Array) -> Array:
    """Return intersection / union of two broadcastable arrays of boxes; 0 if both are empty."""

    def compute_area(low: Array, high: Array) -> Array:
        sides = np.maximum(high - low, 0)
        return np.asarray(sides[..., 0] * sides[..., 1])

    intersection = compute_area(
        np.maximum(first[..., :2], second[..., :2]), np.minimum(first[..., 2:], second[..., 2:])
    )
    areas = [compute_area(boxes[..., :2], boxes[..., 2:]) for boxes in (first, second)]
    return np.asarray(intersection / np.maximum(areas[0] + areas[1] - intersection, 1e-12))


def suppress_non_maxima(candidates: Boxes, min_score: float, max_iou: float) -> Array:
    """Return the slots that remain, best first, as (images, detections) padded with `NO_OBJECT`.

    The best candidate is kept, those of any class that overlap it by more than `max_iou` are
    dropped, and this repeats for the rest.
    """
    images, is_pending = np.arange(len(candidates.scores)), candidates.scores >= min_score
    kept: list[Array] = []
    while not kept or (is_pending.any() and len(kept) < MAX_DETECTIONS):
        best = np.where(is_pending, candidates.scores, -1).argmax(axis=1)
        kept.append(np.where(is_pending[images, best], best, NO_OBJECT))
        is_pending[images, best] = False
        best_corners = candidates.corners[images, best, np.newaxis]
        is_pending &= compute_iou(candidates.corners, best_corners) <= max_iou
    return np.stack(kept, axis=1)


def compute_pairwise_iou(detections: Boxes, objects: Boxes) -> Array:
    """Return (images, detections, objects), with 0 for empty slots."""
    iou = compute_iou(detections.corners[:, :, np.newaxis], objects.corners[:, np.newaxis])
    has_detection = detections.labels[:, :, np.newaxis] != NO_OBJECT
    return np.where(has_detection & (objects.labels[:, np.newaxis] != NO_OBJECT), iou, 0)


def match_detections(detections: Boxes, objects: Boxes) -> Array:
    """Return whether each detection, taken best first, is the first of its class to cover an
    object with an IoU of at least `MATCH_IOU`.
    """
    same_class = detections.labels[:, :, np.newaxis] == objects.labels[:, np.newaxis]
    iou = compute_pairwise_iou(detections, objects) * same_class
    is_match = (iou >= MATCH_IOU) & (iou.argmax(axis=2, keepdims=True) == np.arange(iou.shape[2]))
    return np.asarray((is_match & (is_match.cumsum(axis=1) == 1)).any(axis=2))


def compute_mean_average_precision(detections: Boxes, objects: Boxes) -> float:
    """Average over the classes in `objects` the area under the precision-recall curve, with
    precision interpolated at every recall as in PASCAL VOC since 2010.
    """
    is_correct, areas = match_detections(detections, objects), []
    labels, counts = np.unique_counts(objects.labels[objects.labels != NO_OBJECT])
    for label, object_count in zip(labels, counts, strict=True):
        in_class = detections.labels == label
        ranked = is_correct[in_class][np.argsort(-detections.scores[in_class], kind="stable")]
        precision = ranked.cumsum() / np.arange(1, len(ranked) + 1)
        interpolated = np.maximum.accumulate(precision[::-1])[::-1]
        areas.append(interpolated[ranked].sum() / object_count)
    return float(np.mean(areas))


def compute_mean_iou(detections: Boxes, objects: Boxes) -> float:
    """Average over `objects` the IoU of the best-fitting detection of any class; a miss is 0."""
    best_iou = compute_pairwise_iou(detections, objects).max(axis=1)
    return float(best_iou[objects.labels != NO_OBJECT].mean())
