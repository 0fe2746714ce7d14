"""Links, saved files and exports."""

from functools import partial
from typing import Annotated

from fastapi import File, Query, Request, Response, UploadFile
from pydantic import BaseModel, Field

from ...data.embedded_tables import find_upload_names
from ...exports.formats import FORMATS, export_run
from ...exports.links import MAX_LINK_LENGTH, MAX_TABLE_BYTES, Link, read_link
from ...exports.sharing import (
    ReplayRequest,
    ShareOptions,
    StartMode,
    is_cheap_to_share,
    share_run,
    start_replay,
)
from ...schema.fields import StrictModel, restrict_to
from ...store.uploads import scan_upload_names
from ...text import UserError
from ...training.saved_file import decode_run_file
from ..dependencies import DiskQuotaDep, NewSessionOwnerDep, OwnerDep, ServicesDep, SessionDep
from ..imported_tables import import_as_owner
from ..middleware import MAX_FILE_BYTES, MEGABYTE
from ..responses import get_request_language, make_json_response, make_status_response
from ..routing import Forwarded, Router
from .sessions import SessionStatus

router = Router(prefix="/api", tags=["sharing"])

_MAX_INLINE_URL_LENGTH = 2000
# Multipart encoding adds a few hundred bytes to the file.
_MAX_SAVED_FILE_BYTES = MAX_FILE_BYTES - 1000


class LinkRequest(StrictModel):
    url: str = Field(max_length=MAX_LINK_LENGTH + 2000)


class LinkResponse(BaseModel):
    url: str
    fragment: str = Field(description="The part from `#` on. Any copy's address may precede it.")
    self_contained: bool = Field(description="False if a large table stays on this server.")
    start: StartMode
    edits: int = Field(description="How many edits the run has had. Only `replay` carries them.")
    replayable: bool
    drawn: bool = Field(description="Whether some of those edits changed the points.")


@router.post("/specs/from-link", response_model=Link)
async def parse_link(
    services: ServicesDep, disk_quota: DiskQuotaDep, owner: OwnerDep, body: LinkRequest
) -> Response:
    """Parses this app's or TensorFlow Playground's link, never fetching it. Stores its table."""
    url = body.url
    has_table = "table_" in "".join(url.split())
    # A short link is as cheap to parse as a request body, and must not queue behind uploads.
    if len(url) <= _MAX_INLINE_URL_LENGTH and not has_table:
        return make_json_response(read_link(url, services.data_dir))
    disk_quota.check_quota()
    run_import = partial(services.jobs.run_job, read_link, url, services.data_dir)
    link = await (
        import_as_owner(services, owner, run_import, find_upload_names)
        if has_table
        else run_import(0)
    )
    disk_quota.charge_bytes(has_table * MAX_TABLE_BYTES)
    return make_json_response(link)


@router.post("/sessions/{session_id}/link", response_model=LinkResponse)
async def create_link(
    request: Request,
    services: ServicesDep,
    session: SessionDep,
    options: ShareOptions | None = None,
) -> Response:
    """A link to this experiment. It holds no session id, so it grants no control."""
    call_on_run = (
        session.read_run if await session.read_run(is_cheap_to_share) else session.read_run_slowly
    )
    shared = await call_on_run(share_run, options or ShareOptions())
    base_url = services.settings.public_url or str(request.base_url)
    return make_json_response({"url": f"{base_url.rstrip('/')}/{shared['fragment']}", **shared})


@router.post("/sessions/{session_id}/replay", response_model=SessionStatus)
async def replay_session(
    request: Request, session: SessionDep, replay: Forwarded[ReplayRequest]
) -> Response:
    """Restarts, and applies a link's edits as training reaches them, until the next manual edit."""
    await session.pause_training()
    return make_status_response(request, await session.edit_run(start_replay, replay))


@router.get("/sessions/{session_id}/export", response_class=Response)
async def export_session(
    request: Request,
    session: SessionDep,
    format: Annotated[str, restrict_to(FORMATS), Query(json_schema_extra={"enum": list(FORMATS)})],
) -> Response:
    """The run as a file to open again, an ONNX model, a script, or its history as CSV."""
    arguments = format, get_request_language(request)
    name, content = await (
        session.read_run_slowly(export_run, *arguments)
        if format == "csv"  # It needs no weights.
        else session.run_on_copy(export_run, *arguments, with_timeline=format == "run")
    )
    if format == "run" and len(content) > _MAX_SAVED_FILE_BYTES:
        sizes = {"found": -(-len(content) // MEGABYTE), "most": MAX_FILE_BYTES // MEGABYTE}
        raise UserError("sharing.errors.file_too_large", field="format", status=422, **sizes)
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Cache-Control": "no-store"}
    return Response(content, headers=headers, media_type=FORMATS[format].media_type)


@router.post("/sessions/from-file", status_code=201, response_model=SessionStatus)
async def create_session_from_file(
    request: Request,
    services: ServicesDep,
    disk_quota: DiskQuotaDep,
    owner: NewSessionOwnerDep,
    file: Annotated[UploadFile, File(description="A file from `export?format=run`.")],
) -> Response:
    """Creates a session with the state of a saved file."""
    disk_quota.check_quota()
    content = await file.read()
    run_import = partial(services.jobs.run_job, decode_run_file, content, services.data_dir)
    checkpoint = await import_as_owner(services, owner, run_import, scan_upload_names)
    # Charge only for the file's tables. The session manager charges for the checkpoint.
    disk_quota.charge_bytes(max(len(content) - len(checkpoint), 0))
    status = await services.sessions.create_session(checkpoint, owner)
    return make_status_response(request, status, 201)
