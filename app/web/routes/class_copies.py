"""Copying a class for another term, on this server or through a file."""

from collections.abc import Sequence
from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import Depends, File, Form, Response, UploadFile
from pydantic import Field

from ...classroom.class_file import (
    ClassTemplate,
    create_template,
    prepare_assignments,
    read_class_file,
    write_class_file,
)
from ...classroom.gradebook import list_course_items
from ...classroom.names import DisplayName
from ...schema.fields import StrictModel
from ...store.uploads import record_upload_owner
from ..dependencies import ServicesDep, TeacherClassroomDep, require_teacher
from ..responses import make_download_response, make_json_response
from ..routing import Router
from ..services import Services

router = Router(prefix="/api/classes", tags=["classes"])

_MAX_SHIFT_DAYS = 3660


class CopyOptions(StrictModel):
    name: DisplayName | None = None
    shift_days: int = Field(0, ge=-_MAX_SHIFT_DAYS, le=_MAX_SHIFT_DAYS)
    """Added to every opening and due time. 364 gives the same weekdays a year later."""
    time_zone: ZoneInfo = ZoneInfo("UTC")
    """The IANA zone in which the shifted times keep their time of day."""


async def _create_class(
    services: Services,
    template: ClassTemplate,
    options: CopyOptions,
    new_tables: Sequence[str] = (),
) -> Response:
    service, data_dir = services.classroom, services.data_dir
    assignments = await services.jobs.run_job(
        prepare_assignments, template, options.shift_days, options.time_zone, data_dir
    )
    available = {
        (item["kind"], item["name"])
        for item in await list_course_items(services.database, data_dir, "en")
    }
    missing = [
        item.name for item in assignments if item.name and (item.kind, item.name) not in available
    ]
    classroom = await service.create_classroom(options.name or template.name, template.asks_number)
    await service.update_classroom(classroom, {"roster_only": template.roster_only})
    for name in new_tables:
        await services.database.write(record_upload_owner, name, classroom.to_owner())
    for assignment in assignments:
        changes = {"withdrawn": assignment.name in missing}
        await service.add_assignment(classroom, assignment.model_copy(update=changes))
    return make_json_response(classroom.to_summary() | {"missing": missing}, 201)


@router.post("/{code}/copy", status_code=201)
async def copy_class(
    services: ServicesDep, classroom: TeacherClassroomDep, body: CopyOptions
) -> Response:
    """Creates a class with the same assignments and no students, assistants or marks."""
    return await _create_class(services, create_template(classroom), body)


@router.get("/{code}/export", response_class=Response)
async def export_class(services: ServicesDep, classroom: TeacherClassroomDep) -> Response:
    """A zip file of what a copy would hold, including the whole tables of challenges."""
    content = await services.jobs.run_job(
        write_class_file, create_template(classroom), services.data_dir
    )
    return make_download_response(content, "application/zip", classroom.name, "class", "zip")


@router.post("/import", status_code=201, dependencies=[Depends(require_teacher)])
async def import_class(
    services: ServicesDep,
    file: Annotated[UploadFile, File(description="An exported class.")],
    shift_days: Annotated[int, Form(ge=-_MAX_SHIFT_DAYS, le=_MAX_SHIFT_DAYS)] = 0,
    time_zone: Annotated[ZoneInfo, Form()] = ZoneInfo("UTC"),  # noqa: B008 (it is immutable)
) -> Response:
    """A lesson or exercise that this server lacks is listed in `missing`, and starts withdrawn."""
    template, new_tables = await services.jobs.run_job(
        read_class_file, await file.read(), services.data_dir
    )
    options = CopyOptions(shift_days=shift_days, time_zone=time_zone)
    return await _create_class(services, template, options, new_tables)
