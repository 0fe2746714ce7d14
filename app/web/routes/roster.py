"""The teacher's management of a class's students and assistants."""

from typing import Annotated

from fastapi import Depends, File, Form, Path, Response, UploadFile
from pydantic import Field

from ...classroom.names import DisplayName, Section, StudentNumber
from ...classroom.roster import Classroom, Student
from ...classroom.roster_file import read_roster_file
from ...schema.fields import StrictModel
from ...text import UserError
from ..dependencies import ClassroomServiceDep, ServicesDep, TeacherClassroomDep
from ..responses import make_json_response
from ..routing import Router

router = Router(prefix="/api/classes/{code}", tags=["classes"])

MemberId = Annotated[str, Path(max_length=32)]
Heading = Annotated[
    str | None, Form(max_length=100, description="The column's heading, if it is unusual.")
]


class StudentChanges(StrictModel):
    """Omitted fields do not change. Null or an empty string clears `number` or `section`."""

    name: DisplayName | None = None
    number: StudentNumber | None = None
    section: Section | None = None


class MergeRequest(StrictModel):
    duplicate: str = Field(max_length=32)
    """The id of the student record to merge and delete."""


class NewAssistant(StrictModel):
    name: DisplayName


def _require_student(classroom: Classroom, student_id: str) -> Student:
    if student := classroom.students.get(student_id):
        return student
    raise UserError("class.errors.unknown_student", status=404)


async def _get_student(classroom: TeacherClassroomDep, student_id: MemberId) -> Student:
    return _require_student(classroom, student_id)


ManagedStudentDep = Annotated[Student, Depends(_get_student)]


@router.post("/roster")
async def import_roster(
    service: ClassroomServiceDep,
    classroom: TeacherClassroomDep,
    file: Annotated[UploadFile, File(description="A table of names, numbers and sections.")],
    name: Heading = None,
    number: Heading = None,
    section: Heading = None,
) -> Response:
    """Adds the file's `students`. One who is already in the class keeps their code and work."""
    headings = {"name": name, "number": number, "section": section}
    entries = await service.jobs.run_job(
        read_roster_file,
        await file.read(),
        {field: heading for field, heading in headings.items() if heading},
    )
    previous_ids = set(classroom.students)
    students = await service.import_roster(classroom, entries)
    return make_json_response(
        {
            "students": [student.to_profile() for student in students],
            "added": sum(student.id not in previous_ids for student in students),
        }
    )


@router.patch("/students/{student_id}")
async def update_student(
    service: ClassroomServiceDep, student: ManagedStudentDep, body: StudentChanges
) -> Response:
    changes = body.model_dump(exclude_unset=True) | {"name": body.name or student.name}
    await service.update_student(student, changes)
    return make_json_response(student.to_profile())


@router.post("/students/{student_id}/merge")
async def merge_students(
    services: ServicesDep, student: ManagedStudentDep, body: MergeRequest
) -> Response:
    """The student gets the work, the devices and the better results of `duplicate`."""
    duplicate = _require_student(student.classroom, body.duplicate)
    if duplicate is student:
        raise UserError("roster.errors.same_student", field="duplicate")
    await services.classroom.merge_students(student, duplicate)
    services.experiments.transfer_experiments(duplicate.id, student.id)
    return make_json_response(student.to_profile())


@router.delete("/students/{student_id}", status_code=204)
async def remove_student(services: ServicesDep, student: ManagedStudentDep) -> None:
    """Also deletes the student's sessions, experiments, uploads and results."""
    await services.classroom.remove_student(student)
    await services.experiments.cancel_experiments(student.to_owner().contains)


@router.get("/assistants")
async def list_assistants(classroom: TeacherClassroomDep) -> Response:
    assistants = [{"id": item.id, "name": item.name} for item in classroom.assistants.values()]
    return make_json_response({"assistants": assistants})


@router.post("/assistants", status_code=201)
async def create_assistant(
    service: ClassroomServiceDep, classroom: TeacherClassroomDep, body: NewAssistant
) -> Response:
    """`key` is a bearer token for this class. It is not stored, so it is shown only once."""
    assistant, key = await service.add_assistant(classroom, body.name)
    return make_json_response({"id": assistant.id, "key": key}, 201)


@router.delete("/assistants/{assistant_id}", status_code=204)
async def revoke_assistant(
    service: ClassroomServiceDep, classroom: TeacherClassroomDep, assistant_id: MemberId
) -> None:
    if not (assistant := classroom.assistants.get(assistant_id)):
        raise UserError("roster.errors.unknown_assistant", status=404)
    await service.remove_assistant(assistant)
