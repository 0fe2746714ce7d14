"""Create the table of exercise worksheets."""

import sqlalchemy as sa
from alembic import op

revision = "sheets"
down_revision = "classes"


def upgrade() -> None:
    student_key = sa.ForeignKey("class_students.id", ondelete="CASCADE")
    op.create_table(
        "sheets",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("student_id", sa.String(8), student_key),
        sa.Column("exercise", sa.String(64), nullable=False),
        sa.Column("saved_at", sa.Double, nullable=False),
        sa.Column("document", sa.JSON, nullable=False),
    )
    op.create_index("sheets_by_owner", "sheets", ["student_id", "saved_at"])
