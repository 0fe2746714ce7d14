"""Builds classes, with their students, assignments and assistants, from the database."""

from typing import Any

from sqlalchemy import Column, Connection, Select, select

from ..store import classes as tables
from .assignments import Assignment
from .roster import Assistant, Classroom, Progress, Student


def read_classrooms(connection: Connection, class_id: str | None = None) -> list[Classroom]:
    """Return the class `class_id` if it exists, or by default every class."""
    if connection.dialect.name == "postgresql":
        # Another replica can write between these queries.
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")

    def read_rows(query: Select[Any], class_column: Column[str]) -> list[dict[str, Any]]:
        query = query.where(class_column == class_id) if class_id else query
        return [dict(row) for row in connection.execute(query).mappings()]

    def read_in_order(column: Column[Any]) -> list[dict[str, Any]]:
        return read_rows(select(column.table).order_by(column), column.table.c.class_id)

    classrooms = {
        row["id"]: Classroom(**row)
        for row in read_rows(select(tables.classes), tables.classes.c.id)
    }
    students = {}
    for row in read_in_order(tables.students.c.seat):
        student = Student(classrooms[row.pop("class_id")], **row)
        students[student.id] = student.classroom.students[student.id] = student
    for row in read_in_order(tables.assignments.c.number):
        assignment = Assignment.model_validate(row["document"])
        classrooms[row["class_id"]].assignments[assignment.number] = assignment
    for row in read_rows(select(tables.progress).join(tables.students), tables.students.c.class_id):
        students[row["student_id"]].progress[row["kind"], row["name"]] = Progress(**row["document"])
    for row in read_in_order(tables.assistants.c.created_at):
        assistant = Assistant(classrooms[row.pop("class_id")], **row)
        assistant.classroom.assistants[assistant.id] = assistant
    return list(classrooms.values())
