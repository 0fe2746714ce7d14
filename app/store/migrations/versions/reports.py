"""Create the tables of lab report drafts and figures."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "reports"
down_revision = "materials"


def _create_report_table(name: str, id_type: Any, *columns: sa.Column[Any]) -> None:
    owners = {"class_id": "classes.id", "student_id": "class_students.id"}
    op.create_table(
        name,
        sa.Column("id", id_type, primary_key=True),
        *(
            sa.Column(
                owner,
                sa.String(8),
                sa.ForeignKey(target, ondelete="CASCADE"),
                nullable=False,
                index=True,
            )
            for owner, target in owners.items()
        ),
        sa.Column("number", sa.Integer, nullable=False),
        *columns,
    )


def upgrade() -> None:
    _create_report_table(
        "class_report_drafts",
        sa.Integer,
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("blocks", sa.JSON, nullable=False),
    )
    _create_report_table(
        "class_report_figures",
        sa.String(32),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("is_handed_in", sa.Boolean, nullable=False),
        sa.Column("verification", sa.String(32)),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sa.Column("preview", sa.LargeBinary),
        sa.Column("checkpoint", sa.LargeBinary),
    )
