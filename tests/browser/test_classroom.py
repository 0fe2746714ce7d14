"""End-to-end class workflow with a teacher, three students and a server restart."""

import csv
import re

from playwright.sync_api import expect

from backprop_playground.classroom.auth import load_or_create_teacher_key
from backprop_playground.exercises.definitions import EXERCISES
from backprop_playground.exercises.grading import solve_exercise
from tests.browser.conftest import INSECURE_HOST
from tests.browser.page import (
    evaluate_state,
    get_accessibility_violations,
    get_session_path,
    wait_for_state,
)
from tests.classroom.fixtures import TEACHER_KEY, ClassroomFixture
from tests.server import ServerProcess

XSS_NAME = "<img src=x onerror=alert(1)>"


def click_button(container, name):
    container.get_by_role("button", name=name, exact=True).click()


def request_json(page, method, path, body=None):
    """Send a request with the cookies of `page`."""
    script = """async ([method, path, body]) => {
      const headers = {"Content-Type": "application/json"};
      const response = await fetch(path, {method, headers, body: body && JSON.stringify(body)});
      return {status: response.status, ...(await response.json().catch(() => ({})))};
    }"""
    return page.evaluate(script, [method, path, body])


def join_class(page, name, number):
    page.locator("#join-form [name=student]").fill(name)
    page.locator("#join-form [name=number]").fill(number)
    page.locator("#join-form .primary").click()
    expect(page.locator("#home .student-identity")).to_have_text(f"{name} · {number}")


def create_class(teacher):
    teacher.get_by_label("Teacher key").fill("a guess")
    click_button(teacher, "Sign in")
    expect(teacher.get_by_text("That is not the teacher key.")).to_be_visible()
    teacher.get_by_label("Teacher key").fill(TEACHER_KEY)
    click_button(teacher, "Sign in")
    teacher.locator("#classes").get_by_label("Name of the class").fill("Monday")
    teacher.locator("#classes").get_by_label("Ask for student numbers").check()
    click_button(teacher, "Create the class")
    expect(teacher.locator("#invite .address")).to_contain_text(INSECURE_HOST)
    teacher.wait_for_function("document.querySelector('#invite img').naturalWidth > 0")
    return teacher.get_by_test_id("class-code").inner_text()


def test_classroom_workflow_survives_server_restart(visit, tmp_path):
    with ServerProcess(tmp_path, "--members-only", teacher_key=TEACHER_KEY) as server:
        teacher = visit("/", target_server=server)
        teacher.on("dialog", lambda dialog: dialog.accept())
        code = create_class(teacher)
        get_tile = teacher.locator(".wall > li").nth

        # One student types the class code, and two follow the QR code's link.
        first_student = visit("/class", target_server=server)
        first_student.get_by_label("Class code").fill(code.lower())
        click_button(first_student, "Continue")
        join_class(first_student, "李伟", "007")
        link = f"/class#join={code.replace(' ', '')}"
        second_student = visit(link, target_server=server, phone=True, locale="zh-CN")
        join_class(second_student, "李伟", "008")
        return_code = second_student.get_by_test_id("return-code").inner_text()
        third_student = visit(link, target_server=server)
        join_class(third_student, XSS_NAME, "009")
        expect(teacher.locator("#invite .joined")).to_have_text("Joined so far: 3")
        teacher.keyboard.press("Escape")
        expect(teacher.locator(".wall b")).to_have_text(["李伟 #1", "李伟 #2", XSS_NAME])

        # One run converges, one plateaus and one diverges.
        first_student.get_by_role("link", name="Go to the playground").click()
        student_session = get_session_path(first_student)
        click_button(first_student, "Play")
        for page, spec in (
            (second_student, {"data": {"name": "xor"}, "network": {"hidden": []}}),
            (third_student, {"data": {"name": "plane"}, "training": {"learning_rate": 1000}}),
        ):
            session_id = request_json(page, "POST", "api/sessions", spec)["id"]
            request_json(page, "POST", f"api/sessions/{session_id}/steps", {"epochs": 250})
            request_json(page, "POST", f"api/sessions/{session_id}/pause")
        assert request_json(third_student, "GET", student_session)["status"] == 403
        expect(get_tile(0)).to_have_class(re.compile("running"))
        expect(get_tile(1)).to_contain_text("Stuck")
        expect(get_tile(2)).to_contain_text("Diverged")

        click_button(teacher, "Pause everyone")
        expect(first_student.locator(".class-bar")).to_contain_text(
            "Your teacher has paused the class."
        )
        wait_for_state(first_student, "state.status.state === 'paused'")
        epoch = evaluate_state(first_student, "state.status.epoch")
        assert epoch > 0
        get_tile(0).click()
        expect(teacher.locator("#student-detail dd").first).to_have_text(f"{epoch:,}")
        teacher.keyboard.press("Escape")

        server.restart()

        # The class state survives the restart, and one student moves to another device.
        first_student.reload()
        assert get_session_path(first_student) == student_session
        assert evaluate_state(first_student, "state.status.epoch") == epoch
        second_student.close()
        second_student = visit(link, target_server=server)
        click_button(second_student, "I joined before, or have a slip")
        second_student.locator("#return-form").get_by_label("Return code").fill(return_code)
        click_button(second_student, "Get back in")
        expect(second_student.locator(".session-list")).to_contain_text("Epoch 250")
        click_button(teacher, "Let them go on")

        click_button(teacher, "Send")
        teacher.get_by_label("What to send").select_option("lesson/downhill")
        click_button(teacher.locator("#send"), "Send to everyone")
        click_button(first_student.locator(".class-bar"), "Open")
        first_student.wait_for_url("**/lessons/downhill")
        get_session_path(first_student)
        first_student.locator(".lesson nav button").last.click()
        first_student.locator(".lesson-step:visible").get_by_label("Learning rate").select_option(
            "0.1"
        )
        first_student.locator(".goal .check").click()
        expect(get_tile(0).locator(".step")).to_have_text("✓ Gradient descent: rolling downhill")

        click_button(teacher, "Send")
        teacher.get_by_label("What to send").select_option("exercise/neuron")
        click_button(teacher.locator("#send"), "Send to everyone")
        expect(second_student.locator(".assignments li")).to_have_count(2)
        with second_student.expect_response("**/sheets*") as response_info:
            click_button(second_student.locator(".assignments li").first, "Open")
        answers = solve_exercise(EXERCISES["neuron"], response_info.value.json()["given"])
        second_student.locator("#z1_1").fill(f"{answers['z1_1']:.4f}")
        second_student.get_by_role("button", name="Mark these").first.click()
        entry_count = len(EXERCISES["neuron"].entries)
        expect(get_tile(1).locator(".step")).to_contain_text(f"1/{entry_count}")
        second_student.goto("/class")

        click_button(teacher, "Challenge")
        form = teacher.locator("#new-challenge")
        form.get_by_label("Title").fill("Moons")
        form.get_by_label("Data and start").select_option("moons")
        form.get_by_label("Most epochs").fill("40")
        form.get_by_label("Learning rate").check()
        click_button(form, "Start the challenge")
        click_button(first_student.locator(".assignment-notice", has_text="Moons"), "Open")
        expect(first_student.locator(".class-bar")).to_contain_text("0 of 40 epochs")
        rate = first_student.locator(".settings [data-control='training.learning_rate']")
        expect(rate).to_have_attribute("inert", "")
        click_button(first_student, "Submit")
        expect(first_student.locator("dialog .board .you")).to_contain_text("You")
        score = first_student.locator("dialog .board .you td").nth(1).inner_text()
        expect(teacher.locator(".challenge-panel .board")).to_contain_text(f"李伟 #1{score}")
        teacher.locator(".challenge-panel").get_by_label("Show names").uncheck()
        expect(teacher.locator(".challenge-panel .board")).to_contain_text(f"A student{score}")
        assert (
            get_accessibility_violations(teacher)
            == get_accessibility_violations(second_student)
            == []
        )

        get_tile(2).click()
        click_button(teacher, "Remove from the class")
        expect(teacher.locator(".wall > li")).to_have_count(2)
        expect(third_student.get_by_text("This server is for class members.")).to_be_visible()
        assert request_json(first_student, "GET", student_session)["epoch"] == epoch

        with teacher.expect_download() as download:
            teacher.get_by_role("link", name="CSV").click()
        with download.value.path().open(encoding="utf-8-sig", newline="") as file:
            first, second = csv.DictReader(file)
        assert (first["Name"], first["Student number"]) == ("李伟", "007")
        assert [cell for name, cell in first.items() if cell and "Lesson" in name] == ["100.0"]
        assert second["Exercise: One neuron (% right)"] == f"{100 / entry_count:.1f}"
        assert float(first["Challenge: Moons (% accuracy)"]) == float(score.rstrip("%"))

        click_button(teacher, "Manage")
        click_button(teacher, "Delete the class")
        expect(teacher.locator("#classes")).to_be_visible()
        expect(second_student.locator("#join-view")).to_be_visible()
    assert server.log_path.read_text() == ""


def test_joining_class_keeps_anonymous_run(visit, server):
    key, _ = load_or_create_teacher_key(server.data_dir)
    classroom, page = ClassroomFixture(server, key=key, asks_number=True), visit("/")
    anonymous_session = get_session_path(page)
    trained_status = request_json(page, "POST", f"{anonymous_session}/steps", {"epochs": 7})
    page.goto(f"/class#join={classroom.code}")
    join_class(page, "Ana", "1")
    page.get_by_role("link", name="Go to the playground").click()
    wait_for_state(page, f"state.sessionId && !'{anonymous_session}'.endsWith(state.sessionId)")
    student_session = get_session_path(page)
    assert request_json(page, "GET", student_session)["train_loss"] == trained_status["train_loss"]
    page.reload()
    assert get_session_path(page) == student_session
    assert classroom.get_roster()[0]["run"]["epoch"] == 7
