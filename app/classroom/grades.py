"""Derives a student's grade from the stored hand-ins and marks and the assignment's terms.

Grades are not stored, so a changed due time, late rule or extension applies to earlier work too.
"""

from collections.abc import Sequence
from math import ceil
from typing import Any, Literal, TypedDict

from sqlalchemy import Row

from ..store.hand_ins import HandInSummary
from .assignments import Assignment

_SECONDS_PER_DAY = 86_400


class Grade(TypedDict):
    """`score`, `late` and `handed_in_at` describe the hand-in that counts."""

    status: Literal["open", "missing", "pending", "unmarked", "marked"]
    points: float | None
    score: float | None
    late: bool
    handed_in_at: float | None
    attempts: int
    comment: str
    overridden: bool
    marker: str | None


def _get_late_factor(assignment: Assignment, seconds_late: float) -> float:
    if seconds_late <= 0:
        return 1
    day_count = ceil(seconds_late / _SECONDS_PER_DAY)
    return max(0, 1 - day_count * (assignment.late_penalty or 0) / 100)


def compute_grade(
    assignment: Assignment,
    student_id: str,
    hand_ins: Sequence[HandInSummary | Row[Any]],
    marks: Sequence[Row[Any]],
    now: float,
) -> Grade:
    """The best hand-in after the late penalty counts, unless the latest of `marks` has points."""
    due_time = assignment.get_due_time(student_id)
    counted = latest = best_credit = None
    attempts, is_pending = set(), False
    # A single pass, because this runs for every cell of the gradebook.
    for hand_in in hand_ins:
        if hand_in.state == "rejected":
            continue
        latest = hand_in
        attempts.add(hand_in.attempt)
        is_pending |= hand_in.state == "pending"
        if hand_in.score is not None:
            credit = min(1, hand_in.score / assignment.full_marks_at)
            credit *= _get_late_factor(assignment, hand_in.arrived_at - due_time)
            # Of equal hand-ins, the earliest counts, which is the least likely to be late.
            if best_credit is None or credit > best_credit:
                counted, best_credit = hand_in, credit

    status: Any = "marked"
    points = None
    if best_credit is None:
        counted = latest
        status = "unmarked" if latest else "missing" if now > due_time else "open"
    elif assignment.points:
        points = assignment.points * best_credit
    if is_pending:
        status = "pending"

    mark = marks[-1] if marks else None
    if mark and mark.points is not None:
        status, points = "marked", mark.points
        marked = next((item for item in hand_ins if item.id == mark.hand_in), None)
        if marked and marked.state != "rejected":
            counted = marked
            points *= _get_late_factor(assignment, marked.arrived_at - due_time)
            if latest is not marked and best_credit is None:
                status = "unmarked"  # A newer version waits for a marker.
    return {
        "status": status,
        "points": None if points is None else round(points, 2),
        "score": counted.score if counted else None,
        "late": bool(counted and counted.arrived_at > due_time),
        "handed_in_at": counted.arrived_at if counted else None,
        "attempts": len(attempts),
        "comment": mark.comment if mark else "",
        "overridden": bool(mark and mark.points is not None and not mark.hand_in),
        "marker": mark.marker if mark else None,
    }
