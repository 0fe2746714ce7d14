"""Answers to lesson questions: submitting them, and the staff's view of answers and worksheets."""

from typing import Annotated, Any

from fastapi import Path, Query, Request, Response
from pydantic import Field
from sqlalchemy import Connection
from starlette.concurrency import run_in_threadpool

from ...classroom.answer_statistics import count_mistakes, summarize_answers
from ...classroom.lesson_answers import (
    GOAL_STEP,
    compute_score,
    get_answer_set,
    is_key_withheld,
    record_answers,
    select_first_rows,
)
from ...classroom.roster import Classroom, Student
from ...exercises.definitions import format_symbol
from ...exercises.grading import solve_exercise
from ...exercises.worksheet import Worksheet
from ...lessons.lesson import Lesson
from ...lessons.markup import render_cached_mathml
from ...lessons.questions import MAX_TEXT_LENGTH, Answer
from ...schema.fields import StrictModel
from ...store.answers import list_answers
from ...store.hand_ins import list_hand_ins, load_payload
from ...store.worksheets import list_class_worksheets, load_worksheet
from ...text import UserError
from ..dependencies import ServicesDep, StaffClassroomDep, StudentDep
from ..lesson_access import LessonDep
from ..pages import render_page
from ..responses import get_request_language, make_json_response
from ..routing import ArrivalDep, Router
from .exercises import translate_grade

router = Router(tags=["lessons"])

Section = Annotated[str | None, Query(max_length=80)]
AssignmentNumber = Annotated[int | None, Query(ge=1, le=10**6)]
ExerciseId = Annotated[str, Path(max_length=64)]
_Number = Annotated[int, Field(ge=-(10**15), le=10**15)] | float
_Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH, pattern=r"^[^\x00]*$")]


class SubmittedAnswers(StrictModel):
    answers: dict[str, _Number | _Text | Annotated[list[int], Field(max_length=100)]] = Field(
        max_length=1000
    )
    """By step index: a choice's index, a list of such indices, a number or a text."""


def _validate_answers(lesson: Lesson, body: SubmittedAnswers) -> dict[int, Answer]:
    steps = {str(step): step for step in lesson.questions}
    for key, answer in body.answers.items():
        if key not in steps:
            raise UserError("lessons.errors.no_question", field=f"answers.{key}")
        if not (question := lesson.questions[steps[key]]).is_valid_answer(answer):
            raise UserError(f"lessons.errors.answer_{question.kind}", field=f"answers.{key}")
    return {steps[key]: answer for key, answer in body.answers.items()}


def _describe_key(lesson: Lesson, step: int, language: str) -> dict[str, Any]:
    localized = lesson.get_text(language).steps[step]
    assert localized.question
    return {"correct_answer": localized.question.get_correct_answer(), "why": localized.why}


def _describe_question(lesson: Lesson, step: int, language: str) -> dict[str, Any]:
    localized, question = lesson.get_text(language).steps[step], lesson.questions[step]
    return {
        "step": step,
        "title": localized.title,
        "lead": localized.lead,
        "choices": localized.choices,
        "kind": question.kind,
        "points": question.points,
        **_describe_key(lesson, step, language),
    }


def _require_student(classroom: Classroom, student_id: str) -> Student:
    if student := classroom.students.get(student_id):
        return student
    raise UserError("class.errors.unknown_student", status=404)


def _select_answer_set(student: Student, lesson: Lesson, handout: int | None) -> int:
    if handout:
        return get_answer_set(student.classroom.require_assignment(handout))
    return get_answer_set(student.find_assignment("lesson", lesson.id))


@router.get("/answers", include_in_schema=False)
async def render_answers_page(request: Request) -> Response:
    return render_page(request, "answers.html")


@router.post("/api/lessons/{lesson_id}/answers")
async def submit_answers(
    arrived_at: ArrivalDep,
    request: Request,
    services: ServicesDep,
    student: StudentDep,
    lesson: LessonDep,
    body: SubmittedAnswers,
) -> Response:
    """Grades answers. For a student, the first answer to a question is stored and never replaced.

    `results` has all of the student's first answers, so an empty `answers` reads them. Unless the
    key is `withheld`, each has `correct`, `correct_answer` and the explanation `why`.
    """
    answers, rejection, is_withheld = _validate_answers(lesson, body), None, False
    if student:
        answers, rejection = await record_answers(
            services.database, services.hand_ins, student, lesson, answers, arrived_at
        )
        assignment = student.find_assignment("lesson", lesson.id)
        is_withheld = is_key_withheld(lesson, assignment, arrived_at)
    language, results = get_request_language(request), {}
    for step, question in lesson.questions.items():
        if step in answers:
            results[str(step)] = result = dict[str, Any](answer=answers[step])
            if not is_withheld:
                result["correct"] = question.grade_answer(answers[step])
                result |= _describe_key(lesson, step, language)
    return make_json_response(
        {
            "results": results,
            "withheld": is_withheld,
            "not_counted": rejection and rejection.translate(language),
        }
    )


@router.get("/api/classes/{code}/lessons/{lesson_id}/answers")
async def get_answer_statistics(
    request: Request,
    services: ServicesDep,
    classroom: StaffClassroomDep,
    lesson: LessonDep,
    section: Section = None,
    handout: AssignmentNumber = None,
) -> Response:
    """Each question with its key and the `counts` of the students' first answers."""
    answer_sets = {
        student.id: _select_answer_set(student, lesson, handout)
        for student in classroom.list_students(section)
    }
    rows = await services.database.read(list_answers, class_id=classroom.id, lesson=lesson.id)
    summaries = await run_in_threadpool(summarize_answers, lesson, rows, answer_sets)
    language = get_request_language(request)
    questions = [_describe_question(lesson, step, language) | summaries[step] for step in summaries]
    return make_json_response({"size": len(answer_sets), "questions": questions})


@router.get("/api/classes/{code}/lessons/{lesson_id}/answers/{student_id}")
async def get_student_answers(
    request: Request,
    services: ServicesDep,
    classroom: StaffClassroomDep,
    lesson: LessonDep,
    student_id: str,
    handout: AssignmentNumber = None,
) -> Response:
    """Each question with the student's first `answer`, and the `score` before any late rule."""
    number = _select_answer_set(_require_student(classroom, student_id), lesson, handout)
    rows = select_first_rows(
        lesson,
        await services.database.read(
            list_answers, student_id=student_id, lesson=lesson.id, number=number
        ),
    )
    answers = {step: row.document["answer"] for step, row in rows.items()}
    times = {step: row.arrived_at for step, row in rows.items()}
    goal = lesson.front_matter.goal
    return make_json_response(
        {
            "handout": number or None,
            "score": compute_score(lesson, answers),
            "goal": goal and {"points": goal.points, "arrived_at": times.get(GOAL_STEP)},
            "questions": [
                _describe_question(lesson, step, get_request_language(request))
                | {
                    "answer": answers.get(step),
                    "correct": question.grade_answer(answers[step]) if step in answers else None,
                    "arrived_at": times.get(step),
                }
                for step, question in lesson.questions.items()
            ],
        }
    )


@router.get("/api/classes/{code}/exercises/{exercise_id}/mistakes")
async def get_common_mistakes(
    request: Request,
    services: ServicesDep,
    classroom: StaffClassroomDep,
    exercise_id: ExerciseId,
    section: Section = None,
) -> Response:
    """The number of students who made each mistake on their latest worksheet, corrected or not."""
    student_ids = {student.id for student in classroom.list_students(section)}

    def load_worksheets(connection: Connection) -> list[Worksheet]:
        rows = list_class_worksheets(connection, classroom.id, exercise_id)
        return [Worksheet.from_row(row) for row in rows if row["student_id"] in student_ids]

    worksheets = await services.database.read(load_worksheets)
    language = get_request_language(request)
    return make_json_response(
        {
            "size": len(student_ids),
            "answered": sum(bool(worksheet.entries) for worksheet in worksheets),
            "mistakes": [
                {"slip": mistake, "count": count, "message": translate_grade(mistake, language)}
                for mistake, count in count_mistakes(worksheets)
            ],
        }
    )


def _describe_worksheet(worksheet: Worksheet, language: str) -> dict[str, Any]:
    solution = solve_exercise(worksheet.exercise, worksheet.given)
    mistakes = worksheet.first_mistakes
    return {
        "id": worksheet.id,
        "given": worksheet.given,
        "symbols": {name: render_cached_mathml(format_symbol(name)) for name in solution},
        "entries": [
            {
                "name": name,
                "value": worksheet.entries.get(name),
                "answer": solution[name],
                "result": worksheet.marks[name].result if name in worksheet.marks else None,
                "first_mistake": name in mistakes and translate_grade(mistakes[name], language),
            }
            for name in worksheet.exercise.entries
        ],
    }


@router.get("/api/classes/{code}/exercises/{exercise_id}/sheets/{student_id}")
async def list_student_worksheets(
    request: Request,
    services: ServicesDep,
    classroom: StaffClassroomDep,
    exercise_id: ExerciseId,
    student_id: str,
) -> Response:
    """The student's current worksheet, then each attempt as it was last handed in, newest first."""
    _require_student(classroom, student_id)
    numbers = {
        assignment.number
        for assignment in classroom.assignments.values()
        if (assignment.kind, assignment.name) == ("exercise", exercise_id)
    }
    language = get_request_language(request)

    def describe_worksheets(connection: Connection) -> list[dict[str, Any]]:
        attempts = {
            row.attempt: row
            for row in list_hand_ins(connection, student_id=student_id)
            if row.number in numbers
        }
        current = load_worksheet(connection, student_id=student_id, exercise=exercise_id)
        # A hand-in that was migrated from version 0.2.0 has no copy of its worksheet.
        versions = [
            (payload, row.arrived_at)
            for row in attempts.values()
            if "document" in (payload := load_payload(connection, row.id)[0])
        ]
        if current and all(row["document"] != current["document"] for row, _ in versions):
            versions.append((current, None))
        return [
            _describe_worksheet(Worksheet.from_row(row), language) | {"arrived_at": arrived_at}
            for row, arrived_at in reversed(versions)
        ]

    return make_json_response({"sheets": await services.database.read(describe_worksheets)})
