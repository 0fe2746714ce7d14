"""JSON responses and errors, translated into the language of the request."""

import gzip
import json
from functools import partial
from typing import Any
from urllib.parse import quote

import numpy as np
import orjson
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from ..probes.quantization import QuantizedArray
from ..schema.fields import convert_validation_errors
from ..text import LANGUAGES, UserError, has_text
from ..workers.ipc import RawJson
from .assets import make_compressed_response
from .metrics import count_refusal

RETRY_AFTER_SECONDS = 5
# A WebSocket close code is this value plus the equivalent HTTP status.
CLOSE_CODE_BASE = 4000
_MAX_CLOSE_REASON_BYTES = 123


class ErrorResponse(BaseModel):
    """An error. The request had no effect."""

    message: str
    field: str | None
    code: str


def get_request_language(connection: HTTPConnection) -> str:
    """Return the first supported language in `?lang=`, the `lang` cookie and Accept-Language."""
    accepted_tags = connection.headers.get("accept-language", "").lower().split(",")
    candidates = [
        connection.query_params.get("lang"),
        connection.cookies.get("lang"),
        *(tag.strip()[:2] for tag in accepted_tags),
    ]
    return next((language for language in candidates if language in LANGUAGES), LANGUAGES[0])


def _to_serializable(value: object) -> object:
    if isinstance(value, RawJson):
        return orjson.Fragment(value.text)
    if isinstance(value, QuantizedArray):
        return value.values
    if isinstance(value, np.ndarray):
        return value.tolist() if value.flags.c_contiguous else np.ascontiguousarray(value)
    if isinstance(value, BaseModel):
        return value.model_dump()
    if hasattr(value, "__dataclass_fields__"):
        return vars(value)
    raise TypeError(type(value))


def make_json_response(content: object, status_code: int = 200) -> Response:
    """Serialize `content` as JSON. Arrays become lists, and inf and NaN become null."""
    options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_PASSTHROUGH_DATACLASS
    return Response(
        orjson.dumps(content, _to_serializable, options), status_code, media_type="application/json"
    )


async def make_large_json_response(request: Request, content: object) -> Response:
    """Like `make_json_response`, but compressed in a thread if the client accepts gzip."""
    body, compress = (
        bytes(make_json_response(content).body),
        partial(gzip.compress, compresslevel=1),
    )
    return await run_in_threadpool(
        make_compressed_response, request, body, "application/json", {}, compress
    )


def make_download_response(
    content: bytes, media_type: str, stem: str, ascii_stem: str, extension: str
) -> Response:
    """`ascii_stem` names the file for clients that do not support a UTF-8 file name."""
    name = quote(f"{stem}.{extension}", safe="")
    disposition = f"attachment; filename={ascii_stem}.{extension}; filename*=UTF-8''{name}"
    headers = {"Content-Disposition": disposition, "Cache-Control": "no-store"}
    return Response(content, media_type=media_type, headers=headers)


def make_status_response(
    request: Request, status: dict[str, Any], status_code: int = 200
) -> Response:
    if status["notice"]:
        status["message"] = status["notice"].translate(get_request_language(request))
    return make_json_response(status, status_code)


def serialize_error(connection: HTTPConnection, error: UserError) -> dict[str, object]:
    return {
        "message": error.translate(get_request_language(connection)),
        "field": error.field,
        "code": error.message.key.removeprefix("errors."),
    }


def make_error_response(connection: HTTPConnection, error: UserError) -> Response:
    count_refusal(error)
    headers = {"Retry-After": str(RETRY_AFTER_SECONDS)} if error.status in (429, 503) else None
    # Unlike orjson, json can escape the lone surrogates that an invalid request can contain.
    return Response(
        json.dumps(serialize_error(connection, error)), error.status, headers, "application/json"
    )


def get_close_arguments(connection: HTTPConnection, error: UserError) -> tuple[int, str]:
    """Return the WebSocket close code and reason that report `error`."""
    count_refusal(error)
    reason = error.translate(get_request_language(connection)).encode(errors="replace")[
        :_MAX_CLOSE_REASON_BYTES
    ]
    return CLOSE_CODE_BASE + error.status, reason.decode(errors="ignore")


async def handle_error(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        # `loc` starts with "body" or "query". For invalid JSON, the rest is a character offset.
        first_error = error.errors()[0]
        location = () if first_error["type"] == "json_invalid" else first_error["loc"][1:]
        error = convert_validation_errors([first_error | {"loc": location}])
    if isinstance(error, HTTPException) and isinstance(error.__cause__, UserError):
        error = error.__cause__  # FastAPI wraps exceptions raised while parsing the body.
    if isinstance(error, HTTPException):
        key = f"errors.http.{error.status_code}"
        response = make_error_response(
            request,
            UserError(
                key if has_text(key) else "errors.invalid.other",
                status=error.status_code,
                reason=error.detail,
            ),
        )
        response.headers.update(error.headers or {})
        return response
    assert isinstance(error, UserError)
    return make_error_response(request, error)
