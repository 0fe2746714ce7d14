"""A homework from the roster to the university's grade sheet, with a crash in the middle."""

import csv
import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from backprop_playground.exercises.definitions import EXERCISES
from backprop_playground.exercises.grading import solve_exercise
from tests.browser.page import get_accessibility_violations
from tests.browser.test_classroom import click_button, request_json
from tests.classroom.fixtures import TEACHER_KEY, ClassroomFixture
from tests.classroom.test_gradebook import solve_neuron
from tests.server import ServerProcess

TIME_ZONE = "Asia/Shanghai"
NUMBERS = [f"{index:05}" for index in range(1, 241)]
ROSTER = "选课名单\n学号,姓名,班级\n" + "".join(
    f"{number},学生{number},{index % 4 + 1}班\n" for index, number in enumerate(NUMBERS)
)
GRADE_SHEET = "Student,SIS User ID,Homework (12)\n" + "".join(
    f"Someone,{int(number)},\n" for number in [*NUMBERS, "999"]
)


def make_upload(content):
    return {"name": "table.csv", "mimeType": "text/csv", "buffer": content}


def test_homework_is_set_handed_in_marked_and_returned(visit, tmp_path):
    now = datetime.now(ZoneInfo(TIME_ZONE))
    friday = now + timedelta(days=7 + (4 - now.weekday()) % 7)
    with ServerProcess(tmp_path, teacher_key=TEACHER_KEY) as server:
        classroom = ClassroomFixture(server)

        def sign_in_staff(key):
            page = visit(
                f"/class#code={classroom.code}", target_server=server, timezone_id=TIME_ZONE
            )
            page.get_by_label("Teacher key").fill(key)
            click_button(page, "Sign in")
            page.locator(f"[href='class#code={classroom.code}']").click()
            return page

        teacher = sign_in_staff(TEACHER_KEY)
        click_button(teacher.locator("#invite"), "Close")
        expect(teacher.get_by_role("link", name="Gradebook")).to_be_hidden()
        click_button(teacher, "Manage")
        click_button(teacher, "Roster")
        teacher.locator("#roster [type=file]").set_input_files(make_upload(ROSTER.encode("gbk")))
        expect(teacher.locator("#roster [role=status]")).to_contain_text("240 of them new")
        click_button(teacher.locator("#roster"), "Close")
        click_button(teacher, "Manage")
        teacher.get_by_role("link", name="Gradebook").click()
        click_button(teacher, "New assignment")
        form = teacher.locator("#send")
        form.get_by_label("What to send").select_option("exercise/neuron")
        form.locator("[name=caption]").fill("Homework 1")
        form.get_by_label("Points").fill("12")
        form.get_by_label("Due").fill(f"{friday:%Y-%m-%d}T23:59")
        assert get_accessibility_violations(teacher) == []
        click_button(form, "Assign")
        expect(teacher.locator(".assignment-list")).to_contain_text("0 of 240 handed in")

        roster = classroom.get_roster()
        classroom.teacher.request_json("PATCH", classroom.path, {"roster_only": True})
        student = visit(
            f"/class#join={classroom.code}", phone=True, target_server=server, timezone_id="UTC"
        )
        student.locator("#return-form").get_by_label("Return code").fill(roster[0]["return_code"])
        click_button(student, "Get back in")
        expect(student.locator(".assignments")).to_contain_text(re.compile(r"Due Fri.*3:59"))
        click_button(student, "Open")
        expect(student.locator(".blank input").first).to_be_enabled()
        sheet = request_json(student, "POST", "api/exercises/neuron/sheets")
        solution = solve_exercise(EXERCISES["neuron"], sheet["given"])
        for name in EXERCISES["neuron"].entries:
            student.locator(f"#{name}").fill(f"{solution[name]:.4f}")
        student.locator(".exercise form .primary").last.click()
        expect(student.locator(".assignment-terms")).to_contain_text("12 / 12 · Handed in")
        second_student = classroom.sign_in(roster[1])
        solve_neuron(second_student, wrong_count=2)
        assistant_key = classroom.add_assistant("Maya").token

        server.restart(kill=True)

        # Moving the due time into the past stands in for the weekend.
        click_button(teacher, "Edit")
        editor = teacher.locator("#edit-assignment")
        editor.get_by_label("Due").fill(f"{now - timedelta(hours=1):%Y-%m-%dT%H:%M}")
        click_button(editor, "Save")
        expect(editor).to_be_hidden()
        assert solve_neuron(classroom.sign_in(roster[2]))["not_counted"]

        assistant = sign_in_staff(assistant_key)
        assistant.get_by_role("link", name="Gradebook").click()
        assistant.get_by_label("Show", exact=True).select_option("missing")
        expect(assistant.locator(".row-count")).to_have_text("238 students")
        assistant.get_by_label("Show", exact=True).select_option("")
        assistant.get_by_role("button", name="学生00002 · Homework 1 · 8").click()
        mark_form = assistant.locator("#mark")
        mark_form.get_by_label("Points").fill("9.5")
        mark_form.get_by_label("Comment").fill("Right method.")
        click_button(mark_form, "Save and next")
        expect(mark_form.locator("h2")).to_contain_text("学生00003")
        click_button(mark_form, "Close")
        expect(assistant.locator("tbody .total").nth(1)).to_have_text("9.5 / 12")
        assert get_accessibility_violations(assistant) == []

        teacher.reload()
        teacher.get_by_role("button", name="学生00002").click()
        expect(teacher.locator(".history")).to_contain_text("Maya gave 9.5 points · Right method.")
        click_button(teacher.locator("#mark"), "Close")
        click_button(teacher, "Fill in a grade sheet")
        teacher.locator("#grade-sheet [type=file]").set_input_files(
            make_upload(GRADE_SHEET.encode())
        )
        teacher.get_by_label("Into the column").select_option("Homework (12)")
        with teacher.expect_download() as download:
            click_button(teacher, "Fill in and download")
        expect(teacher.locator(".sheet-result li")).to_have_text("Row 242: Someone · 999")
        rows = csv.DictReader(download.value.path().read_text().splitlines())
        assert [row["Homework (12)"] for row in rows] == ["12", "9.5", *["0"] * 238, ""]
    assert server.log_path.read_text() == ""
