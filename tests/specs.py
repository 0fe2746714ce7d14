"""Specs that several tests start from."""

from backprop_playground.data.built_in import BUILT_IN_DATASETS
from backprop_playground.schema.presets import PRESETS

MAZUR_SPEC = PRESETS["by_hand"].spec

# Uses every kind of state: sample order, masks, running statistics, Adam's moments, a schedule.
STATEFUL_SPEC = {
    "seed": 3,
    "data": {"name": "spirals", "samples": 62},
    "network": {
        "input_dropout": 0.1,
        "hidden": [
            {"units": 5, "activation": "gelu", "dropconnect": 0.2},
            {"units": 5, "activation": "relu", "dropout": 0.2, "batch_norm": True, "shortcut": 1},
        ],
    },
    "training": {
        "optimizer": "adam",
        "learning_rate": 0.01,
        "l1": 0.001,
        "l2": 0.01,
        "batch_size": 10,
        "schedule": {"kind": "cosine", "epochs": 40},
    },
}

DIVERGING_SPEC = {
    "data": {"name": "plane"},
    "network": {"hidden": [{"units": 4, "activation": "linear"}]},
    "training": {"learning_rate": 1},
}


def make_network(*units, **options):
    """Return a spec's `network` with one hidden layer for each of `units`."""
    return {"hidden": [{"units": count, **options} for count in units]}


def make_small_data(name, samples):
    """Return a spec's `data` for the built-in set `name`, with `samples` if it is generated."""
    is_generated = "samples" in BUILT_IN_DATASETS[name].spec_fields
    return {"name": name} | ({"samples": samples} if is_generated else {})


def list_field_paths(document, path=""):
    """Return the dotted path of every leaf field of a dumped spec."""
    if not isinstance(document, dict):
        return [path.lstrip(".")]
    return [
        leaf_path
        for name in document
        for leaf_path in list_field_paths(document[name], f"{path}.{name}")
    ]
