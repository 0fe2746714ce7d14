"""The gradebook as a file, and filling in another system's grade sheet."""

from base64 import b64encode
from pathlib import PurePath
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from fastapi import File, Form, Request, Response, UploadFile

from ...classroom.assignments import Assignment
from ...classroom.grade_sheet import SheetMark, fill_grade_sheet
from ...classroom.grade_table import (
    build_export_table,
    get_final_points,
    get_final_total,
    load_grade_rows,
)
from ...classroom.gradebook import list_course_items
from ...exports.workbook import TABLE_FORMATS
from ...text import UserError, translate
from ..dependencies import ServicesDep, StaffClassroomDep
from ..responses import get_request_language, make_download_response, make_json_response
from ..routing import Router
from ..services import Services

router = Router(prefix="/api/classes/{code}", tags=["gradebook"])

Heading = Annotated[str | None, Form(max_length=300, pattern=r"^[^\x00-\x1f]*$")]


async def _fill_titles(
    services: Services, assignments: list[Assignment], language: str
) -> list[Assignment]:
    """An assignment without a title of the teacher's gets that of its lesson or exercise."""
    items = await list_course_items(services.database, services.data_dir, language)
    titles = {(item["kind"], item["name"]): item["title"] for item in items}
    return [
        item.model_copy(
            update={
                "title": item.title or titles.get((item.kind, item.name), item.name or item.kind)
            }
        )
        for item in assignments
    ]


@router.get("/gradebook.{extension}", response_class=Response)
async def export_gradebook(
    request: Request,
    services: ServicesDep,
    classroom: StaffClassroomDep,
    extension: Literal["csv", "xlsx"],
    section: str | None = None,
    time_zone: ZoneInfo = ZoneInfo("UTC"),  # noqa: B008 (it is immutable)
) -> Response:
    """One row per student, with the points and the hand-in time of each assignment."""
    language = get_request_language(request)
    assignments = await _fill_titles(services, classroom.list_graded_assignments(section), language)
    students = classroom.list_students(section)
    rows = await services.database.read(load_grade_rows, students, assignments)
    table = await services.jobs.run_job(build_export_table, rows, assignments, time_zone, language)
    write_file, media_type = TABLE_FORMATS[extension]
    content = await services.jobs.run_job(write_file, *table)
    return make_download_response(content, media_type, classroom.name, "gradebook", extension)


@router.post("/gradebook/sheet")
async def fill_sheet(
    request: Request,
    services: ServicesDep,
    classroom: StaffClassroomDep,
    file: Annotated[UploadFile, File(description="A grade sheet with student numbers.")],
    assignment: Annotated[int | None, Form(description="Omit it for the total.")] = None,
    column: Heading = None,
    number: Heading = None,
) -> Response:
    """Returns the sheet as `file`, in Base64, with points in the existing or new `column`.

    `number` is the heading of the student numbers, if it is unusual. The reply lists the rows that
    are `unmatched` or still `unmarked`, which are left as they are, and the `absent` students.
    """
    language = get_request_language(request)
    assignments = classroom.list_graded_assignments(None)
    heading = translate("gradebook.total", language)
    if assignment is not None:
        assignments = await _fill_titles(
            services, [classroom.require_assignment(assignment)], language
        )
        if not assignments[0].points:
            raise UserError("gradebook.errors.no_points", field="assignment", status=409)
        heading = assignments[0].title
    rows = await services.database.read(load_grade_rows, classroom.list_students(None), assignments)
    marks = [
        SheetMark(
            row["name"],
            row["number"],
            get_final_total(row, assignments)
            if assignment is None
            else get_final_points(row["marks"].get(str(assignment))),
        )
        for row in rows
    ]
    sheet = await services.jobs.run_job(
        fill_grade_sheet, await file.read(), marks, column or heading, number
    )
    file_name = file.filename or "grades.csv"
    if sheet.extension:
        file_name = f"{PurePath(file_name).stem}.{sheet.extension}"
    return make_json_response(
        sheet.report | {"file_name": file_name, "file": b64encode(sheet.content).decode()}
    )
