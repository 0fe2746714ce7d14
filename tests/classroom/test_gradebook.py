"""Assignments' terms, hand-ins, marks and the gradebook."""

import csv
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from backprop_playground.classroom.assignments import Assignment
from backprop_playground.classroom.grades import compute_grade
from backprop_playground.classroom.terms import Extension
from backprop_playground.exercises.definitions import EXERCISES
from backprop_playground.exercises.grading import solve_exercise
from backprop_playground.settings import DATABASE_FILE
from tests.classroom.fixtures import TEACHER_KEY, ClassroomFixture, open_assignment
from tests.server import ServerProcess
from tests.waiting import wait_until

DUE_AT = datetime(2030, 1, 4, tzinfo=UTC)
DAY = 86_400


def format_time(**offset):
    return (datetime.now(UTC) + timedelta(**offset)).isoformat()


def assign(classroom, **body):
    number = classroom.teacher.request_json("POST", f"{classroom.path}/handouts", body)["number"]
    return f"{classroom.path}/handouts/{number}"


def solve_neuron(student, wrong_count=0, fresh=False):
    """Submit the six entries of `neuron`, of which the last `wrong_count` are wrong."""
    sheet = student.request_json("POST", f"/api/exercises/neuron/sheets?fresh={fresh}")
    solution = solve_exercise(EXERCISES["neuron"], sheet["given"])
    entries = {
        name: 99 if index >= 6 - wrong_count else solution[name]
        for index, name in enumerate(EXERCISES["neuron"].entries)
    }
    return student.request_json("POST", f"/api/sheets/{sheet['id']}/entries", {"entries": entries})


def get_grade(student, assignment_path):
    return student.request_json("GET", f"{assignment_path}/marks/{student.id}")


@pytest.mark.parametrize(
    ("hand_ins", "mark", "expected"),
    [
        ([], None, ("missing", None, False)),
        ([(0, 0.5)], None, ("marked", 5, False)),
        ([(0.001, 1)], None, ("marked", 8, True)),
        ([(DAY + 1, 1)], None, ("marked", 6, True)),
        ([(9 * DAY, 1)], None, ("marked", 0, True)),
        ([(-5, 0.9), (5, 1)], None, ("marked", 9, False)),
        ([(-5, 0.5), (5, 1)], None, ("marked", 8, True)),
        ([(5, None)], None, ("unmarked", None, True)),
        ([(5, None)], (5, 0), ("marked", 4, True)),
        ([(5, None)], (5, None), ("marked", 5, True)),
        ([(-5, None), (5, None)], (5, 0), ("unmarked", 5, False)),
        ([(-5, 1)], (0, None), ("marked", 0, False)),
        ([(-5, 1)], (None, None), ("marked", 10, False)),
    ],
)
def test_grade_applies_late_penalty_and_marks(hand_ins, mark, expected):
    assignment = Assignment(kind="report", points=10, due_at=DUE_AT, late_penalty=20)
    due_time = DUE_AT.timestamp()
    rows = [
        SimpleNamespace(
            id=index, attempt=index, state="scored", arrived_at=due_time + delay, score=score
        )
        for index, (delay, score) in enumerate(hand_ins)
    ]
    marks = (
        [SimpleNamespace(points=mark[0], hand_in=mark[1], comment="", marker=None)] if mark else []
    )
    grade = compute_grade(assignment, "student", rows, marks, due_time + DAY)
    assert (grade["status"], grade["points"], grade["late"]) == expected


def test_extension_never_shortens_the_time():
    assignment = Assignment(kind="report", due_at=DUE_AT)
    extended = assignment.replace_extension("a", Extension(due_at=DUE_AT - timedelta(days=1)))
    assert extended.get_due_time("a") == DUE_AT.timestamp()


def test_gradebook_is_compressed(classroom):
    student = classroom.add_student()
    response = classroom.teacher.send_request("GET", f"{classroom.path}/gradebook")
    assert response.headers["content-encoding"] == "gzip"
    assert [row["id"] for row in response.json()["students"]] == [student.id]


def test_due_time_extension_and_withdrawal(classroom):
    teacher, student, other = classroom.teacher, classroom.add_student(), classroom.add_student()
    path = assign(classroom, exercise="neuron", points=12, due_at=format_time(hours=-1))
    assert "due time has passed" in solve_neuron(student)["not_counted"]
    assert get_grade(student, path)["status"] == "missing"

    teacher.request_json("PUT", f"{path}/extensions/{student.id}", {"due_at": format_time(days=1)})
    assert solve_neuron(student, wrong_count=1, fresh=True)["not_counted"] is None
    assert solve_neuron(other)["not_counted"]
    own = student.request_json("GET", f"{classroom.path}/handouts")
    assert (own["total"], own["possible"], own["assignments"][0]["grade"]["late"]) == (
        10,
        12,
        False,
    )
    assert student.id not in other.send_request("GET", "/api/me").text

    teacher.request_json("PATCH", path, {"withdrawn": True})
    assert student.request_json("GET", "/api/me")["student"]["class"]["handouts"] == []
    assert teacher.request_json("GET", f"{classroom.path}/gradebook")["assignments"] == []
    teacher.request_json("PATCH", path, {"withdrawn": False, "points": 6})
    assert get_grade(student, path)["points"] == 5


def test_assignment_is_hidden_until_it_opens(classroom):
    student = classroom.add_student()
    path = classroom.create_challenge(opens_at=format_time(days=1))
    assert student.request_json("GET", f"{classroom.path}/handouts")["assignments"] == []
    assert student.request_error_code("GET", path) == "unknown_handout"
    assert student.request_error_code("POST", f"{path}/submissions", {}) == "unknown_handout"


@pytest.mark.parametrize(
    "terms",
    [
        {"due_at": "2030-01-04T12:00"},
        {"due_at": "9999-12-31T23:59:59-10:00"},
        {"due_at": "2030-01-04T12:00Z", "opens_at": "2030-01-05T12:00Z"},
    ],
)
def test_invalid_due_time_is_rejected(classroom, terms):
    body = {"exercise": "neuron", **terms}
    response = classroom.teacher.send_request("POST", f"{classroom.path}/handouts", body)
    assert (response.status_code, response.json()["field"]) == (422, "due_at")


@pytest.mark.parametrize(("corrections_count", "expected_points"), [(False, 4), (True, 6)])
def test_corrections_and_attempt_limit(classroom, corrections_count, expected_points):
    student = classroom.add_student()
    assert [solve_neuron(student, count)["points"] for count in (2, 0)] == [4, 6]
    terms = {"points": 6, "max_attempts": 1, "corrections_count": corrections_count}
    path = assign(classroom, exercise="neuron", **terms)
    assert [solve_neuron(student, count)["points"] for count in (2, 0)] == [4, expected_points]
    assert "1 attempt" in solve_neuron(student, fresh=True)["not_counted"]
    grade = get_grade(student, path)
    assert (grade["points"], grade["attempts"]) == (expected_points, 1)
    classroom.teacher.request_json("PUT", f"{path}/extensions/{student.id}", {"extra_attempts": 1})
    assert solve_neuron(student, fresh=True)["not_counted"] is None


def test_concurrent_submissions_respect_the_attempt_limit(classroom):
    student = classroom.add_student()
    path = classroom.create_challenge(max_attempts=1, max_epochs=2, points=10, locked=["seed"])
    spec = open_assignment(student, path)[1]

    def submit(spec):
        return student.send_request("POST", f"{path}/submissions", {"spec": spec})

    assert submit(spec | {"seed": 5}).status_code == 403
    with ThreadPoolExecutor(4) as pool:
        responses = sorted(pool.map(submit, [spec] * 4), key=lambda response: response.status_code)
    assert [response.status_code for response in responses] == [201, 409, 409, 409]
    grade = get_grade(student, path.replace("challenges", "handouts"))
    assert grade["points"] == round(10 * responses[0].json()["score"], 2)


def test_override_records_its_marker_and_reaches_the_csv(classroom):
    first, second = classroom.import_roster(b"name,number,section\nAda,007,A\n=Bo,008,B\n")
    student, assistant = classroom.sign_in(first), classroom.add_assistant("Maya")
    assign(classroom, spec={})
    path = assign(classroom, exercise="neuron", title="HW 1", points=6, due_at=format_time(days=1))
    assign(classroom, report={}, title="Lab", points=4, sections=["B"], due_at=format_time(days=-1))
    solve_neuron(student, wrong_count=2)
    mark_path = f"{path}/marks/{student.id}"
    assert assistant.send_request("PUT", mark_path, {"points": 7}).status_code == 422
    assistant.request_json("PUT", mark_path, {"points": 5.5, "comment": "Rounding"})
    grade = get_grade(student, path)
    assert (grade["points"], grade["marker"], grade["overridden"]) == (5.5, "Maya", True)

    export_path = f"{classroom.path}/gradebook.csv?time_zone=Asia/Shanghai"
    text = assistant.send_request("GET", export_path).content.decode("utf-8-sig")
    header, ada, bo = csv.reader(text.splitlines())
    assert header[3:] == ["HW 1", "HW 1: handed in", "Lab", "Lab: handed in", "Total", "Possible"]
    assert ada.pop(4).endswith("+08:00")
    assert ada == ["Ada", "007", "A", "5.5", "", "", "5.5", "6.0"]
    assert bo == ["'=Bo", "008", "B", "", "", "0.0", "", "0.0", "10.0"]

    history = classroom.teacher.request_json("PUT", mark_path, {})
    assert (history["points"], [mark["marker"] for mark in history["marks"]]) == (4, ["Maya", None])
    merge_path = f"{classroom.path}/students/{second['id']}/merge"
    classroom.teacher.request_json("POST", merge_path, {"duplicate": student.id})
    (row,) = assistant.request_json("GET", f"{classroom.path}/gradebook")["students"]
    assert row["total"] == 4


def test_hand_ins_that_wait_for_scoring_survive_a_kill_and_count_on_time(tmp_path):
    with ServerProcess(tmp_path, teacher_key=TEACHER_KEY) as server:
        classroom = ClassroomFixture(server)
        students = [classroom.add_student() for _ in range(5)]
        path = classroom.create_challenge(points=10, max_epochs=2, due_at=format_time(days=1))
        database_path = tmp_path / DATABASE_FILE

        def list_states():
            with closing(sqlite3.connect(database_path)) as connection:
                return [row[0] for row in connection.execute("SELECT state FROM class_hand_ins")]

        def submit(student):
            return student.send_request("POST", f"{path}/submissions", {"spec": {}})

        # With the workers suspended, nothing is scored before the kill.
        workers = server.workers
        for worker in workers:
            worker.suspend()
        with ThreadPoolExecutor(len(students)) as pool:
            for student in students:
                pool.submit(submit, student)
            wait_until(lambda: list_states() == ["pending"] * len(students))
            handout_path = path.replace("challenges", "handouts")
            classroom.teacher.request_json("PATCH", handout_path, {"due_at": format_time()})
            server.process.kill()
            for worker in workers:
                worker.kill()
        server.restart(kill=True)
        wait_until(lambda: list_states() == ["scored"] * len(students))
        grades = [get_grade(student, handout_path) for student in students]
        assert {(grade["status"], grade["late"], grade["points"] > 0) for grade in grades} == {
            ("marked", False, True)
        }
        assert submit(students[0]).json()["code"] == "gradebook.errors.past_due"
