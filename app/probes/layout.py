"""The resolved shapes, names and options of a spec that a page needs to draw the network."""

from typing import Any

from ..data.dataset import SPLIT_NAMES
from ..data.encoding import get_available_features
from ..training.mixture_spec import get_expert_shapes
from ..training.resolved_spec import ResolvedSpec
from .run_data import describe_data


def describe_layout(resolved_spec: ResolvedSpec) -> dict[str, Any]:
    data, architecture = resolved_spec.data, resolved_spec.architecture
    scaling = None if data.classes else data.target_scaling
    return describe_data(data) | {
        "usable_features": get_available_features(data.encoding.columns),
        "typical": data.encoding.fill_values.tolist(),
        "target_scaling": scaling and [float(scaling.shift[0]), float(scaling.scale[0])],
        "rows": {split: len(getattr(data, split)) for split in SPLIT_NAMES},
        "table_name": data.table.name,
        "image_shape": data.image_shape,
        "shapes": get_expert_shapes(architecture),
        "experts": architecture.expert_count,
        "parameters": architecture.parameter_count,
        "output": architecture.output,
        "loss": architecture.loss,
    }
