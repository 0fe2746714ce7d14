"""The gradebook: students by assignments, with totals."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from time import time
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, Row

from ..exports.spreadsheet import Identifier
from ..store.hand_ins import HandInSummary, list_hand_in_summaries, list_marks
from ..text import translate
from .assignments import Assignment
from .grades import Grade, compute_grade
from .roster import Student


def _group_by_cell[Record: (HandInSummary, Row[Any])](
    rows: Iterable[Record],
) -> dict[tuple[str, int], list[Record]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row.student_id, row.number].append(row)
    return groups


def load_grade_rows(
    connection: Connection, students: Sequence[Student], assignments: Sequence[Assignment]
) -> list[dict[str, Any]]:
    """Return one row for each of `students`, who are in one class.

    A row's `marks` has a grade, by assignment number, for each assignment that is set for the
    student's section or that the student has worked on in an earlier section.
    """
    if not students:
        return []
    filters = {"class_id": students[0].class_id}
    if len(students) == 1:
        filters = {"student_id": students[0].id}
    hand_ins = _group_by_cell(list_hand_in_summaries(connection, **filters))
    marks = _group_by_cell(list_marks(connection, **filters))
    now, rows = time(), []
    for student in students:
        grades, total, possible = {}, 0.0, 0.0
        for assignment in assignments:
            key = student.id, assignment.number
            if assignment.is_for_section(student.section) or key in hand_ins or key in marks:
                grade = grades[str(assignment.number)] = compute_grade(
                    assignment, student.id, hand_ins.get(key, ()), marks.get(key, ()), now
                )
                if assignment.points:
                    total += grade["points"] or 0
                    possible += assignment.points
        profile = {name: getattr(student, name) for name in ("id", "name", "number", "section")}
        rows.append(
            profile | {"marks": grades, "total": round(total, 2), "possible": round(possible, 2)}
        )
    return rows


def get_final_points(grade: Grade | None) -> float | None:
    """Missing work earns 0. Work that is not yet due, scored or marked has no final points."""
    if not grade:
        return None
    return {"missing": 0.0, "marked": grade["points"]}.get(grade["status"])


def get_final_total(row: dict[str, Any], assignments: Sequence[Assignment]) -> float | None:
    """Return the total so far, or None while handed-in work still waits for its points."""
    grades = (row["marks"].get(str(item.number)) for item in assignments if item.points)
    is_waiting = any(grade and grade["status"] in ("pending", "unmarked") for grade in grades)
    return None if is_waiting else row["total"]


def build_export_table(
    rows: Sequence[dict[str, Any]],
    assignments: Sequence[Assignment],
    time_zone: ZoneInfo,
    language: str,
) -> tuple[list[str], list[list[object]]]:
    """Return the header and rows. An assignment without points has its score as a percentage."""

    def get_cells(assignment: Assignment, grade: Grade | None) -> list[object]:
        if not grade:
            return [None, None]
        percent = None if grade["score"] is None else round(100 * grade["score"], 1)
        arrived_at = grade["handed_in_at"]
        return [
            get_final_points(grade) if assignment.points else percent,
            arrived_at and datetime.fromtimestamp(arrived_at, time_zone).isoformat("T", "seconds"),
        ]

    header = [
        translate(f"class.results.{name}", language) for name in ("name", "number", "section")
    ]
    for assignment in assignments:
        header += [
            assignment.title if assignment.points else f"{assignment.title} (%)",
            translate("gradebook.export.time", language, title=assignment.title),
        ]
    header += [translate(key, language) for key in ("gradebook.total", "gradebook.export.possible")]
    return header, [
        [
            row["name"],
            *(row[name] and Identifier(row[name]) for name in ("number", "section")),
            *(
                cell
                for assignment in assignments
                for cell in get_cells(assignment, row["marks"].get(str(assignment.number)))
            ),
            row["total"],
            row["possible"],
        ]
        for row in rows
    ]
