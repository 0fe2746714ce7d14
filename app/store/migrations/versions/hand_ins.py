"""Create the tables of hand-ins and marks, and turn assigned work's results into hand-ins."""

import secrets
from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "hand_ins"
down_revision = "roles"


def _make_key_columns() -> list[sa.Column[Any]]:
    return [
        *(
            sa.Column(
                name,
                sa.String(8),
                sa.ForeignKey(target, ondelete="CASCADE"),
                nullable=False,
                index=True,
            )
            for name, target in (("class_id", "classes.id"), ("student_id", "class_students.id"))
        ),
        sa.Column("number", sa.Integer, nullable=False),
    ]


def _get_score(assignment: dict[str, Any], result: dict[str, Any]) -> float | None:
    """A squared error cannot be converted without the holdout set, so it is left to a marker."""
    if rules := assignment["rules"]:
        return float(result["detail"]["score"]) if rules["metric"] == "accuracy" else None
    return float(result["done"] / result["total"]) if result["total"] else 0.0


def _fill_hand_ins(hand_ins: sa.Table) -> None:
    connection, metadata = op.get_bind(), sa.MetaData()
    assignments, students, results = (
        sa.Table(name, metadata, autoload_with=connection)
        for name in ("class_handouts", "class_students", "class_records")
    )
    assignments_by_activity = defaultdict(list)
    for row in connection.execute(sa.select(assignments)):
        name = row.document.get("name") or str(row.number)
        assignments_by_activity[row.class_id, row.document.get("kind"), name].append(row)
    for row in connection.execute(sa.select(results, students.c.class_id).join(students)).all():
        if row.kind == "lesson" and not row.document["passed"]:
            continue
        for assignment in assignments_by_activity[row.class_id, row.kind, row.name]:
            hand_in_id = secrets.token_hex(16)
            connection.execute(
                hand_ins.insert().values(
                    id=hand_in_id,
                    class_id=row.class_id,
                    student_id=row.student_id,
                    number=assignment.number,
                    attempt=hand_in_id,
                    arrived_at=row.document["detail"].get("at", row.document["at"]),
                    state="scored",
                    score=_get_score(assignment.document, row.document),
                    detail={},
                    payload={},
                )
            )


def upgrade() -> None:
    hand_ins = op.create_table(
        "class_hand_ins",
        sa.Column("id", sa.String(32), primary_key=True),
        *_make_key_columns(),
        sa.Column("attempt", sa.String(64), nullable=False),
        sa.Column("arrived_at", sa.Double, nullable=False),
        sa.Column("state", sa.String(16), nullable=False),
        sa.Column("score", sa.Double),
        sa.Column("detail", sa.JSON, nullable=False),
        sa.Column("payload", sa.JSON, nullable=False),
        sa.Column("attachment", sa.LargeBinary),
    )
    op.create_table(
        "class_marks",
        sa.Column("id", sa.Integer, primary_key=True),
        *_make_key_columns(),
        sa.Column("hand_in", sa.String(32)),
        sa.Column("points", sa.Double),
        sa.Column("comment", sa.Text, nullable=False),
        sa.Column("marker", sa.String(80)),
        sa.Column("marked_at", sa.Double, nullable=False),
    )
    _fill_hand_ins(hand_ins)
