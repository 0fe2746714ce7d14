"""A teacher uploads a quiz, a student answers it, and the teacher projects and marks it."""

from playwright.sync_api import expect

from tests.browser.page import get_accessibility_violations
from tests.browser.test_classroom import click_button
from tests.browser.test_roster import create_classroom
from tests.classroom.test_questions import QUIZ, create_assignment, get_grade


def sign_in(page, credential):
    page.evaluate(
        """body => fetch("api/me", {method: "PUT", body: JSON.stringify(body),
            headers: {"Content-Type": "application/json"}})""",
        credential,
    )
    return page


def test_uploaded_quiz_is_answered_projected_and_marked(visit, server):
    classroom = create_classroom(server)
    student = classroom.add_student("Ana", number="1")
    teacher = sign_in(visit("/lessons"), {"key": classroom.teacher.token})
    teacher.goto("/materials")

    def upload_quiz(text):
        file = {"name": "quiz.md", "mimeType": "text/markdown", "buffer": text.encode()}
        teacher.locator("#own-lessons input").set_input_files(file)

    upload_quiz(QUIZ.replace("0.25", "0,25"))
    expect(teacher.locator(".upload-error")).to_contain_text("quiz.md:21")
    upload_quiz(QUIZ)
    click_button(teacher, "Publish")
    expect(teacher.locator("#own-lessons li")).to_contain_text("Published")
    number = create_assignment(classroom, lesson="quiz", points=14)
    teacher.goto(f"/answers?class={classroom.code}")

    page = sign_in(visit("/lessons", phone=True), {"token": student.token})
    page.goto("/lessons/quiz")
    step = page.locator(".lesson-step:visible")
    for name in ("Sigmoid", "Tanh", "Submit answer", "Next"):
        step.get_by_role("button", name=name).tap()
    step.get_by_role("textbox").fill("0。5")
    step.get_by_role("button", name="Submit answer").tap()
    expect(step.locator(".why")).to_contain_text("Not right")
    page.reload()
    expect(step.locator(".status")).to_have_text("The right answer: 0.25")
    assert get_accessibility_violations(page) == []
    expect(teacher.locator(".bars b")).to_have_text(["1", "0", "1", "1"])

    teacher.get_by_label("Student").select_option(label="Ana")
    expect(teacher.get_by_label("Mark, out of 14")).to_have_value("2")
    teacher.get_by_label("Mark, out of 14").fill("3")
    click_button(teacher, "Save the mark")
    expect(teacher.locator("#toasts")).to_contain_text("The mark is saved")
    assert get_grade(classroom, number, student)["points"] == 3

    page.goto("/lessons/xor")
    step.locator(".choice").last.tap()
    teacher.goto(f"/lessons/xor?class={classroom.code}")
    expect(teacher.locator(".lesson-step:visible .choice b")).to_have_text(["0", "0", "1"])
    expect(teacher.locator(".choice.answer")).to_have_count(0)
