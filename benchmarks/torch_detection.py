"""A detector's targets and loss in PyTorch, written from docs/detection.md."""

import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy


def get_scene_tensors(run):
    """Return the pixels, and each cell's coordinates and label. An empty cell has the label -1."""
    data, dtype = run.model.data, getattr(torch, run.spec.training.precision)
    is_grid = run.model.network.architecture.output == "grid"
    side = run.model.network.architecture.shapes[-1][-1] if is_grid else 1
    coordinates = torch.zeros(len(data.inputs), side * side, 4 if is_grid else 8, dtype=dtype)
    labels = torch.full((len(data.inputs), side * side), -1)
    for scene, objects in enumerate(data.targets.tolist()):
        for label, left, top, right, bottom, *key_points in reversed(objects):
            if label < 0:
                continue
            column, x = divmod((left + right) / 64 * side, 1)
            row, y = divmod((top + bottom) / 64 * side, 1)
            lengths = [right - left, bottom - top, *([] if is_grid else key_points)]
            values = [x, y, *(length / 32 for length in lengths)]
            cell = scene, int(row * side + column)
            coordinates[cell], labels[cell] = torch.tensor(values, dtype=dtype), int(label)
    pixels = torch.tensor(data.inputs / 16, dtype=dtype).reshape(-1, 1, 32, 32)
    return pixels, coordinates, labels


def compute_detection_loss(z, coordinates, labels):
    """Return the mean loss. `z` is (scenes, 15, rows, columns), or (scenes, 18) for one box."""
    cells, has_object = z.reshape(*z.shape[:2], -1).mT, labels >= 0
    loss = 0
    if z.ndim == 4:
        targets = has_object.to(z.dtype)
        loss = binary_cross_entropy_with_logits(cells[..., 0], targets, reduction="sum")
        cells = cells[..., 1:]
    cells = cells[has_object]
    loss = loss + 5 * (cells[:, :-10].sigmoid() - coordinates[has_object]).square().sum()
    return (loss + cross_entropy(cells[:, -10:], labels[has_object], reduction="sum")) / len(z)
