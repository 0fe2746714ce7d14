"""50 updates with each optimizer against PyTorch, in float64."""

import numpy as np

from backprop_playground import Run
from backprop_playground.nn.optimizers import OPTIMIZERS
from benchmarks.timing import Measurement

UPDATES, BATCH, RATE, L1, L2 = 50, 10, 0.01, 0.001, 0.01
HIDDEN = [
    {"units": 6, "activation": "gelu"},
    {"units": 6, "activation": "tanh", "batch_norm": True, "shortcut": 1},
    {"units": 5, "activation": "leaky_relu"},
]


def _create_torch_optimizer(name, parameters):
    from torch import optim

    return {
        "sgd": lambda: optim.SGD(parameters, RATE),
        "momentum": lambda: optim.SGD(parameters, RATE, momentum=0.9),
        "nesterov": lambda: optim.SGD(parameters, RATE, momentum=0.9, nesterov=True),
        "adagrad": lambda: optim.Adagrad(parameters, RATE),
        "rmsprop": lambda: optim.RMSprop(parameters, RATE),
        "adam": lambda: optim.Adam(parameters, RATE),
    }[name]()


def _compute_max_difference(name, hidden):
    """Return the largest absolute parameter difference from PyTorch after `UPDATES` updates."""
    import torch

    from benchmarks.torch_reference import TorchReferenceModel

    training = {
        "optimizer": name,
        "learning_rate": RATE,
        "l1": L1,
        "l2": L2,
        "batch_size": BATCH,
        "shuffle": False,
        "precision": "float64",
    }
    run = Run({"data": {"name": "spirals"}, "network": {"hidden": hidden}, "training": training})
    reference = TorchReferenceModel(run)
    optimizer = _create_torch_optimizer(name, reference.parameters())
    inputs, targets = (
        torch.tensor(run.data["train"][key]).split(BATCH) for key in ("inputs", "targets")
    )
    for update in range(UPDATES):
        batch = update % len(inputs)
        loss = torch.nn.functional.cross_entropy(reference(inputs[batch]), targets[batch])
        for block in reference.blocks:
            loss = loss + L2 / 2 * block[0].weight.square().sum() + L1 * block[0].weight.abs().sum()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    run.train(updates=UPDATES)
    return max(
        np.abs(actual - expected.detach().numpy()).max()
        for actual, expected in reference.iter_parameter_pairs(run.weights)
    )


def run_suite(options):
    """Under batch normalization a bias has zero gradient and adaptive optimizers amplify each
    library's rounding error, so those measurements have no goal."""
    without_batch_norm = [layer | {"batch_norm": False} for layer in HIDDEN]
    for name in OPTIMIZERS:
        yield Measurement(
            f"Largest difference from PyTorch: {name}",
            _compute_max_difference(name, without_batch_norm),
            "",
            goal=1e-9,
        )
        yield Measurement(
            "The same with batch normalization", _compute_max_difference(name, HIDDEN), ""
        )
