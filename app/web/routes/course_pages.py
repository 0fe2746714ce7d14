"""The course index, lesson and exercise pages."""

from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool

from ...exercises.catalog import list_exercises, require_exercise
from ...exercises.definitions import (
    LATEX_DEFINITIONS,
    format_symbol,
    get_accessible_label,
)
from ...lessons.markup import render_cached_mathml
from ...lessons.topics import list_topics
from ..dependencies import ServicesDep, StudentDep
from ..lesson_access import LessonCatalogDep, LessonDep
from ..pages import render_page
from ..responses import get_request_language
from ..routing import Router
from .lessons import build_lesson_detail, build_lesson_summary

router = Router(include_in_schema=False)


@router.get("/lessons")
async def render_course_index(
    request: Request, services: ServicesDep, catalog: LessonCatalogDep, student: StudentDep
) -> Response:
    language = get_request_language(request)
    return render_page(
        request,
        "lessons.html",
        lessons=[
            build_lesson_summary(lesson, language, student) for lesson in catalog.lessons.values()
        ],
        topics=list_topics(catalog.lessons.values()),
        faults=catalog.errors,
        exercises=await services.database.read(list_exercises),
        student=student,
    )


@router.get("/lessons/{lesson_id}")
async def render_lesson_page(
    request: Request, catalog: LessonCatalogDep, lesson: LessonDep, student: StudentDep
) -> Response:
    # A draft is numbered as if it came last.
    lesson_ids = list(catalog.lessons | {lesson.id: lesson})
    front_matter = lesson.front_matter
    later_ids = lesson_ids[lesson_ids.index(lesson.id) + 1 :]
    return render_page(
        request,
        f"{front_matter.page}.html" if front_matter.goal or front_matter.runs else "quiz.html",
        lesson=build_lesson_detail(lesson, get_request_language(request), student),
        follows_notation=front_matter.notation,
        lesson_number=lesson_ids.index(lesson.id) + 1,
        student=student,
        next_lesson=catalog.lessons[later_ids[0]] if later_ids else None,
    )


@router.get("/exercises/{exercise_id}")
async def render_exercise_page(
    request: Request, services: ServicesDep, student: StudentDep, exercise_id: str
) -> Response:
    exercise = await services.database.read(require_exercise, exercise_id)
    # The first conversion of the formulas to MathML is slow.
    return await run_in_threadpool(
        render_page,
        request,
        "exercise.html",
        exercise=exercise,
        student=student,
        math=render_cached_mathml,
        symbol=format_symbol,
        spoken=get_accessible_label,
        rules=LATEX_DEFINITIONS,
    )
