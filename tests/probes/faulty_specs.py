"""Specs with one training problem each: (fault, spec, epochs until it is detectable)."""

from tests.specs import DIVERGING_SPEC, make_network


def _build_init_patch(**init):
    return {"init": init}


FAULTY_SPECS = {
    "diverged": ("rate_high", DIVERGING_SPEC, 5),
    "oscillating": ("rate_high", {"training": {"learning_rate": 10}}, 20),
    "oscillating adam": ("rate_high", {"training": {"learning_rate": 1, "optimizer": "adam"}}, 30),
    "rate times l2": ("penalty", {"training": {"learning_rate": 0.1, "l2": 30}}, 60),
    "low rate": ("rate_low", {"training": {"learning_rate": 0.0001}}, 40),
    "low rate adam": ("rate_low", {"training": {"learning_rate": 1e-5, "optimizer": "adam"}}, 40),
    "zero rate": ("rate_low", {"training": {"learning_rate": 0}}, 40),
    "dead": (
        "dead",
        {"network": make_network(6, 6, activation="relu") | _build_init_patch(bias=-5)},
        30,
    ),
    "saturated": (
        "saturated",
        {"network": make_network(6, 6) | _build_init_patch(kind="normal", scale=30)},
        40,
    ),
    "zero start": ("symmetric", {"network": _build_init_patch(kind="zero")}, 20),
    "equal start": ("symmetric", {"network": _build_init_patch(kind="zero", bias=0.5)}, 20),
    "no hidden layer": ("linear", {"network": make_network()}, 40),
    "linear layers": ("linear", {"network": make_network(6, 6, activation="linear")}, 40),
    "perceptron": (
        "linear",
        {
            "data": {"name": "xor_gate"},
            "network": make_network() | {"output": "step"},
            "training": {"batch_size": 1, "learning_rate": 0.3},
        },
        200,
    ),
    "line through a bump": ("linear", {"data": {"name": "bump"}, "network": make_network()}, 60),
    "l2": ("penalty", {"training": {"l2": 0.3}}, 40),
    "l1": ("penalty", {"training": {"l1": 0.1}}, 40),
    "deep sigmoid": ("vanishing", {"network": make_network(*[8] * 6, activation="sigmoid")}, 30),
    "memorizing": (
        "overfitting",
        {
            "data": {"name": "gaussians", "noise": 0.8, "samples": 200, "test_fraction": 0.75},
            "network": make_network(16, 16),
            "training": {"optimizer": "adam", "learning_rate": 0.01},
        },
        200,
    ),
}
