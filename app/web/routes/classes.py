"""Classes and their students."""

import secrets
from typing import Literal

from fastapi import Depends, Request, Response
from pydantic import Field

from ...classroom import dashboard
from ...classroom.auth import normalize_code
from ...classroom.gradebook import build_results, list_course_items
from ...classroom.names import DisplayName, StudentNumber
from ...exports.workbook import TABLE_FORMATS
from ...schema.fields import StrictModel
from ...store.worksheets import list_started_exercises
from ...text import UserError
from ..dependencies import (
    ClassroomByCodeDep,
    ClassroomServiceDep,
    IdentityDep,
    ServicesDep,
    StaffClassroomDep,
    TeacherClassroomDep,
    public,
    require_staff,
    require_teacher,
)
from ..middleware import get_client_address
from ..responses import get_request_language, make_download_response, make_json_response
from ..routing import Router

router = Router(prefix="/api/classes", tags=["classes"])


class NewClass(StrictModel):
    name: DisplayName
    asks_number: bool = False
    """Whether students must give a student number."""


class ClassChanges(StrictModel):
    name: DisplayName | None = None
    asks_number: bool | None = None
    joining: bool | None = None
    """Whether new students may join. Existing students can always sign in again."""
    roster_only: bool | None = None
    """Admits only the students on the roster, who sign in with their return codes."""
    paused: bool | None = None
    """Stops all students' training, and rejects new training while it is true."""


class NewStudent(StrictModel):
    name: DisplayName
    number: StudentNumber | None = None


class TokenRequest(StrictModel):
    return_code: str = Field(max_length=32)


@router.post("", status_code=201, dependencies=[Depends(require_teacher)])
async def create_class(service: ClassroomServiceDep, body: NewClass) -> Response:
    return make_json_response(
        (await service.create_classroom(body.name, body.asks_number)).to_summary(), 201
    )


@router.get("", dependencies=[Depends(require_staff)])
async def list_classes(service: ClassroomServiceDep, identity: IdentityDep) -> Response:
    """All classes, newest first. An assistant gets only their own."""
    classrooms = [item for item in service.classrooms.values() if identity.is_staff_of(item.id)]
    classrooms.sort(key=lambda classroom: -classroom.created_at)
    return make_json_response({"classes": [classroom.to_summary() for classroom in classrooms]})


@router.get("/{code}")
async def get_class(
    service: ClassroomServiceDep, identity: IdentityDep, classroom: StaffClassroomDep
) -> Response:
    """The class and its roster: each student's progress and most recently used session."""
    await dashboard.refresh_tiles(service, classroom)
    students = dashboard.build_roster(classroom, include_return_codes=identity.is_teacher)
    return make_json_response(classroom.to_summary() | {"students": students})


@router.patch("/{code}")
async def update_class(
    services: ServicesDep, classroom: TeacherClassroomDep, changes: ClassChanges
) -> Response:
    await services.classroom.update_classroom(classroom, changes.model_dump(exclude_none=True))
    if not changes.paused:
        services.experiments.notify_unpaused()
    return make_json_response(classroom.to_summary())


@router.delete("/{code}", status_code=204)
async def delete_class(services: ServicesDep, classroom: TeacherClassroomDep) -> None:
    """Also deletes its students and their sessions, experiments, uploads and results."""
    await services.classroom.delete_classroom(classroom)
    await services.experiments.cancel_experiments(classroom.to_owner().contains)


@router.get("/{code}/results.{extension}", response_class=Response)
async def get_results(
    request: Request,
    services: ServicesDep,
    classroom: StaffClassroomDep,
    extension: Literal["csv", "xlsx"],
    section: str | None = None,
) -> Response:
    """One row per student, or per student of `section`, with columns for each activity."""
    language = get_request_language(request)
    course_items = await list_course_items(services.database, services.data_dir, language)
    started = await services.database.read(list_started_exercises, classroom.id) | {
        (row.student_id, "challenge", str(row.assignment_number))
        for row in await services.classroom.list_stored_sessions(classroom.to_owner())
    }
    header, rows = build_results(classroom, course_items, started, section, language)
    write_file, media_type = TABLE_FORMATS[extension]
    content = await services.jobs.run_job(write_file, header, rows)
    return make_download_response(content, media_type, classroom.name, "results", extension)


@router.get("/{code}/invitation")
@public
async def get_invitation(classroom: ClassroomByCodeDep) -> Response:
    """The class details that anyone with the code can see before joining."""
    return make_json_response(classroom.to_invitation())


@router.post("/{code}/students", status_code=201)
@public
async def join_class(
    service: ClassroomServiceDep, classroom: ClassroomByCodeDep, body: NewStudent
) -> Response:
    """Send `token` as `Authorization: Bearer`. Use `return_code` to request another token."""
    student, token = await service.add_student(classroom, body.name, body.number)
    return make_json_response(
        {"token": token, "id": student.id, "return_code": student.return_code}, 201
    )


@router.post("/{code}/tokens", status_code=201)
@public
async def create_student_token(
    request: Request,
    service: ClassroomServiceDep,
    classroom: ClassroomByCodeDep,
    body: TokenRequest,
) -> Response:
    """Creates a token for another device of a student, even if `joining` is false."""
    return_code = normalize_code(body.return_code).encode(errors="replace")
    matches = [
        student
        for student in classroom.students.values()
        if secrets.compare_digest(student.return_code.encode(), return_code)
    ]
    await service.code_throttle.delay_attempt(get_client_address(request), bool(matches))
    if not matches:
        raise UserError("class.errors.return_code", field="return_code", status=403)
    return make_json_response(
        {"token": await service.create_token(matches[0]), "id": matches[0].id}, 201
    )
