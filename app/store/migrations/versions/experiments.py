"""Create the tables of experiments and their ensembles."""

import sqlalchemy as sa
from alembic import op

revision = "experiments"
down_revision = "sheets"


def upgrade() -> None:
    op.create_table(
        "experiments",
        sa.Column("id", sa.String(64), primary_key=True),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("state", sa.String(16), nullable=False, index=True),
        sa.Column("failure", sa.Text),
        sa.Column("stack_count", sa.Integer, nullable=False),
        sa.Column("plan", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "experiment_stacks",
        sa.Column(
            "experiment_id",
            sa.String(64),
            sa.ForeignKey("experiments.id", ondelete="CASCADE"),
            primary_key=True,
        ),
        sa.Column("stack", sa.Integer, primary_key=True),
        sa.Column("outcomes", sa.LargeBinary, nullable=False),
        sa.Column("trainer", sa.LargeBinary),
    )
