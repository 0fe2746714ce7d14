"""A session's weights, predictions, data and history."""

from typing import Annotated

from fastapi import Form, Request, Response

from ...data.tabular.options import Charset, DecimalMark, ImportOptions
from ...exports.predictions import export_predictions_csv, predict_file
from ...exports.spreadsheet import MEDIA_TYPE
from ...probes import run_data
from ...schema.network import WeightEdit, Weights
from ...training.run import TrainingRun
from ..dependencies import SessionDep
from ..responses import make_json_response, make_status_response
from ..routing import Forwarded, Router
from .datasets import TableFile
from .sessions import SessionStatus

router = Router(prefix="/api/sessions/{session_id}", tags=["readings"])

# More cells than this are predicted in a background process.
_MAX_FOREGROUND_CELLS = 5_000


@router.get("/weights", response_model=Weights)
async def get_weights(session: SessionDep) -> Response:
    return make_json_response(await session.read_run(run_data.get_weights))


@router.put("/weights", response_model=Weights)
async def put_weights(session: SessionDep, weights: Forwarded[Weights]) -> Response:
    await session.edit_run(TrainingRun.set_weights, weights)
    return await get_weights(session)


@router.patch("/weights", response_model=SessionStatus)
async def set_one_weight(request: Request, session: SessionDep, change: WeightEdit) -> Response:
    return make_status_response(request, await session.edit_run(TrainingRun.set_weights, change))


@router.post("/predict")
async def predict_rows(session: SessionDep, rows: Forwarded[run_data.Rows]) -> Response:
    """`outputs`, a row for each row of inputs, and `labels` for classes; or `detections`."""
    is_small = (
        isinstance(rows, run_data.Rows) and sum(map(len, rows.inputs)) <= _MAX_FOREGROUND_CELLS
    )
    return make_json_response(
        await (session.read_run if is_small else session.run_on_copy)(run_data.predict_rows, rows)
    )


@router.get("/data")
async def get_data(session: SessionDep) -> Response:
    """`train` and `test`, each with `inputs` and `targets`. A class is an index into `classes`."""
    return make_json_response(await session.read_run(run_data.get_data_response))


@router.get("/history")
async def get_history(session: SessionDep) -> Response:
    """A list for `epoch` and for each score, and the `marks` of edits."""
    return make_json_response(await session.read_run(run_data.get_history))


def _make_csv_response(content: bytes) -> Response:
    headers = {"Content-Disposition": 'attachment; filename="predictions.csv"'}
    return Response(content, media_type=MEDIA_TYPE, headers=headers)


@router.get("/predictions.csv")
async def download_predictions(session: SessionDep) -> Response:
    """Every row of the session's data, with its split, target and prediction."""
    return _make_csv_response(await session.run_on_copy(export_predictions_csv))


@router.post("/predictions.csv")
async def predict_table_file(
    session: SessionDep,
    file: TableFile,
    sheet: Annotated[str | None, Form()] = None,
    header: Annotated[bool | None, Form()] = None,
    decimal: Annotated[DecimalMark | None, Form()] = None,
    encoding: Annotated[Charset | None, Form()] = None,
) -> Response:
    """The uploaded rows, with predictions appended. Input columns are matched by name."""
    options = ImportOptions(
        sheet=sheet,
        header=header,
        decimal=decimal,
        encoding=encoding,
        transpose=False,
        file_name=file.filename or "",
    )
    return _make_csv_response(await session.run_on_copy(predict_file, await file.read(), options))
