"""The ownership columns that sessions, experiments and uploads share."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, Self

from sqlalchemy import Column, Connection, Row, String, select

from .classes import classes, make_foreign_key, progress, students
from .database import delete_row, has_row, metadata
from .worksheets import worksheets

MAX_BROWSER_ID_LENGTH = 64


@dataclass(frozen=True)
class Owner:
    """Who created a resource. `class_id` and `student_id` are None for a visitor.

    A staff member's copy of a student's work has only `class_id`, and is deleted with the class.
    """

    class_id: str | None = None
    student_id: str | None = None
    browser_id: str | None = None
    assignment_number: int | None = None  # Only for a session opened from an assignment.

    @classmethod
    def from_row(cls, row: Row[Any]) -> Self:
        assignment_number = getattr(row, "assignment_number", None)
        return cls(row.class_id, row.student_id, row.browser_id, assignment_number)

    def to_columns(self) -> dict[str, str | None]:
        return {
            "class_id": self.class_id,
            "student_id": self.student_id,
            "browser_id": self.browser_id,
        }

    @property
    def student_prefix(self) -> str:
        """The part of `id_prefix` that is common to all of a student's resources."""
        return f"{self.class_id}-{self.student_id}-"

    @property
    def id_prefix(self) -> str:
        """The prefix of new resource ids. Authorization uses the columns, never the id."""
        return f"{self.student_prefix}{self.assignment_number or 0}-" if self.student_id else ""

    def reassign_student(self, source_id: str, target_id: str) -> Owner:
        return replace(self, student_id=target_id) if self.student_id == source_id else self

    def contains(self, other: Owner) -> bool:
        """Return whether `other` matches every field of this owner that is not None."""
        return all(value in (None, getattr(other, name)) for name, value in vars(self).items())


# Takes a resource's id and owner. Inside the context, no other server has the resource in memory.
type ResourceLock = Callable[[str, Owner], AbstractAsyncContextManager[None]]


def skip_resource_lock(resource_id: str, owner: Owner) -> AbstractAsyncContextManager[None]:
    """The `ResourceLock` of a server that has its database to itself."""
    return nullcontext()


def make_owner_columns() -> list[Column[str]]:
    """Deleting a class or a student deletes the rows that it owns."""
    return [
        make_foreign_key("class_id", "classes", index=True),
        make_foreign_key("student_id", "class_students", index=True),
        Column("browser_id", String(MAX_BROWSER_ID_LENGTH)),
    ]


def is_owner_deleted(connection: Connection, owner: Owner) -> bool:
    """A student or a class can be deleted between the start of a request and its write."""
    if owner.student_id:
        return not has_row(connection, students, owner.student_id)
    return owner.class_id is not None and not has_row(connection, classes, owner.class_id)


def transfer_student_rows(connection: Connection, source_id: str, target_id: str) -> None:
    """Give the rows of student `source_id`, except progress, to `target_id`; delete the source."""
    # A student has one worksheet per exercise.
    exercises = select(worksheets.c.exercise).filter_by(student_id=target_id)
    connection.execute(
        worksheets.delete()
        .filter_by(student_id=source_id)
        .where(worksheets.c.exercise.in_(connection.scalars(exercises).all()))
    )
    for table in metadata.tables.values():
        if "student_id" in table.c and table is not progress:
            connection.execute(
                table.update().filter_by(student_id=source_id).values(student_id=target_id)
            )
    delete_row(connection, students, source_id)
