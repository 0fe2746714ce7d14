"""Specs that together cover every feature that the exports must support."""

import numpy as np

from backprop_playground import Run
from backprop_playground.data.encoding import FEATURES
from backprop_playground.data.table import InputColumn, Table
from backprop_playground.data.uploads import save_upload
from backprop_playground.nn.activations import ACTIVATIONS
from tests.specs import MAZUR_SPEC, STATEFUL_SPEC, make_network, make_small_data

# Terminates a string, docstring or line if it is inserted into code unescaped.
INJECTION_TEXT = 'a\'b"""\nraise SystemExit(7)  # {{ 1 }} \\ 中'


def build_mixed_table(task="classification", rows=40):
    """Build a table with large offsets, categories, NaN, a constant column and unsafe names."""
    rng = np.random.default_rng(0)
    inputs = np.column_stack(
        [
            1.7e9 + rng.normal(0, 30, rows),
            rng.integers(3, size=rows),
            rng.normal(5, 2, rows).round(1),
            np.full(rows, 2.0),
        ]
    )
    inputs[3, 1] = inputs[5, 2] = np.nan
    columns = (
        InputColumn("时间"),
        InputColumn(INJECTION_TEXT, ("007", INJECTION_TEXT, "红")),
        InputColumn("x"),
        InputColumn("one"),
    )
    if task == "regression":
        targets, classes = rng.normal(300, 50, (rows, 1)), None
    else:
        targets, classes = np.arange(rows) % 3, ("=1+1", INJECTION_TEXT, "是")
    return Table(inputs, targets, classes, columns, (INJECTION_TEXT,), standardize=True)


def _build_spec(data, network, **training):
    data = make_small_data(data, 42) if isinstance(data, str) else data
    return {"seed": 5, "data": data, "network": network, "training": training}


_CONV_LAYERS = [
    {"type": "conv", "filters": 3, "size": 3, "padding": 1, "batch_norm": True},
    {"type": "conv", "filters": 3, "padding": 1, "activation": "tanh", "shortcut": 1},
    {"type": "pool", "kind": "max", "size": 3, "stride": 2, "padding": 1},
    {"type": "conv", "filters": 2, "size": 2, "stride": 2, "padding": 1, "activation": "gelu"},
    {"type": "pool", "kind": "average", "size": 2, "stride": 1, "padding": 1},
    {"units": 5},
]
_CONV_DROPOUT_LAYERS = [
    {"type": "conv", "filters": 2, "dropconnect": 0.2, "dropout": 0.1, "activation": "tanh"},
    {"type": "pool", "dropout": 0.2},
]
_DIGITS = {"name": "digits", "test_fraction": 0.95}
_ALL_ACTIVATION_LAYERS = [
    {"units": 3, "activation": name, "slope": 1.5, "shortcut": min(index, 2) if index > 1 else 0}
    for index, name in enumerate(["tanh", *ACTIVATIONS])
]
_ALL_ACTIVATION_LAYERS[1]["shortcut"] = 1

SPECS = {
    "default": {"data": {"samples": 60}},
    "busy": STATEFUL_SPEC,
    "mazur": MAZUR_SPEC,
    "activations": _build_spec(
        {"name": "xor", "samples": 42, "features": list(FEATURES)},
        {
            "hidden": _ALL_ACTIVATION_LAYERS,
            "output": "tanh",
            "init": {"kind": "uniform", "bias": 0.1},
        },
        optimizer="momentum",
        learning_rate=0.003,
        shuffle=False,
    ),
    "perceptron": _build_spec("gaussians", {"hidden": [], "output": "step"}, batch_size=1),
    "step_above": _build_spec("moons", make_network(3) | {"output": "step"}, l2=0.01),
    "no_features": _build_spec({"name": "circle", "samples": 20, "features": []}, make_network(2)),
    "curve": _build_spec(
        "sine",
        make_network(4, activation="sine") | {"init": {"kind": "normal"}},
        optimizer="nesterov",
        schedule={"kind": "step", "epochs": 1},
    ),
    "iris": _build_spec(
        "iris",
        make_network(4, activation="relu", batch_norm=True) | {"init": {"kind": "he"}},
        loss="squared",
        optimizer="rmsprop",
        learning_rate=0.001,
        batch_size=37,
    ),
    "linear_classes": _build_spec(
        {"inputs": [[0], [1], [2], [3]], "targets": [0.5, 0.5, 2.5, 2.5]},
        {"hidden": [], "output": "linear", "init": {"kind": "zero"}},
        batch_size="full",
        target_loss=0.22,
    ),
    "table_classes": _build_spec(
        build_mixed_table(), make_network(4), optimizer="adagrad", l1=0.01
    ),
    "table_numbers": _build_spec(
        build_mixed_table("regression"), make_network(4), optimizer="adam"
    ),
    "pixels": _build_spec(_DIGITS, make_network(100)),
    "maps": _build_spec(_DIGITS, {"hidden": _CONV_LAYERS}, batch_size=32),
    "dropping_maps": _build_spec(_DIGITS, {"hidden": _CONV_DROPOUT_LAYERS, "input_dropout": 0.1}),
}


def create_trained_run(name, data_dir, precision="float32"):
    spec = SPECS[name]
    if isinstance(spec["data"], Table):
        spec = spec | {"data": {"name": save_upload(data_dir, spec["data"])}}
    run = Run(spec, data_dir)
    run.patch({"training": {"precision": precision}})
    run.train(epochs=3)
    return run


def get_input_rows(run):
    """Return up to 40 rows in user format: category names, and None for missing values."""
    data = run.model.data
    return [
        [
            None if np.isnan(cell) else column.categories[int(cell)] if column.categories else cell
            for cell, column in zip(row, data.encoding.columns, strict=True)
        ]
        for row in data.inputs[:40].tolist()
    ]


def execute_script(content):
    namespace = {"__name__": "exported"}
    exec(content, namespace)
    return namespace
