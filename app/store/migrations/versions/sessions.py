"""Create the table of sessions."""

import sqlalchemy as sa
from alembic import op

revision = "sessions"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "sessions",
        sa.Column("id", sa.String(64), primary_key=True),
        sa.Column("saved_at", sa.Double, nullable=False),
        sa.Column("checkpoint", sa.LargeBinary, nullable=False),
        # Version 0.2.0 could be killed after creating this table and before recording the revision.
        if_not_exists=True,
    )
