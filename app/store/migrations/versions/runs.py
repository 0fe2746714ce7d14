"""Create the tables of kept runs."""

import sqlalchemy as sa
from alembic import op

revision = "runs"
down_revision = "session_parts"


def upgrade() -> None:
    op.create_table(
        "runs",
        sa.Column("id", sa.String(64), primary_key=True),
        sa.Column("kept_at", sa.Double, nullable=False),
        sa.Column("name", sa.String(80), nullable=False),
        sa.Column("note", sa.Text, nullable=False),
        sa.Column("session_id", sa.String(64), nullable=False),
        sa.Column("is_interim", sa.Boolean, nullable=False),
        sa.Column("byte_count", sa.Integer, nullable=False),
        *(
            sa.Column(name, sa.String(8), sa.ForeignKey(target, ondelete="CASCADE"), index=True)
            for name, target in (("class_id", "classes.id"), ("student_id", "class_students.id"))
        ),
        sa.Column("browser_id", sa.String(64), index=True),
        sa.Column("summary", sa.JSON, nullable=False),
        sa.Column("preview", sa.LargeBinary, nullable=False),
        sa.Column("spec", sa.Text, nullable=False),
        sa.Column("checkpoint", sa.LargeBinary, nullable=False),
    )
    session_key = sa.ForeignKey("sessions.id", ondelete="CASCADE")
    op.create_table(
        "run_synced_sessions",
        sa.Column("session_id", sa.String(64), session_key, primary_key=True),
        sa.Column("saved_at", sa.Double, nullable=False),
    )
