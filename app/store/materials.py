"""The lessons and exercises that a teacher adds through the server. All classes share them."""

from collections.abc import Mapping
from hashlib import sha256
from typing import Any, Literal

from sqlalchemy import (
    JSON,
    Column,
    Connection,
    Double,
    LargeBinary,
    String,
    Table,
    select,
)

from .classes import assignments
from .database import metadata

type Stage = Literal["draft", "published"]

lesson_files = Table(
    "lesson_files",
    metadata,
    Column("lesson", String(48), primary_key=True),
    Column("stage", String(16), primary_key=True),
    Column("name", String(255), primary_key=True),
    Column("digest", String(64), nullable=False, index=True),
    Column("content", LargeBinary, nullable=False),
)
custom_exercises = Table(
    "custom_exercises",
    metadata,
    Column("id", String(64), primary_key=True),
    Column("created_at", Double, nullable=False),
    Column("document", JSON, nullable=False),
)


def compute_digest(content: bytes) -> str:
    return sha256(content).hexdigest()


def list_lesson_digests(connection: Connection) -> list[tuple[Any, ...]]:
    """List (lesson, stage, name, digest) of every file."""
    key = lesson_files.primary_key.columns
    return list(map(tuple, connection.execute(select(*key, lesson_files.c.digest).order_by(*key))))


def load_lesson_files(connection: Connection, lesson: str, stage: Stage) -> dict[str, bytes]:
    query = select(lesson_files.c.name, lesson_files.c.content).filter_by(
        lesson=lesson, stage=stage
    )
    return dict(connection.execute(query.order_by(lesson_files.c.name)).tuples().all())


def load_lesson_file(connection: Connection, digest: str, name: str) -> bytes | None:
    query = select(lesson_files.c.content).filter_by(digest=digest, name=name).limit(1)
    content: bytes | None = connection.scalar(query)
    return content


def list_lesson_sources(connection: Connection) -> list[bytes]:
    query = select(lesson_files.c.content).where(lesson_files.c.name.endswith(".md"))
    return list(connection.scalars(query))


def delete_lesson_files(connection: Connection, lesson: str, stage: Stage) -> None:
    connection.execute(lesson_files.delete().filter_by(lesson=lesson, stage=stage))


def replace_lesson_files(
    connection: Connection, lesson: str, stage: Stage, files: Mapping[str, bytes]
) -> None:
    delete_lesson_files(connection, lesson, stage)
    for name, content in files.items():
        key = {"lesson": lesson, "stage": stage, "name": name}
        connection.execute(
            lesson_files.insert(), key | {"digest": compute_digest(content), "content": content}
        )


def list_custom_exercises(connection: Connection, /, **filters: str) -> list[dict[str, Any]]:
    query = select(custom_exercises.c.document).filter_by(**filters)
    return list(connection.scalars(query.order_by(custom_exercises.c.created_at)))


def is_assigned(connection: Connection, kind: str, name: str) -> bool:
    """Return whether any class has an assignment of this item that is not withdrawn."""
    document = assignments.c.document
    query = select(document).where(
        document["kind"].as_string() == kind, document["name"].as_string() == name
    )
    return any(not assignment.get("withdrawn") for assignment in connection.scalars(query).all())
