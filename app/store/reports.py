"""Lab report drafts, and their figures: immutable copies of kept runs and experiments."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Connection,
    Double,
    Integer,
    LargeBinary,
    String,
    Table,
    select,
)

from ..text import UserError
from .classes import make_foreign_key
from .database import RowValues, delete_row, metadata
from .hand_ins import insert_student_row
from .runs import load_run_column, runs

# Figures that neither the draft nor a hand-in references. A draft that is not yet saved may.
MAX_UNUSED_FIGURES = 40

# In this module, `key` holds the `class_id`, `student_id` and assignment `number` of one report.
drafts = Table(
    "class_report_drafts",
    metadata,
    Column("id", Integer, primary_key=True),
    make_foreign_key("class_id", "classes", nullable=False, index=True),
    make_foreign_key("student_id", "class_students", nullable=False, index=True),
    Column("number", Integer, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("blocks", JSON, nullable=False),
)
figures = Table(
    "class_report_figures",
    metadata,
    Column("id", String(32), primary_key=True),
    make_foreign_key("class_id", "classes", nullable=False, index=True),
    make_foreign_key("student_id", "class_students", nullable=False, index=True),
    Column("number", Integer, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("kind", String(16), nullable=False),
    Column("is_handed_in", Boolean, nullable=False),
    Column("verification", String(32)),
    Column("content", LargeBinary, nullable=False),  # JSON, which is served without parsing.
    Column("preview", LargeBinary),
    Column("checkpoint", LargeBinary),
)


def list_figure_ids(blocks: list[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(block["figure"] for block in blocks if block["figure"]))


def load_draft(connection: Connection, key: RowValues) -> dict[str, Any]:
    """After a merge of two students there are two rows, whose blocks are concatenated."""
    rows = connection.execute(select(drafts).filter_by(**key).order_by(drafts.c.id)).all()
    return {
        "revision": sum(row.revision for row in rows),
        "blocks": [block for row in rows for block in row.blocks],
    }


def save_draft(
    connection: Connection, key: RowValues, blocks: list[dict[str, Any]], revision: int
) -> int:
    """Replace the draft if `revision` is the stored one. Return the new revision."""
    if load_draft(connection, key)["revision"] != revision:
        raise UserError("reports.errors.conflict", status=409)
    connection.execute(drafts.delete().filter_by(**key))
    insert_student_row(connection, drafts, {**key, "revision": revision + 1, "blocks": blocks})
    return revision + 1


def insert_figure(
    connection: Connection, key: RowValues, figure: RowValues, run_id: str | None
) -> None:
    """Copy the preview and checkpoint of `run_id`, and delete the oldest unused figures."""
    blobs = {
        column.name: load_run_column(connection, run_id, column)
        for column in (runs.c.preview, runs.c.checkpoint)
        if run_id
    }
    insert_student_row(connection, figures, {**key, **figure, **blobs, "is_handed_in": False})
    used_ids = list_figure_ids(load_draft(connection, key)["blocks"])
    query = select(figures.c.id).filter_by(**key, is_handed_in=False)
    query = query.where(figures.c.id.not_in(used_ids)).order_by(figures.c.created_at.desc())
    for figure_id in connection.scalars(query).all()[MAX_UNUSED_FIGURES:]:
        delete_row(connection, figures, figure_id)


def retain_figures(connection: Connection, key: RowValues, figure_ids: Collection[str]) -> None:
    """Exempt the figures from deletion. Raises unless all of them belong to the report."""
    update = figures.update().filter_by(**key).where(figures.c.id.in_(figure_ids))
    if connection.execute(update.values(is_handed_in=True)).rowcount != len(figure_ids):
        raise UserError("reports.errors.unknown_figure", field="blocks", status=404)


def load_figure_column(connection: Connection, name: str, /, **filters: object) -> Any:
    if not (row := connection.execute(select(figures.c[name]).filter_by(**filters)).first()):
        raise UserError("reports.errors.unknown_figure", status=404)
    return row[0]


def save_verification(connection: Connection, figure_id: str, verification: str) -> None:
    connection.execute(figures.update().filter_by(id=figure_id).values(verification=verification))
