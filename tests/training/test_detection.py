"""Scenes, the `box` and `grid` outputs, and the sliding window."""

import json
from pathlib import Path

import numpy as np
import pytest

from backprop_playground import Run
from backprop_playground.data.images.scenes import CORNERS, LABEL
from backprop_playground.exports.formats import export_run
from backprop_playground.nn.boxes import NO_OBJECT, compute_iou
from backprop_playground.nn.evaluation import BatchedEvaluator
from backprop_playground.probes.scene_detection import ScanOptions, measure_method
from backprop_playground.probes.views import get_views
from backprop_playground.schema.detection_presets import get_detection_presets
from backprop_playground.schema.spec import Spec
from backprop_playground.text import UserError
from backprop_playground.training.detection import decode_outputs, score_candidates

HIDDEN = [
    {"type": "conv", "filters": 3, "size": 4, "stride": 4, "activation": "tanh"},
    {"type": "pool", "kind": "average"},
]


def make_spec(output):
    return Spec.model_validate(
        {
            "data": {"name": "digit_scenes", "samples": 80, "objects": 1 if output == "box" else 3},
            "network": {"hidden": HIDDEN, "output": output},
            "training": {"optimizer": "adam", "batch_size": 16},
        }
    )


def test_all_ink_lies_in_disjoint_boxes_of_8_to_14_pixels():
    data = Run(make_spec("grid")).model.data
    assert data.inputs.shape == (80, 1024)
    assert data.inputs.max() == 16
    assert set((data.targets[..., LABEL] != NO_OBJECT).sum(axis=1)) == {1, 2, 3}
    for pixels, objects in zip(data.inputs.reshape(-1, 32, 32).copy(), data.targets, strict=True):
        boxes = objects[objects[:, LABEL] != NO_OBJECT, CORNERS].astype(int)
        assert np.array_equal(compute_iou(boxes[:, np.newaxis], boxes), np.eye(len(boxes)))
        for left, top, right, bottom in boxes:
            assert 8 <= right - left == bottom - top <= 14
            assert pixels[top:bottom, left:right].any()
            pixels[top:bottom, left:right] = 0
        assert not pixels.any()


def test_splits_share_no_handwritten_digit():
    run = Run(make_spec("grid").apply_patch({"data": {"validation_fraction": 0.1}}))
    digit_rows = np.concatenate(list(run.model.data._digit_rows.values()))
    assert len(set(digit_rows)) == len(digit_rows) > 1790
    assert run.status()["validation_iou"] is not None


@pytest.mark.parametrize("output", ["box", "grid"])
def test_targets_decode_to_the_true_boxes(output):
    model = Run(make_spec(output)).model
    evaluator = BatchedEvaluator(model.network, model.resolved_spec.examples, model.data.test)
    propagation = evaluator.propagation
    evaluator.chunks[0][0].record_copy(propagation.targets, out=propagation.output.a.value)
    scores = score_candidates(decode_outputs(evaluator), model.data.targets[model.data.test])
    assert scores == pytest.approx({"map": 1, "iou": 1}, abs=1e-5)


@pytest.mark.parametrize("output", ["box", "grid"])
def test_gradient_check_passes_and_saved_run_resumes_bit_for_bit(output, tmp_path):
    run = Run(make_spec(output))
    run.train(updates=4)
    assert run.gradient_check()["verdict"] == "agrees"
    run.save(tmp_path / "run.backprop")
    resumed = Run.load(tmp_path / "run.backprop")
    assert resumed.train(epochs=2) == run.train(epochs=2)
    assert resumed.model.network.parameters.tobytes() == run.model.network.parameters.tobytes()


@pytest.mark.parametrize(
    ("patch", "field"),
    [
        ({"data": {"name": "digits"}}, "network.output"),
        ({"network": {"output": "softmax"}}, "network.output"),
        ({"network": {"output": "box"}}, "data.objects"),
        ({"network": {"hidden": [{"units": 4}]}}, "network.hidden"),
        ({"network": {"hidden": []}}, "network.hidden"),
        ({"training": {"loss": "squared"}}, "training.loss"),
        ({"training": {"class_weights": "balanced"}}, "training.class_weights"),
    ],
)
def test_invalid_detector_names_the_field(patch, field):
    with pytest.raises(UserError) as error:
        Run(make_spec("grid").apply_patch(patch))
    assert error.value.field == field


def test_inapplicable_views_and_exports_say_so():
    run, computed_views = Run(make_spec("grid")), set()
    for name, view in get_views().items():
        try:
            view.compute_view(run, view.params())
        except UserError as error:
            assert error.message.key == "detection.errors.unsupported"
        else:
            computed_views.add(name)
    assert computed_views == {"detections", "filters", "scene_gallery"}
    for format_name in ("onnx", "numpy", "pytorch"):
        with pytest.raises(UserError, match="cannot be exported"):
            export_run(run, format_name)


def test_sliding_window_finds_digits_and_a_long_stride_misses_some():
    run = Run(get_detection_presets()["window"].apply_patch({"data": {"samples": 5000}}))
    run.train(epochs=3)
    fine, coarse = (measure_method(run, ScanOptions(stride=stride)) for stride in (3, 8))
    assert (fine["passes"], coarse["passes"]) == (8**2 + 7**2, 3**2 + 3**2)
    assert fine["map"] > 0.6 > coarse["map"]


def test_ready_spec_is_the_preset():
    path = Path(__file__).parents[2] / "examples" / "detection-yolo.json"
    assert Spec.model_validate(json.loads(path.read_text())) == get_detection_presets()["yolo"]
