"""Random generation of a worksheet's given values, and grading of the student's entries."""

from dataclasses import dataclass
from random import Random
from typing import Literal

from .definitions import Exercise, ExerciseEntry, Values

# Accepts an answer that is rounded or truncated to three decimals.
TOLERANCE = 0.001
_ROUNDING_ERROR = 0.0005
# Values are resampled until each of these mistakes gives a result that differs by more than
# _MIN_SEPARATION from the correct answer and from the result of every other mistake.
_DISTINGUISHABLE_MISTAKES = (
    "delta_sign",
    "update_sign",
    "no_derivative",
    "extra_derivative",
    "updated_weight",
    "one_path",
    "transposed",
)
_MIN_SEPARATION = 3 * TOLERANCE


@dataclass(frozen=True)
class EntryGrade:
    """A `carried` entry follows correctly from an earlier wrong entry, and earns its point."""

    result: Literal["right", "carried", "wrong"]
    slip: str | None = None


def solve_exercise(exercise: Exercise, given: Values) -> dict[str, float]:
    """Return the `given` values together with the correct value of every entry."""
    values = dict(given)
    for name, entry in exercise.entries.items():
        values[name] = entry.formula(values)
    return values


def _has_distinguishable_mistakes(entry: ExerciseEntry, values: Values) -> bool:
    answer = values[entry.name]
    mistake_values = {name: formula(values) for name, formula in entry.mistakes.items()}
    # Ignore mistakes that do not change the result, such as omitting an f' of 1.
    mistake_values = {name: value for name, value in mistake_values.items() if value != answer}
    return all(
        abs(value - other) > _MIN_SEPARATION
        for name, value in mistake_values.items()
        if name in _DISTINGUISHABLE_MISTAKES
        for other in (answer, *(mistake_values[key] for key in mistake_values if key != name))
    )


def _is_instructive(exercise: Exercise, values: Values) -> bool:
    z_values = [values[f"z{layer}_{unit}"] for layer, unit in exercise.unit_positions]
    # Require one active and one inactive ReLU, to exercise both cases of the derivative.
    if exercise.activations[0] == "relu" and z_values[0] * z_values[1] > 0:
        return False
    # With symmetric output weights, a transposed matrix would give the correct deltas.
    if exercise.sizes[-1] > 1 and values["w2_12"] == values["w2_21"]:
        return False
    return (
        abs(values["a0_1"]) != abs(values["a0_2"])
        and all(0.1 < abs(z) < 2 for z in z_values)
        and all(
            abs(values[target] - values[f"a{len(exercise.activations)}_{unit}"]) > 0.2
            for unit, target in enumerate(exercise.target_names, 1)
        )
        and all(_has_distinguishable_mistakes(entry, values) for entry in exercise.entries.values())
    )


def has_relu_at_zero(exercise: Exercise, values: Values) -> bool:
    """ReLU's derivative jumps at z = 0, so a rounding error there would change the answers."""
    return any(
        exercise.activations[layer - 1] == "relu" and abs(values[f"z{layer}_{unit}"]) <= TOLERANCE
        for layer, unit in exercise.unit_positions
    )


def _vary_given_values(exercise: Exercise, given: Values, rng: Random) -> dict[str, float]:
    """Add up to ±0.3 to each input, weight and bias. The targets and the rate do not change."""
    while True:
        varied = {
            name: value
            if name in ("rate", *exercise.target_names)
            else round(value + rng.randint(-3, 3) / 10, 2)
            for name, value in given.items()
        }
        if not has_relu_at_zero(exercise, solve_exercise(exercise, varied)):
            return varied


def sample_given_values(exercise: Exercise, rng: Random) -> dict[str, float]:
    if given := exercise.given:
        return dict(given) if exercise.same_numbers else _vary_given_values(exercise, given, rng)

    def sample_tenths(minimum: int, maximum: int) -> float:
        """Sample a signed multiple of 0.1. Excludes ±1, which would hide an omitted factor."""
        magnitudes = [magnitude for magnitude in range(minimum, maximum + 1) if magnitude != 10]
        return rng.choice(magnitudes + [-magnitude for magnitude in magnitudes]) / 10

    while True:
        given = {
            "rate": rng.choice(exercise.rates),
            **{
                name: sample_tenths(2, 15)
                if exercise.activations[-1] == "linear"
                else rng.choice((0, 1))
                for name in exercise.target_names
            },
            **{f"a0_{unit}": sample_tenths(4, 15) for unit in exercise.get_units(0)},
            **{
                name: sample_tenths(3, 12) if source else sample_tenths(1, 9)
                for position in exercise.unit_positions
                for name, source in exercise.get_parameters(*position).items()
            },
        }
        if _is_instructive(exercise, solve_exercise(exercise, given)):
            return given


def _get_tolerance(entry: ExerciseEntry, student_values: Values, entered: Values) -> float:
    """Return TOLERANCE plus the rounding error that can propagate from earlier entries."""
    value = entry.formula(student_values)
    return TOLERANCE + sum(
        min(
            abs(entry.formula({**student_values, name: student_values[name] + offset}) - value)
            for offset in offsets
        )
        for offsets in [
            (-_ROUNDING_ERROR, _ROUNDING_ERROR)
        ]  # min() ignores a jump in ReLU's derivative.
        for name in entered
    )


def _diagnose_mistake(
    entry: ExerciseEntry, value: float, student_values: Values, tolerance: float
) -> str | None:
    differences = {
        name: abs(formula(student_values) - value) for name, formula in entry.mistakes.items()
    }
    nearest = min(differences, key=differences.__getitem__)
    expected = entry.formula(student_values)
    # A mistaken formula may have more operations, and so accumulate more rounding error.
    if differences[nearest] <= 2 * tolerance and differences[nearest] < abs(value - expected):
        return nearest
    if abs(value + expected) <= tolerance:
        return "sign"
    return "rounding" if value == round(expected, 2) else None


def grade_entries(exercise: Exercise, given: Values, entries: Values) -> dict[str, EntryGrade]:
    """Grade each entry against the solution, then against the student's earlier entries."""
    solution, student_values = solve_exercise(exercise, given), dict(given)
    grades: dict[str, EntryGrade] = {}
    for name, entry in exercise.entries.items():
        expected = entry.formula(student_values)
        if name in entries:
            value = entries[name]
            difference = abs(value - expected)
            has_earlier_mistake = any(earlier.result == "wrong" for earlier in grades.values())
            if abs(value - solution[name]) <= TOLERANCE or (
                difference <= TOLERANCE and not has_earlier_mistake
            ):
                grades[name] = EntryGrade("right")
            elif difference <= (
                tolerance := _get_tolerance(
                    entry, student_values, {key: student_values[key] for key in grades}
                )
            ):
                # Without an earlier mistake, the difference is only propagated rounding error.
                grades[name] = EntryGrade("carried" if has_earlier_mistake else "right")
            else:
                grades[name] = EntryGrade(
                    "wrong", _diagnose_mistake(entry, value, student_values, tolerance)
                )
        student_values[name] = entries.get(name, expected)
    return grades
