"""Students' hand-ins, and the marks that staff give. Marks are only appended."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import (
    JSON,
    Column,
    Connection,
    Double,
    Integer,
    LargeBinary,
    Row,
    String,
    Table,
    Text,
    select,
)

from ..text import UserError
from .classes import make_foreign_key, students
from .database import RowValues, has_row, metadata


def _make_key_columns() -> list[Column[Any]]:
    return [
        make_foreign_key("class_id", "classes", nullable=False, index=True),
        make_foreign_key("student_id", "class_students", nullable=False, index=True),
        Column("number", Integer, nullable=False),  # Of the assignment.
    ]


hand_ins = Table(
    "class_hand_ins",
    metadata,
    Column("id", String(32), primary_key=True),
    *_make_key_columns(),
    Column("attempt", String(64), nullable=False),
    Column("arrived_at", Double, nullable=False),
    Column("state", String(16), nullable=False),
    Column("score", Double),
    Column("detail", JSON, nullable=False),
    Column("payload", JSON, nullable=False),
    Column("attachment", LargeBinary),
)
marks = Table(
    "class_marks",
    metadata,
    Column("id", Integer, primary_key=True),
    *_make_key_columns(),
    Column("hand_in", String(32)),
    Column("points", Double),
    Column("comment", Text, nullable=False),
    Column("marker", String(80)),  # The assistant's name, or NULL for the teacher.
    Column("marked_at", Double, nullable=False),
)


class HandInSummary(NamedTuple):
    """The columns that a grade depends on. Attribute access is much faster than on a `Row`."""

    id: str
    student_id: str
    number: int
    attempt: str
    arrived_at: float
    state: str
    score: float | None


def _select_hand_ins(
    connection: Connection, column_names: Iterable[str], filters: dict[str, object]
) -> Sequence[Row[Any]]:
    query = select(*(hand_ins.c[name] for name in column_names)).filter_by(**filters)
    return connection.execute(query.order_by(hand_ins.c.arrived_at)).all()


def list_hand_ins(connection: Connection, /, **filters: object) -> list[Row[Any]]:
    """List the matching hand-ins in order of arrival, without `payload` and `attachment`."""
    return list(_select_hand_ins(connection, (*HandInSummary._fields, "detail"), filters))


def list_hand_in_summaries(connection: Connection, /, **filters: object) -> list[HandInSummary]:
    """List the matching hand-ins in order of arrival."""
    rows = _select_hand_ins(connection, HandInSummary._fields, filters)
    return list(map(HandInSummary._make, rows))


def list_pending_hand_ins(connection: Connection) -> list[Row[Any]]:
    """List `id` and `class_id`, in order of arrival."""
    query = select(hand_ins.c.id, hand_ins.c.class_id).filter_by(state="pending")
    return list(connection.execute(query.order_by(hand_ins.c.arrived_at)))


def list_marks(connection: Connection, /, **filters: object) -> list[Row[Any]]:
    return list(connection.execute(select(marks).filter_by(**filters).order_by(marks.c.id)).all())


def load_payload(connection: Connection, hand_in_id: str) -> tuple[dict[str, Any], bytes | None]:
    query = select(hand_ins.c.payload, hand_ins.c.attachment).filter_by(id=hand_in_id)
    if not (row := connection.execute(query).first()):
        raise UserError("gradebook.errors.unknown_hand_in", status=404)
    return row.payload, row.attachment


def insert_student_row(connection: Connection, table: Table, row: RowValues) -> None:
    """The student can be deleted or merged between the start of a request and its write."""
    if not has_row(connection, students, row["student_id"]):
        raise UserError("class.errors.unknown_student", status=404)
    connection.execute(table.insert(), row)


def complete_hand_in(connection: Connection, hand_in_id: str, result: RowValues) -> None:
    connection.execute(hand_ins.update().filter_by(id=hand_in_id), {**result, "attachment": None})
