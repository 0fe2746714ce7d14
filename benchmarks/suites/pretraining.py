"""RBM pre-training against the same CD-1 in PyTorch: agreement in float64, and CPU time."""

from time import process_time

import numpy as np

from backprop_playground import Run
from backprop_playground.nn.pretraining import WARMUP_EPOCHS, WARMUP_MOMENTUM
from benchmarks.timing import Measurement

TOLERANCE = 1e-9


def _create_run(units, epochs, precision):
    return Run(
        {
            "data": {"name": "digits", "test_fraction": 0.2},
            "network": {"hidden": [{"units": count, "activation": "sigmoid"} for count in units]},
            "training": {"precision": precision, "pretraining": {"epochs": epochs}},
        }
    )


def _pretrain_with_torch(run, use_autograd):
    """Return each hidden layer's (weights, biases), from the same random numbers as `run`.

    With `use_autograd` the changes are gradients of the free energy, an independent derivation.
    """
    import torch
    from torch.nn.functional import linear, softplus

    data, pretrainer = run.model.data, run.trainer.pretrainer
    config, dtype = pretrainer.config, getattr(torch, run.spec.training.precision)
    inputs, layers = torch.tensor(data.inputs / data.max_pixel_value, dtype=dtype), []
    for layer_index, layer in enumerate(run.weights[:-1]):
        weights, biases = torch.tensor(layer["weights"]), torch.tensor(layer["biases"])
        parameters = weights, biases, torch.zeros(inputs.shape[1], dtype=dtype)
        groups = [
            {"params": parameters[:1], "weight_decay": config.weight_decay},
            {"params": parameters[1:]},
        ]
        optimizer = torch.optim.SGD(groups, config.learning_rate, config.momentum)
        for epoch in range(config.epochs):
            for group in optimizer.param_groups:
                group["momentum"] = WARMUP_MOMENTUM if epoch < WARMUP_EPOCHS else config.momentum
            (rng,) = pretrainer.create_epoch_rngs(layer_index * config.epochs + epoch)
            for rows in torch.tensor(rng.permutation(data.train)).split(config.batch_size):
                v = inputs[rows]
                h = linear(v, weights, biases).sigmoid()
                sample = (h > torch.from_numpy(rng.random(h.T.shape)).T).to(dtype)
                v2 = linear(sample, weights.T, parameters[2]).sigmoid()
                if use_autograd:
                    w, b, c = leaves = [value.clone().requires_grad_() for value in parameters]
                    data_energy, model_energy = (
                        -x @ c - softplus(linear(x, w, b), threshold=100).sum(1) for x in (v, v2)
                    )
                    gradients = torch.autograd.grad((data_energy - model_energy).mean(), leaves)
                else:
                    h2 = linear(v2, weights, biases).sigmoid()
                    gradients = (h2.T @ v2 - h.T @ v) / len(v), (h2 - h).mean(0), (v2 - v).mean(0)
                for parameter, gradient in zip(parameters, gradients, strict=True):
                    parameter.grad = gradient
                optimizer.step()
        inputs = linear(inputs, weights, biases).sigmoid()
        layers.append((weights.numpy(), biases.numpy()))
    return layers


def _measure_cpu_milliseconds(function, *arguments):
    started = process_time()
    function(*arguments)
    return 1000 * (process_time() - started)


def run_suite(options):
    import torch

    torch.set_num_threads(1)
    run = _create_run((32, 24, 16), 8, "float64")
    expected = _pretrain_with_torch(run, use_autograd=True)
    run.pretrain()
    difference = max(
        np.abs(layer[name] - values).max()
        for layer, arrays in zip(run.weights, expected, strict=False)
        for name, values in zip(("weights", "biases"), arrays, strict=True)
    )
    yield Measurement("Largest difference from PyTorch: three RBMs", difference, "", goal=TOLERANCE)
    for units, epochs in ((64, 64, 64, 64), 20), ((500, 500, 2000), 2):
        run = _create_run(units, epochs, "float32")
        peer = _measure_cpu_milliseconds(_pretrain_with_torch, run, False)
        yield Measurement(
            f"Pre-training {'-'.join(map(str, units))} on the digits, {epochs} epochs a layer",
            _measure_cpu_milliseconds(run.pretrain),
            "ms",
            peer,
            "PyTorch",
        )
