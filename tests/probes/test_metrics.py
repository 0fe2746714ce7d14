import numpy as np
import pytest
from sklearn import metrics

from tests.probes.view_helpers import compute_view, create_trained_run


@pytest.mark.parametrize("name", ["circle", "spirals"])
def test_confusion_matrix_and_mistakes_match_predictions(name):
    run = create_trained_run({"data": {"name": name}}, 4)
    result, mistakes = compute_view(run, "metrics"), compute_view(run, "mistakes")
    for split in ("train", "test"):
        labels = run.data[split]["targets"]
        _, predicted_classes = run.model.predict(run.data[split]["inputs"])
        assert result[split]["confusion"].tolist() == (
            metrics.confusion_matrix(labels, predicted_classes).tolist()
        )
        assert result[split]["accuracy"] == run.status()[f"{split}_accuracy"] < 1
        assert result[split]["recall"] == pytest.approx(
            metrics.recall_score(labels, predicted_classes, average=None)
        )
        assert mistakes[split].tolist() == (labels != predicted_classes).tolist()


def test_residuals_use_selected_target():
    inputs = np.linspace(-1, 1, 30)[:, np.newaxis]
    targets = np.hstack([inputs, 5 + inputs**2])
    data = {"task": "regression", "inputs": inputs.tolist(), "targets": targets.tolist()}
    run = create_trained_run({"data": data}, 20)
    result, predicted = compute_view(run, "metrics", output=1), run.predict(inputs)[:, 1]
    assert result["test"] is None
    assert result["train"]["residuals"] == pytest.approx(targets[:, 1] - predicted, abs=1e-5)
    assert [result["train"][name] for name in ("rmse", "mae", "r2")] == pytest.approx(
        [
            score(targets[:, 1], predicted)
            for score in (
                metrics.root_mean_squared_error,
                metrics.mean_absolute_error,
                metrics.r2_score,
            )
        ],
        rel=1e-4,
    )
