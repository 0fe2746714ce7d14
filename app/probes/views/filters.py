"""The weights of the first layer that has parameters, as images."""

from typing import Any

from ...schema.fields import StrictModel
from ...training.run import TrainingRun
from ..image_input import get_input_shape
from ..quantization import QuantizedArray

FRAME_INTERVAL = 3
SUPPORTS_DETECTORS = True
MAX_UNITS = 32

Params = StrictModel


def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    """`pictures` is (units or filters, rows, columns), for the first few of `units`."""
    network = run.model.network
    layers = network.architecture.layers
    index = next(index for index, layer in enumerate(layers) if not layer.is_pooling)
    side, window = get_input_shape(run.model, index + 1)[-1], layers[index].window
    side = window.size if window else side
    weights = network.layers[index]["weights"][:, :-1]
    images = QuantizedArray(weights[:MAX_UNITS].reshape(-1, side, side), companding=0.5)
    return {"layer": index + 1, "units": len(weights), "pictures": images}
