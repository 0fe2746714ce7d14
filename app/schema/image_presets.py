"""The networks that the Images page offers."""

from typing import Any

from .fields import parse_model
from .network import ImageNetworkSpec
from .spec import Spec

Layers = list[dict[str, Any]]


def _make_dense_layers(*units: int) -> Layers:
    return [{"units": count, "activation": "relu"} for count in units]


def _make_conv_layer(
    filters: int, size: int, padding: int = 0, **options: object
) -> dict[str, Any]:
    return {"type": "conv", "filters": filters, "size": size, "padding": padding, **options}


def _make_pool_layer(size: int = 2, padding: int = 0) -> dict[str, Any]:
    return {"type": "pool", "size": size, "stride": 2, "padding": padding}


def _make_lenet_layers(is_small: bool) -> Layers:
    if is_small:
        return [
            _make_conv_layer(8, 3, 1),
            _make_pool_layer(),
            _make_conv_layer(16, 3, 1),
            _make_pool_layer(),
            *_make_dense_layers(64),
        ]
    return [
        _make_conv_layer(6, 5, 2),
        _make_pool_layer(),
        _make_conv_layer(16, 5),
        _make_pool_layer(),
        *_make_dense_layers(120, 84),
    ]


def _make_deep_layers(is_small: bool, shortcut: int) -> Layers:
    """Return eight two-layer blocks: a depth at which training without shortcuts is slower."""
    stem = [
        _make_conv_layer(8, 3, 1) if is_small else _make_conv_layer(8, 5, 2, stride=2),
        _make_pool_layer(),
    ]
    block = [
        _make_conv_layer(8, 3, 1, batch_norm=True),
        _make_conv_layer(8, 3, 1, batch_norm=True, shortcut=shortcut),
    ]
    return stem + block * 8


def get_image_presets(dataset_name: str) -> dict[str, Spec]:
    """Return the presets, sized for the images of `dataset_name`."""
    is_small = dataset_name == "digits"
    # Each shortcut adds variance, so He initialization would grow the activations block by block.
    initializers = {"linear": "zero", "residual": "xavier", "plain": "xavier"}
    initializers |= {"rbm": "xavier", "deep_sigmoid": "xavier"}
    sigmoid_layers = [{"units": 64 if is_small else 256, "activation": "sigmoid"}] * 4
    networks = {
        "linear": ([], 0.05),
        "one_hidden": (_make_dense_layers(64), 0.05),
        "wide": (_make_dense_layers(800, 800), 0.02 if is_small else 0.05),
        "lenet": (_make_lenet_layers(is_small), 0.02 if is_small else 0.03),
        "residual": (_make_deep_layers(is_small, 2), 0.005),
        "plain": (_make_deep_layers(is_small, 0), 0.005),
        "rbm": (sigmoid_layers, 0.1),
        "deep_sigmoid": (sigmoid_layers, 0.1),
    }
    training_overrides: dict[str, dict[str, Any]] = {
        "rbm": {"optimizer": "sgd", "pretraining": {"epochs": 20 if is_small else 2}},
        "deep_sigmoid": {"optimizer": "sgd"},
    }
    return {
        name: parse_model(
            Spec,
            {
                "data": {"name": dataset_name} | ({"test_fraction": 0.2} if is_small else {}),
                "network": {"hidden": hidden, "init": {"kind": initializers.get(name, "he")}},
                "training": {
                    "optimizer": "momentum",
                    "learning_rate": rate,
                    "batch_size": 32 if is_small else 128 if name == "wide" else 64,
                }
                | training_overrides.get(name, {}),
            },
        )
        for name, (hidden, rate) in networks.items()
    }


def get_reference_networks() -> dict[str, ImageNetworkSpec]:
    """Return networks shown for their sizes only. AlexNet is the single-tower variant."""
    shared_layers = [
        _make_conv_layer(384, 3, 1),
        _make_conv_layer(384, 3, 1),
        _make_conv_layer(256, 3, 1),
        _make_pool_layer(3),
        *_make_dense_layers(4096, 4096),
    ]
    stems = {
        "alexnet": (
            227,
            [
                _make_conv_layer(96, 11, stride=4),
                _make_pool_layer(3),
                _make_conv_layer(256, 5, 2),
                _make_pool_layer(3),
            ],
        ),
        "zfnet": (
            224,
            [
                _make_conv_layer(96, 7, 1, stride=2),
                _make_pool_layer(3, 1),
                _make_conv_layer(256, 5, stride=2),
                _make_pool_layer(3, 1),
            ],
        ),
    }
    return {
        name: parse_model(
            ImageNetworkSpec,
            {"channels": 3, "side": side, "hidden": stem + shared_layers, "classes": 1000},
        )
        for name, (side, stem) in stems.items()
    }
