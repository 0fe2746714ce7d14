"""The plan, state and owner of each experiment, and the checkpoint of each of its ensembles."""

from time import time
from typing import Any

from sqlalchemy import (
    Column,
    Connection,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    Row,
    String,
    Table,
    Text,
    select,
)

from ..text import UserError
from .database import delete_row, has_row, metadata, upsert_row
from .ownership import Owner, is_owner_deleted, make_owner_columns

experiments = Table(
    "experiments",
    metadata,
    Column("id", String(64), primary_key=True),
    Column("created_at", Double, nullable=False),
    Column("state", String(16), nullable=False, index=True),
    Column("failure", Text),
    Column("stack_count", Integer, nullable=False),
    Column("plan", LargeBinary, nullable=False),
    *make_owner_columns(),
)
ensembles = Table(
    "experiment_stacks",
    metadata,
    Column("experiment_id", ForeignKey("experiments.id", ondelete="CASCADE"), primary_key=True),
    Column("stack", Integer, primary_key=True),
    Column("outcomes", LargeBinary, nullable=False),
    Column("trainer", LargeBinary),
)


def add_experiment(
    connection: Connection, experiment_id: str, plan: bytes, ensemble_count: int, owner: Owner
) -> None:
    if is_owner_deleted(connection, owner):
        raise UserError("class.errors.unknown_student", status=404)
    row = {"id": experiment_id, "state": "queued", "stack_count": ensemble_count, "plan": plan}
    connection.execute(experiments.insert().values(created_at=time(), **row, **owner.to_columns()))


def save_ensemble(
    connection: Connection,
    experiment_id: str,
    ensemble_index: int,
    outcomes: bytes,
    trainer: bytes | None,
) -> None:
    """Does nothing if the experiment was deleted with its owner while the ensemble trained."""
    if has_row(connection, experiments, experiment_id):
        key = {"experiment_id": experiment_id, "stack": ensemble_index}
        upsert_row(connection, ensembles, key | {"outcomes": outcomes, "trainer": trainer})


def finish_experiment(
    connection: Connection,
    experiment_id: str,
    state: str,
    failure: str | None,
    unsaved: dict[int, bytes],
) -> None:
    """`unsaved` maps the index of each interrupted ensemble to its latest outcomes."""
    for ensemble_index, outcomes in unsaved.items():
        save_ensemble(connection, experiment_id, ensemble_index, outcomes, None)
    connection.execute(
        experiments.update().filter_by(id=experiment_id).values(state=state, failure=failure)
    )


def load_experiment(
    connection: Connection, experiment_id: str
) -> tuple[Row[Any], list[Row[Any]]] | None:
    """Return the experiment's row and the rows of its ensembles."""
    row = connection.execute(select(experiments).filter_by(id=experiment_id)).first()
    ensemble_query = select(ensembles).filter_by(experiment_id=experiment_id)
    return (row, list(connection.execute(ensemble_query))) if row else None


def load_experiment_owner(connection: Connection, experiment_id: str) -> Owner | None:
    columns = (experiments.c[name] for name in Owner().to_columns())
    row = connection.execute(select(*columns).where(experiments.c.id == experiment_id)).first()
    return Owner.from_row(row) if row else None


def list_unfinished_experiments(connection: Connection) -> list[str]:
    query = select(experiments.c.id).filter_by(state="queued").order_by(experiments.c.created_at)
    return list(connection.scalars(query))


def delete_experiment(connection: Connection, experiment_id: str) -> None:
    delete_row(connection, experiments, experiment_id)
