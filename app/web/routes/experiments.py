"""The Experiments page and the experiment endpoints."""

from functools import cache
from typing import Annotated, Any, Literal

from fastapi import Depends, Path, Query, Request, Response
from pydantic import BaseModel, Field

from ...experiments import results
from ...experiments.csv_export import export_curves_csv, export_results_csv
from ...experiments.ensemble import encode_surfaces_frame
from ...experiments.examples import EXAMPLES
from ...experiments.outcomes import ExperimentSnapshot
from ...experiments.scheduler import ExperimentRecord
from ...experiments.schema import Experiment
from ...exports.spreadsheet import MEDIA_TYPE
from ...schema.fields import parse_model
from ...schema.spec import Spec
from ...schema.unused_fields import reject_unused_fields
from ...store.experiments import load_experiment_owner
from ...text import UserError
from ..dependencies import IdentityDep, OwnerDep, ServicesDep, StudentDep
from ..pages import render_page
from ..responses import get_request_language, make_json_response
from ..routing import Forwarded, Router

_CSV_EXPORTERS = {"results": export_results_csv, "curves": export_curves_csv}


router = Router(tags=["experiments"])


class ExperimentCreated(BaseModel):
    id: str


class RunResult(BaseModel):
    """Scores are those of a session's status, for the weights at `epoch`."""

    spec: Spec | None = None
    group: int = Field(description="Its variant's index in `groups`.")
    seed: int
    state: Literal["queued", "running", "done", "converged", "diverged", "cancelled", "failed"]
    epoch: int
    updates: int
    train_loss: float | None
    test_loss: float | None
    train_accuracy: float | None
    test_accuracy: float | None
    succeeded: bool | None


class ExperimentReport(Experiment):
    id: str
    state: Literal["queued", "running", "done", "cancelled", "failed"]
    progress: float
    """From 0 to 1."""
    message: str | None
    stacks: int
    groups: list[dict[str, Any]]
    """For each variant: its `values`, the `share` that succeeded with its 95% `interval`, the
    quartiles of each score and, where the rate varies, a `verdict`."""
    runs: list[RunResult]


async def _authorize_experiment(
    request: Request,
    services: ServicesDep,
    identity: IdentityDep,
    experiment_id: Annotated[str, Path(max_length=64)],
) -> str:
    if not (owner := await services.database.read(load_experiment_owner, experiment_id)):
        raise UserError("experiments.errors.unknown", status=404)
    identity.require_access(owner, writing=request.method != "GET")
    return experiment_id


ExperimentId = Annotated[str, Depends(_authorize_experiment)]


async def _get_snapshot(services: ServicesDep, experiment_id: ExperimentId) -> ExperimentSnapshot:
    return (await services.experiments.get_experiment(experiment_id)).take_snapshot()


SnapshotDep = Annotated[ExperimentSnapshot, Depends(_get_snapshot)]


async def _build_report_response(
    request: Request, services: ServicesDep, record: ExperimentRecord, specs: bool
) -> Response:
    report = await services.jobs.run_job(results.build_report, record.take_snapshot(), specs)
    message = record.failure[get_request_language(request)] if record.failure else None
    return make_json_response({"id": record.id, "message": message, **report})


@cache
def _get_examples() -> dict[str, Any]:
    return {kind: parse_model(Experiment, body).model_dump() for kind, body in EXAMPLES.items()}


@router.get("/experiments", include_in_schema=False)
async def render_experiments_page(request: Request, services: ServicesDep) -> Response:
    services.experiments.start_workers()
    return render_page(request, "experiments.html", examples=_get_examples())


@router.post("/api/experiments", status_code=202, response_model=ExperimentCreated)
async def create_experiment(
    services: ServicesDep,
    student: StudentDep,
    owner: OwnerDep,
    experiment: Forwarded[Experiment],
    allow_unused: bool = False,
) -> Response:
    """Stored before it is acknowledged, so it resumes after a restart.

    `allow_unused` accepts `data` fields that the data set ignores, as a stored spec may have.
    """
    # If the data set varies, a field may apply to only some of the sets.
    if (
        isinstance(experiment, Experiment)
        and not allow_unused
        and experiment.vary.keys().isdisjoint({"data.name", "settings"})
    ):
        reject_unused_fields(experiment.spec.data)
    if student:
        student.classroom.require_unpaused()
    return make_json_response(
        {"id": await services.experiments.create_experiment(experiment, owner)}, 202
    )


@router.get("/api/experiments/{experiment_id}", response_model=ExperimentReport)
async def get_experiment(
    request: Request,
    services: ServicesDep,
    experiment_id: ExperimentId,
    wait: Annotated[float, Query(ge=0, le=30, description="Seconds to wait for its end.")] = 0,
    specs: Annotated[bool, Query(description="False leaves every spec out.")] = True,
) -> Response:
    record = await services.experiments.get_experiment(experiment_id, wait)
    return await _build_report_response(request, services, record, specs)


@router.post("/api/experiments/{experiment_id}/cancel", response_model=ExperimentReport)
async def cancel_experiment(
    request: Request, services: ServicesDep, experiment_id: ExperimentId
) -> Response:
    """Stops the experiment and keeps its partial results. Has no effect once it has ended."""
    await services.experiments.cancel_experiment(experiment_id)
    record = await services.experiments.get_experiment(experiment_id)
    return await _build_report_response(request, services, record, True)


@router.delete("/api/experiments/{experiment_id}", status_code=204)
async def delete_experiment(services: ServicesDep, experiment_id: ExperimentId) -> None:
    await services.experiments.delete_experiment(experiment_id)


@router.get("/api/experiments/{experiment_id}/curves")
async def get_curves(services: ServicesDep, snapshot: SnapshotDep) -> Response:
    """For each variant, the `low`, `median` and `high` quartile of each score at each `epoch`."""
    return make_json_response(await services.jobs.run_job(results.build_curves, snapshot))


@router.get("/api/experiments/{experiment_id}/runs/{run}")
async def get_run(
    services: ServicesDep, snapshot: SnapshotDep, run: Annotated[int, Path(ge=0)]
) -> Response:
    """One run with its spec and its own `history`."""
    return make_json_response(await services.jobs.run_job(results.build_run_report, snapshot, run))


@router.get("/api/experiments/{experiment_id}/surfaces", response_class=Response)
async def get_surfaces(services: ServicesDep, snapshot: SnapshotDep) -> Response:
    """Small decision surfaces or fitted curves, as one frame in the stream's binary format."""
    frame = await services.jobs.run_job(encode_surfaces_frame, snapshot)
    return Response(frame, media_type="application/octet-stream")


@router.get("/api/experiments/{experiment_id}/{table}.csv", response_class=Response)
async def get_table(
    services: ServicesDep, snapshot: SnapshotDep, table: Literal["results", "curves"]
) -> Response:
    """`results` has a row for each run, and `curves` one for each epoch at which it was scored."""
    headers = {"Content-Disposition": f'attachment; filename="experiment-{table}.csv"'}
    return Response(
        await services.jobs.run_job(_CSV_EXPORTERS[table], snapshot), 200, headers, MEDIA_TYPE
    )
