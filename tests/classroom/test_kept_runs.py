"""Kept runs in a class."""

from tests.classroom.fixtures import ApiClient, open_assignment
from tests.web.test_runs import create_visitor, list_runs, train_session


def test_visitor_runs_follow_the_student_and_end_with_the_class(class_server, classroom):
    visitor, student = create_visitor(class_server), classroom.add_student()
    session = visitor.create_session()
    train_session(visitor, session)
    run_id = visitor.request_json("POST", f"{session}/reset")["kept_run"]
    visitor.request_json("PUT", "/api/me", {"token": student.token})
    class_server.client.cookies.clear()
    assert [run["id"] for run in list_runs(student)] == [run_id]
    assert list_runs(visitor) == []
    for stranger in (classroom.add_student("Other"), ApiClient(class_server)):
        assert stranger.send_request("GET", f"/api/runs/{run_id}").status_code in (401, 403)
    classroom.teacher.request_json("DELETE", classroom.path)
    assert classroom.teacher.send_request("GET", f"/api/runs/{run_id}").status_code == 404


def test_challenge_session_restores_only_its_own_runs(classroom):
    student = classroom.add_student()
    challenge_session, _ = open_assignment(student, classroom.create_challenge(max_epochs=10))
    run_ids = []
    for session, epochs in ((challenge_session, 4), (student.create_session(), 20)):
        train_session(student, session, epochs)
        run_ids.append(student.request_json("POST", f"{session}/reset")["kept_run"])
    own_path, foreign_path = (f"{challenge_session}/runs/{run_id}" for run_id in run_ids)
    assert student.request_error_code("PUT", foreign_path) == "own_weights"
    assert student.request_json("PUT", own_path)["epoch"] == 4
