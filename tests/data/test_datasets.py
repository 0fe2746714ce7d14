import json

import numpy as np
import pytest
from sklearn import datasets

from backprop_playground import Run
from backprop_playground.data.built_in import BUILT_IN_DATASETS
from backprop_playground.data.encoding import FEATURES
from backprop_playground.data.thumbnails import build_thumbnail, get_thumbnails
from backprop_playground.schema.spec import Spec
from backprop_playground.text import UserError


def load_arrays(name, **options):
    data = Run({"data": {"name": name, **options}}).model.data
    return data.inputs, data.targets


@pytest.mark.parametrize("name", BUILT_IN_DATASETS)
def test_dataset_trains_and_is_independent_of_model_seed(name):
    run = Run({"data": {"name": name}})
    assert run.status()["train_loss"] > run.train(20)["train_loss"]
    other_run = Run({"seed": 5, "data": {"name": name}})
    assert np.array_equal(run.data["train"]["inputs"], other_run.data["train"]["inputs"])


@pytest.mark.parametrize("name", BUILT_IN_DATASETS)
def test_dataset_depends_only_on_declared_fields(name):
    def get_training_split(**overrides):
        # A parsed spec, like a stored one, can have fields that the data set ignores.
        return Run(Spec(data={"name": name, **overrides})).data["train"]

    changes = {
        "samples": 90,
        "noise": 0.5,
        "test_fraction": 0.2,
        "classes": 5,
        "bits": 3,
        "distance": -2.0,
    }
    effective_fields = {
        field
        for field, value in changes.items()
        if not all(
            map(
                np.array_equal,
                get_training_split().values(),
                get_training_split(**{field: value}).values(),
                strict=True,
            )
        )
    }
    assert effective_fields == set(BUILT_IN_DATASETS[name].spec_fields)


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer"])
def test_bundled_tables_match_scikit_learn_and_are_standardized(name):
    expected, data = getattr(datasets, f"load_{name}")(), Run({"data": {"name": name}}).model.data
    assert np.array_equal(data.inputs, expected.data)
    assert (
        np.array(data.classes)[data.targets].tolist()
        == expected.target_names[expected.target].tolist()
    )
    encoded = data.encoding(data.inputs[data.train])
    assert (encoded.mean(axis=0), encoded.std(axis=0)) == (
        pytest.approx(0, abs=1e-9),
        pytest.approx(1),
    )
    assert np.abs(np.bincount(data.targets[data.train]) - np.bincount(data.targets) / 2).max() <= 1


def test_generated_datasets_have_expected_geometry():
    points, labels = load_arrays("circle")
    radius = np.hypot(*points.T)
    assert radius[labels == 1].max() < 2.5 and 3.5 <= radius[labels == 0].min() < radius.max() <= 5
    points, labels = load_arrays("xor")
    assert np.abs(points).min() >= 0.3 and np.array_equal(labels, points.prod(axis=1) > 0)
    points, labels = load_arrays("gaussians", samples=20_000, noise=0.5)
    assert points[labels == 1].mean(axis=0) == pytest.approx(2, abs=0.06)
    assert points[labels == 0].var(axis=0) == pytest.approx(4, abs=0.2)
    points, targets = load_arrays("plane")
    assert targets[:, 0] == pytest.approx(points.sum(axis=1) / 10)
    points, labels = load_arrays("two_spirals")
    assert points[[0, 8, 97]] == pytest.approx(np.array([[0, 6.5], [6, 0], [0, -6.5]]))
    assert load_arrays("xor_gate")[1].tolist() == [0, 1, 1, 0]
    assert [load_arrays(name)[1].sum() for name in ("parity", "symmetry")] == [8, 8]


def test_encoding_supports_all_features_and_no_features():
    encoding = Run({"data": {"features": list(FEATURES)}}).model.data.encoding
    assert encoding(np.array([[2.0, 3.0]]))[0] == pytest.approx(
        [2, 3, 4, 9, 6, np.sin(2), np.sin(3)]
    )
    assert Run({"data": {"features": []}}).train(2)["train_accuracy"] == 0.5


def test_inline_data_is_used_in_order_with_sorted_classes():
    data = {
        "inputs": [[3], [1], [2], [0]],
        "targets": ["pear", "fig", "pear", "apple"],
        "test_fraction": 0.25,
    }
    run = Run({"data": data})
    assert run.data["classes"] == ("apple", "fig", "pear")
    assert run.data["train"]["inputs"].ravel().tolist() == [3, 1, 2]
    with pytest.raises(UserError, match="all numbers or all texts"):
        Run({"data": data | {"targets": ["a", 1, "b", 2]}})


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer"])
def test_precomputed_thumbnail_matches_dataset(name):
    """On failure, copy `expected` to app/data/bundled_thumbnails.json."""
    expected = json.dumps(build_thumbnail(BUILT_IN_DATASETS[name]))
    assert json.dumps(get_thumbnails()[name]) == expected
