"""The gradebook, staff's marks, and a student's own grades."""

from time import time
from typing import Annotated, Any

from fastapi import Depends, Request, Response
from pydantic import Field
from sqlalchemy import Connection

from ...classroom.assignments import Assignment
from ...classroom.grade_table import load_grade_rows
from ...classroom.grades import compute_grade
from ...classroom.hand_ins import HandIn
from ...classroom.roster import Student
from ...classroom.terms import MAX_POINTS, Extension, Paragraphs
from ...schema.fields import StrictModel
from ...store.hand_ins import insert_student_row, list_hand_ins, list_marks, marks
from ...text import UserError
from ..dependencies import (
    IdentityDep,
    MemberDep,
    ParticipantClassroomDep,
    ServicesDep,
    StaffClassroomDep,
    TeacherClassroomDep,
)
from ..responses import make_json_response, make_large_json_response
from ..routing import Router

router = Router(prefix="/api/classes/{code}", tags=["gradebook"])


class NewMark(StrictModel):
    points: Annotated[float, Field(ge=0, le=MAX_POINTS)] | None = None
    """Null returns to the automatic mark."""
    comment: Paragraphs = ""
    """The student sees it."""
    hand_in: Annotated[str, Field(max_length=32)] | None = None
    """The id of the marked hand-in, whose late penalty then applies. Null makes `points` final."""


async def _get_graded_student(
    identity: IdentityDep, classroom: ParticipantClassroomDep, student_id: str
) -> Student:
    """For the staff of the class, and for the student."""
    student = classroom.students.get(student_id)
    if not (identity.is_staff_of(classroom.id) or student in identity.memberships):
        raise identity.make_access_error("class.errors.not_yours")
    if not student:
        raise UserError("class.errors.unknown_student", status=404)
    return student


GradedStudentDep = Annotated[Student, Depends(_get_graded_student)]


def _load_history(
    connection: Connection, assignment: Assignment, student: Student
) -> dict[str, Any]:
    hand_ins = list_hand_ins(connection, student_id=student.id, number=assignment.number)
    given_marks = list_marks(connection, student_id=student.id, number=assignment.number)
    mark_fields = ("points", "comment", "hand_in", "marker", "marked_at")
    return {
        **compute_grade(assignment, student.id, hand_ins, given_marks, time()),
        "extension": assignment.extensions.get(student.id),
        "hand_ins": [HandIn.from_row(row) for row in hand_ins],
        "marks": [{name: getattr(row, name) for name in mark_fields} for row in given_marks],
    }


@router.get("/gradebook")
async def get_gradebook(
    request: Request,
    services: ServicesDep,
    classroom: StaffClassroomDep,
    section: str | None = None,
) -> Response:
    """The `assignments`, and the `students` with their `marks` by assignment number and `total`."""
    assignments = classroom.list_graded_assignments(section)
    students = classroom.list_students(section)
    return await make_large_json_response(
        request,
        {
            "class": classroom.to_summary(),
            "assignments": [assignment.to_summary() for assignment in assignments],
            "students": await services.database.read(load_grade_rows, students, assignments),
        },
    )


@router.get("/handouts")
async def list_own_assignments(services: ServicesDep, student: MemberDep) -> Response:
    """The student's `assignments` with their own due times, each with its `grade`."""
    assignments = student.list_assignments()
    (row,) = await services.database.read(load_grade_rows, [student], assignments)
    return make_json_response(
        {
            "assignments": [
                assignment.to_summary(student.id) | {"grade": row["marks"][str(assignment.number)]}
                for assignment in assignments
            ],
            "total": row["total"],
            "possible": row["possible"],
        }
    )


@router.get("/handouts/{number}/marks/{student_id}")
async def get_mark(
    services: ServicesDep, identity: IdentityDep, student: GradedStudentDep, number: int
) -> Response:
    """The student's grade, with all their `hand_ins` and all the `marks` that staff gave."""
    viewer = student.classroom if identity.is_staff_of(student.class_id) else student
    assignment = viewer.require_assignment(number)
    return make_json_response(await services.database.read(_load_history, assignment, student))


@router.put("/handouts/{number}/marks/{student_id}")
async def save_mark(
    services: ServicesDep,
    identity: IdentityDep,
    classroom: StaffClassroomDep,
    student: GradedStudentDep,
    number: int,
    body: NewMark,
) -> Response:
    """Gives points and a comment. Earlier marks stay in the history, each with its `marker`."""
    assignment = classroom.require_assignment(number)
    if body.points is not None:
        if not assignment.points:
            raise UserError("gradebook.errors.no_points", field="points", status=409)
        if body.points > assignment.points:
            raise UserError("errors.invalid.less_than_equal", field="points", le=assignment.points)
    key: dict[str, Any] = {"student_id": student.id, "number": number}
    if body.hand_in and not await services.database.read(list_hand_ins, id=body.hand_in, **key):
        raise UserError("gradebook.errors.unknown_hand_in", field="hand_in", status=404)
    marker = identity.assistant.name if identity.assistant else None
    row = (
        body.model_dump() | key | {"class_id": classroom.id, "marker": marker, "marked_at": time()}
    )
    await services.database.write(insert_student_row, marks, row)
    return make_json_response(await services.database.read(_load_history, assignment, student))


@router.put("/handouts/{number}/extensions/{student_id}")
async def save_extension(
    services: ServicesDep,
    classroom: TeacherClassroomDep,
    student: GradedStudentDep,
    number: int,
    body: Extension,
) -> Response:
    """Gives one student more time or more attempts. An empty object removes the extension."""
    assignment = await services.classroom.update_assignment(
        classroom, number, lambda assignment: assignment.replace_extension(student.id, body)
    )
    return make_json_response(await services.database.read(_load_history, assignment, student))
