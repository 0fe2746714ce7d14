"""Manual calculation exercises: generating, grading and closing worksheets."""

import asyncio
from typing import Annotated
from weakref import WeakValueDictionary

from fastapi import Path, Request, Response
from pydantic import Field
from sqlalchemy import Connection
from starlette.concurrency import run_in_threadpool

from ...classroom.exercise_hand_ins import allows_corrections, hand_in_worksheet, is_practice_sheet
from ...classroom.roster import Progress, Student
from ...exercises import catalog
from ...exercises.definitions import Values
from ...exercises.worksheet import Worksheet, grade_worksheet_row
from ...schema.fields import StrictModel
from ...store.worksheets import add_worksheet, claim_worksheet, load_worksheet, update_worksheet
from ...text import UserError, translate
from ..dependencies import DiskQuotaDep, IdentityDep, ServicesDep, StudentDep
from ..responses import get_request_language, make_json_response
from ..routing import ArrivalDep, Router
from ..services import Services

router = Router(tags=["exercises"])

# Approximate stored size of a completed and graded worksheet.
_WORKSHEET_BYTES = 4_000
# The page substitutes the selected notation; REST messages use these symbols.
_MESSAGE_SYMBOLS = {"z": "z", "a": "a", "y": "y", "rate": "η"}

_worksheet_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

WorksheetId = Annotated[str, Path(max_length=32)]


class WorksheetEntries(StrictModel):
    entries: dict[str, Annotated[float, Field(ge=-1e6, le=1e6)]] = Field(max_length=100)
    """Values by entry name, such as `z1_1`. Omitted entries do not change."""


def _require_worksheet(connection: Connection, sheet_id: str, student: Student | None) -> Worksheet:
    """Load a worksheet owned by `student`. For a visitor's worksheet, the id is the credential."""
    row = load_worksheet(connection, id=sheet_id, student_id=student.id if student else None)
    if not row:
        raise UserError("exercises.errors.sheet", status=404)
    return Worksheet.from_row(row)


def translate_grade(reason: str, language: str) -> str:
    """`reason` is a grade's result or the name of a mistake."""
    return translate(f"exercises.marks.{reason}", language, **_MESSAGE_SYMBOLS)


def _make_worksheet_response(
    request: Request,
    student: Student | None,
    worksheet: Worksheet,
    status: int = 200,
    rejection: UserError | None = None,
) -> Response:
    language = get_request_language(request)
    content = worksheet.to_public_dict(allows_corrections(student, worksheet))
    for grade in content["marks"].values():
        grade["message"] = translate_grade(grade["slip"] or grade["result"], language)
    content["not_counted"] = rejection and rejection.translate(language)
    return make_json_response(content, status)


async def _update_worksheet(
    services: Services, student: Student | None, sheet_id: str, entries: Values | None
) -> Worksheet:
    """Grade `entries` in a worker, or close the worksheet if it is None, and store the result."""
    # With the lock, concurrent requests get one first attempt.
    async with _worksheet_locks.setdefault(sheet_id, asyncio.Lock()):
        worksheet = await services.database.read(_require_worksheet, sheet_id, student)
        has_mistake = False
        if entries is None:
            worksheet.close()
        else:
            row, has_mistake = await services.jobs.run_incremental_job(
                grade_worksheet_row, worksheet.to_row(), entries
            )
            worksheet = Worksheet.from_row(row)
        await services.database.write(update_worksheet, worksheet.to_row())
    await _record_progress(services, student, worksheet, has_mistake)
    return worksheet


async def _record_progress(
    services: Services, student: Student | None, worksheet: Worksheet, has_mistake: bool
) -> None:
    if student:
        name, total = worksheet.exercise.id, len(worksheet.exercise.entries)
        previous = student.progress.get(("exercise", name), Progress())
        points = worksheet.count_points(allows_corrections(student, worksheet))
        best_points = max(previous.done, points)
        failure_count = previous.misses + 1 if has_mistake else 0
        await services.classroom.save_progress(
            student,
            "exercise",
            name,
            Progress(best_points, total, best_points == total, failure_count),
        )


@router.get("/api/exercises")
async def list_exercises(request: Request, services: ServicesDep) -> Response:
    """All exercises, each with the names of its `entries` in calculation order."""
    return make_json_response(
        [
            {
                "id": exercise.id,
                "title": exercise.get_title(get_request_language(request)),
                "sizes": exercise.sizes,
                "activations": exercise.activations,
                "loss": exercise.loss,
                "entries": list(exercise.entries),
            }
            for exercise in await services.database.read(catalog.list_exercises)
        ]
    )


@router.post("/api/exercises/{exercise_id}/sheets", status_code=201)
async def create_worksheet(
    request: Request,
    services: ServicesDep,
    disk_quota: DiskQuotaDep,
    student: StudentDep,
    exercise_id: str,
    fresh: bool = False,
) -> Response:
    """Generates a random worksheet. A student gets their existing one unless `fresh` is set.

    An assignment with points starts on a worksheet of its own.
    """
    exercise = await services.database.read(catalog.require_exercise, exercise_id)
    database, student_id = services.database, student.id if student else None
    assignment = student.find_assignment("exercise", exercise.id) if student else None
    if student_id and not fresh:
        row = await database.read(load_worksheet, student_id=student_id, exercise=exercise.id)
        if row and not is_practice_sheet(worksheet := Worksheet.from_row(row), assignment):
            return _make_worksheet_response(request, student, worksheet)
    disk_quota.check_quota()
    worksheet = await run_in_threadpool(
        Worksheet.from_exercise, exercise, student_id, assignment.number if assignment else None
    )
    await database.write(add_worksheet, worksheet.to_row())
    disk_quota.charge_bytes(_WORKSHEET_BYTES)
    return _make_worksheet_response(request, student, worksheet, 201)


@router.get("/api/sheets/{sheet_id}")
async def get_worksheet(
    request: Request, services: ServicesDep, student: StudentDep, sheet_id: WorksheetId
) -> Response:
    worksheet = await services.database.read(_require_worksheet, sheet_id, student)
    return _make_worksheet_response(request, student, worksheet)


@router.post("/api/sheets/{sheet_id}/entries")
async def grade_entries(
    arrived_at: ArrivalDep,
    request: Request,
    services: ServicesDep,
    student: StudentDep,
    sheet_id: WorksheetId,
    body: WorksheetEntries,
) -> Response:
    """Grades each entry as `right`, `carried` or `wrong`, and hands in an assigned worksheet.

    A corrected entry earns its point if `corrections_count` is true. `not_counted` says why the
    assignment did not accept the entries.
    """
    worksheet = await _update_worksheet(services, student, sheet_id, body.entries)
    rejection = None
    if student and body.entries:
        rejection = await hand_in_worksheet(services.hand_ins, student, worksheet, arrived_at)
    return _make_worksheet_response(request, student, worksheet, rejection=rejection)


@router.post("/api/sheets/{sheet_id}/close")
async def close_worksheet(
    request: Request, services: ServicesDep, student: StudentDep, sheet_id: WorksheetId
) -> Response:
    """Reveals the `answers`. The worksheet then rejects further entries."""
    worksheet = await _update_worksheet(services, student, sheet_id, None)
    return _make_worksheet_response(request, student, worksheet)


@router.post("/api/sheets/{sheet_id}/claim")
async def claim_visitor_worksheet(
    request: Request, services: ServicesDep, identity: IdentityDep, sheet_id: WorksheetId
) -> Response:
    """Gives a visitor's worksheet and its points to a student who has not begun the exercise."""
    if not (student := identity.student):
        raise identity.make_access_error("class.errors.member_only")
    await services.database.write(claim_worksheet, sheet_id, student.id)
    worksheet = await services.database.read(_require_worksheet, sheet_id, student)
    await _record_progress(services, student, worksheet, has_mistake=False)
    return _make_worksheet_response(request, student, worksheet)
