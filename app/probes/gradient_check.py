"""Comparison of backpropagation with central differences, (J(w+h) - J(w-h)) / 2h, in float64."""

from collections.abc import Iterator
from math import prod
from typing import Any

import numpy as np

from ..nn.program import Array, Shape
from ..nn.propagation import Propagation
from ..text import Message
from ..training.model import Model
from ..training.run import TrainingRun
from .trace import split_by_name

STEP = 1e-6
TOLERANCE = 1e-5
_SMALL_STEP = 1e-8
_SAMPLE_COUNT = 8
# Limits on the number of checked parameters, and on the estimated time of the check.
_MAX_CHECKED_PARAMETERS = 1000
_TIME_BUDGET_SECONDS = 2.0
_QUICK_BUDGET_SECONDS = 0.015
_MAX_ENSEMBLE_VALUES = 100_000
_MAX_EXPLAINED_KINKS = 5
_NONSMOOTH_ACTIVATIONS = ("relu", "leaky_relu", "step")


def _iter_masks(propagation: Propagation) -> Iterator[Array]:
    layers = propagation.layers
    masks = [propagation.input_mask]
    masks += [mask for layer in layers for mask in (layer.dropout_mask, layer.dropconnect_mask)]
    return (mask for mask in masks if mask is not None)


class _FiniteDifferenceChecker:
    """Evaluates network copies on one fixed batch with fixed masks, so that J depends only on
    the parameters. It uses training mode, to cover dropout and batch statistics.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        train = model.data.train
        self.samples = np.linspace(0, len(train) - 1, min(_SAMPLE_COUNT, len(train))).astype(int)
        self.propagation = propagation = self._create_propagation(())
        for program in (propagation.sample_masks, propagation.forward, propagation.backward):
            program.run()
        self.network = propagation.network
        self.loss = float(propagation.compute_losses().mean())
        self.gradient = 0 - propagation.negative_gradient / propagation.sample_count

    def _create_propagation(self, ensemble_shape: Shape) -> Propagation:
        model, rows = self._model, self._model.data.train[self.samples]
        masks = [np.random.default_rng(0)] * (ensemble_shape[0] if ensemble_shape else 1)
        propagation = Propagation(model.network.copy(float, ensemble_shape), len(rows), masks)
        model.trainer.examples.create_loader(propagation.block)(
            np.broadcast_to(rows, (*ensemble_shape, len(rows)))
        )
        return propagation

    def _create_ensemble(self, size: int) -> Propagation:
        propagation = self._create_propagation((size,))
        for mask, source_mask in zip(
            _iter_masks(propagation), _iter_masks(self.propagation), strict=True
        ):
            mask[...] = source_mask
        return propagation

    def compute_perturbed_losses(self, indices: Array, step: float) -> Array:
        """Return J with each parameter in `indices` shifted by ±`step`, as (2, len(indices))."""
        architecture = self.network.architecture
        capacity = _MAX_ENSEMBLE_VALUES // (
            architecture.parameter_count + architecture.activation_count * len(self.samples)
        )
        propagation = self._create_ensemble(int(np.clip(capacity, 1, 2 * len(indices))))
        parameters = propagation.network.parameters
        perturbed_indices, steps = np.tile(indices, 2), np.repeat([step, -step], len(indices))
        losses = np.empty(len(perturbed_indices))
        for start in range(0, len(perturbed_indices), len(parameters)):
            chunk = slice(start, start + len(parameters))
            model_indices = np.arange(len(perturbed_indices[chunk]))
            parameters[model_indices, perturbed_indices[chunk]] += steps[chunk]
            propagation.forward.run()
            losses[chunk] = propagation.compute_losses().mean(axis=-1)[model_indices]
            parameters[model_indices, perturbed_indices[chunk]] = self.network.parameters[
                perturbed_indices[chunk]
            ]
        return losses.reshape(2, -1)

    def compute_difference(self, indices: Array, losses: Array, step: float) -> Array:
        return np.asarray(np.abs(self.gradient[indices] - (losses[0] - losses[1]) / (2 * step)))

    def is_within_tolerance(self, indices: Array, losses: Array, step: float) -> Array:
        """Return where the difference is within TOLERANCE plus the rounding error of J."""
        largest = max(1, abs(self.loss), float(np.abs(self.propagation.output.z.value).max()))
        rounding_error = 50 * np.finfo(float).eps * largest / step
        tolerance = TOLERANCE * np.abs(self.gradient[indices]) + rounding_error
        return np.asarray(self.compute_difference(indices, losses, step) <= tolerance)

    def find_kinks(self, indices: Array) -> Iterator[dict[str, Any] | None]:
        """For each parameter, yield a unit that crosses a non-differentiable point, or None."""
        propagation = self._create_ensemble(2)
        parameters = propagation.network.parameters
        for index in indices:
            parameters[:, index] += STEP, -STEP
            propagation.forward.run()
            yield self._find_zero_crossing(propagation) or self._find_argmax_change(propagation)
            parameters[:, index] = self.network.parameters[index]

    def _find_zero_crossing(self, propagation: Propagation) -> dict[str, Any] | None:
        for index, layer in enumerate(self.network.architecture.layers):
            plus, minus = np.sign(propagation.layers[index].z.value)
            if layer.activation in _NONSMOOTH_ACTIVATIONS and (plus != minus).any():
                unit, column = np.argwhere(plus != minus)[0].tolist()
                z = float(self.propagation.layers[index].z.value[unit, column])
                return self._describe_kink(layer.activation, index, unit, column) | {"z": z}
        return None

    def _find_argmax_change(self, propagation: Propagation) -> dict[str, Any] | None:
        """Detect a changed max pool argmax: only the argmax input receives a nonzero error."""
        propagation.backward.run()
        for index, layer in reversed(list(enumerate(propagation.layers))):
            if self.network.architecture.layers[index].is_pooling:
                plus, minus = layer.below.error != 0
                if (plus != minus).any():
                    return self._describe_kink(
                        "pool", index, *np.argwhere(plus != minus)[0].tolist()
                    )
        return None

    def _describe_kink(self, kind: str, index: int, row: int, column: int) -> dict[str, Any]:
        """Describe a kink. In a layer of feature maps, `unit` is the index of the map."""
        shape = self.network.architecture.shapes[index if kind == "pool" else index + 1]
        unit, sample = row // prod(shape[1:]), int(self.samples[column])
        return {"kind": kind, "layer": index + 1, "unit": unit, "sample": sample}


def _estimate_seconds_per_parameter(model: Model) -> float:
    """Estimate the time of the two forward passes for one parameter."""
    architecture = model.network.architecture
    return architecture.parameter_count * 2e-9 + _SAMPLE_COUNT * (
        architecture.multiply_count * 2e-10 + architecture.activation_count * 2e-8
    )


def _select_parameters(model: Model) -> list[tuple[int, str, Shape, Array, Array]]:
    """Return (layer, name, shape, indices in the array, parameter indices) for each array."""
    network, rng = model.network, np.random.default_rng(0)
    count = network.architecture.parameter_count
    arrays = [
        (index + 1, name, indices)
        for index, named_arrays in enumerate(split_by_name(network, np.arange(count)))
        for name, indices in named_arrays.items()
        if indices.size
    ]
    max_count = min(
        _MAX_CHECKED_PARAMETERS, int(_TIME_BUDGET_SECONDS / _estimate_seconds_per_parameter(model))
    )
    count_per_array = count if count <= max_count else max(max_count // len(arrays), 1)
    selected = []
    for layer, name, indices in arrays:
        local_indices = np.sort(
            rng.choice(indices.size, min(count_per_array, indices.size), replace=False)
        )
        selected.append((layer, name, indices.shape, local_indices, indices.flat[local_indices]))
    return selected


def _compute_relative_error(analytic: Array, numeric: Array) -> float:
    norm_sum = np.linalg.norm(analytic) + np.linalg.norm(numeric)
    return float(np.linalg.norm(analytic - numeric) / norm_sum) if norm_sum else 0.0


def _get_verdict(checker: _FiniteDifferenceChecker, losses: Array, states: Array) -> str:
    if checker.network.architecture.output == "step":
        return "perceptron"
    if not (np.isfinite(losses).all() and np.isfinite(checker.gradient).all()):
        return "overflow"
    return next((state for state in ("differs", "kink") if (states == state).any()), "agrees")


@np.errstate(all="ignore")
def check_gradients(run: TrainingRun) -> dict[str, Any]:
    """Run the gradient check. docs/backprop.md describes the result's fields."""
    checker, selected = _FiniteDifferenceChecker(run.model), _select_parameters(run.model)
    indices = np.concatenate([array[-1] for array in selected])
    steps, losses = np.full(len(indices), STEP), checker.compute_perturbed_losses(indices, STEP)
    states = np.full(len(indices), "agrees", "U7")
    (mismatches,) = np.nonzero(~checker.is_within_tolerance(indices, losses, STEP))
    kinks = {}
    if len(mismatches):
        causes = zip(mismatches.tolist(), checker.find_kinks(indices[mismatches]), strict=True)
        kinks = {entry: cause for entry, cause in causes if cause}
        states[list(kinks)] = "kink"
    if retried := [entry for entry in mismatches.tolist() if entry not in kinks]:
        # At high curvature the central difference is inaccurate, so retry with a smaller step.
        # The difference must halve, or the larger rounding tolerance could hide a wrong gradient.
        initial_difference = checker.compute_difference(indices[retried], losses[:, retried], STEP)
        steps[retried], losses[:, retried] = (
            _SMALL_STEP,
            checker.compute_perturbed_losses(indices[retried], _SMALL_STEP),
        )
        retry_arguments = indices[retried], losses[:, retried], _SMALL_STEP
        is_resolved = checker.is_within_tolerance(*retry_arguments) & (
            checker.compute_difference(*retry_arguments) < initial_difference / 2
        )
        states[retried] = np.where(is_resolved, "agrees", "differs")
    analytic, numeric = checker.gradient[indices], (losses[0] - losses[1]) / (2 * steps)
    locations = [
        (layer, name, shape, local_index)
        for layer, name, shape, local_indices, _ in selected
        for local_index in local_indices
    ]
    layers = np.array([location[0] for location in locations])
    is_smooth = states != "kink"

    def describe_entry(entry: int) -> dict[str, Any]:
        layer, name, shape, local_index = locations[entry]
        (plus, minus), step = losses[:, entry].tolist(), float(steps[entry])
        return {
            "layer": layer,
            "array": name,
            "index": [int(index) for index in np.unravel_index(local_index, shape)],
            "backprop": float(analytic[entry]),
            "numeric": float(numeric[entry]),
            "step": step,
            "loss_up": plus,
            "loss_down": minus,
            "slope_up": (plus - checker.loss) / step,
            "slope_down": (checker.loss - minus) / step,
        }

    def summarize_entries(selection: Array) -> dict[str, Any]:
        return {
            "checked": int(selection.sum()),
            "kinks": int((selection & ~is_smooth).sum()),
            "differing": int((selection & (states == "differs")).sum()),
            "relative_error": _compute_relative_error(
                analytic[selection & is_smooth], numeric[selection & is_smooth]
            ),
        }

    verdict, total = _get_verdict(checker, losses, states), summarize_entries(layers > 0)
    notice = Message(f"microscope.check.verdict.{verdict}", total)
    priority = np.abs(analytic - numeric) if verdict == "differs" else np.abs(analytic)
    return total | {
        "verdict": verdict,
        "passed": verdict in ("agrees", "kink"),
        "message": notice.translate(),
        "notice": notice,
        "parameters": checker.network.architecture.parameter_count,
        "samples": checker.samples,
        "loss": checker.loss,
        "layers": [
            {"layer": layer} | summarize_entries(layers == layer)
            for layer in np.unique(layers).tolist()
        ],
        "example": describe_entry(int(np.argmax(priority * is_smooth))),
        "explained_kinks": [
            describe_entry(entry) | {"cause": cause}
            for entry, cause in list(kinks.items())[:_MAX_EXPLAINED_KINKS]
        ],
        "entries": {
            "layer": layers,
            "backprop": analytic,
            "numeric": numeric,
            "state": states.tolist(),
        },
    }


def check_gradients_if_fast(run: TrainingRun) -> dict[str, Any] | None:
    """Run the check, or return None if its estimated time would delay other sessions."""
    count = run.model.network.architecture.parameter_count
    return (
        check_gradients(run)
        if count * _estimate_seconds_per_parameter(run.model) < _QUICK_BUDGET_SECONDS
        else None
    )
