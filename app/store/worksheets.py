"""Exercise worksheets: the generated values and the answers entered so far."""

from time import time
from typing import Any

from sqlalchemy import JSON, Column, Connection, Double, Index, String, Table, select

from .classes import make_foreign_key, students
from .database import metadata

worksheets = Table(
    "sheets",
    metadata,
    Column("id", String(32), primary_key=True),
    make_foreign_key("student_id", "class_students"),
    Column("exercise", String(64), nullable=False),
    Column("saved_at", Double, nullable=False),
    Column("document", JSON, nullable=False),
    Index("sheets_by_owner", "student_id", "saved_at"),
)


def add_worksheet(connection: Connection, row: dict[str, Any]) -> None:
    """Insert `row`. A student's previous worksheet for the same exercise is deleted."""
    if row["student_id"]:
        filters = {name: row[name] for name in ("student_id", "exercise")}
        connection.execute(worksheets.delete().filter_by(**filters))
    connection.execute(worksheets.insert().values(row | {"saved_at": time()}))


def load_worksheet(connection: Connection, /, **filters: str | None) -> dict[str, Any] | None:
    row = connection.execute(select(worksheets).filter_by(**filters)).mappings().first()
    return dict(row) if row else None


def claim_worksheet(connection: Connection, sheet_id: str, student_id: str) -> None:
    """Give a visitor's worksheet to a student who has none for its exercise."""
    row = load_worksheet(connection, id=sheet_id, student_id=None)
    if row and not load_worksheet(connection, student_id=student_id, exercise=row["exercise"]):
        update_worksheet(connection, row | {"student_id": student_id})


def list_started_exercises(connection: Connection, class_id: str) -> set[tuple[str, str, str]]:
    """Return (student id, "exercise", name) for each worksheet of the class's students."""
    query = (
        select(students.c.id, worksheets.c.exercise)
        .join(worksheets)
        .where(students.c.class_id == class_id)
    )
    return {(student_id, "exercise", name) for student_id, name in connection.execute(query)}


def list_class_worksheets(
    connection: Connection, class_id: str, exercise: str
) -> list[dict[str, Any]]:
    query = select(worksheets).filter_by(exercise=exercise).join(students)
    rows = connection.execute(query.where(students.c.class_id == class_id))
    return [dict(row) for row in rows.mappings()]


def update_worksheet(connection: Connection, row: dict[str, Any]) -> None:
    connection.execute(
        worksheets.update().filter_by(id=row["id"]).values(row | {"saved_at": time()})
    )
