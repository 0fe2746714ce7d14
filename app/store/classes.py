"""Tables for classes, students, assistants, sign-in tokens, assignments and progress."""

from typing import Any

from sqlalchemy import JSON, Boolean, Column, Double, ForeignKey, Integer, String, Table, false

from .database import metadata


def make_foreign_key(name: str, table_name: str, **options: Any) -> Column[str]:
    """Make a column that references `table_name`.id and cascades on delete."""
    return Column(name, String(8), ForeignKey(f"{table_name}.id", ondelete="CASCADE"), **options)


classes = Table(
    "classes",
    metadata,
    Column("id", String(8), primary_key=True),
    Column("code", String(8), nullable=False, unique=True),
    Column("name", String(80), nullable=False),
    Column("asks_number", Boolean, nullable=False),
    Column("joining", Boolean, nullable=False),
    Column("paused", Boolean, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("roster_only", Boolean, nullable=False, server_default=false()),
)
students = Table(
    "class_students",
    metadata,
    Column("id", String(8), primary_key=True),
    make_foreign_key("class_id", "classes", nullable=False, index=True),
    Column("seat", Integer, nullable=False),
    Column("name", String(80), nullable=False),
    Column("number", String(40)),
    Column("return_code", String(8), nullable=False),
    Column("joined_at", Double, nullable=False),
    Column("section", String(80)),
)
assistants = Table(
    "class_assistants",
    metadata,
    Column("id", String(8), primary_key=True),
    make_foreign_key("class_id", "classes", nullable=False, index=True),
    Column("name", String(80), nullable=False),
    Column("key_digest", String(64), nullable=False),
    Column("created_at", Double, nullable=False),
)
# One row per signed-in device.
tokens = Table(
    "class_tokens",
    metadata,
    Column("digest", String(64), primary_key=True),
    make_foreign_key("student_id", "class_students", index=True),
    make_foreign_key("assistant_id", "class_assistants"),
    Column("key_hash", String(64)),
    Column("expires_at", Double),
)
assignments = Table(
    "class_handouts",
    metadata,
    make_foreign_key("class_id", "classes", primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("document", JSON, nullable=False),
)
progress = Table(
    "class_records",
    metadata,
    make_foreign_key("student_id", "class_students", primary_key=True),
    Column("kind", String(16), primary_key=True),
    Column("name", String(255), primary_key=True),
    Column("document", JSON, nullable=False),
)
