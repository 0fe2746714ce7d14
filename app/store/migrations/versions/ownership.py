"""Add ownership columns to sessions and experiments, and create the table of uploads."""

import re

import sqlalchemy as sa
from alembic import op

revision = "ownership"
down_revision = "experiments"

_OWNER_TABLES = {"class_id": "classes", "student_id": "class_students"}
# Version 0.2.0 stored ownership only in the id. Assignment number 0 means no assignment.
_OWNED_ID = re.compile(r"(?P<class_id>\w+)-(?P<student_id>\w+)-(?P<assignment_number>[0-9]+)-\w+")


def _add_owner_columns(table_name: str) -> None:
    for column_name, parent_name in _OWNER_TABLES.items():
        # SQLite accepts a new foreign key only inline. Alembic's batch mode would drop and
        # recreate `experiments`, which cascades to `experiment_stacks`.
        op.execute(
            f"ALTER TABLE {table_name} ADD COLUMN {column_name} VARCHAR(8) "
            f"REFERENCES {parent_name} (id) ON DELETE CASCADE"
        )
        op.create_index(f"ix_{table_name}_{column_name}", table_name, [column_name])
    op.add_column(table_name, sa.Column("browser_id", sa.String(64)))


def _fill_owner_columns(table_name: str) -> None:
    connection = op.get_bind()
    table = sa.Table(table_name, sa.MetaData(), autoload_with=connection)
    student_rows = connection.execute(sa.text("SELECT id, class_id FROM class_students"))
    class_by_student = {row.id: row.class_id for row in student_rows}
    for row_id in connection.scalars(sa.select(table.c.id)).all():
        if not (match := _OWNED_ID.fullmatch(row_id)):
            continue
        if class_by_student.get(match["student_id"]) == match["class_id"]:
            values: dict[str, str | int | None] = {name: match[name] for name in _OWNER_TABLES}
            if table_name == "sessions":
                values["assignment_number"] = int(match["assignment_number"]) or None
            connection.execute(table.update().filter_by(id=row_id).values(values))
        else:
            # The student was deleted. Without an owner, the row would be public.
            connection.execute(table.delete().filter_by(id=row_id))


def upgrade() -> None:
    op.add_column("sessions", sa.Column("assignment_number", sa.Integer))
    op.create_table(
        "uploads",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", sa.String(255), nullable=False, index=True),
        sa.Column("uploaded_at", sa.Double, nullable=False),
    )
    for table_name in ("sessions", "experiments", "uploads"):
        _add_owner_columns(table_name)
    for table_name in ("sessions", "experiments"):
        _fill_owner_columns(table_name)
