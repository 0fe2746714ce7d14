import io

import openpyxl
import pytest

from backprop_playground.classroom.roster_file import read_roster_file
from backprop_playground.text import UserError
from tests.classroom.fixtures import TEACHER_KEY, ApiClient, ClassroomFixture, open_assignment
from tests.server import ServerProcess

REGISTRAR_ROWS = [
    ["2027 春季《神经网络》选课名单"],
    ["序号", "学号", "姓名", "性别", "班级"],
    ["1", "00123", "张三", "男", "一班"],
    ["2", "20270000000000000124", "李四", "女", "二班"],
    ["共 2 人"],
]
REGISTRAR_ENTRIES = [("张三", "00123", "一班"), ("李四", "20270000000000000124", "二班")]
ROSTER = b"Student number,Name,Section\n007,Ana,A\n008,Ben,B\n"


def build_workbook(rows):
    workbook, buffer = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        workbook.active.append(row)
    workbook.save(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "headings", "expected"),
    [
        ("\n".join(map(",".join, REGISTRAR_ROWS)).encode("gbk"), {}, REGISTRAR_ENTRIES),
        (build_workbook(REGISTRAR_ROWS), {}, REGISTRAR_ENTRIES),
        (b"First name,Last name,ID number\nAna,de Silva,07\n", {}, [("Ana de Silva", "07", None)]),
        (
            b"Name\nAna de Silva\nBen Li\n",
            {},
            [("Ana de Silva", None, None), ("Ben Li", None, None)],
        ),
        (b"Nom;Nr\nNA;1e5\n", {"name": "Nom", "number": "Nr"}, [("NA", "1e5", None)]),
    ],
    ids=["gbk", "xlsx", "split_names", "one_column", "given_headings"],
)
def test_roster_file_keeps_cells_as_text(content, headings, expected):
    entries = read_roster_file(content, headings)
    assert [(entry.name, entry.number, entry.section) for entry in entries] == expected


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (b"ID,Name\n007,Ana\n7,Ben\n", "Lines 2 and 3"),
        (b"ID,Name\n1,Ana\n2,\n", "Line 3 needs a name"),
        (b"a,b\n1,2\n", "The headings found are: a, b"),
        (b"ID,Name\n", "no students"),
        (b"ID,Name\n" + b"1,x\n" * 2000, "at most 1,000"),
    ],
    ids=["repeated", "no_name", "no_heading", "no_rows", "too_long"],
)
def test_invalid_roster_file_is_rejected_with_its_cause(content, expected_message):
    with pytest.raises(UserError) as error:
        read_roster_file(content, {})
    assert expected_message in error.value.translate("en")


def test_import_updates_joined_student_and_limits_joining(classroom):
    early, visitor = classroom.add_student("ana", number="7"), ApiClient(classroom.server)
    ana, ben = students = classroom.import_roster(ROSTER)
    assert (ana["id"], ana["name"], ana["number"], ana["section"]) == (early.id, "Ana", "007", "A")
    assert classroom.import_roster(ROSTER) == students
    join_path = f"{classroom.path}/students"
    assert (
        visitor.request_error_code("POST", join_path, {"name": "B", "number": "8"})
        == "number_taken"
    )
    classroom.teacher.request_json("PATCH", classroom.path, {"roster_only": True})
    assert visitor.send_request("POST", join_path, {"name": "Stranger"}).status_code == 403
    assert classroom.sign_in(ben).request_json("GET", "/api/me")["student"]["name"] == "Ben"
    ben_path = f"{join_path}/{ben['id']}"
    assert classroom.teacher.send_request("PATCH", ben_path, {"number": "07"}).status_code == 409
    edited = classroom.teacher.request_json("PATCH", ben_path, {"number": "8", "section": ""})
    assert edited == ben | {"number": "8", "section": None}


def test_sections_limit_assignments_and_results(classroom):
    ana, ben = map(classroom.sign_in, classroom.import_roster(ROSTER))
    challenge = classroom.create_challenge(sections=["A"], max_epochs=1)
    for student, handout_count, status in ((ana, 1, 200), (ben, 0, 404)):
        summary = student.request_json("GET", "/api/me")["student"]["class"]
        assert len(summary["handouts"]) == handout_count
        assert student.send_request("GET", challenge).status_code == status
        assert (
            student.send_request("POST", f"{classroom.path}/handouts/1/session").status_code
            == status
        )
    assert ben.send_request("POST", f"{challenge}/submissions", {"spec": {}}).status_code == 404
    body = {"spec": {}, "sections": ["C"]}
    assert (
        classroom.teacher.send_request("POST", f"{classroom.path}/handouts", body).status_code
        == 422
    )
    (row,) = classroom.read_results("?section=A")
    assert (row["Name"], row["Student number"], row["Section"]) == ("Ana", "007", "A")


def test_results_distinguish_unsubmitted_work_and_keep_text(classroom):
    student = classroom.add_student("=1+1", number="007")
    classroom.add_student()
    open_assignment(student, classroom.create_challenge())
    student.request_json("POST", "/api/exercises/neuron/sheets")
    headings = ("Exercise: One neuron (% right)", "Challenge: Challenge (% accuracy)")
    cells = [[row[heading] for heading in headings] for row in classroom.read_results()]
    assert cells == [["Not submitted"] * 2, [""] * 2]
    content = classroom.teacher.send_request("GET", f"{classroom.path}/results.xlsx").content
    _, name, number, *_ = openpyxl.load_workbook(io.BytesIO(content)).active[2]
    assert [(cell.value, cell.data_type) for cell in (name, number)] == [
        ("=1+1", "s"),
        ("007", "s"),
    ]


def test_merge_roster_and_assistant_survive_crash(tmp_path):
    with ServerProcess(tmp_path, teacher_key=TEACHER_KEY) as server:
        classroom = ClassroomFixture(server)
        ana = classroom.sign_in(classroom.import_roster(ROSTER)[0])
        duplicate, assistant = classroom.add_student("Ana S."), classroom.add_assistant()
        submissions = f"{classroom.create_challenge(max_epochs=30)}/submissions"
        scores = [
            student.request_json("POST", submissions, {"spec": {}, "epochs": epochs})["score"]
            for student, epochs in ((ana, 1), (duplicate, 30))
        ]
        assert scores[0] < scores[1]
        for student, done in ((ana, 2), (duplicate, 1)):
            student.request_json("PUT", "/api/lessons/xor/progress", {"done": done})
        session = duplicate.create_session()
        merge_path = f"{classroom.path}/students/{ana.id}/merge"
        classroom.teacher.request_json("POST", merge_path, {"duplicate": duplicate.id})
        ana.request_json("PATCH", session, {"seed": 5})
        for is_restarted in (False, True):
            if is_restarted:
                server.restart(kill=True)
            assert duplicate.request_json("GET", session)["spec"]["seed"] == 5
            first, second = assistant.request_json("GET", classroom.path)["students"]
            assert (first["progress"][0]["done"], second["section"]) == (2, "B")
            assert first["return_code"] is None
            (entry,) = ana.request_json("GET", f"{classroom.path}/challenges/1")["leaderboard"]
            assert (entry["score"], entry["tries"], entry["you"]) == (scores[1], 2, True)
    assert server.log_path.read_text() == ""
