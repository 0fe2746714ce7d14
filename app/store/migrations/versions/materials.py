"""Add answers to lesson questions, uploaded lessons and teachers' exercises."""

import sqlalchemy as sa
from alembic import op

revision = "materials"
down_revision = "hand_ins"


def upgrade() -> None:
    owner_columns = [
        sa.Column(
            name,
            sa.String(8),
            sa.ForeignKey(f"{table}.id", ondelete="CASCADE"),
            nullable=False,
            index=True,
        )
        for name, table in (("class_id", "classes"), ("student_id", "class_students"))
    ]
    op.create_table(
        "lesson_answers",
        sa.Column("id", sa.Integer, primary_key=True),
        *owner_columns,
        sa.Column("lesson", sa.String(255), nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("step", sa.Integer, nullable=False),
        sa.Column("document", sa.JSON, nullable=False),
        sa.Column("arrived_at", sa.Double, nullable=False),
    )
    op.create_table(
        "lesson_files",
        sa.Column("lesson", sa.String(48), primary_key=True),
        sa.Column("stage", sa.String(16), primary_key=True),
        sa.Column("name", sa.String(255), primary_key=True),
        sa.Column("digest", sa.String(64), nullable=False, index=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "custom_exercises",
        sa.Column("id", sa.String(64), primary_key=True),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("document", sa.JSON, nullable=False),
    )
