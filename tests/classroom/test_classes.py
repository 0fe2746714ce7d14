import csv
import io
import json
import sqlite3
from contextlib import closing
from time import monotonic, time

import pytest
from websockets.sync.client import connect

from backprop_playground import Run
from backprop_playground.classroom.dashboard import build_roster
from backprop_playground.classroom.roster import Classroom, Progress, Student
from backprop_playground.exercises.definitions import EXERCISES
from backprop_playground.exercises.grading import solve_exercise
from backprop_playground.training.saved_file import encode_run_file
from tests.classroom.fixtures import TEACHER_KEY, ApiClient, ClassroomFixture, open_assignment
from tests.server import ServerProcess, decode_frame
from tests.waiting import wait_until

DIVERGING_SPEC = {"data": {"name": "plane"}, "training": {"learning_rate": 1000}}
UNDERFITTING_SPEC = {"data": {"name": "xor"}, "network": {"hidden": []}}
SHORT_EXPERIMENT, LONG_EXPERIMENT = (
    {"spec": {}, "seeds": 1, "epochs": epochs} for epochs in (1, 100_000)
)


def test_students_with_same_name_are_distinct(classroom):
    first, second = classroom.add_student("李伟"), classroom.add_student(" 李伟\n")
    classroom.add_student("Ana")
    assert [entry["label"] for entry in classroom.get_roster()] == ["李伟 #1", "李伟 #2", "Ana"]
    assert second.request_error_code("GET", first.create_session()) == "not_yours"


@pytest.mark.parametrize("name", ["", "  ", "\u200b", "\u202e", "x" * 61, 7, None, "\ud800"])
def test_join_rejects_invalid_name(classroom, name):
    response = classroom.server.client.post(
        f"{classroom.path}/students",
        content=json.dumps({"name": name}),
        headers={"Content-Type": "application/json"},
    )
    assert (response.status_code, response.json()["field"]) == (422, "name")
    assert classroom.get_roster() == []


def test_student_number_is_required_and_unique(class_server):
    classroom, visitor = ClassroomFixture(class_server, asks_number=True), ApiClient(class_server)
    joining = f"{classroom.path}/students"
    assert (
        visitor.request_error_code("POST", joining, {"name": "A", "number": " "}) == "number_needed"
    )
    classroom.add_student(number="007")
    assert (
        visitor.request_error_code("POST", joining, {"name": "B", "number": "００７"})
        == "number_taken"
    )


def test_return_code_creates_token_after_joining_closes(classroom):
    student, visitor = classroom.add_student(), ApiClient(classroom.server)
    session = student.create_session()
    classroom.teacher.request_json("PATCH", classroom.path, {"joining": False})
    assert (
        visitor.request_error_code("POST", f"{classroom.path}/students", {"name": "Late"})
        == "closed"
    )
    assert (
        visitor.request_error_code("POST", f"{classroom.path}/tokens", {"return_code": "密码"})
        == "return_code"
    )
    formatted_code = f"{student.return_code[:4]} - {student.return_code[4:]}".lower()
    token = visitor.request_json(
        "POST", f"{classroom.path.lower()}/tokens", {"return_code": formatted_code}
    )["token"]
    second_device = ApiClient(classroom.server, token)
    assert [
        entry["session"]
        for entry in second_device.request_json("GET", "/api/me/sessions")["sessions"]
    ] == [session.rpartition("/")[2]]
    second_device.request_json("DELETE", "/api/me")
    assert second_device.request_json("GET", "/api/me")["student"] is None
    student.request_json("GET", session)


def test_class_pause_blocks_student_training(classroom):
    student, other_student = (
        classroom.add_student(),
        ClassroomFixture(classroom.server).add_student(),
    )
    session, other_session = student.create_session(), other_student.create_session()
    student.request_json("POST", f"{session}/play", {"pace": 5})
    other_student.request_json("POST", f"{other_session}/play", {"pace": 5})
    classroom.teacher.request_json("PATCH", classroom.path, {"paused": True})
    assert student.request_json("GET", session)["state"] == "paused"
    assert other_student.request_json("GET", other_session)["state"] == "running"
    other_student.request_json("DELETE", other_session)
    for path in (session, student.create_session()):
        assert student.request_error_code("POST", f"{path}/play") == "paused"
        assert student.request_error_code("POST", f"{path}/steps", {"epochs": 1}) == "paused"
    classroom.teacher.request_json("POST", f"{session}/steps", {"epochs": 1})
    classroom.teacher.request_json("PATCH", classroom.path, {"paused": False})
    student.request_json("POST", f"{session}/steps", {"epochs": 1})


def create_experiment(client, body):
    return f"/api/experiments/{client.request_json('POST', '/api/experiments', body)['id']}"


def test_class_pause_blocks_experiments_across_restart(tmp_path):
    with ServerProcess(tmp_path, teacher_key=TEACHER_KEY) as server:
        classroom, visitor = ClassroomFixture(server), ApiClient(server)
        student = classroom.add_student()
        experiment_path = create_experiment(student, LONG_EXPERIMENT)
        classroom.teacher.request_json("PATCH", classroom.path, {"paused": True})
        assert student.request_error_code("POST", "/api/experiments", SHORT_EXPERIMENT) == "paused"
        server.restart()
        # Without the pause, the student's experiment would have run before this later one.
        assert (
            visitor.request_json("GET", f"{create_experiment(visitor, SHORT_EXPERIMENT)}?wait=30")[
                "state"
            ]
            == "done"
        )
        assert student.request_json("GET", experiment_path)["state"] == "queued"
        classroom.teacher.request_json("PATCH", classroom.path, {"paused": False})
        wait_until(lambda: student.request_json("GET", experiment_path)["state"] == "running")
    assert server.log_path.read_text() == ""


def test_experiment_does_not_change_active_session(classroom):
    student = classroom.add_student()
    active_session, _ = student.create_session(), student.create_session()
    student.request_json("GET", active_session)
    student.request_json("GET", create_experiment(student, SHORT_EXPERIMENT))
    assert active_session.endswith(classroom.get_roster()[0]["run"]["session"])


def test_copy_transfers_visitor_session_to_student(classroom):
    visitor, student = ApiClient(classroom.server), classroom.add_student()
    original = visitor.create_session()
    visitor.request_json("POST", f"{original}/steps", {"updates": 60})
    visitor.request_json("PATCH", original, {"training": {"optimizer": "adam"}})
    visitor.request_json("POST", f"{original}/steps", {"updates": 20})
    copy = f"/api/sessions/{student.request_json('POST', f'{original}/copy')['id']}"
    assert visitor.request_error_code("GET", copy) == "not_yours"
    for path in (original, copy):
        student.request_json("POST", f"{path}/steps", {"epochs": 2})
    for resource in ("weights", "history"):
        assert student.request_json("GET", f"{copy}/{resource}") == visitor.request_json(
            "GET", f"{original}/{resource}"
        )
    assert classroom.get_roster()[0]["run"]["epoch"] == 5


def test_assignment_opens_in_separate_session(classroom):
    student = classroom.add_student()
    own_session = student.create_session()
    before = student.request_json("POST", f"{own_session}/steps", {"epochs": 3})
    classroom.teacher.request_json(
        "POST", f"{classroom.path}/handouts", {"spec": {"data": {"name": "moons"}}}
    )
    assigned_session, spec = open_assignment(student, f"{classroom.path}/handouts/1")
    assert spec["data"]["name"] == "moons"
    assert (
        open_assignment(student, f"{classroom.path}/handouts/1")[0]
        == assigned_session
        != own_session
    )
    assert student.request_json("GET", own_session) == before


@pytest.mark.parametrize(
    "body", [{}, {"spec": {}, "lesson": "x"}, {"lesson": "x"}, {"spec": {"data": {"name": "x"}}}]
)
def test_invalid_assignment_is_rejected(classroom, body):
    assert (
        classroom.teacher.send_request("POST", f"{classroom.path}/handouts", body).status_code
        == 422
    )
    assert classroom.teacher.request_json("GET", classroom.path)["handouts"] == []


def test_roster_flags_stuck_and_diverged_runs(classroom):
    for spec, epochs in (
        (DIVERGING_SPEC, 50),
        (UNDERFITTING_SPEC, 220),
        ({}, 220),
        (UNDERFITTING_SPEC, 5),
    ):
        student = classroom.add_student()
        student.request_json("POST", f"{student.create_session(spec)}/steps", {"epochs": epochs})
    classroom.add_student()
    assert [entry["trouble"] for entry in classroom.get_roster()] == [
        "diverged",
        "stuck",
        None,
        None,
        None,
    ]


def test_three_failed_goal_checks_flag_student_as_stuck(classroom):
    student = classroom.add_student()
    goal = student.request_json("GET", "/api/lessons/downhill")["goal"]
    session = student.create_session(goal["spec"])
    student.request_json("POST", f"{session}/steps", {"epochs": goal["epochs"]})
    problems = []
    for _ in range(3):
        student.request_json("POST", f"{session}/goals/downhill")
        problems.append(classroom.get_roster()[0]["trouble"])
    assert problems == [None, None, "stuck"]


def test_carried_mistake_does_not_flag_student_as_stuck(classroom):
    student = classroom.add_student()
    worksheet = student.request_json("POST", "/api/exercises/neuron/sheets")
    solution = solve_exercise(EXERCISES["neuron"], worksheet["given"])

    def enter_and_get_problem(**entries):
        student.request_json("POST", f"/api/sheets/{worksheet['id']}/entries", {"entries": entries})
        return classroom.get_roster()[0]["trouble"]

    for name in ("a1_1", "delta1_1", "new_b1_1"):
        assert enter_and_get_problem(z1_1=9, **{name: solution[name]}) is None
    assert [enter_and_get_problem(z1_1=z) for z in (8, 7, 6)] == [None, None, "stuck"]


def test_pass_is_recorded_only_if_retraining_meets_goal(classroom, tmp_path):
    student = classroom.add_student()
    initial_spec = student.request_json("GET", "/api/lessons/downhill")["goal"]["spec"]
    run = Run(initial_spec, tmp_path)
    run.train(1)
    run.patch({"training": {"learning_rate": 0.1}})
    run.train(5)
    unmodified_file = encode_run_file(run)
    run.edit_log.edits.clear()
    run.edit_log.start = Run(initial_spec, tmp_path).spec
    for content, met in ((encode_run_file(run), False), (unmodified_file, True)):
        response = classroom.server.client.post(
            "/api/sessions/from-file", files={"file": content}, headers=student.headers
        )
        goal_path = f"/api/sessions/{response.json()['id']}/goals/downhill"
        assert classroom.teacher.request_json("POST", goal_path)["met"]
        assert student.request_json("POST", goal_path)["met"] == met
        assert classroom.get_roster()[0]["progress"][0]["passed"] == met


def open_wall(classroom):
    url = f"{classroom.server.url.replace('http', 'ws')}{classroom.path}/wall"
    return connect(url, additional_headers=classroom.teacher.headers, proxy=None)


def receive_wall_update(socket):
    frames = []
    while isinstance(message := socket.recv(30), bytes):
        frames.append(decode_frame(message))
    socket.send("ack")
    return frames, json.loads(message)["students"]


def test_wall_sends_accurate_tiles_then_only_changes(classroom):
    students = [classroom.add_student(), classroom.add_student()]
    sessions = [student.create_session() for student in students]
    with open_wall(classroom) as socket:
        frames, entries = receive_wall_update(socket)
        assert (sum("layout" in frame for frame in frames), len(frames), len(entries)) == (1, 3, 2)
        status = students[1].request_json("POST", f"{sessions[1]}/steps", {"epochs": 20})
        changed = []
        while not (changed and changed[-1]["run"]["epoch"] == 20):
            frames, entries = receive_wall_update(socket)
            changed += entries
    assert {entry["id"] for entry in changed} == {students[1].id}
    (thumbnail,) = frames
    view = students[1].request_json("POST", f"{sessions[1]}/views/boundary", {"size": 24})
    assert thumbnail["boundary"]["field"][0, 12] == pytest.approx(view["field"][0][12], abs=0.1)
    assert thumbnail["curve"][-1] == pytest.approx(status["train_loss"])


def test_results_csv_preserves_names_and_leading_zeros(classroom):
    student = classroom.add_student("张三", number="00123")
    classroom.add_student("=1+1")
    challenge = classroom.create_challenge(max_epochs=20)
    score = student.request_json("POST", f"{challenge}/submissions", {"spec": {}})["score"]
    content = classroom.teacher.send_request("GET", f"{classroom.path}/results.csv?lang=zh").content
    assert content.startswith(b"\xef\xbb\xbf")
    first, second = csv.DictReader(io.StringIO(content.decode("utf-8-sig")))
    assert (first["姓名"], first["学号"], second["姓名"]) == ("张三", "00123", "'=1+1")
    assert sum(name.startswith("练习") for name in first) == len(EXERCISES)
    assert float(first["挑战：Challenge（准确率 %）"]) == pytest.approx(100 * score)
    assert (first["挑战：Challenge（名次）"], second["挑战：Challenge（名次）"]) == ("1", "")


def find_rows(server, text):
    with closing(sqlite3.connect(server.data_dir / "playground.sqlite")) as database:
        return [line for line in database.iterdump() if text in line]


def test_deleting_student_or_class_removes_all_rows(classroom):
    removed, remaining = classroom.add_student(), classroom.add_student()
    challenge = classroom.create_challenge(max_epochs=1)
    sessions = [open_assignment(student, challenge)[0] for student in (removed, remaining)]
    removed.request_json("POST", f"{challenge}/submissions", {"spec": {}})
    removed.request_json("POST", f"{removed.create_session()}/play", {"pace": 5})
    class_id = sessions[0].rpartition("/")[2].partition("-")[0]
    experiment_paths = [
        create_experiment(removed, LONG_EXPERIMENT),
        create_experiment(remaining, SHORT_EXPERIMENT),
    ]
    assert len(find_rows(classroom.server, removed.id)) >= 6
    classroom.teacher.request_json("DELETE", f"{classroom.path}/students/{removed.id}")
    assert find_rows(classroom.server, removed.id) == []
    assert classroom.teacher.send_request("GET", sessions[0]).status_code == 404
    assert classroom.teacher.request_json("GET", challenge)["leaderboard"] == []
    assert [
        classroom.teacher.send_request("GET", path).status_code for path in experiment_paths
    ] == [404, 200]
    remaining.request_json("GET", sessions[1])
    classroom.teacher.request_json("DELETE", classroom.path)
    assert find_rows(classroom.server, class_id) == find_rows(classroom.server, remaining.id) == []
    assert remaining.request_json("GET", "/api/me")["student"] is None


def test_class_survives_crash_and_wall_loads_no_sessions(tmp_path):
    with ServerProcess(tmp_path, teacher_key=TEACHER_KEY, seats=2) as server:
        classroom = ClassroomFixture(server)
        students = [classroom.add_student(), classroom.add_student()]
        challenge = classroom.create_challenge(max_epochs=5, locked=["seed"])
        for student in students:
            session = open_assignment(student, challenge)[0]
            student.request_json("POST", f"{session}/steps", {"epochs": 3})
            student.request_json("POST", f"{session}/pause")
        score = student.request_json("POST", f"{challenge}/submissions", {"spec": {}})["score"]
        before = classroom.get_roster()
        server.restart(kill=True)
        # Two running sessions use all memory units, so loading another would fail with 503.
        other_classroom = ClassroomFixture(server)
        for other_student in (other_classroom.add_student(), other_classroom.add_student()):
            running_session = other_student.create_session()
            other_student.request_json("POST", f"{running_session}/play", {"pace": 1})
        assert classroom.get_roster() == [entry | {"present": False} for entry in before]
        assert student.send_request("GET", session).status_code == 503
        other_student.request_json("DELETE", running_session)

        # The session is loaded, trained and unloaded between two wall updates.
        with open_wall(classroom) as socket:
            while isinstance(socket.recv(30), bytes):
                pass
            status = student.request_json("POST", f"{session}/steps", {"epochs": 1})
            server.create_session()
            socket.send("ack")
            (thumbnail,), _ = receive_wall_update(socket)
        assert thumbnail["curve"][-1] == pytest.approx(status["train_loss"])

        assert student.request_error_code("PATCH", session, {"seed": 1}) == "locked"
        resubmission = student.request_json("POST", f"{challenge}/submissions", {"spec": {}})
        assert (resubmission["score"], resubmission["best"]) == (score, False)
        assert classroom.get_roster()[1]["present"]
        assert find_rows(server, student.token) == find_rows(server, TEACHER_KEY) == []
    assert server.log_path.read_text() == ""


def test_race_goal_missed_on_size_counts_as_a_miss(classroom):
    student = classroom.add_student()
    goal = student.request_json("GET", "/api/lessons/drawbacks")["goal"]
    session = student.create_session(goal["spec"])
    too_large = {"network": {"hidden": [{"units": 16}]}, "training": {"learning_rate": 0.1}}
    student.request_json("PATCH", session, too_large)
    student.request_json("POST", f"{session}/steps", {"epochs": goal["epochs"]})
    result = student.request_json("POST", f"{session}/goals/drawbacks")
    assert (result["met"], result["finished"]) == (False, True)
    assert result["epoch"] < goal["epochs"]
    assert classroom.get_roster()[0]["progress"][0]["misses"] == 1


def test_absent_student_does_not_need_help():
    classroom = Classroom("c", "CODE", "Class", False, True, False, 0)
    student = classroom.students["s"] = Student(classroom, "s", 1, "Ana", None, "RETURN", 0)
    student.progress["lesson", "xor"] = Progress(misses=3, at=time())
    for seconds_since_seen, expected in ((0, "stuck"), (60, None)):
        student.last_seen_at = monotonic() - seconds_since_seen
        assert build_roster(classroom, include_return_codes=True)[0]["trouble"] == expected


def test_student_claims_worksheet_from_before_joining(classroom):
    visitor, student = ApiClient(classroom.server), classroom.add_student()
    worksheet = visitor.request_json("POST", "/api/exercises/neuron/sheets")
    path = f"/api/sheets/{worksheet['id']}"
    solution = solve_exercise(EXERCISES["neuron"], worksheet["given"])
    visitor.request_json("POST", f"{path}/entries", {"entries": {"z1_1": solution["z1_1"]}})
    student.request_json("POST", f"{path}/claim")
    assert student.request_json("POST", "/api/exercises/neuron/sheets")["id"] == worksheet["id"]
    assert classroom.get_roster()[0]["progress"][0]["done"] == 1
    assert classroom.add_student().send_request("POST", f"{path}/claim").status_code == 404
