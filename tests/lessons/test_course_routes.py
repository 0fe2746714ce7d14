import asyncio
import json

import httpx
import pytest

from backprop_playground.exercises.definitions import EXERCISES
from backprop_playground.exercises.grading import solve_exercise
from backprop_playground.settings import Settings
from backprop_playground.web.application import create_app
from backprop_playground.workers.clients import DiskRateLimiter
from tests.classroom.fixtures import TEACHER_KEY, ApiClient, ClassroomFixture
from tests.lessons.custom_lesson import LESSON, write_lesson
from tests.server import ServerProcess


@pytest.fixture
def attempt(server, client):
    """A factory of (session at a goal's start, function that trains it and checks the goal)."""

    def start_attempt(lesson_id):
        session = server.create_session(
            client.get(f"/api/lessons/{lesson_id}").json()["goal"]["spec"]
        )

        def check_goal(epochs=0, **patch):
            client.patch(session, json=patch).raise_for_status()
            client.post(f"{session}/steps", json={"epochs": epochs}).raise_for_status()
            return client.post(f"{session}/goals/{lesson_id}").json()

        return session, check_goal

    return start_attempt


def test_race_goal_uses_scores_within_epoch_limit(client, attempt):
    session, check_goal = attempt("downhill")
    late_result = check_goal(5000)
    assert (late_result["met"], late_result["epoch"] <= 6) == (False, True)
    assert client.get(session).json()["train_loss"] < late_result["needs"][0]["bound"]
    client.post(f"{session}/reset")
    assert check_goal(50, training={"learning_rate": 0.1})["met"]


def test_goal_rejects_temporary_change_of_locked_field(client, attempt):
    session, check_goal = attempt("downhill")
    result = check_goal(3, training={"batch_size": 1, "learning_rate": 0.003})
    assert result["needs"][0]["met"]
    assert (result["met"], result["locked"]) == (False, ["training.batch_size"])
    assert check_goal(1, training={"batch_size": "full"})["locked"] == ["training.batch_size"]
    trained_weights = client.get(f"{session}/weights").json()
    client.post(f"{session}/reset")
    client.put(f"{session}/weights", json=trained_weights)
    assert check_goal(1)["locked"] == ["weights"]
    client.post(f"{session}/reset")
    assert check_goal(6, seed=5, training={"learning_rate": 0.08})["met"]


def test_goal_accepts_manual_weight_edit(client, attempt):
    session, check_goal = attempt("xor")
    assert not check_goal(100)["met"]
    client.post(f"{session}/reset")
    client.patch(f"{session}/weights", json={"layer": 1, "unit": 1, "value": -0.5})
    assert check_goal()["met"]


def test_lesson_pages_goals_and_measures_accept_any_run(server, client):
    session = server.create_session({"data": {"name": "sine"}})
    for lesson in client.get("/api/lessons").json()["lessons"]:
        result = client.post(f"{session}/goals/{lesson['id']}").json()
        assert not result["met"] and result["locked"]
        assert 'class="lesson"' in client.get(f"/lessons/{lesson['id']}").text
    for name in EXERCISES:
        assert client.get(f"/exercises/{name}").status_code == 200
    names = {"name": ["hidden_units", "scatter_ratio", "test_accuracy"]}
    measured = client.get(f"{session}/measures", params=names).json()
    assert measured == {"hidden_units": 10, "scatter_ratio": None, "test_accuracy": None}
    assert client.get(f"{session}/measures?name=luck").status_code == 422
    assert client.post(f"{session}/goals/nothing").status_code == 404


def test_custom_lesson_response_omits_solution(server, client):
    paths = [write_lesson(server.data_dir), write_lesson(server.data_dir, LESSON[4:], "bad.md")]
    listing, lesson = client.get("/api/lessons").json(), client.get("/api/lessons/mine").json()
    for path in paths:
        path.unlink()
    assert listing["lessons"][-1]["id"] == "mine"
    assert [(error["file"], error["line"]) for error in listing["faults"]] == [("bad.md", 1)]
    assert "solution" not in json.dumps(lesson)


def collect_floats(document):
    floats = []
    json.loads(json.dumps(document), parse_float=lambda text: floats.append(float(text)))
    return set(floats)


def test_worksheet_response_omits_answers_until_closed(client):
    worksheet = client.post("/api/exercises/sigmoid/sheets").json()
    path, names = f"/api/sheets/{worksheet['id']}", EXERCISES["sigmoid"].entries
    graded = client.post(f"{path}/entries", json={"entries": dict.fromkeys(names, 7.5)}).json()
    for response in (worksheet, graded, client.get(path).json()):
        assert collect_floats(response) <= {7.5, *worksheet["given"].values()}
    solution = solve_exercise(EXERCISES["sigmoid"], worksheet["given"])
    answers = client.post(f"{path}/close").json()["answers"]
    assert answers == {name: solution[name] for name in names}
    assert client.post(f"{path}/entries", json={"entries": answers}).status_code == 409
    assert client.post("/api/exercises/sigmoid/sheets").json()["given"] != worksheet["given"]


@pytest.mark.parametrize("entries", [{"rate": 1}, {"z1_1": "1"}, {"z1_1": 1e300}, {"z1_1": None}])
def test_invalid_entries_are_rejected_without_using_attempt(client, entries):
    path = f"/api/sheets/{client.post('/api/exercises/neuron/sheets').json()['id']}"
    response = client.post(f"{path}/entries", json={"entries": {"a1_1": 0} | entries})
    assert (response.status_code, client.get(path).json()["earned"]) == (422, {})


def test_worksheet_creation_is_rate_limited(tmp_path, monkeypatch):
    limiter = DiskRateLimiter(capacity_bytes=10_000)
    monkeypatch.setattr("backprop_playground.web.services.DiskRateLimiter", lambda: limiter)
    app = create_app(Settings(data_dir=tmp_path, workers=1))
    visitor = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://127.0.0.1")

    async def create_three_worksheets():
        async with app.router.lifespan_context(app), visitor:
            return [await visitor.post("/api/exercises/neuron/sheets") for _ in range(3)]

    assert [response.status_code for response in asyncio.run(create_three_worksheets())] == [
        201,
        201,
        429,
    ]


def test_student_progress_and_best_score_persist_across_restart(tmp_path):
    with ServerProcess(tmp_path, teacher_key=TEACHER_KEY) as server:
        classroom, lesson = ClassroomFixture(server), "/api/lessons/downhill"
        ann = classroom.add_student("Ann")
        assert (
            ann.request_error_code("PUT", f"{lesson}/progress", {"done": 4}) == "invalid.less_than"
        )
        for done in (2, 1):
            ann.request_json("PUT", f"{lesson}/progress", {"done": done})
        assert ann.request_json("GET", lesson)["progress"] == {"done": 2, "passed": False}
        session = ann.create_session(ann.request_json("GET", lesson)["goal"]["spec"])
        for rate, met in ((0.1, True), (0.001, False)):
            ann.request_json("PATCH", session, {"training": {"learning_rate": rate}})
            ann.request_json("POST", f"{session}/reset")
            ann.request_json("POST", f"{session}/steps", {"epochs": 6})
            assert ann.request_json("POST", f"{session}/goals/downhill")["met"] == met

        worksheet = ann.request_json("POST", "/api/exercises/neuron/sheets")
        path = f"/api/sheets/{worksheet['id']}"
        for other in (classroom.add_student("Bo"), ApiClient(server)):
            assert other.request_error_code("POST", f"{path}/close") == "exercises.errors.sheet"
        z = solve_exercise(EXERCISES["neuron"], worksheet["given"])["z1_1"]
        ann.request_json("POST", f"{path}/entries", {"entries": {"z1_1": z}})

        server.restart(kill=True)
        assert ann.request_json("GET", lesson)["progress"] == {"done": 4, "passed": True}
        resumed = ann.request_json("POST", "/api/exercises/neuron/sheets")
        assert (resumed["id"], resumed["points"]) == (worksheet["id"], 1)
        fresh = ann.request_json("POST", "/api/exercises/neuron/sheets?fresh=true")
        assert ann.request_json("POST", f"/api/sheets/{fresh['id']}/close")["points"] == 0
        assert 'data-best="1"' in ann.send_request("GET", "/lessons").text
