"""Lab reports over REST: drafts, figures, verification and marking."""

from tests.waiting import wait_until


def create_report_assignment(classroom, min_figures=0, **terms):
    body = {"title": "Lab 1", "report": {"min_figures": min_figures}, "points": 10, **terms}
    number = classroom.teacher.request_json("POST", f"{classroom.path}/handouts", body)["number"]
    return f"{classroom.path}/handouts/{number}"


def create_sources(student):
    """Return the ids of a kept run and of a finished experiment."""
    session = student.create_session()
    student.request_json("POST", f"{session}/steps", {"epochs": 30})
    run_id = student.request_json("POST", f"{session}/runs", {"name": "Base", "note": "Private"})[
        "id"
    ]
    body = {"spec": {}, "seeds": 2, "epochs": 10, "vary": {"training.learning_rate": [0.01, 0.3]}}
    experiment_id = student.request_json("POST", "/api/experiments", body)["id"]
    student.request_json("GET", f"/api/experiments/{experiment_id}?wait=30")
    return run_id, experiment_id


def make_blocks(*texts):
    return [{"text": text, "figure": None} for text in texts]


def test_figures_outlive_their_sources_and_are_verified(classroom):
    path = create_report_assignment(classroom, min_figures=2, max_attempts=1)
    student, classmate = classroom.add_student(), classroom.add_student()
    run_id, experiment_id = create_sources(student)
    sources = [{"run": run_id}, {"experiment": experiment_id}]
    for source in sources:
        assert classmate.send_request("POST", f"{path}/figures", source).status_code == 403
    ids = [student.request_json("POST", f"{path}/figures", source)["id"] for source in sources]
    preview = student.send_request("GET", f"/api/runs/{run_id}/preview").content
    student.request_json("DELETE", f"/api/runs/{run_id}")
    student.request_json("DELETE", f"/api/experiments/{experiment_id}")

    blocks = make_blocks("结果") + [{"text": "Caption", "figure": figure_id} for figure_id in ids]
    for client, rejected_blocks, code in [
        (student, blocks[:2], "few_figures"),
        (student, make_blocks(" "), "empty"),
        (student, make_blocks("x" * 200_001), "too_long"),
        (classmate, blocks, "unknown_figure"),
    ]:
        error_code = client.request_error_code(
            "POST", f"{path}/reports", {"blocks": rejected_blocks}
        )
        assert error_code == f"reports.errors.{code}"
    hand_in = student.request_json("POST", f"{path}/reports", {"blocks": blocks})
    assert (
        student.request_json("POST", f"{path}/reports", {"blocks": blocks})["id"] == hand_in["id"]
    )
    changed = {"blocks": blocks + make_blocks("More")}
    assert student.request_error_code("POST", f"{path}/reports", changed).endswith("attempts")

    assistant, report_path = classroom.add_assistant(), f"{path}/reports/{student.id}"
    wait_until(lambda: assistant.request_json("GET", report_path)["hand_in"]["state"] != "pending")
    report = assistant.request_json("GET", report_path)
    assert report["blocks"] == blocks
    assert report["hand_in"]["detail"]["figures"] == {ids[0]: "verified", ids[1]: "computed"}
    run, experiment = (assistant.request_json("GET", f"{report_path}/figures/{id}") for id in ids)
    assert (run["name"], run["epoch"], "note" in run) == ("Base", 30, False)
    assert [group["finished"] for group in experiment["groups"]] == [2, 2]
    assert (
        assistant.send_request("GET", f"{report_path}/figures/{ids[0]}/preview").content == preview
    )
    foreign_path = f"{path}/reports/{classmate.id}/figures/{ids[0]}"
    assert classmate.send_request("GET", foreign_path).status_code == 404

    mark = {"points": 7.5, "hand_in": hand_in["id"]}
    assistant.request_json("PUT", f"{path}/marks/{student.id}", mark)
    (entry,) = assistant.request_json("GET", f"{path}/reports")["students"]
    assert (entry["id"], entry["grade"]["points"]) == (student.id, 7.5)


def test_stale_revision_does_not_overwrite_draft(classroom):
    path, student = f"{create_report_assignment(classroom)}/draft", classroom.add_student()
    student.request_json("PUT", path, {"blocks": make_blocks("Laptop"), "revision": 0})
    stale = {"blocks": make_blocks("Phone"), "revision": 0}
    assert student.request_error_code("PUT", path, stale) == "reports.errors.conflict"
    assert student.request_json("GET", path)["blocks"] == make_blocks("Laptop")


def test_merging_students_keeps_both_drafts(classroom):
    path = f"{create_report_assignment(classroom)}/draft"
    first, second = classroom.add_student("First"), classroom.add_student("Second")
    for student, text in [(first, "One"), (second, "Two")]:
        student.request_json("PUT", path, {"blocks": make_blocks(text), "revision": 0})
    merge_path = f"{classroom.path}/students/{first.id}/merge"
    classroom.teacher.request_json("POST", merge_path, {"duplicate": second.id})
    assert first.request_json("GET", path)["blocks"] == make_blocks("One", "Two")
