"""Lab reports: their document, the content of their figures, and the verification of their runs."""

from typing import Annotated, Any, Self

import orjson
from pydantic import Field, model_validator
from sqlalchemy import Row

from ..experiments.outcomes import ExperimentSnapshot
from ..experiments.results import build_curves, build_report
from ..schema.fields import StrictModel
from ..store import reports as store
from ..store.database import Database
from ..text import UserError
from ..training.verification import verify_checkpoint
from .assignments import Assignment
from .hand_ins import PendingWork, Score
from .service import ClassroomService

MAX_FIGURES = 40
MAX_BLOCKS = 200
MAX_CHARACTERS = 200_000


class Block(StrictModel):
    text: str = Field("", pattern=r"^[^\x00]*$")
    """Plain text, or the caption of `figure`."""
    figure: Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")] | None = None


class Report(StrictModel):
    blocks: list[Block] = Field(max_length=MAX_BLOCKS)

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if sum(len(block.text) for block in self.blocks) > MAX_CHARACTERS:
            raise UserError("reports.errors.too_long", most=MAX_CHARACTERS)
        if sum(bool(block.figure) for block in self.blocks) > MAX_FIGURES:
            raise UserError("reports.errors.many_figures", most=MAX_FIGURES)
        return self

    def dump_blocks(self) -> list[dict[str, Any]]:
        return [block.model_dump() for block in self.blocks]

    def check_complete(self, assignment: Assignment) -> None:
        min_figures = assignment.report.min_figures if assignment.report else 0
        if not any(block.text.strip() for block in self.blocks):
            raise UserError("reports.errors.empty")
        if len(store.list_figure_ids(self.dump_blocks())) < min_figures:
            raise UserError("reports.errors.few_figures", least=min_figures)


def encode_run_figure(run: Row[Any]) -> bytes:
    """The run's note is private, and is left out."""
    return orjson.dumps({"kind": "run", "name": run.name, **run.summary})


def encode_experiment_figure(snapshot: ExperimentSnapshot) -> bytes:
    """A job. The spec is included without its inline rows and weights."""
    report = build_report(snapshot, specs=False)
    del report["runs"]
    spec = snapshot.deserialize()[0].get_spec(0)
    settings = spec | {
        "data": {"name": spec["data"].get("name")},
        "network": {"hidden": spec["network"]["hidden"]},
    }
    figure = report | {"kind": "experiment", "spec": settings, "curves": build_curves(snapshot)}
    return orjson.dumps(figure, option=orjson.OPT_SERIALIZE_NUMPY)


async def _verify_figure(database: Database, service: ClassroomService, figure_id: str) -> str:
    """Return the stored result, or else replay the run in a background worker."""
    verification: str | None = await database.read(
        store.load_figure_column, "verification", id=figure_id
    )
    if verification:
        return verification
    checkpoint = await database.read(store.load_figure_column, "checkpoint", id=figure_id)
    try:
        verification = await service.jobs.run_incremental_job(
            verify_checkpoint, checkpoint, service.data_dir
        )
    except UserError as error:
        if error.status >= 500:
            raise
        # A run that cannot be loaded must not reject the hand-in.
        return "failed"
    await database.write(store.save_verification, figure_id, verification)
    return verification


async def verify_report(database: Database, service: ClassroomService, work: PendingWork) -> Score:
    """The scorer of reports. It records each figure's verification; a person gives the points."""
    figure_ids = store.list_figure_ids(work.payload["blocks"])
    results = {
        figure_id: await _verify_figure(database, service, figure_id) for figure_id in figure_ids
    }
    return Score(None, {"figures": results})
