"""How a class answered a lesson's questions, and which mistakes it made in an exercise."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import Row

from ..exercises.worksheet import Worksheet
from ..lessons.lesson import Lesson
from ..lessons.questions import Answer, Question, normalize_text
from .lesson_answers import select_first_answers

# The number of most frequent answers listed for a numeric or text question.
MAX_DISTINCT_ANSWERS = 8


def _count_answers(question: Question, answers: Sequence[Answer]) -> list[dict[str, Any]]:
    if question.choice_count:
        counts = Counter(
            choice
            for answer in answers
            for choice in (answer if isinstance(answer, list) else [answer])
        )
        return [
            {"answer": index, "count": counts[index], "correct": index in question.correct_choices}
            for index in range(question.choice_count)
        ]
    groups: dict[object, list[Answer]] = defaultdict(list)
    for answer in answers:
        groups[normalize_text(answer) if isinstance(answer, str) else answer].append(answer)
    return [
        {"answer": group[0], "count": len(group), "correct": question.grade_answer(group[0])}
        for group in sorted(groups.values(), key=len, reverse=True)[:MAX_DISTINCT_ANSWERS]
    ]


def summarize_answers(
    lesson: Lesson, rows: Iterable[Row[Any]], answer_sets: Mapping[str, int]
) -> dict[int, dict[str, Any]]:
    """Summarize each question. `answer_sets` maps the id of each included student to their set."""
    rows_by_student = defaultdict(list)
    for row in rows:
        if answer_sets.get(row.student_id) == row.number:
            rows_by_student[row.student_id].append(row)
    first_answers = [select_first_answers(lesson, group) for group in rows_by_student.values()]
    summaries = {}
    for step, question in lesson.questions.items():
        answers = [by_step[step] for by_step in first_answers if step in by_step]
        summaries[step] = {
            "answered": len(answers),
            "correct_count": sum(bool(question.grade_answer(answer)) for answer in answers),
            "counts": _count_answers(question, answers),
        }
    return summaries


def count_mistakes(worksheets: Iterable[Worksheet]) -> list[tuple[str, int]]:
    """Return (mistake, number of worksheets with it), the most frequent first."""
    counts = Counter(
        mistake for worksheet in worksheets for mistake in set(worksheet.first_mistakes.values())
    )
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))
