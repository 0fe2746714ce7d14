"""A PyTorch reference implementation of a run's network, initialized with the same weights."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from backprop_playground.nn.detection import COORDINATE_WEIGHT
from backprop_playground.nn.propagation import Propagation

DEFAULT_THREAD_COUNT = torch.get_num_threads()
_ACTIVATIONS = {
    "relu": nn.ReLU,
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
    "leaky_relu": nn.LeakyReLU,
    "gelu": lambda: nn.GELU("tanh"),
    "linear": nn.Identity,
}
_PARAMETER_LOCATIONS = {
    "weights": (0, "weight"),
    "biases": (0, "bias"),
    "gamma": (1, "weight"),
    "beta": (1, "bias"),
    "mean": (1, "running_mean"),
    "variance": (1, "running_var"),
}
_GRID_OUTPUT = {"type": "conv", "size": 1, "stride": 1, "padding": 0}


def _build_block(layer, arrays):
    if layer["type"] == "pool":
        pool = nn.MaxPool2d if layer["kind"] == "max" else nn.AvgPool2d
        return nn.Sequential(pool(layer["size"], layer["stride"], layer["padding"]))
    units, input_count = arrays["weights"].shape[:2]
    if layer["type"] == "conv":
        linear_module = nn.Conv2d(
            input_count, units, layer["size"], layer["stride"], layer["padding"]
        )
        norm = nn.BatchNorm2d
    else:
        linear_module, norm = nn.Linear(input_count, units), nn.BatchNorm1d
    norms = [norm(units)] if layer.get("batch_norm") else []
    return nn.Sequential(linear_module, *norms, _ACTIVATIONS[layer["activation"]]())


class TorchReferenceModel(nn.Module):
    """Returns the output layer's z. Dropout is omitted because the masks would differ."""

    def __init__(self, run):
        super().__init__()
        self.specs = [*run.spec.network.model_dump()["hidden"]]
        is_grid = run.spec.network.output == "grid"
        self.specs.append(
            (_GRID_OUTPUT if is_grid else {"type": "dense"}) | {"activation": "linear"}
        )
        self.blocks = nn.ModuleList(map(_build_block, self.specs, run.weights, strict=True))
        self.to(getattr(torch, run.spec.training.precision))
        with torch.no_grad():
            for array_value, tensor in self.iter_parameter_pairs(run.weights):
                tensor.copy_(torch.from_numpy(array_value))

    def iter_parameter_pairs(self, layers):
        """Yield (array, matching tensor) for `layers`, which has the form of `Run.weights`."""
        for block, arrays in zip(self.blocks, layers, strict=True):
            for name, array in arrays.items():
                index, attribute = _PARAMETER_LOCATIONS[name]
                yield array, getattr(block[index], attribute)

    def forward(self, x):
        inputs = []
        for spec, block in zip(self.specs, self.blocks, strict=True):
            inputs.append(x.flatten(1) if spec["type"] == "dense" else x)
            x = block(inputs[-1])
            if spec.get("shortcut"):
                x = x + inputs[-spec["shortcut"]]
        return x


def compute_grid_loss(z, y):
    """Return the mean loss of a `grid` output. `z` and `y` are (samples, channels, ...)."""
    confidence = functional.binary_cross_entropy_with_logits(z[:, 0], y[:, 0], reduction="sum")
    coordinates = (z[:, 1:5].sigmoid() - y[:, 1:5]).square().sum(1)
    classes = functional.cross_entropy(z[:, 5:], y[:, 5:], reduction="none")
    return (confidence + (y[:, 0] * (COORDINATE_WEIGHT * coordinates + classes)).sum()) / len(z)


def _load_grid_targets(run, rows):
    propagation = Propagation(run.model.network, len(rows))
    run.model.resolved_spec.examples.create_loader(propagation.block)(rows)
    return propagation.targets.T.reshape(-1, *run.model.network.architecture.shapes[-1]).copy()


def create_torch_trainer(run, updates, thread_count):
    """Return a standard PyTorch training loop over images preloaded as float32."""
    reference, data, training = TorchReferenceModel(run), run.model.data, run.spec.training
    if training.optimizer == "adam":
        optimizer = torch.optim.Adam(reference.parameters(), training.learning_rate)
    else:
        optimizer = torch.optim.SGD(
            reference.parameters(), training.learning_rate, training.momentum
        )
    rows = data.train[: updates * training.batch_size]
    pixels = torch.from_numpy(data.inputs[rows] / np.float32(data.max_pixel_value))
    pixels, is_grid = pixels.reshape(-1, *data.image_shape), run.spec.network.output == "grid"
    targets = torch.from_numpy(_load_grid_targets(run, rows) if is_grid else data.targets[rows])
    compute_loss = compute_grid_loss if is_grid else functional.cross_entropy

    def train_batches():
        torch.set_num_threads(thread_count)
        for batch in torch.randperm(len(rows)).split(training.batch_size):
            optimizer.zero_grad()
            compute_loss(reference(pixels[batch]), targets[batch]).backward()
            optimizer.step()

    return train_batches
