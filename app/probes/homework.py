"""Compares a student's backpropagation with the engine's, and diagnoses the likely mistake."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..nn.dense import Dense
from ..nn.program import Array
from ..text import LANGUAGES, Message, UserError
from ..training.model import Model
from ..training.weights import read_weights
from .sampling import reject_detector
from .trace import propagate_rows

Backprop = Callable[[list[Array], list[Array], Array, Array], Any]
Gradients = tuple[Array, Array]

_SAMPLE_COUNT = 7
_TOLERANCE = 1e-5


@dataclass(frozen=True, repr=False)
class HomeworkResult:
    """Truthy if every gradient is correct. Its repr is the localized feedback.

    `layer` is the first incorrect layer in backward order, since its error propagates to all lower
    layers. `slips` names the likely mistakes.
    """

    layer: int | None
    slips: tuple[str, ...]
    sentences: tuple[Message, ...]
    language: str

    def __bool__(self) -> bool:
        return not self.slips

    def __repr__(self) -> str:
        return "\n".join(message.translate(self.language) for message in self.sentences)


def _is_close(actual: Array, expected: Array) -> bool:
    return actual.shape == expected.shape and bool(
        np.linalg.norm(actual - expected) <= _TOLERANCE * np.linalg.norm(expected) + 1e-12
    )


def _format_shape(array: Array) -> str:
    return str(array.shape)


class _ReferenceBatch:
    """A batch, its correct gradients, and the gradients that common mistakes would produce."""

    def __init__(self, model: Model) -> None:
        reject_detector(model.resolved_spec)
        network, train = model.network.copy(float), model.data.train
        architecture = network.architecture
        if architecture.output == "step" or any(
            layer.batch_norm or layer.shortcut or not isinstance(layer.connection, Dense)
            for layer in architecture.layers
        ):
            raise UserError("microscope.errors.plain_network")
        if architecture.class_weights:
            raise UserError("scores.errors.check_weights")
        self.propagation = propagate_rows(
            model, network, model.data.sample_rows(train, _SAMPLE_COUNT)
        )
        self.layers = read_weights(network)

    def call_backprop(self, backprop: Backprop) -> Any:
        """Call `backprop` with copies of the arrays, because it may modify them."""
        weights, biases = (
            [layer[name].copy() for layer in self.layers] for name in ("weights", "biases")
        )
        x, y = self.propagation.inputs.value.T.copy(), self.propagation.targets.T.copy()
        return backprop(weights, biases, x, y)

    def iter_candidate_gradients(self, index: int) -> Iterator[tuple[tuple[str, ...], Gradients]]:
        """Yield (mistakes, gradients) for layer `index`, starting with the correct gradients."""
        propagation, layer = self.propagation, self.propagation.layers[index]
        delta, layer_input, a = layer.z.error, layer.below.value, layer.a.value
        error = propagation.targets - a if layer is propagation.output else layer.a.error

        def compute_gradients(delta: Array, layer_input: Array = layer_input) -> Gradients:
            return -delta @ layer_input.T / propagation.sample_count, -delta.mean(axis=1)

        yield (), compute_gradients(delta)
        yield ("missing_derivative",), compute_gradients(error)
        yield ("a_for_derivative",), compute_gradients(a * error)
        if propagation.network.architecture.layers[index].activation == "sigmoid":
            sigmoid_of_a = 1 / (1 + np.exp(-a))
            yield ("derivative_of_a",), compute_gradients(sigmoid_of_a * (1 - sigmoid_of_a) * error)
            yield ("extra_derivative",), compute_gradients(a * (1 - a) * delta)
        if layer is not propagation.output:
            next_layer, weights = propagation.layers[index + 1], self.layers[index + 1]["weights"]
            if len(weights) == len(a):
                yield (
                    ("transposed_weights",),
                    compute_gradients(layer.derivative * (weights @ next_layer.z.error)),
                )
        if index:
            yield ("z_for_a",), compute_gradients(delta, propagation.layers[index - 1].z.value)
        yield ("own_a",), compute_gradients(delta, a)

    def diagnose_mistakes(self, index: int, kind: int, actual: Array) -> tuple[str, ...]:
        """Return the fewest mistakes that explain `actual`. `kind`: 0 weights, 1 biases."""
        samples = self.propagation.sample_count
        factors = {
            (): 1,
            ("sign",): -1,
            ("sum",): samples,
            ("sign", "sum"): -samples,
            ("half",): 2,
        }
        candidates = [
            (mistake + transposition + scaling, factor * oriented)
            for mistake, answer in self.iter_candidate_gradients(index)
            for transposition, oriented in (((), answer[kind]), (("transposed",), answer[kind].T))
            for scaling, factor in factors.items()
        ]
        matches = [mistakes for mistakes, result in candidates if _is_close(actual, result)]
        if matches:
            return min(matches, key=len)
        expected = candidates[0][1]
        if actual.shape != expected.shape:
            return ("shape",)
        if not np.isfinite(actual).all():
            return ("not_finite",)
        if not actual.any():
            return ("zeros",)
        is_proportional = expected.size > 1 and _is_close(
            actual, expected * _fit_scale_factor(actual, expected)
        )
        return ("factor",) if is_proportional else ("unknown",)


def _fit_scale_factor(actual: Array, expected: Array) -> float:
    return float(np.sum(actual * expected) / np.sum(expected * expected))


def _parse_answer(answer: Any, layer_count: int) -> list[Gradients] | None:
    """Parse two lists with one array per layer, or return None. Biases may be column vectors."""
    try:
        weights, biases = ([np.asarray(array, float) for array in arrays] for arrays in answer)
    except TypeError, ValueError:
        return None
    if len(weights) != layer_count or len(biases) != layer_count:
        return None
    return [(w, np.atleast_1d(b.squeeze())) for w, b in zip(weights, biases, strict=True)]


def _grade_model(reference: _ReferenceBatch, backprop: Backprop, language: str) -> HomeworkResult:
    layer_count = len(reference.layers)
    answer = _parse_answer(reference.call_backprop(backprop), layer_count)
    sizes = "-".join(str(units) for (units,) in reference.propagation.network.architecture.shapes)
    message_values: dict[str, Any] = {
        "layers": layer_count,
        "sizes": sizes,
        "samples": reference.propagation.sample_count,
    }
    if answer is None:
        return HomeworkResult(
            None, ("form",), (Message("microscope.homework.form", message_values),), language
        )
    for index in reversed(range(layer_count)):
        _, correct_gradients = next(reference.iter_candidate_gradients(index))
        for kind, name in enumerate(("weights", "biases")):
            actual, expected = answer[index][kind], correct_gradients[kind]
            with np.errstate(all="ignore"):
                mistakes = reference.diagnose_mistakes(index, kind, actual)
                message_values["factor"] = (
                    _fit_scale_factor(actual, expected) if "factor" in mistakes else None
                )
            if mistakes:
                message_values |= {
                    "layer": index + 1,
                    "found": _format_shape(actual),
                    "expected": _format_shape(expected),
                }
                keys = [name, *(f"slip.{mistake}" for mistake in mistakes)]
                if actual.shape == expected.shape:
                    max_error_index = np.unravel_index(
                        np.argmax(np.abs(actual - expected)), expected.shape
                    )
                    message_values |= {
                        "at": list(map(int, max_error_index)),
                        "theirs": float(actual[max_error_index]),
                    }
                    message_values["ours"] = float(expected[max_error_index])
                    keys.append("evidence")
                messages = tuple(
                    Message(f"microscope.homework.{key}", message_values) for key in keys
                )
                return HomeworkResult(index + 1, mistakes, messages, language)
    return HomeworkResult(
        None, (), (Message("microscope.homework.right", message_values),), language
    )


def grade_homework(backprop: Backprop, models: Sequence[Model], language: str) -> HomeworkResult:
    """Return the result for the first model on which `backprop` fails, or else for the last."""
    if language not in LANGUAGES:
        supported_languages = ", ".join(LANGUAGES)
        raise UserError(
            "errors.invalid.literal_error", field="language", expected=supported_languages
        )
    for model in models:
        if not (result := _grade_model(_ReferenceBatch(model), backprop, language)):
            break
    return result


def build_practice_spec(*sizes: int) -> dict[str, Any]:
    """Build a sigmoid, squared-error spec on random data, so that symmetry hides no mistake."""
    rng = np.random.default_rng(sizes)
    return {
        "data": {
            "task": "regression",
            "inputs": rng.normal(size=(_SAMPLE_COUNT, sizes[0])).tolist(),
            "targets": rng.random((_SAMPLE_COUNT, sizes[-1])).tolist(),
            "test_fraction": 0,
        },
        "network": {
            "hidden": [{"units": units, "activation": "sigmoid"} for units in sizes[1:-1]],
            "output": "sigmoid",
            "init": {"kind": "normal", "scale": 1, "bias": 0.3},
        },
        "training": {"loss": "squared", "precision": "float64"},
    }
