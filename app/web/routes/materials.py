"""A teacher's own lessons and exercises: uploading, checking, publishing and deleting them."""

import io
import zipfile
from time import time
from typing import Annotated
from urllib.parse import quote

from fastapi import Depends, File, Path, Request, Response, UploadFile
from pydantic import Field
from sqlalchemy import Connection

from ...classroom.names import DisplayName
from ...exercises.custom import build_exercise
from ...lessons.lesson import Lesson
from ...lessons.uploads import (
    MAX_UPLOAD_FILES,
    MAX_UPLOAD_MEGABYTES,
    get_image_media_type,
    get_lesson_id,
    load_uploads,
    validate_upload,
    verify_upload,
)
from ...schema.fields import StrictModel
from ...store import materials as store
from ...store.answers import has_graded_answers
from ...store.database import delete_row, upsert_row
from ...text import UserError
from ..dependencies import ServicesDep, SessionDep, require_teacher
from ..lesson_access import LessonCatalogDep
from ..middleware import MEGABYTE
from ..pages import render_page
from ..responses import get_request_language, make_json_response
from ..routing import Router

router = Router(tags=["materials"])
_TEACHER_ONLY = [Depends(require_teacher)]
_LESSON_PATH = "/api/materials/lessons/{lesson_id}"
# An <img> never runs scripts. These headers also stop them if an SVG is opened on its own.
_IMAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox",
    "Content-Disposition": "attachment",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, max-age=31536000, immutable",
}

ItemId = Annotated[str, Path(max_length=64)]


class NewExercise(StrictModel):
    title: DisplayName
    learning_rate: float = Field(0.5, ge=0.01, le=10)
    same_numbers: bool = False
    """By default, each worksheet varies the inputs, weights and biases by up to 0.3."""


def _require_files(connection: Connection, lesson_id: str, stage: store.Stage) -> dict[str, bytes]:
    if files := store.load_lesson_files(connection, lesson_id, stage):
        return files
    raise UserError("lessons.errors.unknown", status=404)


def _reject_if_assigned(connection: Connection, kind: str, name: str) -> None:
    if store.is_assigned(connection, kind, name):
        raise UserError("materials.errors.assigned", status=409)


def _get_marking_scheme(lesson: Lesson) -> object:
    goal = lesson.front_matter.goal
    return lesson.questions, goal and goal.points


@router.get("/materials", include_in_schema=False, dependencies=_TEACHER_ONLY)
async def render_materials_page(request: Request) -> Response:
    return render_page(request, "materials.html")


@router.get("/api/materials", dependencies=_TEACHER_ONLY)
async def list_materials(request: Request, services: ServicesDep) -> Response:
    """The uploaded `lessons`, each a `draft` or `published`, and the teacher's `exercises`."""
    language = get_request_language(request)
    lessons = [
        {"id": lesson_id, "stage": stage}
        | (
            {"title": result.get_title(language), "restricted": result.is_restricted}
            if isinstance(result, Lesson)
            else {"title": lesson_id, "fault": result.to_dict(language)}
        )
        for (lesson_id, stage), result in (await load_uploads(services.database)).items()
    ]
    exercises = await services.database.read(store.list_custom_exercises)
    return make_json_response({"lessons": lessons, "exercises": exercises})


@router.post("/api/materials/lessons", status_code=201, dependencies=_TEACHER_ONLY)
async def upload_lesson(
    services: ServicesDep,
    files: Annotated[list[UploadFile], File(description="name.md, translations and images.")],
) -> Response:
    """Stores the files as the lesson's draft. An error names the file and line of a fault."""
    byte_count = sum(file.size or 0 for file in files)
    if len(files) > MAX_UPLOAD_FILES or byte_count > MAX_UPLOAD_MEGABYTES * MEGABYTE:
        raise UserError(
            "materials.errors.size", files=MAX_UPLOAD_FILES, megabytes=MAX_UPLOAD_MEGABYTES
        )
    contents = {file.filename or "": await file.read() for file in files}
    if len(contents) < len(files):
        raise UserError("materials.errors.duplicate")
    lesson_id = get_lesson_id(contents)
    if fault := await services.jobs.run_job(validate_upload, contents, services.data_dir):
        raise UserError(
            "materials.errors.fault",
            location=f"{fault.file}:{fault.line}",
            field_prefix=f"{fault.error.field}: " if fault.error.field else "",
            cause=fault.error.message,
        )
    await services.database.write(store.replace_lesson_files, lesson_id, "draft", contents)
    return make_json_response({"id": lesson_id, "stage": "draft"}, 201)


@router.post(f"{_LESSON_PATH}/check", dependencies=_TEACHER_ONLY)
async def check_draft(request: Request, services: ServicesDep, lesson_id: ItemId) -> Response:
    """Trains the draft's runs and goal, and returns the `faults` of its claims and solution."""
    files = await services.database.read(_require_files, lesson_id, "draft")
    faults = await services.jobs.run_job(verify_upload, files, services.data_dir)
    language = get_request_language(request)
    return make_json_response({"faults": [fault.to_dict(language) for fault in faults]})


@router.post(f"{_LESSON_PATH}/publish", status_code=204, dependencies=_TEACHER_ONLY)
async def publish_draft(
    services: ServicesDep, catalog: LessonCatalogDep, lesson_id: ItemId
) -> None:
    """The draft replaces any lesson with its id, unless that would change graded questions."""
    current = catalog.lessons.get(lesson_id)
    draft = (await load_uploads(services.database)).get((lesson_id, "draft"))
    if not isinstance(draft, Lesson):
        raise UserError("lessons.errors.unknown", status=404)
    changes_marks = current and _get_marking_scheme(current) != _get_marking_scheme(draft)

    def replace_published(connection: Connection) -> None:
        if changes_marks and has_graded_answers(connection, lesson_id):
            raise UserError("materials.errors.answered", status=409)
        files = _require_files(connection, lesson_id, "draft")
        store.replace_lesson_files(connection, lesson_id, "published", files)
        store.delete_lesson_files(connection, lesson_id, "draft")

    await services.database.write(replace_published)


@router.get(f"{_LESSON_PATH}/{{stage}}", response_class=Response, dependencies=_TEACHER_ONLY)
async def download_lesson(services: ServicesDep, lesson_id: ItemId, stage: store.Stage) -> Response:
    """The uploaded files, as a zip archive."""

    def build_archive(connection: Connection) -> bytes:
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for name, content in _require_files(connection, lesson_id, stage).items():
                archive.writestr(name, content)
        return buffer.getvalue()

    return Response(
        await services.database.read(build_archive),
        media_type="application/zip",
        headers={"Content-Disposition": f"attachment; filename*=UTF-8''{quote(lesson_id)}.zip"},
    )


@router.delete(f"{_LESSON_PATH}/{{stage}}", status_code=204, dependencies=_TEACHER_ONLY)
async def delete_lesson(services: ServicesDep, lesson_id: ItemId, stage: store.Stage) -> None:
    """A published lesson cannot be deleted while it is assigned."""

    def delete_files(connection: Connection) -> None:
        if stage == "published":
            _reject_if_assigned(connection, "lesson", lesson_id)
        store.delete_lesson_files(connection, lesson_id, stage)

    await services.database.write(delete_files)


@router.get("/api/lesson-images/{digest}/{name}", response_class=Response)
async def get_lesson_image(services: ServicesDep, digest: str, name: str) -> Response:
    """An image of an uploaded lesson. `digest` is the SHA-256 of its content."""
    media_type = get_image_media_type(name)
    content = await services.database.read(store.load_lesson_file, digest, name)
    if not media_type or content is None:
        raise UserError("errors.http.404", status=404)
    return Response(content, media_type=media_type, headers=_IMAGE_HEADERS)


@router.post("/api/sessions/{session_id}/exercises", status_code=201, dependencies=_TEACHER_ONLY)
async def create_exercise(
    services: ServicesDep, session: SessionDep, body: NewExercise
) -> Response:
    """Makes a hand exercise from the session's current weights and its first training sample."""
    document = await session.read_run(
        build_exercise, body.title, body.learning_rate, body.same_numbers
    )
    row = {"id": document["id"], "created_at": time(), "document": document}
    await services.database.write(upsert_row, store.custom_exercises, row)
    return make_json_response(document, 201)


@router.delete(
    "/api/materials/exercises/{exercise_id}", status_code=204, dependencies=_TEACHER_ONLY
)
async def delete_exercise(services: ServicesDep, exercise_id: ItemId) -> None:
    """An exercise cannot be deleted while it is assigned. Its worksheets are kept."""

    def delete_definition(connection: Connection) -> None:
        _reject_if_assigned(connection, "exercise", exercise_id)
        delete_row(connection, store.custom_exercises, exercise_id)

    await services.database.write(delete_definition)
