"""Hand exercises: one update of a small network, as a sequence of values to calculate.

Names follow the lectures and are 1-based: `w2_13` connects unit 3 of layer 1 to unit 1 of layer 2,
`a0_1` is the first input, and `new_w2_13` is that weight after the update.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..nn.activations import ACTIVATIONS
from ..nn.program import Program
from ..text import translate

Values = Mapping[str, float]
Formula = Callable[[Values], float]

# The LaTeX formulas that a worksheet displays for each activation and loss.
LATEX_DEFINITIONS = {
    "sigmoid": (r"f(z) = 1 / (1 + e^{-z})", "f'(z) = a (1 - a)"),
    "tanh": (r"f(z) = \tanh(z)", "f'(z) = 1 - a^2"),
    "relu": (r"f(z) = \max(z, 0)", r"f'(z) = 1 \; (z > 0), \quad 0 \; (z < 0)"),
    "linear": ("f(z) = z", "f'(z) = 1"),
    "squared": (r"J = \tfrac{1}{2} (y - a)^2",),
    "cross_entropy": (r"J = -y \, \ln(a) - (1 - y) \, \ln(1 - a)",),
}


@dataclass(frozen=True)
class ExerciseEntry:
    """One value to calculate. Its formulas depend on the given values and on earlier entries."""

    name: str
    stage: str
    latex: str  # The right-hand side of the entry's equation.
    formula: Formula
    mistakes: Mapping[str, Formula] = field(default_factory=dict)


def _compute_activation(name: str, z: float) -> float:
    """Compute f(z) with the engine's implementation of the activation `name`."""
    program, a = Program(float), np.empty(1)
    ACTIVATIONS[name].function(program, np.array([z], float), a)
    with np.errstate(over="ignore"):
        program.run()
    return float(a.item())


def _compute_derivative(name: str, z: float, a: float) -> float:
    """Compute f'(z) from the student's `a`, which may differ from f(`z`)."""
    if name == "relu":
        a = _compute_activation(
            name, z
        )  # The worksheet defines ReLU's f' by z; the engine may read a.
    program, derivative = Program(float), np.empty(1)
    ACTIVATIONS[name].derivative(program, np.array([z], float), np.array([a], float), derivative)
    program.run()
    return float(derivative.item())


def format_symbol(name: str) -> str:
    """Return the LaTeX symbol for a value name such as `w2_13`."""
    if name == "rate":
        return r"\eta"
    if name.startswith("y"):
        return name
    kind, _, units = name.removeprefix("new_").partition("_")
    letter, layer = kind[:-1].replace("delta", r"\delta"), kind[-1]
    if layer == "0":
        return f"x_{{{units}}}"
    if name.startswith("new_"):
        letter = rf"\tilde{{{letter}}}"
    return f"{letter}_{{{units}}}^{{[{layer}]}}"


def get_accessible_label(name: str, language: str) -> str:
    """Return the localized screen reader label of the entry `name`."""
    kind, _, units = name.rpartition("_")
    indices = {"layer": kind[-1], "unit": units[0], "source": units[-1]}
    return translate(f"exercises.spoken.{kind[:-1]}", language, **indices)


@dataclass(frozen=True)
class Exercise:
    id: str
    sizes: tuple[int, ...]  # Unit counts, from the input layer to the output layer.
    activations: tuple[str, ...]
    loss: str
    rates: tuple[float, ...]
    # Only a teacher's exercise has the following fields.
    title: str | None = None
    given: dict[str, float] | None = None  # Each worksheet varies these values.
    same_numbers: bool = False  # If true, every worksheet has exactly `given`.

    @classmethod
    def from_document(cls, document: Mapping[str, Any]) -> Exercise:
        tuples = {name: tuple(document[name]) for name in ("sizes", "activations", "rates")}
        return cls(**{**document, **tuples})

    def to_document(self) -> dict[str, Any]:
        return asdict(self)

    def get_title(self, language: str) -> str:
        return self.title or translate(f"exercises.list.{self.id}.title", language)

    def get_units(self, layer: int) -> range:
        return range(1, self.sizes[layer] + 1)

    @property
    def target_names(self) -> list[str]:
        """The name of each output unit's target."""
        return ["y"] if self.sizes[-1] == 1 else [f"y_{unit}" for unit in self.get_units(-1)]

    @property
    def loss_latex(self) -> str:
        if self.sizes[-1] == 1:
            return LATEX_DEFINITIONS[self.loss][0]
        return r"J = \tfrac{1}{2} \sum_k (y_k - a_k)^2"

    def get_parameters(self, layer: int, unit: int) -> dict[str, str | None]:
        """Map a unit's parameter names to the names of their inputs (None for the bias)."""
        weights = {f"w{layer}_{unit}{j}": f"a{layer - 1}_{j}" for j in self.get_units(layer - 1)}
        return {**weights, f"b{layer}_{unit}": None}

    @property
    def unit_positions(self) -> list[tuple[int, int]]:
        """The (layer, unit) pair of every unit, in forward order."""
        return [(layer, i) for layer in range(1, len(self.sizes)) for i in self.get_units(layer)]

    @cached_property
    def entries(self) -> dict[str, ExerciseEntry]:
        """All entries by name, in calculation order."""
        backward_order = sorted(self.unit_positions, key=lambda position: -position[0])
        entries = [
            *(
                entry
                for position in self.unit_positions
                for entry in self._build_forward_entries(*position)
            ),
            *(self._build_delta_entry(*position) for position in backward_order),
            *(
                _build_update_entry(name, source, f"delta{layer}_{unit}", f"a{layer}_{unit}")
                for layer, unit in backward_order
                for name, source in self.get_parameters(layer, unit).items()
            ),
        ]
        return {entry.name: entry for entry in entries}

    def get_dependencies(self, entry: ExerciseEntry) -> list[str]:
        """Return the names of the values that appear in the equation of `entry`."""
        names = ["rate", *self.target_names, *self.entries]
        names += [f"a0_{unit}" for unit in self.get_units(0)]
        names += [
            name for position in self.unit_positions for name in self.get_parameters(*position)
        ]
        return [name for name in names if format_symbol(name) in entry.latex]

    def _build_forward_entries(self, layer: int, unit: int) -> Iterator[ExerciseEntry]:
        z, bias, f = f"z{layer}_{unit}", f"b{layer}_{unit}", self.activations[layer - 1]
        pairs = [(w, a) for w, a in self.get_parameters(layer, unit).items() if a]

        def compute_weighted_sum(values: Values, kind: str = "a") -> float:
            return sum(values[w] * values[kind + a[1:]] for w, a in pairs)

        mistakes: dict[str, Formula] = {
            "no_bias": compute_weighted_sum,
            "bias_sign": lambda values: compute_weighted_sum(values) - values[bias],
        }
        if layer > 1:
            mistakes["z_for_a"] = lambda values: compute_weighted_sum(values, "z") + values[bias]
        latex = " + ".join(
            [*(f"{format_symbol(w)} {format_symbol(a)}" for w, a in pairs), format_symbol(bias)]
        )
        yield ExerciseEntry(
            z,
            "forward",
            latex,
            lambda values: compute_weighted_sum(values) + values[bias],
            mistakes,
        )
        mistakes = {"no_activation": lambda values: values[z]}
        if f == "sigmoid":
            mistakes["exponent_sign"] = lambda values: _compute_activation(f, -values[z])
        latex = f"f({format_symbol(z)})"
        yield ExerciseEntry(
            f"a{layer}_{unit}",
            "forward",
            latex,
            lambda values: _compute_activation(f, values[z]),
            mistakes,
        )

    def _build_delta_entry(self, layer: int, unit: int) -> ExerciseEntry:
        z, a, f = f"z{layer}_{unit}", f"a{layer}_{unit}", self.activations[layer - 1]
        is_output = layer == len(self.activations)
        target = self.target_names[unit - 1] if is_output else ""
        next_units = () if is_output else self.get_units(layer + 1)
        edges = [(f"w{layer + 1}_{k}{unit}", f"delta{layer + 1}_{k}") for k in next_units]
        derivative_cancels = is_output and self.loss == "cross_entropy"

        def compute_error(values: Values) -> float:
            if is_output:
                return values[target] - values[a]
            return sum(values[w] * values[delta] for w, delta in edges)

        def compute_derivative(values: Values) -> float:
            return _compute_derivative(f, values[z], values[a])

        def compute_delta(values: Values) -> float:
            return (
                compute_error(values)
                if derivative_cancels
                else compute_derivative(values) * compute_error(values)
            )

        mistakes: dict[str, Formula] = {"delta_sign": lambda values: -compute_delta(values)}
        terms = [f"{format_symbol(w)} {format_symbol(delta)}" for w, delta in edges]
        latex = f"{target} - {format_symbol(a)}" if is_output else " + ".join(terms)
        if len(terms) != 1:
            latex = f"({latex})"
        if derivative_cancels:
            mistakes["extra_derivative"] = lambda values: (
                compute_derivative(values) * compute_error(values)
            )
        else:
            latex = rf"f'({format_symbol(z)}) \, {latex}"
            mistakes["no_derivative"] = compute_error
            mistakes["a_for_derivative"] = lambda values: values[a] * compute_error(values)
            mistakes["derivative_of_z"] = lambda values: (
                _compute_derivative(f, values[z], values[z]) * compute_error(values)
            )
        if not is_output:
            mistakes["updated_weight"] = lambda values: (
                compute_derivative(values)
                * sum(
                    (values[w] + values["rate"] * values[delta] * values[a]) * values[delta]
                    for w, delta in edges
                )
            )
            mistakes["no_weight"] = lambda values: (
                compute_derivative(values) * sum(values[delta] for _, delta in edges)
            )
        if len(edges) > 1:
            own_weight, own_delta = edges[min(unit, len(edges)) - 1]
            mistakes["one_path"] = lambda values: (
                compute_derivative(values) * values[own_weight] * values[own_delta]
            )
        if len(edges) == self.sizes[layer] > 1:
            mistakes["transposed"] = lambda values: (
                compute_derivative(values)
                * sum(
                    values[f"w{layer + 1}_{unit}{k}"] * values[f"delta{layer + 1}_{k}"]
                    for k in next_units
                )
            )
        return ExerciseEntry(f"delta{layer}_{unit}", "backward", latex, compute_delta, mistakes)


def _build_update_entry(
    name: str, source: str | None, delta: str, unit_output: str
) -> ExerciseEntry:
    def compute_change(values: Values) -> float:
        return values["rate"] * values[delta] * (values[source] if source else 1)

    mistakes: dict[str, Formula] = {
        "update_sign": lambda values: values[name] - compute_change(values),
        "no_rate": lambda values: values[name] + compute_change(values) / values["rate"],
        "change_only": compute_change,
    }
    if source:
        mistakes["no_input"] = lambda values: values[name] + values["rate"] * values[delta]
        mistakes["own_output"] = lambda values: (
            values[name] + values["rate"] * values[delta] * values[unit_output]
        )
    source_symbol = format_symbol(source) if source else ""
    latex = rf"{format_symbol(name)} + \eta \, {format_symbol(delta)} {source_symbol}"
    return ExerciseEntry(
        f"new_{name}",
        "update",
        latex,
        lambda values: values[name] + compute_change(values),
        mistakes,
    )


EXERCISES = {
    exercise.id: exercise
    for exercise in (
        Exercise("neuron", (2, 1), ("sigmoid",), "squared", (0.4, 0.5, 0.6, 0.8)),
        Exercise("relu", (2, 2, 1), ("relu", "linear"), "squared", (0.1, 0.2, 0.3)),
        Exercise("sigmoid", (2, 2, 1), ("sigmoid", "sigmoid"), "squared", (2.0, 2.5)),
        Exercise("entropy", (2, 2, 1), ("tanh", "sigmoid"), "cross_entropy", (0.4, 0.5, 0.6)),
        Exercise("paths", (2, 2, 2), ("tanh", "linear"), "squared", (0.1, 0.2, 0.3)),
    )
}
