"""Lessons: their content, students' progress, and goal evaluation."""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import Query, Request, Response
from pydantic import AfterValidator, Field

from ...classroom.lesson_answers import GOAL_STEP, get_answer_set, record_answers
from ...classroom.roster import Progress, Student
from ...lessons.goals import evaluate_goal, evaluate_goal_retrained
from ...lessons.lesson import Lesson, LessonGoal
from ...lessons.lesson_text import LessonStep
from ...lessons.measures import MEASURES, compute_measures, validate_measure_name
from ...schema.fields import StrictModel
from ...text import UserError
from ..dependencies import (
    ClassroomServiceDep,
    IdentityDep,
    ServicesDep,
    SessionDep,
    SessionOwnerDep,
    StudentDep,
)
from ..lesson_access import LessonCatalogDep, LessonDep
from ..responses import get_request_language, make_json_response
from ..routing import ArrivalDep, Router

router = Router(tags=["lessons"])


class LessonProgressUpdate(StrictModel):
    done: int = Field(ge=0)
    """The number of completed steps. A goal step is completed only by meeting the goal."""


def _get_progress(student: Student | None, lesson: Lesson) -> Progress:
    default = Progress(total=lesson.step_count)
    return student.progress.get(("lesson", lesson.id), default) if student else default


def build_lesson_summary(lesson: Lesson, language: str, student: Student | None) -> dict[str, Any]:
    progress = _get_progress(student, lesson)
    return {
        "id": lesson.id,
        "title": lesson.get_title(language),
        "summary": lesson.get_text(language).summary,
        "topics": lesson.front_matter.topics,
        "minutes": lesson.front_matter.minutes,
        "data": getattr(lesson.start.data, "name", None),
        "step_count": lesson.step_count,
        "progress": student and {"done": progress.done, "passed": progress.passed},
    }


def _describe_step(step: LessonStep) -> dict[str, Any]:
    """The key and the explanation of a question are sent only in reply to an answer."""
    if not (question := step.question):
        return vars(step)
    return vars(step) | {"question": {"kind": question.kind, "points": question.points}, "why": ""}


def _describe_goal(lesson: Lesson, goal: LessonGoal) -> dict[str, Any]:
    return {
        "spec": lesson.start.model_dump(),
        **goal.model_dump(include={"free", "epochs", "race", "points"}),
        "needs": [
            {
                "measure": condition.measure,
                "relation": condition.relation,
                "bound": condition.number,
            }
            for condition in goal.needs
        ],
    }


def build_lesson_detail(lesson: Lesson, language: str, student: Student | None) -> dict[str, Any]:
    definition, goal = lesson.front_matter, lesson.front_matter.goal
    assignment = student.find_assignment("lesson", lesson.id) if student else None
    return build_lesson_summary(lesson, language, student) | {
        "graded": bool(get_answer_set(assignment)),
        "spec": lesson.start.model_dump(),
        "steps": list(map(_describe_step, lesson.get_text(language).steps)),
        "runs": {
            name: {
                "spec": lesson.specs[name].model_dump(),
                "report": run_definition.reported_measures,
                **run_definition.model_dump(include={"epochs", "controls", "open", "preview"}),
            }
            for name, run_definition in definition.runs.items()
        },
        "goal": goal and _describe_goal(lesson, goal),
    }


@router.get("/api/lessons")
async def list_lessons(
    request: Request, catalog: LessonCatalogDep, student: StudentDep
) -> Response:
    """The `lessons` in course order, and in `faults` the errors of invalid lesson files."""
    language = get_request_language(request)
    return make_json_response(
        {
            "lessons": [
                build_lesson_summary(lesson, language, student)
                for lesson in catalog.lessons.values()
            ],
            "faults": [error.to_dict(language) for error in catalog.errors],
        }
    )


@router.get("/api/lessons/{lesson_id}")
async def get_lesson(request: Request, lesson: LessonDep, student: StudentDep) -> Response:
    """The lesson's steps as HTML, the spec of each run, and the goal with its initial spec."""
    return make_json_response(build_lesson_detail(lesson, get_request_language(request), student))


@router.put("/api/lessons/{lesson_id}/progress", status_code=204)
async def update_lesson_progress(
    lesson: LessonDep, service: ClassroomServiceDep, student: StudentDep, body: LessonProgressUpdate
) -> None:
    """Stores a student's progress for the teacher. Nothing is stored for a visitor."""
    limit = lesson.step_count if lesson.front_matter.goal else lesson.step_count + 1
    if body.done >= limit:
        raise UserError("errors.invalid.less_than", field="done", lt=limit)
    progress = _get_progress(student, lesson)
    if student and (body.done > progress.done or not progress.at):
        passed = body.done == lesson.step_count
        progress = replace(progress, done=body.done, total=lesson.step_count, passed=passed)
        await service.save_progress(student, "lesson", lesson.id, progress)


@router.post("/api/sessions/{session_id}/goals/{lesson_id}")
async def check_goal(
    arrived_at: ArrivalDep,
    request: Request,
    services: ServicesDep,
    session: SessionDep,
    owner: SessionOwnerDep,
    lesson: LessonDep,
    service: ClassroomServiceDep,
    identity: IdentityDep,
) -> Response:
    """Whether the session has `met` the lesson's goal, with each condition's value in `needs`.

    `locked` lists the fixed fields that were changed during the run. Before a student's pass is
    stored, the run is retrained from scratch to verify it. A student can also present a session
    that they trained as a visitor.
    """
    student = service.find_student(owner) if identity.is_student_owner(owner) else None
    if not owner.class_id:
        student = identity.student
    if not (goal := lesson.front_matter.goal):
        raise UserError("lessons.errors.no_goal", status=404)
    progress, step_count = _get_progress(student, lesson), lesson.step_count
    result = await session.read_run(evaluate_goal, lesson.start, goal)
    assignment = student.find_assignment("lesson", lesson.id) if student else None
    if not student or (progress.passed and not assignment):
        return make_json_response(result)
    # Retraining proves nothing if the goal allows setting the weights manually.
    if result.met and "weights" not in goal.free:
        result = await session.run_on_copy(evaluate_goal_retrained, lesson.start, goal)
    rejection = None
    if result.met:
        _, rejection = await record_answers(
            services.database, services.hand_ins, student, lesson, {GOAL_STEP: True}, arrived_at
        )
        await service.save_progress(
            student, "lesson", lesson.id, Progress(step_count, step_count, passed=True)
        )
    elif result.finished and not (progress := _get_progress(student, lesson)).passed:
        failed_progress = replace(progress, total=step_count, misses=progress.misses + 1)
        await service.save_progress(student, "lesson", lesson.id, failed_progress)
    not_counted = rejection and rejection.translate(get_request_language(request))
    return make_json_response(vars(result) | {"not_counted": not_counted})


@router.get("/api/sessions/{session_id}/measures")
async def get_measures(
    session: SessionDep,
    name: Annotated[
        list[Annotated[str, AfterValidator(validate_measure_name)]], Query(max_length=len(MEASURES))
    ],
) -> Response:
    """The value of each measure in `name`, or null if it does not apply to the session."""
    return make_json_response(await session.read_run(compute_measures, name))
