import numpy as np
import pytest

from backprop_playground import Run


@pytest.mark.parametrize("distance", [1.0, -4.0])
def test_double_moon_has_haykins_geometry(distance):
    train = Run({"data": {"name": "double_moon", "distance": distance}}).data["train"]
    upper, lower = (train["inputs"][train["targets"] == label] for label in (1, 0))
    for offsets in (upper, (10, -distance) - lower):
        radii = np.hypot(*offsets.T)
        assert 7 <= radii.min() < 7.5 and 12.5 < radii.max() <= 13
        assert 0 <= offsets[:, 1].min() < 1
