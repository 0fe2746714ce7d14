"""Filling in grade sheets, and copying, exporting and importing classes."""

import io
from zipfile import ZipFile

import openpyxl
import pytest

from backprop_playground.classroom.auth import load_or_create_teacher_key
from backprop_playground.classroom.grade_sheet import SheetMark, fill_grade_sheet
from backprop_playground.text import UserError
from tests.classroom.fixtures import ClassroomFixture, open_assignment

MARKS = [SheetMark("李伟", "002", 7.5), SheetMark("Ada", "001", 0.0), SheetMark("Bo", "3", None)]
CANVAS = (
    'Student,ID,SIS User ID,HW 1 (77),Notes\n"    Points Possible",,,10,\n'
    '"Li, Wei",1,002,{},"two\nlines"\n"Byron, Ada",2,1,{},\nBo,3,003,4,\nEve,4,009,,'
)


def test_canvas_sheet_changes_only_the_matched_cells():
    sheet = fill_grade_sheet(CANVAS.format("", "9").encode(), MARKS, "HW 1 (77)", None)
    assert sheet.content.decode() == CANVAS.format("7.5", "0")
    assert [row["line"] for row in sheet.report["unmatched"]] == [2, 6]
    assert sheet.report["unmarked"] == [{"line": 5, "text": "Bo · 3 · 003 · 4"}]


@pytest.mark.parametrize("encoding", ["gbk", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_new_column_keeps_encoding_separator_and_title(encoding, separator):
    def encode(text):
        return text.replace(",", separator).encode(encoding)

    content = encode("成绩登记表\r\n序号,学号,姓名\r\n1,002,李伟\r\n2,555,王芳\r\n")
    sheet = fill_grade_sheet(content, MARKS, "作业", None)
    assert sheet.content == encode(
        "成绩登记表\r\n序号,学号,姓名,作业\r\n1,002,李伟,7.5\r\n2,555,王芳,\r\n"
    )
    assert [student["name"] for student in sheet.report["absent"]] == ["Ada", "Bo"]


def test_workbook_keeps_formulas_formats_and_other_sheets():
    workbook, buffer = openpyxl.Workbook(), io.BytesIO()
    for row in (
        [],
        [None, "ID number", "Username", "HW", "Twice"],
        [None, None, "002", "-", "=D3*2"],
    ):
        workbook.active.append(row)
    workbook.active["D3"].font = openpyxl.styles.Font(bold=True)
    workbook.create_sheet("Notes")["A1"] = "kept"
    workbook.save(buffer)
    content = fill_grade_sheet(buffer.getvalue(), MARKS, "HW", None).content
    filled = openpyxl.load_workbook(io.BytesIO(content))
    assert [cell.value for cell in filled.active[3]] == [None, None, "002", 7.5, "=D3*2"]
    assert (filled.active["D3"].font.bold, filled["Notes"]["A1"].value) == (True, "kept")


def test_ambiguous_number_matches_nobody():
    marks = [SheetMark("A", "007", 1.0), SheetMark("B", "7", 2.0)]
    sheet = fill_grade_sheet(b"number,x\n07,\n7,\n007,\n", marks, "x", None)
    assert sheet.content == b"number,x\n07,\n7,2\n007,1\n"


def test_row_index_is_not_taken_for_student_numbers():
    with pytest.raises(UserError, match="Row, Who"):
        fill_grade_sheet(b"Row,Who\n1,Li\n2,Ada\n3,Bo\n", MARKS, "HW", None)


def test_copy_shifts_local_times_and_has_no_students(classroom):
    teacher, student = classroom.teacher, classroom.add_student()
    body = {"exercise": "neuron", "points": 5, "due_at": "2030-01-04T23:59+01:00"}
    for _ in range(2):
        teacher.request_json("POST", f"{classroom.path}/handouts", body)
    teacher.request_json("PATCH", f"{classroom.path}/handouts/1", {"withdrawn": True})
    extension_path = f"{classroom.path}/handouts/2/extensions/{student.id}"
    teacher.request_json("PUT", extension_path, {"extra_attempts": 1})
    options = {"name": "Summer", "shift_days": 182, "time_zone": "Europe/Berlin"}
    copy = teacher.request_json("POST", f"{classroom.path}/copy", options)
    assert (copy["name"], copy["size"]) == ("Summer", 0)
    assert [(item["points"], item["due_at"]) for item in copy["handouts"]] == [
        (5, "2030-07-05T21:59:00+00:00")
    ]
    exported = ZipFile(io.BytesIO(teacher.send_request("GET", f"{classroom.path}/export").content))
    assert student.id.encode() not in exported.read("class.json")
    invalid = teacher.send_request("POST", f"{classroom.path}/copy", {"time_zone": "Nowhere"})
    assert invalid.json()["field"] == "time_zone"


def test_exported_class_works_on_another_server(classroom, server):
    rows = "".join(f"{index},{index * 7 % 11},{'ab'[index > 20]}\n" for index in range(40))
    upload = classroom.server.client.post(
        "/api/datasets", files={"file": f"x,y,label\n{rows}".encode()}
    )
    classroom.create_challenge({"data": upload.json()["spec"]["data"]}, max_epochs=2, points=3)
    content = classroom.teacher.send_request("GET", f"{classroom.path}/export").content

    other = ClassroomFixture(server, key=load_or_create_teacher_key(server.data_dir)[0])

    def import_class(content):
        headers = other.teacher.headers
        return server.client.post("/api/classes/import", files={"file": content}, headers=headers)

    assert import_class(content[:-30]).json()["code"] == "gradebook.errors.class_file"
    other.path = f"/api/classes/{import_class(content).json()['code']}"
    student, path = other.add_student(), f"{other.path}/challenges/1"
    open_assignment(student, path)
    assert student.request_json("POST", f"{path}/submissions", {})["rank"] == 1
