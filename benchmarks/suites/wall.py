"""The teacher's wall while every student trains, and its effect on their training rate."""

from time import perf_counter

import numpy as np
from playwright.sync_api import sync_playwright
from websockets.sync.client import connect

from benchmarks.timing import Measurement, start_temporary_server
from tests.browser.conftest import launch_browser
from tests.classroom.fixtures import TEACHER_KEY, ClassroomFixture

SECONDS = 3
PACE = 20  # The playground's default, in epochs per second.
_FRAME_INTERVALS_SCRIPT = """(seconds) => new Promise((resolve) => {
  const times = [];
  const note = (time) => {
    times.push(time);
    if (time < times[0] + 1000 * seconds) requestAnimationFrame(note);
    else resolve(times.slice(1).map((later, index) => later - times[index]));
  };
  requestAnimationFrame(note);
})"""


def _open_wall(classroom):
    url = f"{classroom.server.url.replace('http', 'ws')}{classroom.path}/wall"
    return connect(url, additional_headers=classroom.teacher.headers, proxy=None, max_size=None)


def _receive_update(socket):
    """Receive and acknowledge one wall update. Return its frame count and byte count."""
    messages = [socket.recv()]
    while isinstance(messages[-1], bytes):
        messages.append(socket.recv())
    socket.send("ack")
    return len(messages) - 1, sum(map(len, messages))


def _get_total_epochs(classroom):
    return sum(student["run"]["epoch"] for student in classroom.get_roster())


def _measure_wall_stream(classroom):
    """Return tiles per second, bytes per second and the longest interval between updates."""
    with _open_wall(classroom) as socket:
        _receive_update(socket)
        times, updates = [perf_counter()], []
        while times[-1] < times[0] + SECONDS:
            updates.append(_receive_update(socket))
            times.append(perf_counter())
    tile_rate, byte_rate = np.sum(updates, axis=0) / (times[-1] - times[0])
    return tile_rate, byte_rate, np.diff(times).max()


def _measure_rendering(classroom, student_count):
    """Return the page's frame rate and the fraction of a core that its scripts use."""
    with sync_playwright() as playwright:
        viewport = {"width": 1920, "height": 1080}
        page = launch_browser(playwright).new_page(base_url=classroom.server.url, viewport=viewport)
        page.goto(f"/class#code={classroom.code}")
        page.get_by_label("Teacher key").fill(TEACHER_KEY)
        page.keyboard.press("Enter")
        page.locator(f"a[href$='{classroom.code}']").click()
        page.locator(".wall > .running").nth(student_count - 1).wait_for()
        cdp_session = page.context.new_cdp_session(page)
        cdp_session.send("Performance.enable", {"timeDomain": "threadTicks"})
        intervals = page.evaluate(_FRAME_INTERVALS_SCRIPT, SECONDS)
        metrics = cdp_session.send("Performance.getMetrics")["metrics"]
    script_seconds = next(
        metric["value"] for metric in metrics if metric["name"] == "ScriptDuration"
    )
    return 1000 / np.mean(intervals), 1000 * script_seconds / sum(intervals)


def _create_training_class(server, student_count):
    classroom = ClassroomFixture(server)
    for seed in range(student_count):
        student = classroom.add_student(f"Student {seed}")
        play_request = {"pace": PACE, "until_epoch": 10_000}
        student.request_json("POST", f"{student.create_session({'seed': seed})}/play", play_request)
    return classroom


def run_suite(options):
    with start_temporary_server(teacher_key=TEACHER_KEY) as server:
        for student_count in (10, 100):
            classroom = _create_training_class(server, student_count)
            initial_epochs, started = _get_total_epochs(classroom), perf_counter()
            tile_rate, traffic, max_interval = _measure_wall_stream(classroom)
            pace = (
                (_get_total_epochs(classroom) - initial_epochs)
                / (perf_counter() - started)
                / student_count
            )
            description = f"Wall of {student_count} students, all training"
            yield Measurement(
                f"{description}: new pictures of each",
                tile_rate / student_count,
                "/s",
                goal=1.5,
                higher_is_better=True,
            )
            yield Measurement(
                f"{description}: longest wait for a round", 1000 * max_interval, "ms", goal=1000
            )
            yield Measurement(f"{description}: traffic", traffic / 1000, "KB/s")
            yield Measurement(
                f"{description} at {PACE} epochs/s: pace that each gets",
                pace,
                "epochs/s",
                goal=0.95 * PACE,
                higher_is_better=True,
            )
            frames, cpu_fraction = _measure_rendering(classroom, student_count)
            yield Measurement(
                f"{description}: Chromium's frames", frames, "/s", goal=30, higher_is_better=True
            )
            yield Measurement(
                f"{description}: the page's scripts", 100 * cpu_fraction, "% of a core"
            )
            classroom.teacher.request_json("PATCH", classroom.path, {"paused": True})
        server.restart()
        started = perf_counter()
        with _open_wall(classroom) as socket:
            assert _receive_update(socket)[0] > student_count
        yield Measurement(
            f"Wall of {student_count} idle students after a restart", perf_counter() - started, "s"
        )
