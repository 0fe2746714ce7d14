"""Records a student's first answer to each question, and hands in the lesson's score."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import inf
from typing import Any

from sqlalchemy import Connection, Row

from ..lessons.lesson import Lesson
from ..lessons.questions import Answer
from ..store import answers as store
from ..store.database import Database
from ..store.hand_ins import insert_student_row
from ..text import UserError
from .assignments import Assignment
from .hand_ins import HandInService, Score
from .roster import Student

# The step index under which a verified goal is stored.
GOAL_STEP = -1

type Answers = Mapping[int, Answer]  # By step index.


@dataclass(frozen=True)
class LessonScore:
    points: float
    total: float
    needs_marker: bool  # Whether `total` includes points that only a person can award.


def get_answer_set(assignment: Assignment | None) -> int:
    """An assignment with points has its own first answers. All other work shares the set 0."""
    return assignment.number if assignment and assignment.points else 0


def select_first_rows(lesson: Lesson, rows: Iterable[Row[Any]]) -> dict[int, Row[Any]]:
    """Skip rows that no longer fit their question, because the lesson file has changed."""
    first_rows: dict[int, Row[Any]] = {}
    for row in rows:
        question = lesson.questions.get(row.step)
        if row.step == GOAL_STEP or (question and question.is_valid_answer(row.document["answer"])):
            first_rows.setdefault(row.step, row)
    return first_rows


def select_first_answers(lesson: Lesson, rows: Iterable[Row[Any]]) -> dict[int, Answer]:
    return {step: row.document["answer"] for step, row in select_first_rows(lesson, rows).items()}


def load_first_answers(
    connection: Connection, student_id: str, lesson: Lesson, number: int
) -> dict[int, Answer]:
    rows = store.list_answers(connection, student_id=student_id, lesson=lesson.id, number=number)
    return select_first_answers(lesson, rows)


def compute_score(lesson: Lesson, answers: Answers) -> LessonScore:
    goal = lesson.front_matter.goal
    total = goal.points if goal else 0
    points, needs_marker = total if GOAL_STEP in answers else 0, False
    for step, question in lesson.questions.items():
        total += question.points
        needs_marker |= question.needs_marker and question.points > 0
        if step in answers and question.grade_answer(answers[step]):
            points += question.points
    return LessonScore(points, total, needs_marker)


def is_key_withheld(lesson: Lesson, assignment: Assignment | None, now: float) -> bool:
    """A restricted lesson's key is withheld until the last due time, extensions included."""
    if not (lesson.is_restricted and assignment):
        return False
    last_due_time = max(map(assignment.get_due_time, ["", *assignment.extensions]))
    return now <= last_due_time < inf


def _insert_first_answers(
    connection: Connection,
    student: Student,
    lesson: Lesson,
    number: int,
    answers: Answers,
    arrived_at: float,
) -> tuple[dict[int, Answer], bool]:
    """Return all first answers, and whether any is new. One transaction, so only one is first."""
    stored = load_first_answers(connection, student.id, lesson, number)
    new_answers = {step: answer for step, answer in answers.items() if step not in stored}
    for step, answer in new_answers.items():
        row = {
            "class_id": student.class_id,
            "student_id": student.id,
            "lesson": lesson.id,
            "number": number,
            "step": step,
            "document": {"answer": answer},
            "arrived_at": arrived_at,
        }
        insert_student_row(connection, store.answers, row)
    return stored | new_answers, bool(new_answers)


async def record_answers(
    database: Database,
    hand_ins: HandInService,
    student: Student,
    lesson: Lesson,
    answers: Answers,
    arrived_at: float,
) -> tuple[dict[int, Answer], UserError | None]:
    """Return the student's first answers, and the reason if the assignment rejects them."""
    assignment = student.find_assignment("lesson", lesson.id)
    first_answers, has_new_answer = await database.write(
        _insert_first_answers, student, lesson, get_answer_set(assignment), answers, arrived_at
    )
    score = compute_score(lesson, first_answers)
    # An unchanged score is handed in again, in case an extension or a restart has intervened.
    # It is then stored only if it is an improvement, which work for a marker always is.
    if not (assignment and first_answers and (has_new_answer or not score.needs_marker)):
        return first_answers, None
    fraction = score.points / score.total if score.total else 1
    result = await hand_ins.try_hand_in(
        student,
        assignment,
        arrived_at,
        payload={"answers": {str(step): answer for step, answer in first_answers.items()}},
        score=Score(None if score.needs_marker else fraction),
        attempt="lesson",
    )
    return first_answers, result if has_new_answer and isinstance(result, UserError) else None
