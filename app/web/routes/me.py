"""The caller's identity: signing a browser in and out, and a student's own data."""

from typing import Annotated

from fastapi import Request, Response
from pydantic import Field

from ...classroom import dashboard
from ...classroom.credentials import STAFF_TOKEN_SECONDS
from ...classroom.service import ClassroomService
from ...schema.fields import StrictModel
from ...store.runs import transfer_to_student
from ...text import UserError
from ..dependencies import (
    STAFF_COOKIE,
    STUDENT_COOKIE,
    TOKEN_SEPARATOR,
    ClassroomServiceDep,
    IdentityDep,
    MemberDep,
    OwnerDep,
    ServicesDep,
    get_bearer_token,
    identify_key,
    list_student_tokens,
    public,
    throttle_key_attempt,
)
from ..responses import make_json_response
from ..routing import Router

router = Router(prefix="/api/me", tags=["classes"])

_COOKIE_MAX_AGES = {STUDENT_COOKIE: 365 * 86_400, STAFF_COOKIE: STAFF_TOKEN_SECONDS}
# A cookie holds about 4 kB.
_MAX_CLASSES_PER_BROWSER = 50
_MAX_LISTED_SESSIONS = 24


class Credential(StrictModel):
    key: Annotated[str, Field(max_length=1000)] = ""
    """The teacher key, or an assistant's key."""
    token: Annotated[str, Field(max_length=100)] | None = None
    """A student's token. If it is given, `key` is ignored."""


def _set_cookie(request: Request, response: Response, name: str, token: str) -> None:
    response.set_cookie(
        name,
        token,
        max_age=_COOKIE_MAX_AGES[name] if token else 0,
        path=request.scope["root_path"] or "/",
        secure=request.url.scheme == "https",
        httponly=True,
    )


def _select_student_token(
    request: Request, response: Response, service: ClassroomService, token: str
) -> None:
    """Put `token` first in the cookie, and keep the browser's tokens for other classes."""
    tokens_by_class: dict[str, str] = {}
    for candidate in (token, *list_student_tokens(request)):
        if student := service.find_student_by_token(candidate):
            tokens_by_class.setdefault(student.class_id, candidate)
    tokens = list(tokens_by_class.values())[:_MAX_CLASSES_PER_BROWSER]
    _set_cookie(request, response, STUDENT_COOKIE, TOKEN_SEPARATOR.join(tokens))


@router.get("")
@public
async def get_identity(identity: IdentityDep) -> Response:
    """Whether the caller is the `teacher`, and their `assistant` and `student` profiles."""
    student, assistant = identity.student, identity.assistant
    student_profile = student and {
        **student.to_profile(),
        "prefix": student.to_owner().student_prefix,
        "progress": dashboard.list_progress(student),
        "class": student.classroom.to_summary(student),
        "other_classes": [
            {"code": other.classroom.code, "name": other.classroom.name, "student": other.name}
            for other in identity.memberships[1:]
        ],
    }
    response = make_json_response(
        {
            "teacher": identity.is_teacher,
            "assistant": assistant and {"name": assistant.name, "code": assistant.classroom.code},
            "student": student_profile,
        }
    )
    response.headers["Cache-Control"] = "no-store"
    return response


@router.put("", status_code=204)
@public
async def sign_in(
    request: Request,
    response: Response,
    services: ServicesDep,
    identity: IdentityDep,
    caller: OwnerDep,
    credential: Credential,
) -> None:
    """Signs a browser in by setting an HttpOnly cookie.

    A student takes over the browser's kept runs, and stays in their other classes.
    """
    service = services.classroom
    if credential.token is not None:
        if not (student := service.find_student_by_token(credential.token)):
            raise UserError("class.errors.unknown_student", status=401)
        if not (identity.is_teacher or identity.assistant):
            await services.database.write(transfer_to_student, student.to_owner(caller.browser_id))
        return _select_student_token(request, response, service, credential.token)
    identity = identify_key(service, credential.key.strip())
    await throttle_key_attempt(request, service, identity)
    if not identity.is_authenticated:
        raise UserError("class.errors.wrong_key", status=401)
    assistant_id = identity.assistant.id if identity.assistant else None
    token = await service.credentials.create_staff_token(assistant_id)
    return _set_cookie(request, response, STAFF_COOKIE, token)


@router.put("/classes/{code}", status_code=204)
async def select_class(
    request: Request, response: Response, service: ClassroomServiceDep, student: MemberDep
) -> None:
    """Selects the current class of a browser that has joined several."""
    for token in list_student_tokens(request):
        if service.find_student_by_token(token) is student:
            _select_student_token(request, response, service, token)


@router.delete("", status_code=204)
@public
async def sign_out(request: Request, response: Response, service: ClassroomServiceDep) -> None:
    """Revokes the request's tokens and closes their streams. Return codes and keys stay valid."""
    staff_token = request.cookies.get(STAFF_COOKIE, "")
    for token in (get_bearer_token(request), staff_token, *list_student_tokens(request)):
        await service.credentials.revoke_token(token)
    for name in _COOKIE_MAX_AGES:
        _set_cookie(request, response, name, "")


@router.get("/sessions")
async def list_student_sessions(service: ClassroomServiceDep, identity: IdentityDep) -> Response:
    """The student's 24 most recently saved sessions, newest first."""
    if not identity.student:
        raise identity.make_access_error("class.errors.member_only")
    rows = (await service.list_stored_sessions(identity.student.to_owner()))[:_MAX_LISTED_SESSIONS]
    tiles = await dashboard.fetch_tiles(service, [row.id for row in rows], {})
    sessions = [
        tiles[row.id].summary | {"saved_at": row.saved_at, "handout": row.assignment_number}
        for row in rows
        if row.id in tiles
    ]
    return make_json_response({"sessions": sessions})
