"""Table uploads and previews."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, File, Form, Request, Response, UploadFile
from pydantic import BaseModel

from ...data.table import Split, Task
from ...data.tabular import ImportResult, ImportSummary, preview_table, store_table
from ...data.tabular.options import Charset, DecimalMark, ImportOptions
from ...data.uploads import get_upload_path
from ...store.uploads import record_upload_owner
from ..dependencies import DiskQuotaDep, OwnerDep, ServicesDep
from ..responses import ErrorResponse, get_request_language, make_json_response, serialize_error
from ..routing import Router
from ..upload_quota import limit_uploads

router = Router(prefix="/api/datasets", tags=["datasets"])

TableFile = Annotated[
    UploadFile, File(description="Delimited text, ARFF, libsvm, xlsx, xls, ods, mat, npy or npz.")
]


class ImportNoteResponse(BaseModel):
    code: str
    message: str


@dataclass(frozen=True)
class TableResponse(ImportSummary):
    """Only a preview lacks a `name`, or has a `problem`: why an upload would be rejected."""

    notes: list[ImportNoteResponse]
    problem: ErrorResponse | None


async def _get_import_options(
    file: TableFile,
    target: Annotated[
        list[str] | None, Form(description="A column's name, or its number from 1. May repeat.")
    ] = None,
    inputs: Annotated[
        list[str] | None, Form(description="Once for each column. By default every usable one.")
    ] = None,
    task: Annotated[Task | None, Form()] = None,
    sheet: Annotated[str | None, Form(description="By default a workbook's largest.")] = None,
    header: Annotated[bool | None, Form(description="Whether a row of names comes first.")] = None,
    decimal: Annotated[DecimalMark | None, Form(description="Decides what 1,234 means.")] = None,
    encoding: Annotated[Charset | None, Form()] = None,
    transpose: Annotated[bool | None, Form(description="Whether samples are columns.")] = None,
    lags: Annotated[int | None, Form(description="Earlier target values to use as inputs.")] = None,
    split: Annotated[Split | None, Form(description="`ordered` tests on the last rows.")] = None,
    categorical: Annotated[list[str] | None, Form(description="Columns of codes.")] = None,
    numeric: Annotated[list[str] | None, Form(description="Columns of quantities.")] = None,
) -> ImportOptions:
    return ImportOptions(
        list(filter(None, target or ())),
        inputs and list(filter(None, inputs)),
        task,
        sheet,
        header,
        decimal,
        encoding,
        transpose,
        lags,
        split,
        list(filter(None, categorical or ())),
        list(filter(None, numeric or ())),
        file.filename or "",
    )


ImportOptionsDep = Annotated[ImportOptions, Depends(_get_import_options)]


def _localize_result(request: Request, result: ImportResult) -> dict[str, Any]:
    language = get_request_language(request)
    return vars(result) | {
        "notes": [
            {"code": note.key.removeprefix("tables.notes."), "message": note.translate(language)}
            for note in result.notes
        ],
        "problem": result.problem and serialize_error(request, result.problem),
    }


@router.post("", status_code=201, response_model=TableResponse)
async def upload_table(
    request: Request,
    services: ServicesDep,
    disk_quota: DiskQuotaDep,
    owner: OwnerDep,
    file: TableFile,
    options: ImportOptionsDep,
) -> Response:
    """Parses and stores a table."""
    disk_quota.check_quota()
    content = await file.read()
    async with limit_uploads(services, owner) as quota_bytes:
        result = await services.jobs.run_job(
            store_table, content, options, services.data_dir, quota_bytes
        )
        assert result.name
        disk_quota.charge_bytes(get_upload_path(services.data_dir, result.name).stat().st_size)
        await services.database.write(record_upload_owner, result.name, owner)
    return make_json_response(_localize_result(request, result), 201)


@router.post("/preview", response_model=TableResponse)
async def preview_upload(
    request: Request, services: ServicesDep, file: TableFile, options: ImportOptionsDep
) -> Response:
    """Parses a table as an upload would, without storing it."""
    return make_json_response(
        _localize_result(
            request, await services.jobs.run_job(preview_table, await file.read(), options)
        )
    )
