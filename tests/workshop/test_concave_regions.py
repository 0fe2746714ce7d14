import numpy as np
import pytest

from backprop_playground import Run
from backprop_playground.text import UserError
from backprop_playground.workshop import Polygon, build_polygon_spec


def is_inside(vertices, points):
    """The even-odd rule."""
    x, y = points.T
    crossings = np.zeros(len(points), int)
    for (x0, y0), (x1, y1) in zip(vertices, np.roll(vertices, -1, 0), strict=True):
        if y0 != y1:
            crossings += ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
    return crossings % 2


def create_star(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(6, 17)
    angles = (np.arange(count) + rng.uniform(0, 0.5, count)) * 2 * np.pi / count
    radii = np.where(np.arange(count) == 0, 0.1, rng.uniform(1, 4, count))
    return (radii * [np.cos(angles), np.sin(angles)]).T[:: (-1) ** seed].tolist()


COMB = [[0, 0], [2, 0], [4, 0], [4, 3], [3, 3], [3, 1], [2, 1], [2, 3], [1, 3], [1, 1], [0, 1]]


@pytest.mark.parametrize("vertices", [COMB, *map(create_star, range(20))])
def test_network_is_active_exactly_inside_concave_polygon(vertices):
    run = Run(build_polygon_spec(Polygon(vertices=vertices, allow_concave=True)))
    points = np.random.default_rng(0).uniform(-4, 4, (1000, 2))
    assert len(run.spec.network.hidden) == 2
    assert run.predict(points)[:, 0].tolist() == is_inside(vertices, points).tolist()
    assert run.predict(vertices).all()
    assert run.status()["train_accuracy"] == 1


def test_concave_polygon_that_crosses_itself_is_rejected():
    vertices = [[0, 0], [4, 0], [4, 4], [2, -1], [0, 4]]
    with pytest.raises(UserError) as error:
        build_polygon_spec(Polygon(vertices=vertices, allow_concave=True))
    assert error.value.message.key == "workshop.errors.crossed"
