"""Kept runs, and the My runs page."""

from contextlib import suppress
from typing import Annotated, Any

from fastapi import Depends, Path, Query, Request, Response
from pydantic import BaseModel, Field
from sqlalchemy import Row

from ...schema.fields import StrictModel
from ...sessions.proxy import SessionProxy
from ...sessions.replacement import capture_if_modified, capture_run, restore_run
from ...sessions.run_keeper import RunKeeper
from ...store import runs as store
from ...store.ownership import Owner
from ...text import UserError
from ...workers.clients import current_client
from ...workers.ipc import RawJson
from ..dependencies import (
    CopyOwnerDep,
    DiskQuotaDep,
    IdentityDep,
    NewSessionOwnerDep,
    OwnerDep,
    ServicesDep,
    SessionDep,
)
from ..pages import render_page
from ..responses import make_json_response, make_status_response
from ..routing import Router
from .sessions import SessionStatus

router = Router(tags=["runs"])

# Each one may have to be loaded into a worker.
_MAX_SYNCED_SESSIONS = 10

RunId = Annotated[str, Path(max_length=64)]


class RunLabels(StrictModel):
    """A run with a name or a note stays until it is deleted."""

    name: str = Field("", max_length=store.MAX_NAME_LENGTH, pattern=r"^[^\x00]*$")
    note: str = Field("", max_length=store.MAX_NOTE_LENGTH, pattern=r"^[^\x00]*$")


class RunCreated(BaseModel):
    id: str


async def _authorize_run(
    request: Request, services: ServicesDep, identity: IdentityDep, caller: OwnerDep, run_id: RunId
) -> Row[Any]:
    """A student's run is for them and their class's staff, and a visitor's for their browser."""
    if not (row := await services.database.read(store.load_run_row, run_id)):
        raise store.make_unknown_run_error()
    # Opening, copying and restoring a run do not change it.
    identity.require_access(Owner.from_row(row), writing=request.method in ("PATCH", "DELETE"))
    if not row.class_id and row.browser_id not in (None, caller.browser_id):
        raise identity.make_access_error("runs.errors.not_yours")
    return row


RunDep = Annotated[Row[Any], Depends(_authorize_run)]


async def _load_checkpoint(services: ServicesDep, run: RunDep) -> bytes:
    checkpoint: bytes = await services.database.read(
        store.load_run_column, run.id, store.runs.c.checkpoint
    )
    return checkpoint


CheckpointDep = Annotated[bytes, Depends(_load_checkpoint)]


async def _get_keeper(services: ServicesDep, owner: OwnerDep) -> RunKeeper:
    return RunKeeper(services.database, services.disk_limiter, owner)


KeeperDep = Annotated[RunKeeper, Depends(_get_keeper)]


def _describe_run(row: Row[Any], spec: str | None) -> dict[str, Any]:
    labels = {name: getattr(row, name) for name in ("id", "name", "note", "kept_at")}
    return {**labels, **row.summary, **({"spec": RawJson(spec)} if spec else {})}


@router.get("/runs", include_in_schema=False)
async def render_runs_page(request: Request) -> Response:
    return render_page(request, "runs.html", max_recent_runs=store.MAX_RECENT_RUNS)


@router.post("/api/sessions/{session_id}/runs", status_code=201)
async def keep_session_run(
    services: ServicesDep,
    session: SessionDep,
    owner: CopyOwnerDep,
    disk_quota: DiskQuotaDep,
    labels: RunLabels | None = None,
) -> RunCreated:
    """Keeps a copy of the whole run for the caller."""
    disk_quota.check_quota()
    keeper = RunKeeper(services.database, services.disk_limiter, owner)
    record, labels = await session.read_run(capture_run), labels or RunLabels()
    return RunCreated(
        id=await keeper.keep_run(session.id, record, name=labels.name.strip(), note=labels.note)
    )


@router.put("/api/sessions/{session_id}/runs/{run_id}", response_model=SessionStatus)
async def restore_kept_run(
    request: Request, session: SessionDep, run: RunDep, checkpoint: CheckpointDep
) -> Response:
    """Pauses, and replaces the session's run with a kept one. This is how the page undoes."""
    # In a challenge, only the session's own runs are known to have followed the rules.
    if run.session_id != session.id:
        session.check_can_edit(restore_run)
    await session.pause_training()
    return make_status_response(request, await session.apply_edit(restore_run, checkpoint))


@router.post("/api/runs/sync", status_code=204)
async def sync_sessions(services: ServicesDep, keeper: KeeperDep, disk_quota: DiskQuotaDep) -> None:
    """Keeps the current run of the caller's 10 latest sessions that changed since the last call."""
    disk_quota.check_quota()
    database = services.database
    rows = await database.read(store.list_unsynced_sessions, keeper.owner, _MAX_SYNCED_SESSIONS)
    for row in reversed(rows):
        session = SessionProxy(services.sessions, services.jobs, row.id)
        # A session that cannot be loaded now stays unsynced, and must not block the others.
        with suppress(UserError):
            if record := await session.read_run(capture_if_modified):
                await keeper.keep_run(row.id, record, is_interim=True)
            await database.write(store.mark_session_synced, row.id, row.saved_at)


@router.get("/api/runs")
async def list_runs(
    services: ServicesDep,
    identity: IdentityDep,
    owner: OwnerDep,
    specs: Annotated[bool, Query(description="False leaves every `spec` out.")] = True,
) -> Response:
    """The caller's `runs` and latest 50 `experiments`, newest first."""
    database = services.database
    if identity.student and not (identity.is_teacher or identity.assistant):
        await database.write(store.transfer_to_student, owner)
    runs = await database.read(store.list_runs, owner, specs)
    experiments = await database.read(store.list_experiments, owner)
    response = make_json_response(
        {
            "runs": [
                _describe_run(row, row.spec if specs else None)
                for row in runs
                if row.student_id or not row.class_id or identity.is_staff_of(row.class_id)
            ],
            "experiments": [
                {"id": row.id, "created_at": row.created_at, "state": row.state}
                for row in experiments
            ],
        }
    )
    response.headers["Cache-Control"] = "no-store"
    return response


@router.get("/api/runs/{run_id}")
async def get_run(services: ServicesDep, run: RunDep) -> Response:
    spec = await services.database.read(store.load_run_column, run.id, store.runs.c.spec)
    return make_json_response(_describe_run(run, spec))


@router.patch("/api/runs/{run_id}", status_code=204)
async def label_run(services: ServicesDep, run: RunDep, labels: RunLabels) -> None:
    """Changes the fields that are given."""
    changes = {key: text.strip() for key, text in labels.model_dump(exclude_unset=True).items()}
    await services.database.write(store.label_run, run.id, changes, Owner.from_row(run))


@router.delete("/api/runs/{run_id}", status_code=204)
async def delete_run(services: ServicesDep, run: RunDep) -> None:
    await services.database.write(store.delete_run, run.id)
    services.disk_limiter.refund_bytes(current_client.get(), run.byte_count)


@router.get("/api/runs/{run_id}/preview", response_class=Response)
async def get_preview(services: ServicesDep, run: RunDep) -> Response:
    """The `scene`, `boundary` and `history`, as one frame in the stream's binary format."""
    frame = await services.database.read(store.load_run_column, run.id, store.runs.c.preview)
    return Response(frame, media_type="application/octet-stream")


@router.post("/api/runs/{run_id}/copy", status_code=201)
async def copy_run(
    services: ServicesDep,
    identity: IdentityDep,
    disk_quota: DiskQuotaDep,
    run: RunDep,
    caller: OwnerDep,
) -> RunCreated:
    """Copies the run, with its name and note, to the caller."""
    disk_quota.check_quota()
    owner = identity.get_copy_owner(Owner.from_row(run), caller)
    copy_id = await services.database.write(store.copy_run, run.id, owner)
    disk_quota.charge_bytes(run.byte_count)
    return RunCreated(id=copy_id)


@router.post("/api/runs/{run_id}/session", status_code=201, response_model=SessionStatus)
async def open_run(
    request: Request,
    services: ServicesDep,
    identity: IdentityDep,
    run: RunDep,
    checkpoint: CheckpointDep,
    caller: NewSessionOwnerDep,
) -> Response:
    """Creates a paused session that holds the run."""
    owner = identity.get_copy_owner(Owner.from_row(run), caller)
    status = await services.sessions.create_session(checkpoint, owner)
    return make_status_response(request, status, 201)
