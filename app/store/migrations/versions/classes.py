"""Create the class tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "classes"
down_revision = "sessions"


def _make_foreign_key(name: str, table: str, **options: Any) -> sa.Column[str]:
    key = sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
    return sa.Column(name, sa.String(8), key, **options)


def upgrade() -> None:
    op.create_table(
        "classes",
        sa.Column("id", sa.String(8), primary_key=True),
        sa.Column("code", sa.String(8), nullable=False, unique=True),
        sa.Column("name", sa.String(80), nullable=False),
        sa.Column("asks_number", sa.Boolean, nullable=False),
        sa.Column("joining", sa.Boolean, nullable=False),
        sa.Column("paused", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
    )
    op.create_table(
        "class_students",
        sa.Column("id", sa.String(8), primary_key=True),
        _make_foreign_key("class_id", "classes", nullable=False, index=True),
        sa.Column("seat", sa.Integer, nullable=False),
        sa.Column("name", sa.String(80), nullable=False),
        sa.Column("number", sa.String(40)),
        sa.Column("return_code", sa.String(8), nullable=False),
        sa.Column("joined_at", sa.Double, nullable=False),
    )
    op.create_table(
        "class_tokens",
        sa.Column("digest", sa.String(64), primary_key=True),
        _make_foreign_key("student_id", "class_students", index=True),
    )
    op.create_table(
        "class_handouts",
        _make_foreign_key("class_id", "classes", primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("document", sa.JSON, nullable=False),
    )
    op.create_table(
        "class_records",
        _make_foreign_key("student_id", "class_students", primary_key=True),
        sa.Column("kind", sa.String(16), primary_key=True),
        sa.Column("name", sa.String(255), primary_key=True),
        sa.Column("document", sa.JSON, nullable=False),
    )
