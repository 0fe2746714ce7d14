"""A class with a roster and an assistant, and work that must survive joining and reloading."""

import re

from playwright.sync_api import expect

from backprop_playground.classroom.auth import load_or_create_teacher_key
from tests.browser.page import get_accessibility_violations, get_session_path, wait_for_state
from tests.browser.test_classroom import click_button, join_class, request_json
from tests.classroom.fixtures import ClassroomFixture
from tests.waiting import wait_until

ROSTER = "选课名单\n学号,姓名,班级\n007,李伟,一班\n008,王芳,二班\n".encode("gbk")


def create_classroom(server, name="Monday"):
    key, _ = load_or_create_teacher_key(server.data_dir)
    return ClassroomFixture(server, name, key=key, asks_number=True)


def sign_in_staff(visit, classroom, key):
    page = visit("/class")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_label("Teacher key").fill(key)
    click_button(page, "Sign in")
    page.locator(f"[href='class#code={classroom.code}']").click()
    expect(page.locator("#teacher-view")).to_be_visible()
    return page


def test_teacher_imports_roster_and_assistant_watches(visit, server):
    classroom = create_classroom(server)
    classroom.add_student("Li Wei", number="7a")
    teacher = sign_in_staff(visit, classroom, classroom.teacher.token)
    click_button(teacher, "Manage")
    click_button(teacher, "Roster")
    roster = teacher.locator("#roster")
    roster.locator("[type=file]").set_input_files(
        {"name": "roster.csv", "mimeType": "text/csv", "buffer": ROSTER}
    )
    expect(roster.get_by_role("status")).to_have_text("Read 2 students, 2 of them new.")
    roster.get_by_label("Select Li Wei").check()
    roster.get_by_label("Select 李伟").check()
    click_button(roster, "Merge the two selected")
    expect(roster.locator("tbody tr")).to_have_count(2)
    roster.get_by_label("Admit only").check()
    roster.get_by_role("searchbox").fill("一班")
    roster.get_by_label("Name", exact=True).fill("李炜")
    teacher.keyboard.press("Tab")
    expect(teacher.locator(".wall b")).to_have_text(["李炜", "王芳"])
    assert get_accessibility_violations(teacher) == []
    teacher.evaluate("window.print = () => {}")
    click_button(roster, "Print slips")
    return_code = teacher.locator("#slips .class-code").nth(1).text_content()
    click_button(roster, "Close")

    student = visit(f"/class#join={classroom.code}", phone=True)
    student.locator("#return-form").get_by_label("Return code").fill(return_code)
    click_button(student, "Get back in")
    student.get_by_role("link", name="Go to the playground").click()
    student_session = get_session_path(student)
    teacher.locator(".section-filter").select_option("一班")
    expect(teacher.locator(".wall b")).to_have_text(["李炜"])
    for item in ("lesson/xor", "exercise/neuron"):
        click_button(teacher, "Send")
        teacher.get_by_label("What to send").select_option(item)
        click_button(teacher, "Send to 一班")
        expect(teacher.locator("#send")).to_be_hidden()
    expect(student.locator(".assignment-notice")).to_have_count(2)

    click_button(teacher, "Manage")
    click_button(teacher, "Assistants")
    teacher.get_by_label("Assistant's name").fill("Maya")
    click_button(teacher, "Create a key")
    expect(teacher.locator(".new-key")).to_be_visible()
    assistant = sign_in_staff(visit, classroom, teacher.locator(".new-key code").inner_text())
    expect(assistant.get_by_role("button", name="Manage")).to_be_hidden()
    assistant.locator(".wall > li").first.click()
    assistant.goto(assistant.get_by_role("link", name="Open in the").get_attribute("href"))
    get_session_path(assistant)
    assistant.reload()
    assert get_session_path(assistant) == student_session
    click_button(assistant, "Try it on a copy")
    expect(assistant).not_to_have_url(re.compile(student_session.rpartition("/")[2]))
    copy = get_session_path(assistant)
    assistant.reload()
    assert get_session_path(assistant) == copy != student_session
    click_button(teacher, "Revoke")
    expect(assistant.locator(".refusal-notice")).to_contain_text("You are signed out.")
    expect(assistant.locator("main")).to_be_hidden()


def test_lesson_progress_survives_joining_and_being_offline(visit, server):
    first_classroom, second_classroom = create_classroom(server), create_classroom(server, "Friday")
    page = visit("/lessons/downhill")
    wait_for_state(page, "state.status?.notice")
    expect(page.locator(".lesson-step:visible h3")).to_have_text("A threshold has no slope")
    expect(page.locator("main .notice", has_text=re.compile(r"\w"))).to_be_hidden()
    page.locator(".lesson nav button").last.click()
    page.locator(".lesson-step:visible").get_by_label("Learning rate").select_option("0.1")
    page.locator(".goal .check").click()
    page.wait_for_function("""Object.values(localStorage).join().includes('"passedSessionId":"')""")
    page.reload()
    expect(page.locator(".goal .verdict")).to_contain_text("Goal reached")
    click_button(page, "Start over")

    page.goto(f"/class#join={first_classroom.code}")
    join_class(page, "Ana", "1")
    assert first_classroom.get_roster()[0]["progress"][0]["passed"]

    page.goto("/lessons/xor")
    get_session_path(page)
    page.route("**/progress", lambda route: route.abort())
    page.locator(".lesson-step:visible .prediction button").first.click()
    page.locator(".lesson-step:visible .reveal").click()
    page.goto("/class")
    page.unroute("**/progress")
    wait_until(lambda: request_json(page, "GET", "api/me")["student"]["progress"][-1]["done"] == 1)

    page.get_by_role("link", name="Join another class").click()
    page.get_by_label("Class code").fill(second_classroom.code)
    click_button(page, "Continue")
    join_class(page, "Ana", "2")
    click_button(page, "Switch")
    expect(page.locator("#home .class-name")).to_have_text("Monday")
