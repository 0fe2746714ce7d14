"""Convolution, pooling, batch normalization and shortcuts against PyTorch, in float64."""

import numpy as np

from backprop_playground import Run
from backprop_playground.nn.propagation import Propagation
from backprop_playground.training.weights import to_public_arrays
from benchmarks.timing import Measurement
from tests.nn.image_specs import IMAGE_LAYER_CASES

TOLERANCE = 1e-10
UPDATES, BATCH = 5, 16


def _compute_max_difference(hidden):
    """Compare weight and input gradients, trained weights and outputs with PyTorch's."""
    import torch
    from torch.nn.functional import cross_entropy

    from benchmarks.torch_reference import TorchReferenceModel

    training = {"optimizer": "momentum", "batch_size": BATCH, "shuffle": False}
    run = Run(
        {
            "data": {"name": "digits"},
            # With a bias, blank areas give equal positive activations, which tests max-pool ties.
            "network": {"hidden": hidden, "init": {"bias": 0.1}},
            "training": training | {"precision": "float64"},
        }
    )
    data, network, reference = run.model.data, run.model.network, TorchReferenceModel(run)
    pixels = torch.tensor(data.inputs / data.max_pixel_value).reshape(-1, *data.image_shape)
    labels = torch.tensor(data.targets)
    optimizer = torch.optim.SGD(reference.parameters(), run.spec.training.learning_rate, 0.9)
    for rows in data.train[: UPDATES * BATCH].reshape(UPDATES, BATCH):
        optimizer.zero_grad()
        cross_entropy(reference(pixels[rows]), labels[rows]).backward()
        optimizer.step()
    run.train(updates=UPDATES)
    pairs = list(reference.iter_parameter_pairs(run.weights))

    rows = data.test[:BATCH]
    propagation = Propagation(network, BATCH, input_requires_grad=True)
    run.model.resolved_spec.examples.create_loader(propagation.block)(rows)
    propagation.forward.run()
    propagation.backward.run()
    optimizer.zero_grad()
    batch_pixels = pixels[rows].requires_grad_()
    z = reference.eval()(batch_pixels)
    cross_entropy(z, labels[rows], reduction="sum").backward()
    gradients = to_public_arrays(
        network.split_by_layer(-propagation.negative_gradient), network.architecture.weight_shapes
    )
    pairs += [
        (actual, expected.grad) for actual, expected in reference.iter_parameter_pairs(gradients)
    ]
    pairs += [
        (propagation.output.z.value.T, z),
        (-propagation.inputs.error.T, batch_pixels.grad.flatten(1)),
    ]
    return max(np.abs(actual - expected.detach().numpy()).max() for actual, expected in pairs)


def run_suite(options):
    for name, hidden in IMAGE_LAYER_CASES.items():
        difference = _compute_max_difference(hidden)
        yield Measurement(
            f"Largest difference from PyTorch: {name}", difference, "", goal=TOLERANCE
        )
