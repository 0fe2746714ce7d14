"""Mixtures of experts, the scaled tanh and Levenberg-Marquardt against PyTorch, in float64."""

import numpy as np

from backprop_playground import Run
from benchmarks.timing import Measurement

UPDATES, MARQUARDT_STEPS, RATE, EXPERTS = 50, 5, 0.1, 3
HIDDEN = [{"units": 4, "activation": "scaled_tanh"}] * 2


def _create_run(name, experts, optimizer):
    training = {"learning_rate": RATE, "batch_size": "full", "precision": "float64"}
    return Run(
        {
            "data": {"name": name, "samples": 100},
            "network": {"hidden": HIDDEN, "experts": experts},
            "training": training | {"optimizer": optimizer},
        }
    )


def _flatten_weights(run):
    return np.concatenate([array.ravel() for layer in run.weights for array in layer.values()])


def _split_layers(run, parameters):
    """Return (weights, biases) for each layer, as views of the flat tensor `parameters`."""
    arrays = [array for layer in run.weights for array in layer.values()]
    parts = parameters.split([array.size for array in arrays])
    tensors = [part.reshape(array.shape) for part, array in zip(parts, arrays, strict=True)]
    return list(zip(tensors[::2], tensors[1::2], strict=True))


def _compute_output_z(layers, a):
    for weights, biases in layers:
        z = a @ weights.T + biases
        a = 1.7159 * (2 * z / 3).tanh()
    return z


def _compute_mixture_loss(run, parameters, inputs, targets):
    import torch

    *layers, gate = _split_layers(run, parameters)
    likelihoods = []
    for index in range(EXPERTS):
        expert = [[tensor.chunk(EXPERTS)[index] for tensor in layer] for layer in layers]
        z = _compute_output_z(expert, inputs)
        if not run.data["classes"]:
            likelihoods.append((-(targets - z).square().sum(1) / 2).exp())
        elif z.shape[1] == 1:
            likelihoods.append((z[:, 0] * (2 * targets - 1)).sigmoid())
        else:
            likelihoods.append(z.softmax(1)[range(len(z)), targets])
    gate_outputs = _compute_output_z([gate], inputs).softmax(1)
    return -(gate_outputs * torch.stack(likelihoods, 1)).sum(1).log().mean()


def _load_tensors(run):
    import torch

    train = run.data["train"]
    return map(torch.tensor, (_flatten_weights(run), train["inputs"], train["targets"]))


def _compare_mixture(name):
    import torch

    run = _create_run(name, EXPERTS, "sgd")
    parameters, inputs, targets = _load_tensors(run)
    compute_gradient = torch.func.grad(_compute_mixture_loss, 1)
    for _ in range(UPDATES):
        parameters = parameters - RATE * compute_gradient(run, parameters, inputs, targets)
    run.train(UPDATES)
    return np.abs(_flatten_weights(run) - parameters.numpy()).max()


def _compare_marquardt():
    import torch

    run, damping = _create_run("sine", 1, "levenberg_marquardt"), 0.001
    parameters, inputs, targets = _load_tensors(run)

    def compute_errors(values):
        return (targets - _compute_output_z(_split_layers(run, values), inputs)).ravel()

    for _ in range(MARQUARDT_STEPS):
        errors, jacobian = (
            compute_errors(parameters),
            -torch.func.jacrev(compute_errors)(parameters),
        )
        while True:
            matrix = jacobian.T @ jacobian + damping * torch.eye(len(parameters), dtype=float)
            candidate = parameters + torch.linalg.solve(matrix, jacobian.T @ errors)
            if compute_errors(candidate).norm() < errors.norm():
                break
            damping *= 10
        parameters, damping = candidate, damping / 10
    run.train(MARQUARDT_STEPS)
    return np.abs(_flatten_weights(run) - parameters.numpy()).max()


def run_suite(options):
    for name in ("xor", "spirals", "sine"):
        label = f"Largest difference from PyTorch: a mixture of experts on {name}"
        yield Measurement(label, _compare_mixture(name), "", goal=1e-9)
    label = "Largest difference from PyTorch: levenberg_marquardt"
    yield Measurement(label, _compare_marquardt(), "", goal=1e-9)
