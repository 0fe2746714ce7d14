"""Students' answers to lesson questions. Rows are only appended, and the earliest counts."""

from typing import Any

from sqlalchemy import JSON, Column, Connection, Double, Integer, Row, String, Table, select

from .classes import make_foreign_key
from .database import metadata

answers = Table(
    "lesson_answers",
    metadata,
    Column("id", Integer, primary_key=True),
    make_foreign_key("class_id", "classes", nullable=False, index=True),
    make_foreign_key("student_id", "class_students", nullable=False, index=True),
    Column("lesson", String(255), nullable=False),
    Column("number", Integer, nullable=False),  # Of the graded assignment, or 0 for practice.
    Column("step", Integer, nullable=False),
    # {"answer": ...}, because SQLite converts a bare JSON number to a numeric value.
    Column("document", JSON, nullable=False),
    Column("arrived_at", Double, nullable=False),
)


def list_answers(connection: Connection, /, **filters: object) -> list[Row[Any]]:
    query = select(answers).filter_by(**filters).order_by(answers.c.id)
    return list(connection.execute(query).all())


def has_graded_answers(connection: Connection, lesson: str) -> bool:
    query = select(answers.c.id).filter_by(lesson=lesson).where(answers.c.number > 0)
    return connection.scalar(query.limit(1)) is not None
