"""The data that a thumbnail of a run needs besides its decision surface."""

from typing import Any

from ..data.sampling import sample_indices
from ..training.run import TrainingRun
from .grid import Axes
from .layout import describe_layout
from .views import points

_MAX_SCATTER_POINTS = 120


def describe_scene(run: TrainingRun) -> dict[str, Any] | None:
    """Return `layout` and `points`, or None for image data and networks too slow to evaluate."""
    model = run.model
    if model.resolved_spec.needs_background_worker or model.data.image_shape:
        return None
    train_points = points.compute_view(run, Axes())["train"]
    targets = train_points["targets"]
    labels = targets if model.data.classes else None
    indices = sample_indices(len(targets), _MAX_SCATTER_POINTS, labels)
    layout = describe_layout(model.resolved_spec)
    return {
        "layout": {name: layout[name] for name in ("task", "classes", "bounds", "output")},
        "points": {name: train_points[name][indices] for name in ("places", "targets")},
    }
