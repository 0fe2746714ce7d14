"""IoU, suppression and average precision against values worked out by hand."""

import numpy as np
import pytest

from backprop_playground.nn.boxes import (
    Boxes,
    compute_iou,
    compute_mean_average_precision,
    compute_mean_iou,
    suppress_non_maxima,
)


def make_boxes(*entries):
    """Return one image's 10 x 10 boxes from (label, left, score) entries."""
    labels, lefts, scores = map(np.array, zip(*entries, strict=True))
    corners = np.array([[left, 0, left + 10, 10] for left in lefts], float)
    return Boxes(labels[np.newaxis], corners[np.newaxis], scores[np.newaxis])


def test_iou_of_shifted_disjoint_and_empty_boxes():
    boxes = np.array([[0, 0, 10, 10], [5, 0, 15, 10], [20, 20, 30, 30], [3, 3, 3, 3]])
    assert compute_iou(boxes, boxes[0]).tolist() == pytest.approx([1, 1 / 3, 0, 0])
    assert compute_iou(boxes[3], boxes[3]) == 0


@pytest.mark.parametrize(
    ("min_score", "max_iou", "expected"),
    [(0, 0.3, [1, 2, 3]), (0.5, 0.3, [1, 2]), (0.5, 0.4, [1, 0, 2]), (0.95, 0.3, [-1])],
)
def test_a_suppressed_box_suppresses_no_other(min_score, max_iou, expected):
    candidates = make_boxes((1, 5, 0.8), (2, 0, 0.9), (1, 10, 0.7), (1, 40, 0.1))
    assert suppress_non_maxima(candidates, min_score, max_iou).tolist() == [expected]


def test_duplicates_and_wrong_classes_are_false_positives():
    objects = make_boxes((1, 0, 1), (1, 20, 1), (2, 40, 1), (2, 60, 1))
    detections = make_boxes((1, 0, 0.9), (1, 1, 0.8), (1, 40, 0.7), (1, 22, 0.6), (2, 65, 0.5))
    # Class 1 has precision 1 at recall 1/2, and 2/4 at recall 1. Class 2 has no match.
    assert compute_mean_average_precision(detections, objects) == pytest.approx((0.75 + 0) / 2)
    assert compute_mean_iou(detections, objects) == pytest.approx((1 + 8 / 12 + 1 + 1 / 3) / 4)
