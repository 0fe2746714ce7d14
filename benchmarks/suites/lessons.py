"""Latency of the lesson and exercise routes under a class's load."""

from concurrent.futures import ThreadPoolExecutor

from backprop_playground.exercises.definitions import EXERCISES
from backprop_playground.lessons.catalog import BUNDLED_DIRECTORY, get_custom_lesson_directory
from benchmarks.timing import (
    Measurement,
    measure_min_seconds,
    measure_seconds,
    start_temporary_server,
)


def _measure_milliseconds(function):
    return 1000 * measure_min_seconds(10, function)[0]


def _measure_lesson_index(server):
    def request_index():
        server.client.get("/lessons").raise_for_status()

    yield Measurement(
        "The list of lessons, first time", 1000 * measure_seconds(request_index), "ms", goal=1000
    )
    yield Measurement("The list of 11 lessons", _measure_milliseconds(request_index), "ms", goal=20)
    directory = get_custom_lesson_directory(server.data_dir)
    directory.mkdir()
    for number in range(100):
        (directory / f"copy{number}.md").write_bytes(
            (BUNDLED_DIRECTORY / "downhill.md").read_bytes()
        )
    yield Measurement(
        "Reading and checking 100 new lessons", measure_seconds(request_index), "s", goal=5
    )
    yield Measurement(
        "The list of 111 lessons", _measure_milliseconds(request_index), "ms", goal=50
    )
    for path in directory.iterdir():
        path.unlink()


def _measure_goal_checks(server):
    client = server.client
    for name in ("remedies", "meaning"):
        goal = client.get(f"/api/lessons/{name}").json()["goal"]
        session = server.create_session(goal["spec"])
        client.post(f"{session}/steps", json={"epochs": goal["epochs"]})
        goal_path = f"{session}/goals/{name}"
        duration = _measure_milliseconds(
            lambda goal_path=goal_path: client.post(goal_path).raise_for_status()
        )
        yield Measurement(f"Checking the goal of `{name}`", duration, "ms", goal=20)


def _measure_worksheets(server):
    def submit_worksheet(_=None):
        worksheet = server.client.post("/api/exercises/sigmoid/sheets").json()
        entries = dict.fromkeys(EXERCISES["sigmoid"].entries, 0.5)
        response = server.client.post(
            f"/api/sheets/{worksheet['id']}/entries", json={"entries": entries}
        )
        response.raise_for_status()

    for student_count, goal in ((10, 0.5), (100, 5)):
        with ThreadPoolExecutor(10) as pool:
            duration = measure_seconds(
                lambda pool=pool, count=student_count: list(
                    pool.map(submit_worksheet, range(count))
                )
            )
        yield Measurement(
            f"{student_count} sheets drawn, with 18 wrong entries marked", duration, "s", goal=goal
        )


def run_suite(options):
    with start_temporary_server() as server:
        yield from _measure_lesson_index(server)
        yield from _measure_goal_checks(server)
        yield from _measure_worksheets(server)
