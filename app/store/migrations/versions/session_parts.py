"""Create the table of the parts of sessions' timelines."""

import sqlalchemy as sa
from alembic import op

revision = "session_parts"
down_revision = "ownership"


def upgrade() -> None:
    session_key = sa.ForeignKey("sessions.id", ondelete="CASCADE")
    op.create_table(
        "session_parts",
        sa.Column("session_id", sa.String(64), session_key, primary_key=True),
        sa.Column("key", sa.String(32), primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
