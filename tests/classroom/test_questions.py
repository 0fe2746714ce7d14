"""Lesson questions, uploaded lessons and teachers' exercises, over REST."""

import io
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from backprop_playground.exercises.definitions import Exercise
from backprop_playground.exercises.grading import solve_exercise
from backprop_playground.web.assets import STATIC_DIRECTORY
from tests.classroom.fixtures import TEACHER_KEY, ApiClient
from tests.lessons.custom_lesson import LESSON
from tests.server import ServerProcess

QUIZ = (STATIC_DIRECTORY / "example-quiz.md").read_text(encoding="utf-8")
SVG = '<svg xmlns="http://www.w3.org/2000/svg"><script>document.title = 1</script></svg>'


@pytest.fixture(scope="module")
def class_server(tmp_path_factory):
    """All classes share the material, so it would appear in other modules' results."""
    with ServerProcess(tmp_path_factory.mktemp("materials"), teacher_key=TEACHER_KEY) as server:
        yield server
    assert server.log_path.read_text() == ""


def upload_lesson(classroom, files):
    return classroom.server.client.post(
        "/api/materials/lessons",
        files=[("files", (name, text.encode())) for name, text in files.items()],
        headers=classroom.teacher.headers,
    )


def publish_lesson(classroom, name, text):
    assert upload_lesson(classroom, {f"{name}.md": text}).status_code == 201
    return classroom.teacher.send_request("POST", f"/api/materials/lessons/{name}/publish")


def create_assignment(classroom, **fields):
    return classroom.teacher.request_json("POST", f"{classroom.path}/handouts", fields)["number"]


def submit_answers(student, lesson, answers):
    return student.request_json("POST", f"/api/lessons/{lesson}/answers", {"answers": answers})


def get_grade(classroom, number, student):
    gradebook = classroom.teacher.request_json("GET", f"{classroom.path}/gradebook")
    return next(row for row in gradebook["students"] if row["id"] == student.id)["marks"][
        str(number)
    ]


def test_mark_counts_first_answers_and_goal(classroom):
    publish_lesson(classroom, "graded", LESSON)
    ann, bo = classroom.add_student("Ann"), classroom.add_student("Bo")
    submit_answers(bo, "graded", {"0": 0})  # Practice, before the assignment.
    number = create_assignment(classroom, lesson="graded", points=10)
    for path in ("/api/lessons/graded", "/lessons/graded"):
        assert not re.search(r"It does|correct_choices", ann.send_request("GET", path).text)

    for choice in (1, 0):
        result = submit_answers(ann, "graded", {"0": choice})["results"]["0"]
        assert (result["answer"], result["correct"], result["correct_answer"]) == (1, False, 0)
    ann.request_json("PUT", "/api/lessons/graded/progress", {"done": 1})
    assert get_grade(classroom, number, ann)["points"] == 0

    spec = bo.request_json("GET", "/api/lessons/graded")["goal"]["spec"]
    spec["training"]["learning_rate"] = 0.5
    session = bo.create_session(spec)
    bo.request_json("POST", f"{session}/steps", {"epochs": 20})
    assert bo.request_json("POST", f"{session}/goals/graded")["met"]
    assert get_grade(classroom, number, bo)["points"] == 5
    submit_answers(bo, "graded", {"0": 0})
    assert get_grade(classroom, number, bo)["points"] == 10

    assistant, path = classroom.add_assistant(), f"{classroom.path}/lessons/graded/answers"
    (question,) = assistant.request_json("GET", path)["questions"]
    assert [row["count"] for row in question["counts"]] == [1, 1]
    assert assistant.request_json("GET", f"{path}/{ann.id}")["questions"][0]["answer"] == 1

    changed_key = LESSON.replace("[x] Yes\n- [ ]", "[ ] Yes\n- [x]")
    assert publish_lesson(classroom, "graded", changed_key).status_code == 409
    assert publish_lesson(classroom, "graded", LESSON.replace("It does", "Yes")).status_code == 204
    response = classroom.teacher.send_request("DELETE", "/api/materials/lessons/graded/published")
    assert response.status_code == 409


def test_concurrent_answers_have_one_first_answer(classroom):
    student = classroom.add_student()
    with ThreadPoolExecutor(3) as pool:
        responses = pool.map(lambda choice: submit_answers(student, "xor", {"0": choice}), range(3))
    assert len({response["results"]["0"]["answer"] for response in responses}) == 1


def test_quiz_is_restricted_and_withholds_key_until_last_due_time(classroom):
    publish_lesson(classroom, "quiz", QUIZ)
    student, assistant = classroom.add_student(), classroom.add_assistant()
    for client in (student, assistant, ApiClient(classroom.server)):
        response = client.send_request("POST", "/api/lessons/quiz/answers", {"answers": {}})
        assert response.status_code == 404
    due_at = datetime.now(UTC) + timedelta(days=1)
    number = create_assignment(classroom, lesson="quiz", points=7, due_at=due_at.isoformat())

    for invalid in ({"0": 0}, {"0": [0, 0]}, {"0": [3]}, {"1": "1"}, {"2": " "}, {"4": 1}):
        response = student.send_request("POST", "/api/lessons/quiz/answers", {"answers": invalid})
        assert response.status_code == 422
    answers = {"0": [0], "1": 0.26, "2": " Ｌogistic. ", "3": "<b>Small</b> slope"}
    results = submit_answers(student, "quiz", answers)["results"]
    assert results == {step: {"answer": answer} for step, answer in answers.items()}
    assert get_grade(classroom, number, student)["status"] == "unmarked"
    review = assistant.request_json("GET", f"{classroom.path}/lessons/quiz/answers/{student.id}")
    assert review["score"] == {"points": 3, "total": 7, "needs_marker": True}

    changes = {"due_at": (due_at - timedelta(days=2)).isoformat()}
    classroom.teacher.request_json("PATCH", f"{classroom.path}/handouts/{number}", changes)
    results = submit_answers(student, "quiz", {})["results"]
    assert [result["correct"] for result in results.values()] == [False, True, True, None]
    assert submit_answers(classroom.add_student(), "quiz", {"1": 0.25})["not_counted"]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.md": QUIZ.replace("tolerance", "tolerence")}, "a.md:21: tolerence: There is no such"),
        ({"a.md": QUIZ.replace("number = 0.25", "")}, "a.md:21: A question has exactly one"),
        ({"a.md": QUIZ.replace("```question\nnumber", "---\n```question\nnumber")}, "a.md:22: A"),
        ({"a.md": f"{QUIZ}\n![](cat.png)"}, "a.md:48: The picture cat.png is missing"),
        ({"a.md": QUIZ, "a.zh.md": "# 题"}, "a.zh.md:1: "),
        ({"a.zh.md": QUIZ}, "Upload one lesson"),
        ({"a.md": QUIZ, "page.html": ""}, "“page.html” cannot"),
    ],
)
def test_invalid_upload_is_rejected_with_its_cause(classroom, files, expected):
    assert upload_lesson(classroom, files).json()["message"].startswith(expected)


def test_draft_is_private_and_its_images_cannot_run_scripts(classroom):
    text = LESSON.replace("Choose a rate.", "![A cat](<pictures/猫 1.svg>)").replace("> 0.9", "> 1")
    files = {"第一课.md": text, "猫 1.svg": SVG}
    assert upload_lesson(classroom, files).status_code == 201
    teacher, student = classroom.teacher, classroom.add_student()
    for name in ("第一课", "第一课.draft"):
        assert student.send_request("GET", f"/api/lessons/{name}").status_code == 404
    html = teacher.request_json("GET", "/api/lessons/第一课.draft")["steps"][1]["lead"]
    image = teacher.send_request("GET", "/" + re.search('src="(.+?)"', html)[1])
    assert image.text == SVG and "sandbox" in image.headers["content-security-policy"]
    (fault,) = teacher.request_json("POST", "/api/materials/lessons/第一课/check")["faults"]
    assert (fault["file"], fault["line"]) == ("第一课.md", 11)
    content = teacher.send_request("GET", "/api/materials/lessons/第一课/draft").content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        assert {name: archive.read(name).decode() for name in archive.namelist()} == files


@pytest.mark.parametrize("hidden", [[3], [2, 4], []])
def test_exercise_from_session_matches_one_engine_update(classroom, hidden):
    teacher = classroom.teacher
    layers = [
        {
            "weights": [
                [(unit - source) / 10 + 0.3 for source in range(below)] for unit in range(size)
            ],
            "biases": [0.1] * size,
        }
        for below, size in zip([2, *hidden], [*hidden, 1], strict=True)
    ]
    session = teacher.create_session(
        {
            "data": {"inputs": [[0.5, -0.8]], "targets": [1], "classes": [0, 1]},
            "network": {
                "hidden": [{"units": size} for size in hidden],
                "weights": {"layers": layers},
            },
            "training": {"learning_rate": 0.5, "optimizer": "sgd"},
        }
    )
    body = {"title": "Mine", "same_numbers": True}
    exercise = Exercise.from_document(teacher.request_json("POST", f"{session}/exercises", body))
    worksheet = teacher.request_json("POST", f"/api/exercises/{exercise.id}/sheets")
    solution = solve_exercise(exercise, worksheet["given"])
    teacher.request_json("POST", f"{session}/steps", {"epochs": 1})
    first_layer = teacher.request_json("GET", f"{session}/weights")["layers"][0]
    assert first_layer["weights"][0][1] != pytest.approx(worksheet["given"]["w1_12"], abs=1e-3)
    assert solution["new_w1_12"] == pytest.approx(first_layer["weights"][0][1], abs=1e-5)
    entries = dict.fromkeys(exercise.entries, 9)
    graded = teacher.request_json(
        "POST", f"/api/sheets/{worksheet['id']}/entries", {"entries": entries}
    )
    assert graded["marks"]["z1_1"]["result"] == "wrong"


def test_staff_see_corrected_mistakes_in_custom_exercise(classroom):
    teacher, body = classroom.teacher, {"title": "<i>Mine</i>"}
    code = teacher.request_error_code("POST", f"{teacher.create_session()}/exercises", body)
    assert code == "materials.errors.too_large"
    session = teacher.create_session({"network": {"hidden": [{"units": 3}]}})
    exercise = Exercise.from_document(teacher.request_json("POST", f"{session}/exercises", body))
    create_assignment(classroom, exercise=exercise.id, points=5)
    students, given_values = [classroom.add_student(), classroom.add_student()], []
    for student in students:
        worksheet = student.request_json("POST", f"/api/exercises/{exercise.id}/sheets")
        given_values.append(worksheet["given"])
        for z in (500, solve_exercise(exercise, worksheet["given"])["z1_1"]):
            student.request_json(
                "POST", f"/api/sheets/{worksheet['id']}/entries", {"entries": {"z1_1": z}}
            )
    assert given_values[0] != given_values[1]
    for page in ("/lessons", f"/exercises/{exercise.id}"):
        assert "&lt;i&gt;Mine" in student.send_request("GET", page).text
    assistant, path = classroom.add_assistant(), f"{classroom.path}/exercises/{exercise.id}"
    (mistake,) = assistant.request_json("GET", f"{path}/mistakes")["mistakes"]
    assert (mistake["slip"], mistake["count"]) == ("wrong", 2)
    sheets = assistant.request_json("GET", f"{path}/sheets/{student.id}")["sheets"]
    assert [sheet["entries"][0]["value"] for sheet in sheets] == [z, 500]
