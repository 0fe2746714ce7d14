"""The list of assignable lessons and exercises, and a class's table of results."""

from collections.abc import Container
from pathlib import Path
from typing import Any

from ..exercises.catalog import list_exercises
from ..exports.spreadsheet import Identifier
from ..lessons.uploads import load_full_catalog
from ..store.database import Database
from ..text import translate
from .leaderboard import rank_entries
from .roster import Classroom, Progress, Student

CourseItems = list[dict[str, Any]]


async def list_course_items(database: Database, data_dir: Path, language: str) -> CourseItems:
    lessons = (await load_full_catalog(database, data_dir)).lessons
    return [
        {"kind": "lesson", "name": name, "title": lesson.get_title(language)}
        for name, lesson in lessons.items()
    ] + [
        {"kind": "exercise", "name": exercise.id, "title": exercise.get_title(language)}
        for exercise in await database.read(list_exercises)
    ]


def _to_percent(progress: Progress | None) -> float | None:
    return round(100 * progress.done / progress.total, 1) if progress and progress.total else None


def _get_identity_cells(student: Student, has_sections: bool) -> list[object]:
    identifiers = [student.number, student.section] if has_sections else [student.number]
    return [student.seat, student.name, *(text and Identifier(text) for text in identifiers)]


def build_results(
    classroom: Classroom,
    items: CourseItems,
    started: Container[tuple[str, str, str]],
    section: str | None,
    language: str,
) -> tuple[list[str], list[list[object]]]:
    """Return the header and one row per student. A cell is empty if the item was never started.

    `started` holds the (student id, kind, name) of opened worksheets and challenges.
    """

    def get_cell(student: Student, key: tuple[str, str], score: float | None) -> object:
        is_unsubmitted = score is None and (student.id, *key) in started
        return translate("class.results.unsubmitted", language) if is_unsubmitted else score

    students = [
        student for student in classroom.students.values() if section in (None, student.section)
    ]
    has_sections = bool(classroom.list_sections())
    titles = {(item["kind"], item["name"]): item["title"] for item in items}
    # A lesson whose file was deleted keeps its column, with its name as the title.
    for student in students:
        for kind, name in student.progress:
            if kind != "challenge":
                titles.setdefault((kind, name), name)
    field_names = ["seat", "name", "number", *(["section"] if has_sections else [])]
    header = [translate(f"class.results.{name}", language) for name in field_names]
    header += [translate(f"class.results.{key[0]}", language, title=titles[key]) for key in titles]
    rows: dict[str, list[object]] = {
        student.id: [
            *_get_identity_cells(student, has_sections),
            *(get_cell(student, key, _to_percent(student.progress.get(key))) for key in titles),
        ]
        for student in students
    }
    for challenge in classroom.assignments.values():
        if challenge.rules and (section is None or challenge.is_for_section(section)):
            metric = challenge.rules.metric
            header += [
                translate(f"class.results.{name}", language, title=challenge.title)
                for name in (metric, "rank")
            ]
            scale = 100 if metric == "accuracy" else 1
            results = {
                student.id: (float(f"{scale * entry['score']:.6g}"), rank)
                for rank, student, entry in rank_entries(classroom, challenge)
            }
            for student in students:
                score, rank = results.get(student.id, (None, None))
                key = ("challenge", str(challenge.number))
                rows[student.id] += [get_cell(student, key, score), rank]
    return header, list(rows.values())
