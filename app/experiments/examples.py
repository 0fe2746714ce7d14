"""An example experiment for each of backpropagation's four drawbacks."""

from typing import Any

EXAMPLES: dict[str, dict[str, Any]] = {
    # Local minima: the smallest network that can represent XOR does not always learn it.
    "starts": {
        "spec": {
            "data": {"name": "xor_gate"},
            "network": {
                "hidden": [{"units": 2, "activation": "sigmoid"}],
                "init": {"kind": "uniform", "scale": 1},
            },
            "training": {
                "loss": "squared",
                "learning_rate": 2,
                "batch_size": "full",
                "shuffle": False,
            },
        },
        "seeds": 100,
        "epochs": 5000,
    },
    # Slow convergence: plain gradient descent is much slower than the other optimizers.
    "race": {
        "spec": {
            "data": {"name": "moons", "noise": 0.25},
            "network": {"hidden": [{"units": 6}]},
            "training": {"learning_rate": 0.003},
        },
        "vary": {
            "settings": [
                *({"training.optimizer": name} for name in ("sgd", "momentum", "rmsprop", "adam")),
                {"training.optimizer": "sgd", "training.schedule.kind": "adaptive"},
                {"training.optimizer": "levenberg_marquardt"},
            ]
        },
        "seeds": 15,
        "epochs": 150,
    },
    # Learning rate: a small one makes no progress, and a large one diverges.
    "sweep": {
        "spec": {
            "data": {"name": "bump"},
            "network": {"hidden": [{"units": 8}, {"units": 8}]},
        },
        "vary": {
            "training.learning_rate": [
                1e-5,
                3e-5,
                1e-4,
                3e-4,
                1e-3,
                3e-3,
                0.01,
                0.03,
                0.1,
                0.3,
                1,
                3,
            ]
        },
        "seeds": 9,
        "epochs": 150,
    },
    # Network size: a small network underfits, and a large one overfits.
    "grid": {
        "spec": {
            "data": {
                "name": "circle",
                "samples": 400,
                "test_fraction": 0.4,
                "validation_fraction": 0.4,
                "noise": 0.25,
            },
            "training": {"optimizer": "adam", "learning_rate": 0.01, "batch_size": "full"},
        },
        "vary": {"network.depth": [1, 2, 3, 4], "network.width": [1, 2, 4, 8, 16]},
        "seeds": 5,
        "epochs": 500,
    },
}
