"""The rows that decide who a request's caller is, and which lease the request needs."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection, Table, func, select

from ..classroom.credentials import Token
from ..store.classes import assistants, classes, students, tokens
from .tables import class_versions


@dataclass(frozen=True)
class CallerRows:
    tokens: list[Token]
    student_class_ids: list[str]  # In the order of the digests, so the current class is first.
    assistant_class_ids: list[str]


def load_caller(connection: Connection, digests: list[str]) -> CallerRows:
    """`digests` are those of tokens and of assistants' keys."""
    if not digests:
        return CallerRows([], [], [])
    query = select(tokens, students.c.class_id).outerjoin(students)
    rows = connection.execute(query.where(tokens.c.digest.in_(digests))).all()
    rows = sorted(rows, key=lambda row: digests.index(row.digest))
    student_class_ids = [row.class_id for row in rows if row.class_id]
    assistant_class_ids: list[str] = []
    if len(student_class_ids) < len(digests):
        is_caller = assistants.c.key_digest.in_(digests) | assistants.c.id.in_(
            [row.assistant_id for row in rows if row.assistant_id]
        )
        assistant_class_ids += connection.scalars(select(assistants.c.class_id).where(is_caller))
    return CallerRows([Token(*row[:-1]) for row in rows], student_class_ids, assistant_class_ids)


def find_class_id(connection: Connection, code: str) -> str | None:
    class_id: str | None = connection.scalar(select(classes.c.id).filter_by(code=code))
    return class_id


def find_resource(connection: Connection, table: Table, row_id: str) -> tuple[bool, str | None]:
    """Return whether the row exists, and the id of its class."""
    row = connection.execute(select(table.c.class_id).where(table.c.id == row_id)).first()
    return (True, row.class_id) if row else (False, None)


def load_class_versions(
    connection: Connection, class_ids: Collection[str], include_all: bool = False
) -> dict[str, int | None]:
    """The version of an id in `class_ids` that has no class is None."""
    query = select(classes.c.id, func.coalesce(class_versions.c.version, 0)).outerjoin(
        class_versions, class_versions.c.class_id == classes.c.id
    )
    if not include_all:
        if not class_ids:
            return {}
        query = query.where(classes.c.id.in_(class_ids))
    return dict.fromkeys(class_ids) | {row[0]: row[1] for row in connection.execute(query)}
