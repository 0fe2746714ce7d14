"""The `box` and `grid` outputs against PyTorch in float64, and the ready YOLO spec's mAP."""

from time import process_time

import numpy as np

from backprop_playground import Run
from backprop_playground.schema.detection_presets import get_detection_presets
from benchmarks.timing import Measurement

TOLERANCE = 1e-9
UPDATES, BATCH, RATE = 5, 16, 0.01
EPOCHS = 10


def _compute_max_difference(preset):
    """Compare the weights after a few updates, and then the test loss, with PyTorch's."""
    import torch

    from benchmarks.torch_detection import compute_detection_loss, get_scene_tensors
    from benchmarks.torch_reference import TorchReferenceModel

    training = {"optimizer": "sgd", "learning_rate": RATE, "batch_size": BATCH, "shuffle": False}
    patch = {"data": {"samples": 200}, "training": training | {"precision": "float64"}}
    run = Run(preset.apply_patch(patch))
    data, reference = run.model.data, TorchReferenceModel(run)
    pixels, coordinates, labels = get_scene_tensors(run)

    def compute_loss(rows):
        return compute_detection_loss(reference(pixels[rows]), coordinates[rows], labels[rows])

    optimizer = torch.optim.SGD(reference.parameters(), RATE)
    for rows in data.train[: UPDATES * BATCH].reshape(UPDATES, BATCH):
        optimizer.zero_grad()
        compute_loss(rows).backward()
        optimizer.step()
    test_loss = run.train(updates=UPDATES)["test_loss"]
    reference.eval()
    pairs = [*reference.iter_parameter_pairs(run.weights), (test_loss, compute_loss(data.test))]
    return max(np.abs(actual - expected.detach().numpy()).max() for actual, expected in pairs)


def run_suite(options):
    presets = get_detection_presets()
    for name in ("localization", "yolo"):
        difference = _compute_max_difference(presets[name])
        yield Measurement(
            f"Largest difference from PyTorch: {name}", difference, "", goal=TOLERANCE
        )
    start = process_time()
    score = Run(presets["yolo"]).train(epochs=EPOCHS)["test_map"]
    name = f"YOLO, {EPOCHS} epochs"
    yield Measurement(f"{name}: CPU time", process_time() - start, "s", goal=60)
    yield Measurement(f"{name}: test mAP", score, "", goal=0.85, higher_is_better=True)
