"""Rules for adding students to a class, matching them to a roster file and merging records."""

import secrets
from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace
from time import time

from ..text import UserError
from .auth import generate_code
from .names import RosterEntry, get_number_key
from .roster import MAX_STUDENTS, Classroom, Progress, Student


def generate_id(existing_ids: Container[str]) -> str:
    while (candidate := secrets.token_hex(4)) in existing_ids:
        pass
    return candidate


def check_number_unused(classroom: Classroom, number: str | None, owner_id: str = "") -> None:
    """Raise `UserError` if a student other than `owner_id` has `number`."""
    if number and any(
        student.number and get_number_key(student.number) == get_number_key(number)
        for student in classroom.students.values()
        if student.id != owner_id
    ):
        key = "roster.errors.number_taken" if owner_id else "class.errors.number_taken"
        raise UserError(key, field="number", status=409)


def create_students(
    classroom: Classroom, entries: Sequence[RosterEntry], existing_ids: set[str]
) -> list[Student]:
    """Return new students for `entries`, and add their ids to `existing_ids`."""
    if len(classroom.students) + len(entries) > MAX_STUDENTS:
        raise UserError("class.errors.full", status=409, most=MAX_STUDENTS)
    last_seat = max((student.seat for student in classroom.students.values()), default=0)
    students = []
    for seat, entry in enumerate(entries, last_seat + 1):
        existing_ids.add(student_id := generate_id(existing_ids))
        students.append(
            Student(
                classroom,
                student_id,
                seat,
                return_code=generate_code(8),
                joined_at=time(),
                **entry.model_dump(),
            )
        )
    return students


def match_entries(classroom: Classroom, entries: Sequence[RosterEntry]) -> list[Student | None]:
    """Return the existing student of each entry: by number, or without one by name and section."""

    def get_key(person: Student | RosterEntry) -> object:
        return get_number_key(person.number) if person.number else (person.name, person.section)

    candidates: dict[object, list[Student]] = defaultdict(list)
    for student in classroom.students.values():
        candidates[get_key(student)].append(student)
    matches: list[Student | None] = []
    for entry in entries:
        students = candidates[get_key(entry)]
        # A class from version 0.2.0 can have both 007 and 7.
        students.sort(key=lambda student: student.number != entry.number)
        matches.append(students.pop(0) if students else None)
    return matches


def merge_progress(
    classroom: Classroom, key: tuple[str, str], first: Progress, second: Progress
) -> Progress:
    """Return the better of two results for the activity `key`."""
    kind, name = key
    if kind != "challenge":
        return max(first, second, key=lambda progress: (progress.passed, progress.done))
    challenge = classroom.assignments[int(name)]
    best = min(first, second, key=lambda progress: challenge.get_sort_key(progress.detail))
    try_count = first.detail["tries"] + second.detail["tries"]
    return replace(best, detail=best.detail | {"tries": try_count})
