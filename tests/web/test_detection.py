"""A detector over REST."""

import pytest

from tests.training.test_detection import make_spec


@pytest.mark.parametrize("output", ["box", "grid"])
def test_detector_predicts_boxes_and_no_route_fails(client, output):
    status = client.post("/api/sessions", json=make_spec(output).model_dump()).json()
    session = f"/api/sessions/{status['id']}"
    status = client.post(f"{session}/steps", json={"epochs": 2}).json()
    assert 0 <= status["test_map"] <= 1
    assert status["test_accuracy"] is None

    inputs = client.get(f"{session}/data").json()["test"]["inputs"][:2]
    body = {"inputs": inputs, "min_score": 0, "max_iou": 1}
    first, _ = client.post(f"{session}/predict", json=body).json()["detections"]
    assert len(first) == (1 if output == "box" else 16)
    assert first[0]["score"] == max(detection["score"] for detection in first)
    left, top, right, bottom = first[0]["box"]
    assert 0 <= left < right <= 32
    assert 0 <= top < bottom <= 32
    assert ("key_points" in first[0]) == (output == "box")
    assert client.post(f"{session}/detection-scores").json()["passes"] == 1

    for route in ("trace", "gradient-check", "views/detections", "copy"):
        assert client.post(f"{session}/{route}").is_success, route
    for route in ("chain", "misread", "views/landscape", "views/feature_maps"):
        assert client.post(f"{session}/{route}").status_code == 422, route
    for route in ("boundary", "hint", "predictions.csv"):
        assert client.get(f"{session}/{route}").status_code == 422, route
