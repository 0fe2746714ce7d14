"""The tabular data sets bundled with scikit-learn."""

from functools import cache

import numpy as np

from .sklearn_import import import_sklearn_datasets
from .table import InputColumn, Table

_NUCLEUS_FEATURES = (
    "radius",
    "texture",
    "perimeter",
    "area",
    "smoothness",
    "compactness",
    "concavity",
    "concave points",
    "symmetry",
    "fractal dimension",
)
_COLUMN_NAMES = {
    "iris": ("sepal length", "sepal width", "petal length", "petal width"),
    "wine": (
        "alcohol",
        "malic acid",
        "ash",
        "ash alkalinity",
        "magnesium",
        "total phenols",
        "flavanoids",
        "other phenols",
        "proanthocyanins",
        "colour intensity",
        "hue",
        "OD280/OD315",
        "proline",
    ),
    "breast_cancer": tuple(
        template.format(feature)
        for template in ("mean {}", "{} error", "worst {}")
        for feature in _NUCLEUS_FEATURES
    ),
}


@cache
def load_bundled_table(name: str) -> Table:
    """Load `sklearn.datasets.load_<name>`, with classes sorted by name."""
    bunch = getattr(import_sklearn_datasets(), f"load_{name}")()
    classes, targets = np.unique(bunch.target_names[bunch.target], return_inverse=True)
    return Table(
        bunch.data,
        targets,
        tuple(classes.tolist()),
        tuple(map(InputColumn, _COLUMN_NAMES[name])),
        ("class",),
        standardize=True,
    )
