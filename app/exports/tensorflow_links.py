"""Converts TensorFlow Playground links to equivalent specs. The random numbers differ."""

import zlib
from collections.abc import Mapping
from itertools import chain
from math import nan
from typing import Any

from ..schema.network import MAX_LAYERS, MAX_UNITS
from ..text import UserError

_HOST = "playground.tensorflow.org"
_DEFAULTS = {
    "problem": "classification",
    "dataset": "circle",
    "regDataset": "reg-plane",
    "networkShape": "4,2",
    "activation": "tanh",
    "regularization": "none",
    "learningRate": "0.03",
    "regularizationRate": "0",
    "batchSize": "10",
    "noise": "0",
    "percTrainData": "50",
    "seed": "",
    "x": "true",
    "y": "true",
    **dict.fromkeys(("xSquared", "ySquared", "xTimesY", "sinX", "sinY", "cosX", "cosY"), "false"),
    **dict.fromkeys(("showTestData", "discretize", "initZero", "hideText"), "false"),
}
_FEATURES = {
    "x": "x1",
    "y": "x2",
    "xSquared": "x1_squared",
    "ySquared": "x2_squared",
    "xTimesY": "x1_x2",
    "sinX": "sin_x1",
    "sinY": "sin_x2",
}
# Problem -> (URL key of the data set, data set names, sample count, output activation).
_PROBLEMS = {
    "classification": (
        "dataset",
        {"circle": "circle", "xor": "xor", "gauss": "gaussians", "spiral": "spiral"},
        500,
        "tanh",
    ),
    "regression": ("regDataset", {"reg-plane": "plane", "reg-gauss": "cones"}, 1200, "linear"),
}
_ACTIVATIONS = {name: name for name in ("tanh", "relu", "sigmoid", "linear")}
_PENALTIES = {"none": None, "L1": "l1", "L2": "l2"}
_CONTROLS = {
    "playButton": ["play"],
    "stepButton": ["step"],
    "resetButton": ["reset", "seed"],
    "learningRate": ["training.learning_rate"],
    "activation": ["network.hidden.activation"],
    "regularizationRate": ["training.l1", "training.l2"],
    "dataset": ["data.name", "data.upload", "data.draw"],
    "percTrainData": ["data.test_fraction"],
    "noise": ["data.noise"],
    "batchSize": ["training.batch_size"],
    "numHiddenLayers": ["network.hidden.layers"],
    "showTestData": ["show_test"],
    "discretize": ["discretize"],
} | {
    tensorflow_name: [f"data.features.{local_name}"]
    for tensorflow_name, local_name in _FEATURES.items()
}


class _LinkParameters:
    def __init__(self, parameters: Mapping[str, str]) -> None:
        # An empty value is treated as absent, but an empty networkShape means no hidden layers.
        explicit_values = {
            key: text for key, text in parameters.items() if text or key == "networkShape"
        }
        self.values = _DEFAULTS | explicit_values

    def is_enabled(self, key: str) -> bool:
        return self.values[key] != "false"

    def get_choice[Value](self, key: str, choices: Mapping[str, Value]) -> Value:
        if self.values[key] not in choices:
            raise UserError("errors.invalid.literal_error", field=key, expected=", ".join(choices))
        return choices[self.values[key]]

    def get_number(self, key: str, minimum: int, maximum: int) -> float:
        return _parse_number(key, self.values[key], minimum, maximum)

    def get_layer_sizes(self) -> list[int]:
        sizes = [size for size in self.values["networkShape"].split(",") if size]
        if len(sizes) > MAX_LAYERS:
            raise UserError("errors.invalid.too_long", field="networkShape", max_length=MAX_LAYERS)
        return [int(_parse_number("networkShape", size, 1, MAX_UNITS)) for size in sizes]


def _parse_number(key: str, text: str, minimum: int, maximum: int) -> float:
    try:
        value = float(text)
    except ValueError:
        value = nan
    if not minimum <= value <= maximum:
        raise UserError("sharing.errors.link_number", field=key, least=minimum, most=maximum)
    return value


def _build_spec(link_parameters: _LinkParameters) -> dict[str, Any]:
    key, dataset_names, sample_count, output = link_parameters.get_choice("problem", _PROBLEMS)
    seed = zlib.crc32(link_parameters.values["seed"].encode(errors="replace"))
    noise = link_parameters.get_number("noise", 0, 1_000_000)
    activation = link_parameters.get_choice("activation", _ACTIVATIONS)
    penalty = link_parameters.get_choice("regularization", _PENALTIES)
    return {
        "seed": seed,
        "data": {
            "name": link_parameters.get_choice(key, dataset_names),
            "seed": seed,
            "samples": sample_count,
            "noise": (50 if noise > 80 else noise) / 100,
            "test_fraction": (100 - link_parameters.get_number("percTrainData", 5, 100)) / 100,
            "features": [
                local_name
                for tensorflow_name, local_name in _FEATURES.items()
                if link_parameters.is_enabled(tensorflow_name)
            ],
        },
        "network": {
            "hidden": [
                {"units": units, "activation": activation}
                for units in link_parameters.get_layer_sizes()
            ],
            "output": output,
            "init": {"kind": "zero", "bias": 0}
            if link_parameters.is_enabled("initZero")
            else {"kind": "uniform", "scale": 0.5, "bias": 0.1},
        },
        "training": {
            "loss": "squared",
            "optimizer": "sgd",
            "learning_rate": link_parameters.get_number("learningRate", 0, 1_000_000),
            "batch_size": int(link_parameters.get_number("batchSize", 1, 1_000_000)),
            "shuffle": False,
            **(
                {penalty: link_parameters.get_number("regularizationRate", 0, 1000)}
                if penalty
                else {}
            ),
        },
    }


def _get_hidden_controls(link_parameters: _LinkParameters) -> list[str]:
    # These two menus have no equivalent here, so hide the controls of their unselected options.
    penalty, problem = (
        link_parameters.get_choice("regularization", _PENALTIES),
        link_parameters.values["problem"],
    )
    controls = _CONTROLS | {
        "regularization": [f"training.{name}" for name in ("l1", "l2") if name != penalty],
        "problem": [f"data.name.{name}" for name in _PROBLEMS if name != problem],
    }
    hidden = (
        local_name
        for key, local_name in controls.items()
        if link_parameters.values.get(f"{key}_hide") == "true"
    )
    return list(dict.fromkeys(chain(*hidden)))


def is_tensorflow_link(address: str, parameters: Mapping[str, str]) -> bool:
    return _HOST in address or any(key in _DEFAULTS or key.endswith("_hide") for key in parameters)


def convert_link(parameters: Mapping[str, str]) -> dict[str, Any]:
    """Convert the URL `parameters` to the fields of a `Link`."""
    link_parameters = _LinkParameters(parameters)
    return {
        "source": "tensorflow_playground",
        "spec": _build_spec(link_parameters),
        "hidden": _get_hidden_controls(link_parameters),
        "display": {
            "show_test": link_parameters.is_enabled("showTestData"),
            "discretize": link_parameters.is_enabled("discretize"),
        },
    }
