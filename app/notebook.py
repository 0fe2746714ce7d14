"""The public Python API, `Run` and `check`. It needs no server."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from .data.directory import get_default_data_dir
from .nn.program import Array
from .probes.chain import ChainRequest, compute_chain
from .probes.gradient_check import check_gradients
from .probes.homework import Backprop, HomeworkResult, build_practice_spec, grade_homework
from .probes.run_data import get_data_splits, get_history_columns
from .probes.trace import TraceRequest, compute_trace
from .schema.arrays import convert_spec_arrays, convert_to_matrix, get_column_names
from .schema.fields import parse_model
from .schema.network import Weights
from .schema.spec import Spec
from .schema.unused_fields import reject_unused_fields
from .training.checkpoint import load_run
from .training.detection import Thresholds, detect_objects
from .training.patching import apply_user_patch
from .training.run import SpecValidator, TrainingRun
from .training.saved_file import decode_run_file, encode_run_file
from .training.weights import LayerArrays, read_weights


class Run(TrainingRun):
    """A network in training.

    >>> run = Run({"data": {"name": "spiral"}})
    >>> run.train(epochs=100)["epoch"]
    100
    """

    def __init__(
        self,
        spec: Spec | Mapping[str, Any] | None = None,
        data_dir: Path | str | None = None,
        validate_spec: SpecValidator | None = None,
    ) -> None:
        """Wherever `spec` takes a list, it also takes a NumPy array or a data frame."""
        if isinstance(spec, Mapping):
            spec = parse_model(Spec, convert_spec_arrays(spec))
            reject_unused_fields(spec.data)
        super().__init__(spec, data_dir, validate_spec)

    def patch(self, patch: Mapping[str, Any], reset: bool = False) -> None:
        apply_user_patch(self, convert_spec_arrays(patch), reset)

    def predict(self, inputs: Any) -> Array:
        """Return the outputs, shaped (rows, output units), for unscaled `inputs`.

        A data frame that has all the input columns is matched by name.
        """
        names = [column.name for column in self.model.data.encoding.columns]
        if set(names) <= set(get_column_names(inputs) or ()) and hasattr(inputs, "columns"):
            inputs = inputs[names]
        rows = convert_to_matrix(inputs).tolist() if hasattr(inputs, "__array__") else inputs
        return self.model.predict(rows)[0]

    def detect(
        self, inputs: Sequence[Sequence[object]] | Array, **thresholds: float
    ) -> list[list[dict[str, Any]]]:
        """Return the `label`, `score` and `box` of each digit found in each flattened scene.

        Needs a `box` or `grid` output. The `thresholds` are `min_score` and `max_iou`.
        """
        return detect_objects(self.model, inputs, parse_model(Thresholds, thresholds))

    def trace(
        self, sample: int | None = None, *, part: str = "train", batch: str | None = None
    ) -> dict[str, Any]:
        """Return the forward and backward values of `sample`, or with `batch="next"`
        of the next update. `layers` has `z`, `a`, `delta`, `weight_gradients` and `bias_gradients`.
        """
        row = sample.item() if isinstance(sample, np.generic) else sample
        return compute_trace(
            self, parse_model(TraceRequest, {"sample": row, "part": part, "batch": batch})
        )

    def chain(
        self,
        layer: int,
        unit: int,
        source: int | None,
        *,
        sample: int = 0,
        part: str = "train",
        listed: int = 8,
    ) -> dict[str, Any]:
        """Return dJ/dw as a sum over `paths` of products of `factors`, for the weight from `source`
        to `unit` of `layer` (1 is the first hidden layer). `source=None` selects the bias.
        """
        indices = {"layer": layer, "unit": unit, "source": source, "sample": sample}
        options = {name: np.asarray(index).tolist() for name, index in indices.items()}
        return compute_chain(
            self, parse_model(ChainRequest, options | {"part": part, "listed": listed})
        )

    def gradient_check(self) -> dict[str, Any]:
        """Compare backpropagation with central differences; see `passed` and `message`."""
        return check_gradients(self)

    @property
    def weights(self) -> LayerArrays:
        """For each layer `weights`, where [i, j] connects input j to unit i, and `biases`."""
        return read_weights(self.model.network)

    @weights.setter
    def weights(self, layers: Sequence[Mapping[str, Any]]) -> None:
        layer_lists = [
            {name: np.asarray(values).tolist() for name, values in layer.items()}
            for layer in layers
        ]
        self.set_weights(parse_model(Weights, {"layers": layer_lists}))

    @property
    def history(self) -> dict[str, Array]:
        """`epoch`, and the losses and accuracies at each."""
        return get_history_columns(self)

    @property
    def data(self) -> dict[str, Any]:
        """`train`, `validation` and `test`, each with unscaled `inputs` and `targets`."""
        return get_data_splits(self)

    def save(self, path: Path | str) -> None:
        Path(path).write_bytes(encode_run_file(self))

    @classmethod
    def load(cls, path: Path | str, data_dir: Path | str | None = None) -> Self:
        data_dir = Path(data_dir or get_default_data_dir())
        return load_run(cls, decode_run_file(Path(path).read_bytes(), data_dir), data_dir)


def check(my_backprop: Backprop, run: Run | None = None, *, language: str = "en") -> HomeworkResult:
    """Test `my_backprop`, and report the first wrong layer and the likely mistake.

    `my_backprop(weights, biases, x, y)` returns `(weight_gradients, bias_gradients)`: two lists
    shaped like the first two arguments, of dJ/dw averaged over the rows of `x` and `y`. It is
    tested on sigmoid networks with J = mean(sum((y - a)^2) / 2), or on the network of `run`.
    """
    # Square layers come first: there a missing transpose gives a wrong result, not an exception.
    runs = (
        [run]
        if run
        else [Run(build_practice_spec(*sizes)) for sizes in ((3, 3, 3, 3), (2, 5, 4, 3))]
    )
    return grade_homework(my_backprop, [test_run.model for test_run in runs], language)
