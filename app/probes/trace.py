"""The trace of one update: all intermediate values, read from the engine's buffers."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ..nn.architecture import Layer
from ..nn.losses import record_sample_weights
from ..nn.mixture import Mixture
from ..nn.network import Network
from ..nn.program import Array, Program
from ..nn.propagation import LayerTensors, Propagation
from ..nn.tape import Tensor
from ..schema.fields import StrictModel
from ..text import UserError
from ..training.model import Model
from ..training.run import TrainingRun
from ..training.weights import LayerArrays, to_public_arrays

# Above these limits, a trace omits the parameter updates and truncates the listed samples.
MAX_UPDATE_PARAMETERS = 100_000
_MAX_LISTED_VALUES = 200_000

_GRADIENT_NAMES = {"weights": "weight", "biases": "bias", "gamma": "gamma", "beta": "beta"}


class TraceRequest(StrictModel):
    sample: Annotated[int, Field(ge=0)] | None = None
    """The row of `part` to trace in evaluation mode. Defaults to 0 if `batch` is not set."""
    part: Literal["train", "test"] = "train"
    batch: Literal["next"] | None = None
    """Trace the next update, in training mode."""
    listed: int = Field(1000, ge=1, le=100_000)
    """The maximum number of samples to list. Gradients and changes cover the whole batch."""

    @model_validator(mode="after")
    def _check_sample_or_batch(self) -> Self:
        if self.batch and (self.sample is not None or self.part == "test"):
            raise UserError("microscope.errors.sample_or_batch", field="batch")
        return self


def propagate_rows(model: Model, network: Network, rows: Array) -> Propagation:
    """Propagate `rows` forward and backward in evaluation mode, using new buffers."""
    propagation = Propagation(network, len(rows))
    model.trainer.examples.create_loader(propagation.block)(rows)
    propagation.forward.run()
    propagation.backward.run()
    return propagation


def compute_sample_weights(propagation: Propagation) -> Array:
    """Return the weight of each sample's class. The architecture must have class weights."""
    architecture, program = propagation.network.architecture, Program(propagation.network.dtype)
    weights = record_sample_weights(
        program, architecture.class_weights or (), architecture.output, propagation.targets
    )
    program.run()
    return weights


def split_by_name(network: Network, flat: Array) -> LayerArrays:
    """Split the parameter-shaped vector `flat` into named arrays, as in the weights route."""
    return to_public_arrays(network.split_by_layer(flat), network.architecture.weight_shapes)


class _TraceReader:
    """Copies a completed propagation into the response format, for one sample or a batch."""

    def __init__(self, propagation: Propagation, columns: int | slice) -> None:
        self._passes = propagation
        self._columns = columns

    def _select_columns(self, values: Array, template: Tensor) -> Array:
        # Adding 0 copies the array and converts -0 to 0.
        rows = values.reshape(-1, self._passes.sample_count).T[self._columns] + 0
        return np.ascontiguousarray(rows.reshape(*rows.shape[:-1], *template.shape))

    def _read_layer(self, layer: Layer, tensors: LayerTensors) -> dict[str, Any]:
        propagation, z = self._passes, tensors.z
        values = {"z": z.value, "a": tensors.a.value, "delta": z.error}
        is_output = tensors is propagation.output
        values["error"] = propagation.targets - tensors.a.value if is_output else tensors.a.error
        omits_derivative = is_output and (
            propagation.network.architecture.loss == "cross_entropy"
            or layer.activation in ("step", "linear")
        )
        if tensors.derivative is not None and not omits_derivative:
            values["derivative"] = tensors.derivative
        if tensors.activated is not tensors.a:
            values["activated"] = tensors.activated.value
        if tensors.dropout_mask is not None:
            values["dropout_mask"] = tensors.dropout_mask
        batch_values: dict[str, Array] = {}
        if normalization := tensors.normalization:
            values["weighted"] = tensors.weighted.value
            values["weighted_delta"] = tensors.weighted.error
            values["normalized"] = normalization.normalized
            batch_values = {
                "mean": normalization.mean[:, 0].copy(),
                "variance": normalization.variance[:, 0].copy(),
            }
        if tensors.dropconnect_mask is not None:
            batch_values["dropconnect_mask"] = tensors.dropconnect_mask[:, :-1].copy()
        return (
            {"activation": layer.activation, "slope": layer.slope, "shortcut": layer.shortcut}
            | {name: self._select_columns(array, z) for name, array in values.items()}
            | batch_values
        )

    def _read_mixture(self, mixture: Mixture) -> dict[str, Any]:
        expert_deltas = self._passes.output.below.error.reshape(mixture.expert_z.shape)
        arrays = {
            "gate": mixture.gate,
            "outputs": mixture.expert_outputs,
            "likelihoods": np.exp(-mixture.expert_losses),
            "responsibilities": mixture.responsibilities,
            "expert_deltas": expert_deltas,
            "gate_deltas": mixture.gate_z.error,
        }
        return {
            name: np.ascontiguousarray(np.moveaxis(array, -1, 0)[self._columns] + 0)
            for name, array in arrays.items()
        }

    def read_trace(self) -> dict[str, Any]:
        propagation, network = self._passes, self._passes.network
        architecture, losses = network.architecture, propagation.compute_losses()
        layers = list(map(self._read_layer, architecture.layers, propagation.layers, strict=True))
        gradients = split_by_name(
            network, 0 - propagation.negative_gradient / propagation.sample_count
        )
        for layer, named_arrays in zip(layers, gradients, strict=True):
            # Defaults for pooling layers, which have no parameters.
            layer |= {"weight_gradients": np.empty(0), "bias_gradients": np.empty(0)}
            layer |= {
                f"{_GRADIENT_NAMES[name]}_gradients": named_arrays[name] for name in named_arrays
            }
        result = {
            "loss": float(losses.mean()),
            "loss_function": architecture.loss,
            "inputs": self._select_columns(propagation.inputs.value, propagation.inputs),
            "targets": self._select_columns(propagation.targets, propagation.output.a),
            "layers": layers,
        }
        if isinstance(self._columns, slice):
            result["losses"] = losses[self._columns]
        if propagation.mixture:
            result["mixture"] = self._read_mixture(propagation.mixture)
        if architecture.class_weights:
            result["class_weight"] = compute_sample_weights(propagation)[self._columns]
        if propagation.input_mask is not None:
            result["input_mask"] = self._select_columns(propagation.input_mask, propagation.inputs)
            result["kept_inputs"] = self._select_columns(
                propagation.layers[0].below.value, propagation.inputs
            )
        return result


def _add_update(result: dict[str, Any], network: Network, stages: dict[str, Array]) -> None:
    """Set `update[array][stage]` on each layer, such as `update["weights"]["change"]`."""
    if network.architecture.parameter_count > MAX_UPDATE_PARAMETERS:
        return
    for stage, flat in stages.items():
        for layer, named_arrays in zip(
            result["layers"], split_by_name(network, flat + 0), strict=True
        ):
            for name, array in named_arrays.items():
                layer.setdefault("update", {}).setdefault(name, {})[stage] = array


def select_sample(model: Model, split: str, sample: int) -> Array:
    """Return the row at index `sample` of `split`, as an array of one row index."""
    rows: Array = getattr(model.data, split)
    if sample >= len(rows):
        raise UserError(f"microscope.errors.{split}_rows", field="sample", rows=len(rows))
    return rows[sample : sample + 1]


def _trace_sample(model: Model, split: str, sample: int) -> dict[str, Any]:
    """Trace one sample. The update is plain gradient descent with a batch of that sample."""
    network = model.network.copy()
    propagation = propagate_rows(model, network, select_sample(model, split, sample))
    result = _TraceReader(propagation, 0).read_trace()
    rate = model.trainer.current_rate
    before, change = network.parameters.copy(), rate * propagation.negative_gradient
    network.parameters += change
    _add_update(result, network, {"before": before, "change": change, "after": network.parameters})
    propagation.forward.run()
    return result | {
        "part": split,
        "sample": sample,
        "rate": rate,
        "loss_after": float(propagation.compute_losses()[0]),
    }


def _trace_next_batch(model: Model, max_samples: int) -> dict[str, Any]:
    """Run the next update on a copy of the trainer, reading its buffers between programs."""
    if model.trainer.halted:
        raise UserError(f"microscope.errors.{model.state}", field="batch", status=409)
    if model.spec.training.uses_marquardt:
        raise UserError("experts.errors.marquardt_trace", field="batch")
    trainer = model.fork().trainer
    network, config = trainer.network, trainer.config
    step, (rows,) = trainer.prepare_step(1)
    propagation, negative_gradient, rate = (
        step.propagation,
        step.update.negative_gradient,
        step.update.rate_per_sample,
    )
    max_samples = min(
        max_samples, max(_MAX_LISTED_VALUES // network.architecture.activation_count, 1)
    )

    # The negative gradient is still zero, so this leaves only the penalty term in it.
    step.penalty.run()
    stages = {"before": network.parameters.copy(), "penalty": negative_gradient * rate}
    trainer.examples.create_loader(propagation.block)(rows)
    for program in (propagation.sample_masks, propagation.forward, propagation.backward):
        program.run()
    result = _TraceReader(propagation, slice(max_samples)).read_trace()
    for layer in result["layers"]:
        if "normalized" in layer:
            # Subtracting the batch mean cancels the bias. The buffer holds only rounding error.
            layer["bias_gradients"] = np.zeros_like(layer["bias_gradients"])
    stages["samples"] = negative_gradient * rate
    step.penalty.run()
    stages["push"], plain_change = negative_gradient / len(rows), negative_gradient * rate
    stages |= {
        f"memory{index}_before": state.copy() for index, state in enumerate(trainer.optimizer_state)
    }
    step.optimizer.run()
    step.apply_change.run()
    stages |= {f"memory{index}": state for index, state in enumerate(trainer.optimizer_state)}
    stages |= {
        "optimizer": negative_gradient - plain_change,
        "change": negative_gradient,
        "after": network.parameters,
    }
    _add_update(result, network, stages)
    propagation.forward.run()

    train = model.data.train
    order = np.argsort(train)
    return result | {
        "samples": order[np.searchsorted(train, rows[:max_samples], sorter=order)],
        "batch_size": len(rows),
        "rate": trainer.current_rate,
        "loss_after": float(propagation.compute_losses().mean()),
        "optimizer": {
            "name": config.optimizer,
            "momentum": config.momentum,
            "clock": int(trainer.step_count),
            "l1": config.l1[0],
            "l2": config.l2[0],
        },
    }


@np.errstate(all="ignore")
def compute_trace(run: TrainingRun, request: TraceRequest) -> dict[str, Any]:
    """Trace a sample or the next batch. docs/backprop.md describes the result's fields."""
    model = run.model
    if request.batch:
        result = _trace_next_batch(model, request.listed)
    else:
        result = _trace_sample(model, request.part, request.sample or 0)
    return result | {"updates": model.trainer.updates}
