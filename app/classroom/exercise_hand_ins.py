"""How a worksheet counts toward an assigned exercise. Each worksheet is one attempt."""

from ..exercises.worksheet import Worksheet
from ..text import UserError
from .assignments import Assignment
from .hand_ins import HandInService, Score
from .roster import Student


def is_practice_sheet(worksheet: Worksheet, assignment: Assignment | None) -> bool:
    """A worksheet from before the assignment, or from a visitor, would bypass its attempt limit."""
    return bool(assignment and assignment.points and worksheet.handout != assignment.number)


def allows_corrections(student: Student | None, worksheet: Worksheet) -> bool:
    """In free practice, a corrected entry earns its point."""
    assignment = student.find_assignment("exercise", worksheet.exercise.id) if student else None
    return (
        not assignment or is_practice_sheet(worksheet, assignment) or assignment.corrections_count
    )


async def hand_in_worksheet(
    hand_ins: HandInService, student: Student, worksheet: Worksheet, arrived_at: float
) -> UserError | None:
    """Hand in the worksheet if its exercise is assigned. Return the reason if it does not count."""
    if not (assignment := student.find_assignment("exercise", worksheet.exercise.id)):
        return None
    if is_practice_sheet(worksheet, assignment):
        return UserError("gradebook.errors.practice_sheet")
    points = worksheet.count_points(assignment.corrections_count)
    result = await hand_ins.try_hand_in(
        student,
        assignment,
        arrived_at,
        payload=worksheet.to_row(),
        score=Score(points / len(worksheet.exercise.entries)),
        attempt=worksheet.id,
    )
    return result if isinstance(result, UserError) else None
