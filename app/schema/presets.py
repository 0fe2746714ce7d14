"""Preset specs that succeed, or that fail instructively. The catalogue has their descriptions."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Preset:
    is_recommended: bool
    epochs_per_second: (
        int  # Playback speed that shows the result in a few seconds; 0 opens the microscope.
    )
    spec: dict[str, Any]


def _make_hidden_layers(*units: int, **options: object) -> list[dict[str, object]]:
    return [{"units": count, **options} for count in units]


PRESETS = {
    "circle": Preset(True, 20, {}),
    "spiral": Preset(
        True,
        100,
        {
            "data": {"name": "spiral", "samples": 1000, "test_fraction": 0.2},
            "network": {"hidden": _make_hidden_layers(10, 10, 8)},
            "training": {
                "optimizer": "adam",
                "learning_rate": 0.003,
                "batch_size": 30,
                "l2": 0.0003,
            },
        },
    ),
    "features": Preset(
        True,
        10,
        {
            "data": {"features": ["x1_squared", "x2_squared"]},
            "network": {"hidden": []},
        },
    ),
    "xor_gate": Preset(
        True,
        100,
        {
            "data": {"name": "xor_gate"},
            "network": {"hidden": _make_hidden_layers(4)},
            "training": {"learning_rate": 0.5, "batch_size": "full"},
        },
    ),
    "classes": Preset(
        True,
        20,
        {
            "data": {"name": "spirals"},
            "network": {"hidden": _make_hidden_layers(8, 8)},
            "training": {"learning_rate": 0.05},
        },
    ),
    "curve": Preset(
        True,
        100,
        {
            "data": {"name": "sine", "samples": 200, "noise": 0.1},
            "network": {"hidden": _make_hidden_layers(8)},
            "training": {"optimizer": "adam", "learning_rate": 0.03},
        },
    ),
    "iris": Preset(
        True,
        20,
        {
            "data": {"name": "iris", "test_fraction": 0.3},
            "network": {"hidden": _make_hidden_layers(5)},
            "training": {"l2": 0.003},
        },
    ),
    "residual": Preset(
        True,
        10,
        {
            "network": {
                "hidden": _make_hidden_layers(6) + _make_hidden_layers(*[6] * 7, shortcut=1)
            },
            "training": {"learning_rate": 0.01},
        },
    ),
    "experts": Preset(
        True,
        5,
        {
            "data": {"name": "xor"},
            "network": {"hidden": [], "experts": 2},
            "training": {"optimizer": "adam"},
        },
    ),
    "by_hand": Preset(
        True,
        0,
        {
            "data": {"task": "regression", "inputs": [[0.05, 0.10]], "targets": [[0.01, 0.99]]},
            "network": {
                "hidden": _make_hidden_layers(2, activation="sigmoid"),
                "output": "sigmoid",
                "weights": {
                    "layers": [
                        {"weights": [[0.15, 0.20], [0.25, 0.30]], "biases": [0.35, 0.35]},
                        {"weights": [[0.40, 0.45], [0.50, 0.55]], "biases": [0.60, 0.60]},
                    ]
                },
            },
            "training": {"loss": "squared", "learning_rate": 0.5, "precision": "float64"},
        },
    ),
    "one_neuron_xor": Preset(False, 10, {"data": {"name": "xor"}, "network": {"hidden": []}}),
    "huge_rate": Preset(False, 10, {"training": {"learning_rate": 10}}),
    "tiny_rate": Preset(False, 40, {"training": {"learning_rate": 0.00001}}),
    "zero_start": Preset(False, 20, {"network": {"init": {"kind": "zero"}}}),
    "vanishing": Preset(
        False,
        40,
        {
            "network": {
                "hidden": _make_hidden_layers(*[6] * 8, activation="sigmoid"),
                "init": {"kind": "uniform"},
            },
        },
    ),
    "linear": Preset(
        False, 20, {"network": {"hidden": _make_hidden_layers(6, 6, 6, activation="linear")}}
    ),
    "overfit": Preset(
        False,
        100,
        {
            "data": {"name": "gaussians", "samples": 200, "noise": 0.8, "test_fraction": 0.7},
            "network": {
                "hidden": _make_hidden_layers(10, 10, 10, activation="relu"),
                "init": {"kind": "he"},
            },
            "training": {"optimizer": "adam", "learning_rate": 0.01},
        },
    ),
    "penalty": Preset(False, 20, {"training": {"l2": 0.3}}),
}
