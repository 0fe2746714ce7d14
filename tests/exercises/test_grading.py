"""Tests grading against an independent implementation that can inject common mistakes."""

from math import exp, tanh
from random import Random

import numpy as np
import pytest

from backprop_playground import Run
from backprop_playground.exercises.definitions import EXERCISES
from backprop_playground.exercises.grading import (
    EntryGrade,
    grade_entries,
    sample_given_values,
    solve_exercise,
)
from backprop_playground.exercises.worksheet import Worksheet
from backprop_playground.text import UserError, has_text

ACTIVATIONS = {"sigmoid": lambda z: 1 / (1 + exp(-z)), "tanh": tanh, "relu": lambda z: max(z, 0)}
DERIVATIVES = {
    "sigmoid": lambda a: a * (1 - a),
    "tanh": lambda a: 1 - a * a,
    "relu": lambda a: a > 0,
}
TWO_LAYER_EXERCISES = [exercise for exercise in EXERCISES.values() if exercise.sizes == (2, 2, 1)]
parametrize_exercises = pytest.mark.parametrize("exercise", EXERCISES.values(), ids=list(EXERCISES))
parametrize_two_layer_exercises = pytest.mark.parametrize(
    "exercise", TWO_LAYER_EXERCISES, ids=lambda item: item.id
)


def sample_given_sets(exercise, count=8):
    return [sample_given_values(exercise, Random(seed)) for seed in range(count)]


def solve_manually(exercise, given, mistake=None, digits=3, carry_rounded=True):
    hidden, output = exercise.activations
    values, entries = dict(given), {}

    def record_entry(name, value):
        entries[name] = round(value, digits)
        values[name] = entries[name] if carry_rounded else value

    for i in "12":
        bias = 0 if (mistake, i) == ("no_bias", "1") else values[f"b1_{i}"]
        record_entry(
            f"z1_{i}",
            values[f"w1_{i}1"] * values["a0_1"] + values[f"w1_{i}2"] * values["a0_2"] + bias,
        )
        record_entry(f"a1_{i}", ACTIVATIONS[hidden](values[f"z1_{i}"]))
    record_entry(
        "z2_1", values["w2_11"] * values["a1_1"] + values["w2_12"] * values["a1_2"] + values["b2_1"]
    )
    record_entry("a2_1", ACTIVATIONS.get(output, float)(values["z2_1"]))
    error = (values["y"] - values["a2_1"]) * (-1 if mistake == "delta_sign" else 1)
    has_sigmoid_derivative = output == "sigmoid" and exercise.loss == "squared"
    record_entry(
        "delta2_1", error * (DERIVATIVES[output](values["a2_1"]) if has_sigmoid_derivative else 1)
    )
    step = values["rate"] * (-1 if mistake == "update_sign" else 1)
    record_entry("new_b2_1", values["b2_1"] + step * values["delta2_1"])
    for i in "12":
        record_entry(
            f"new_w2_1{i}", values[f"w2_1{i}"] + step * values["delta2_1"] * values[f"a1_{i}"]
        )
        weight = values[f"new_w2_1{i}" if mistake == "updated_weight" else f"w2_1{i}"]
        slope = 1 if mistake == "no_derivative" else DERIVATIVES[hidden](values[f"a1_{i}"])
        record_entry(f"delta1_{i}", slope * weight * values["delta2_1"])
        record_entry(f"new_b1_{i}", values[f"b1_{i}"] + step * values[f"delta1_{i}"])
        for j in "12":
            record_entry(
                f"new_w1_{i}{j}",
                values[f"w1_{i}{j}"] + step * values[f"delta1_{i}"] * values[f"a0_{j}"],
            )
    return entries


def get_mistakes(grades):
    return {name: item.slip for name, item in grades.items() if item.result == "wrong"}


@parametrize_exercises
def test_solution_matches_engine(exercise):
    for given in sample_given_sets(exercise, 4):
        solution, layer_numbers = solve_exercise(exercise, given), range(1, len(exercise.sizes))

        def get_parameter_matrix(layer, prefix="", solution=solution):
            units = [exercise.get_parameters(layer, unit) for unit in exercise.get_units(layer)]
            return np.array([[solution[prefix + name] for name in unit] for unit in units])

        layers = [
            {
                "weights": get_parameter_matrix(layer)[:, :-1].tolist(),
                "biases": get_parameter_matrix(layer)[:, -1].tolist(),
            }
            for layer in layer_numbers
        ]
        inputs, (*hidden, output) = [[given["a0_1"], given["a0_2"]]], exercise.activations
        run = Run(
            {
                "data": {
                    "task": "regression",
                    "inputs": inputs,
                    "targets": [[given[name] for name in exercise.target_names]],
                },
                "network": {
                    "hidden": [{"units": 2, "activation": name} for name in hidden],
                    "output": output,
                    "weights": {"layers": layers},
                },
                "training": {
                    "loss": exercise.loss,
                    "learning_rate": given["rate"],
                    "precision": "float64",
                },
            }
        )
        trace = run.trace(sample=0)
        run.train(updates=1)
        for layer, traced, after in zip(layer_numbers, trace["layers"], run.weights, strict=True):
            for kind in ("z", "a", "delta"):
                expected = [solution[f"{kind}{layer}_{unit}"] for unit in exercise.get_units(layer)]
                assert expected == pytest.approx(list(traced[kind]), abs=1e-12)
            assert get_parameter_matrix(layer, "new_") == pytest.approx(
                np.c_[after["weights"], after["biases"]]
            )


@parametrize_two_layer_exercises
@pytest.mark.parametrize("digits", [3, 4])
@pytest.mark.parametrize("carry_rounded", [True, False])
def test_grading_accepts_rounded_entries(exercise, digits, carry_rounded):
    for given in sample_given_sets(exercise):
        grades = grade_entries(
            exercise, given, solve_manually(exercise, given, None, digits, carry_rounded)
        )
        assert grades == dict.fromkeys(exercise.entries, EntryGrade("right"))


@parametrize_two_layer_exercises
@pytest.mark.parametrize("carry_rounded", [True, False])
@pytest.mark.parametrize(
    ("mistake", "entry_prefix"),
    [
        ("no_bias", "z1_1"),
        ("delta_sign", "delta2_1"),
        ("no_derivative", "delta1_"),
        ("updated_weight", "delta1_"),
        ("update_sign", "new_"),
    ],
)
def test_grading_diagnoses_mistake_and_accepts_carried_entries(
    exercise, mistake, entry_prefix, carry_rounded
):
    for given in sample_given_sets(exercise):
        mistakes = get_mistakes(
            grade_entries(
                exercise, given, solve_manually(exercise, given, mistake, 3, carry_rounded)
            )
        )
        assert set(mistakes.values()) == {mistake}, given
        assert all(name.startswith(entry_prefix) for name in mistakes)


@parametrize_exercises
def test_grading_rejects_entry_outside_tolerance(exercise):
    (given,) = sample_given_sets(exercise, 1)
    solution = {name: solve_exercise(exercise, given)[name] for name in exercise.entries}
    for name in solution:
        assert list(
            get_mistakes(grade_entries(exercise, given, solution | {name: solution[name] + 0.01}))
        ) == [name]


@parametrize_exercises
def test_worksheet_values_vary_and_mistakes_have_messages(exercise):
    assert len({str(Worksheet.from_exercise(exercise, None).given) for _ in range(10)}) >= 9
    for entry in exercise.entries.values():
        assert all(has_text(f"exercises.marks.{mistake}") for mistake in entry.mistakes)


def test_worksheet_scores_first_attempt_and_marks_dependents_outdated():
    exercise = EXERCISES["sigmoid"]
    worksheet = Worksheet("id", None, exercise, sample_given_sets(exercise, 1)[0])
    worksheet.submit_entries(solve_manually(exercise, worksheet.given, "no_bias"))
    assert (worksheet.count_points(False), worksheet.marks["a1_1"].result) == (17, "carried")
    correct_entries = solve_manually(exercise, worksheet.given)
    worksheet.submit_entries({"z1_1": correct_entries["z1_1"]})
    assert get_mistakes(worksheet.marks) == {"a1_1": "outdated"}
    worksheet.submit_entries(correct_entries)
    assert (worksheet.count_points(False), get_mistakes(worksheet.marks)) == (17, {})
    assert Worksheet.from_row(worksheet.to_row()) == worksheet
    worksheet.close()
    with pytest.raises(UserError, match="have been shown"):
        worksheet.submit_entries(correct_entries)


def test_hidden_delta_with_two_outputs_diagnoses_missing_path_and_transpose():
    exercise = EXERCISES["paths"]
    for given in sample_given_sets(exercise):
        values = solve_exercise(exercise, given)
        solution = {name: values[name] for name in exercise.entries if name[:3] != "new"}
        first_term, slope = values["w2_11"] * values["delta2_1"], 1 - values["a1_1"] ** 2
        for mistake, second_term in [
            ("one_path", 0),
            ("transposed", values["w2_12"] * values["delta2_2"]),
        ]:
            entries = solution | {"delta1_1": round(slope * (first_term + second_term), 3)}
            assert get_mistakes(grade_entries(exercise, given, entries)) == {"delta1_1": mistake}
