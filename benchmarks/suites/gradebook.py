"""The gradebook of 1,000 students and 20 assignments, and 240 hand-ins at one deadline."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from time import time

from playwright.sync_api import sync_playwright

from backprop_playground.settings import DATABASE_FILE
from benchmarks.timing import Measurement, measure_min_seconds, start_temporary_server
from tests.browser.conftest import LAPTOP, launch_browser
from tests.classroom.fixtures import TEACHER_KEY, ClassroomFixture

STUDENT_COUNT = 1000
ASSIGNMENT_COUNT = 20
RUSH_STUDENT_COUNT = 240


def _create_class(server, student_count):
    classroom = ClassroomFixture(server)
    rows = "".join(f"Student {index},{index:06},{index % 4}\n" for index in range(student_count))
    return classroom, classroom.import_roster(f"name,number,section\n{rows}".encode())


def _create_graded_class(server):
    """Give every student one hand-in for each assignment."""
    classroom, _ = _create_class(server, STUDENT_COUNT)
    body = {"exercise": "neuron", "points": 10, "due_at": datetime.now(UTC).isoformat()}
    for _ in range(ASSIGNMENT_COUNT):
        classroom.teacher.request_json("POST", f"{classroom.path}/handouts", body)
    with closing(sqlite3.connect(server.data_dir / DATABASE_FILE)) as connection, connection:
        connection.execute(
            "INSERT INTO class_hand_ins SELECT hex(randomblob(16)), class_id, id, handout.number,"
            " 'first', ? - seat, 'scored', seat % 7 / 6.0, '{}', '{}', NULL"
            " FROM class_students JOIN class_handouts AS handout USING (class_id)",
            (time(),),
        )
    return classroom


def _measure_gradebook(server):
    classroom = _create_graded_class(server)
    with sync_playwright() as playwright:
        page = launch_browser(playwright).new_page(base_url=server.url, **LAPTOP)
        page.request.put("/api/me", data={"key": TEACHER_KEY})

        def open_page():
            page.goto(f"/gradebook?class={classroom.code}")
            page.wait_for_selector("tbody button[data-status=marked]")

        def request_path(path):
            classroom.teacher.send_request("GET", classroom.path + path).raise_for_status()

        page_seconds, json_seconds, csv_seconds = measure_min_seconds(
            3, open_page, lambda: request_path("/gradebook"), lambda: request_path("/gradebook.csv")
        )
    size = f"{STUDENT_COUNT:,} students × {ASSIGNMENT_COUNT} assignments"
    yield Measurement(f"Open the gradebook of {size}", page_seconds, "s", goal=1)
    yield Measurement("The same over REST", json_seconds, "s", goal=1)
    yield Measurement("The same as CSV", csv_seconds, "s")


def _measure_deadline_rush(server):
    classroom, roster = _create_class(server, RUSH_STUDENT_COUNT)
    students = [classroom.sign_in(entry) for entry in roster]
    due_at = datetime.now(UTC) + timedelta(seconds=60)
    path = classroom.create_challenge(points=10, max_epochs=2000, due_at=due_at.isoformat())

    def submit(student):
        return student.send_request("POST", f"{path}/submissions", {"spec": {}}).is_success

    with ThreadPoolExecutor(RUSH_STUDENT_COUNT) as pool:
        assert all(pool.map(submit, students))
    rows = classroom.teacher.request_json("GET", f"{classroom.path}/gradebook")["students"]
    on_time_count = sum(
        row["marks"]["1"]["attempts"] and not row["marks"]["1"]["late"] for row in rows
    )
    yield Measurement(
        f"On time, of {RUSH_STUDENT_COUNT} challenge entries in the last minute",
        on_time_count,
        "entries",
        goal=RUSH_STUDENT_COUNT,
        higher_is_better=True,
    )


def run_suite(options):
    with start_temporary_server(teacher_key=TEACHER_KEY) as server:
        yield from _measure_gradebook(server)
        yield from _measure_deadline_rush(server)
