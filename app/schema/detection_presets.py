"""The three methods that the detection page offers."""

from typing import Any

from .fields import parse_model
from .spec import Spec

_POOL = {"type": "pool"}


def _make_conv_layer(filters: int) -> dict[str, Any]:
    return {"type": "conv", "filters": filters, "size": 3, "padding": 1, "batch_norm": True}


def _make_spec(data: dict[str, Any], hidden: list[Any], output: str) -> Spec:
    return parse_model(
        Spec,
        {
            "data": {"samples": 5000, "test_fraction": 0.2} | data,
            "network": {"hidden": hidden, "output": output},
            "training": {
                "optimizer": "adam",
                "learning_rate": 0.005,
                "batch_size": 32,
                "schedule": {"kind": "step", "epochs": 4},
            },
        },
    )


def get_detection_presets() -> dict[str, Spec]:
    stem = [layer for filters in (8, 16, 32) for layer in (_make_conv_layer(filters), _POOL)]
    top, dense = _make_conv_layer(64), {"units": 64, "activation": "relu", "batch_norm": True}
    return {
        "localization": _make_spec(
            {"name": "digit_scenes", "objects": 1}, [*stem, _make_conv_layer(32), dense], "box"
        ).apply_patch({"training": {"learning_rate": 0.003, "batch_size": 16}}),
        "window": _make_spec(
            {"name": "digit_windows", "samples": 20_000},
            [_make_conv_layer(16), _POOL, _make_conv_layer(32), _POOL, dense],
            "softmax",
        ),
        "yolo": _make_spec({"name": "digit_scenes"}, [*stem, top], "grid"),
    }
