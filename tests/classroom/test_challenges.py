import numpy as np
import pytest

from backprop_playground import Run
from backprop_playground.classroom import challenge_scoring
from backprop_playground.classroom.assignments import Assignment, ChallengeRules
from backprop_playground.classroom.restrictions import make_spec_guard
from backprop_playground.data.built_in import BUILT_IN_DATASETS
from backprop_playground.data.table import InputColumn, Table
from backprop_playground.data.uploads import get_upload_path, save_upload
from backprop_playground.schema.spec import Spec
from backprop_playground.text import UserError
from backprop_playground.training.datasets import load_dataset
from tests.classroom.fixtures import open_assignment

INITIAL_SPEC = {"network": {"hidden": [{"units": 3}]}}
LOCKED_PATHS = ["training.learning_rate", "network.hidden.*.activation", "data.features"]
WEIGHTS = {
    "layers": [
        {"weights": [[1, 1]] * 3, "biases": [0] * 3},
        {"weights": [[1, 1, 1]], "biases": [0]},
    ]
}
VIOLATIONS = [
    ({"training": {"learning_rate": 1}}, "locked"),
    ({"network": {"hidden": [{"units": 3, "activation": "relu"}]}}, "locked"),
    ({"network": {"hidden": [{"units": 3}, {"units": 1, "activation": "relu"}]}}, "locked"),
    ({"data": {"features": ["x1"]}}, "locked"),
    ({"data": {"seed": 1}}, "data_fixed"),
    ({"data": {"name": "xor"}}, "data_fixed"),
    ({"data": {"test_fraction": 0}}, "data_fixed"),
    ({"data": {"inputs": [[0, 0], [1, 1]], "targets": [0, 1]}}, "data_fixed"),
    ({"network": {"hidden": [{"units": 8}]}}, "parameters"),
    ({"network": {"weights": WEIGHTS}}, "own_weights"),
]


@pytest.fixture
def challenge_session(classroom):
    challenge = classroom.create_challenge(
        INITIAL_SPEC, locked=LOCKED_PATHS, max_parameters=29, max_epochs=10
    )
    student = classroom.add_student()
    return student, challenge, *open_assignment(student, challenge)


def test_every_spec_route_enforces_locks(challenge_session):
    student, challenge, session, initial_spec = challenge_session
    for patch, expected_code in VIOLATIONS:
        spec = Spec(**initial_spec).apply_patch(patch).model_dump()
        assert student.request_error_code("PATCH", session, patch) == expected_code
        assert student.request_error_code("PUT", f"{session}/spec", spec) == expected_code
        assert (
            student.request_error_code("PUT", f"{session}/spec?reset=true", spec) == expected_code
        )
        assert (
            student.request_error_code("POST", f"{challenge}/submissions", {"spec": spec})
            == expected_code
        )
    assert student.request_json("GET", session)["spec"] == initial_spec
    assert student.request_json("GET", challenge)["leaderboard"] == []


def test_unlocked_fields_can_change_within_parameter_limit(challenge_session):
    student, _, session, _ = challenge_session
    patch = {"network": {"hidden": [{"units": 7}]}, "training": {"optimizer": "adam"}}
    assert (
        student.request_json("PATCH", session, patch)["spec"]["network"]["hidden"][0]["units"] == 7
    )


def test_challenge_session_rejects_weight_edits(challenge_session):
    student, _, session, _ = challenge_session
    assert student.request_error_code("PUT", f"{session}/weights", WEIGHTS) == "own_weights"
    one_weight = {"layer": 1, "unit": 0, "value": 1}
    assert student.request_error_code("PATCH", f"{session}/weights", one_weight) == "own_weights"


def test_training_stops_at_epoch_limit(challenge_session):
    student, challenge, session, spec = challenge_session
    for steps in ({"epochs": 99}, {"updates": 9999}):
        assert student.request_json("POST", f"{session}/steps", steps)["epoch"] == 10
        assert student.request_error_code("POST", f"{session}/play") == "epochs_spent"
        assert student.request_json("POST", f"{session}/seek", {"epoch": 0})["epoch"] == 0
    entry = {"spec": spec, "epochs": 11}
    assert student.request_error_code("POST", f"{challenge}/submissions", entry) == "epochs"


def test_leaderboard_keeps_best_entry_per_student(classroom):
    challenge = classroom.create_challenge(max_epochs=60)
    weak, strong = classroom.add_student("Weak"), classroom.add_student("Strong")
    submissions = f"{challenge}/submissions"
    weak.request_json("POST", submissions, {"spec": {"network": {"hidden": []}}})
    best = strong.request_json("POST", submissions, {"spec": {}})
    assert best["score"] > 0.97
    assert not strong.request_json("POST", submissions, {"spec": {}, "epochs": 1})["best"]
    rows = weak.request_json("GET", challenge)["leaderboard"]
    assert [(row["rank"], row["name"], row["you"], row["tries"]) for row in rows] == [
        (1, "Strong", False, 2),
        (2, "Weak", True, 1),
    ]
    assert rows[0]["score"] == best["score"]
    assert "design" not in rows[0]
    classroom.teacher.request_json("PATCH", challenge, {"show_names": False, "open": False})
    for viewer in (weak, classroom.teacher):
        assert "Strong" not in viewer.send_request("GET", challenge).text
        assert "secret" not in viewer.send_request("GET", challenge).text
    assert weak.request_error_code("POST", submissions, {"spec": {}}) == "challenge_closed"


def test_diverged_entry_ranks_last(classroom):
    data = {"data": {"name": "plane"}}
    challenge = classroom.create_challenge(data, max_epochs=20)
    classroom.add_student().request_json("POST", f"{challenge}/submissions", {"spec": data})
    diverging_spec = data | {"training": {"learning_rate": 1000}}
    result = classroom.add_student().request_json(
        "POST", f"{challenge}/submissions", {"spec": diverging_spec}
    )
    assert (result["diverged"], result["rank"]) == (True, 2)


@pytest.mark.parametrize(
    ("overrides", "expected_code"),
    [
        ({"spec": {"data": {"name": "iris"}}}, "public_data"),
        ({"spec": {"data": {"name": "two_spirals"}}}, "public_data"),
        ({"spec": {"data": {"inputs": [[0], [1]], "targets": [0, 1]}}}, "few_rows"),
        ({"locked": ["training.rate"]}, "lock_path"),
        ({"locked": ["network.hidden.*.size"]}, "lock_path"),
        ({"locked": [""]}, "lock_path"),
        ({"max_parameters": 3}, "start_too_large"),
        ({"max_epochs": 10_000_000}, "slow"),
    ],
)
def test_create_challenge_rejects_invalid_rules(classroom, overrides, expected_code):
    body = {"title": "T", "spec": {}} | overrides
    assert (
        classroom.teacher.request_error_code("POST", f"{classroom.path}/challenges", body)
        == expected_code
    )


def make_challenge(data, data_dir, secret="ab" * 16):
    spec = Spec(data=data)
    limits = {"locked": [], "max_parameters": 999, "max_epochs": 5, "show_names": True}
    rules = ChallengeRules(**limits, source=spec.data, secret=secret)
    return challenge_scoring.prepare_challenge(
        Assignment(kind="challenge", spec=spec, rules=rules), data_dir
    )


def get_point_set(table):
    return {tuple(row) for row in table.inputs.tolist()}


@pytest.mark.parametrize(
    "name", [name for name in BUILT_IN_DATASETS if "samples" in BUILT_IN_DATASETS[name].spec_fields]
)
def test_holdout_points_depend_only_on_secret(name, tmp_path):
    holdout, same, other = (
        get_point_set(
            challenge_scoring.build_holdout_table(
                make_challenge({"name": name}, tmp_path, secret).rules, tmp_path
            )
        )
        for secret in ("ab" * 16, "ab" * 16, "cd" * 16)
    )
    assert holdout == same
    assert len(holdout) == challenge_scoring.HOLDOUT_POINT_COUNT
    assert len(holdout & other) < 10
    assert not holdout & get_point_set(load_dataset(Spec(data={"name": name}).data, tmp_path).table)
    guessed_data = Spec(data={"name": name, "samples": challenge_scoring.HOLDOUT_POINT_COUNT}).data
    assert len(holdout & get_point_set(load_dataset(guessed_data, tmp_path).table)) < 10


def upload_sample_table(data_dir):
    inputs = np.column_stack([np.linspace(-1, 1, 100), np.arange(100) % 3])
    columns = InputColumn("size"), InputColumn("colour", ("red", "green", "blue"))
    return save_upload(data_dir, Table(inputs, (inputs[:, 0] > 0) * 1, ("no", "yes"), columns))


@pytest.mark.parametrize("inline", [False, True])
def test_student_data_excludes_holdout_rows(inline, tmp_path):
    rows = [[index / 10] for index in range(100)]
    data = {"task": "regression", "inputs": rows, "targets": rows}
    challenge = make_challenge(
        data if inline else {"name": upload_sample_table(tmp_path)}, tmp_path
    )
    holdout = challenge_scoring.build_holdout_table(challenge.rules, tmp_path)
    run = Run(challenge.spec, tmp_path)
    public_points = get_point_set(run.model.data.table)
    assert (
        len(public_points),
        len(get_point_set(holdout)),
        len(public_points | get_point_set(holdout)),
    ) == (70, 30, 100)
    run.train(5)
    if inline:
        expected = np.mean(np.square(run.predict(holdout.inputs) - holdout.targets))
    else:
        decoded_rows = [
            [size, ("red", "green", "blue")[int(colour)]] for size, colour in holdout.inputs
        ]
        expected = np.mean((run.predict(decoded_rows)[:, 0] > 0.5) == holdout.targets)
    assert challenge_scoring.score_submission(challenge, challenge.spec, 5, tmp_path)[
        "score"
    ] == pytest.approx(expected)


def test_ordered_upload_is_held_out_at_its_end(tmp_path):
    values = np.arange(101.0)[:, None]
    table = Table(values[:-1], values[1:], None, (InputColumn("y (t-1)"),), split="ordered")
    challenge = make_challenge({"name": save_upload(tmp_path, table)}, tmp_path)
    holdout = challenge_scoring.build_holdout_table(challenge.rules, tmp_path)
    assert holdout.targets.tolist() == values[71:].tolist()


def test_source_upload_name_is_hidden_and_derived_upload_is_deleted_with_class(classroom):
    data_dir = classroom.server.data_dir
    name, student = upload_sample_table(data_dir), classroom.add_student()
    challenge = classroom.create_challenge({"data": {"name": name}})
    copy = open_assignment(student, challenge)[1]["data"]["name"]
    assert (
        name
        not in student.send_request("GET", challenge).text
        + student.send_request("GET", "/api/me").text
    )
    classroom.teacher.request_json("DELETE", classroom.path)
    assert [get_upload_path(data_dir, upload).exists() for upload in (name, copy)] == [True, False]


@pytest.mark.parametrize("first_rate", [0.03, 1000])
def test_submission_scores_the_network_that_the_student_trained(first_rate, tmp_path):
    challenge = make_challenge({"name": "plane"}, tmp_path)
    run = Run(challenge.spec, tmp_path)
    run.patch({"training": {"learning_rate": first_rate}})
    run.train(3)
    run.patch({"training": {"learning_rate": 1e-5, "batch_size": 5}})
    run.train(updates=7)
    layers = [{"units": layer.units, "activation": "sigmoid"} for layer in run.spec.network.hidden]
    run.patch({"network": {"hidden": layers}})
    assert run.trainer.updates
    holdout = challenge_scoring.build_holdout_table(challenge.rules, tmp_path)
    expected = np.mean(np.square(run.predict(holdout.inputs) - holdout.targets))
    assert challenge_scoring.score_session(run, challenge)["score"] == pytest.approx(expected)


def test_submission_checks_reverted_edits_against_locks(tmp_path):
    challenge = make_challenge({"name": "plane"}, tmp_path)
    rules = challenge.rules.model_copy(update={"locked": ["training.l2"]})
    run = Run(challenge.spec, tmp_path)
    for penalty in (0, 0.1, 0):
        run.patch({"training": {"l2": penalty}})
        run.train(1)
    with pytest.raises(UserError, match="locked"):
        challenge_scoring.score_session(run, challenge.model_copy(update={"rules": rules}))


def test_submission_without_spec_replays_the_session(classroom):
    student, challenge = classroom.add_student(), classroom.create_challenge()
    assert student.send_request("POST", f"{challenge}/submissions", {}).json()["field"] == "spec"
    session, spec = open_assignment(student, challenge)
    student.request_json("POST", f"{session}/steps", {"epochs": 20})
    student.request_json("PATCH", session, {"training": {"learning_rate": 1e-5}})
    replayed, retrained = (
        student.request_json("POST", f"{challenge}/submissions", body)
        for body in ({}, {"spec": spec, "epochs": 20})
    )
    assert (replayed["score"], replayed["epochs"]) == (retrained["score"], 20)


def test_challenge_rejects_added_pretraining(tmp_path):
    data = {"inputs": [[row / 40, row % 2] for row in range(40)], "targets": [0, 1] * 20}
    challenge = make_challenge(data, tmp_path)
    patch = {
        "network": {"hidden": [{"units": 2, "activation": "sigmoid"}]},
        "training": {"pretraining": {"kind": "rbm", "epochs": 100}},
    }
    run = Run(challenge.spec.apply_patch(patch), tmp_path)
    with pytest.raises(UserError) as error:
        make_spec_guard(challenge)(run.model.resolved_spec)
    assert error.value.field == "training.pretraining"
