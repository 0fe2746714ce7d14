"""FastAPI dependencies for the services, authentication and authorization."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic
from typing import Annotated

from fastapi import Depends, HTTPException, Path
from starlette.requests import HTTPConnection

from ..classroom.auth import normalize_code
from ..classroom.identity import Identity
from ..classroom.restrictions import StudentSessionProxy, make_epoch_limit, make_spec_guard
from ..classroom.roster import Classroom, Student
from ..classroom.service import ClassroomService
from ..sessions.proxy import SessionProxy
from ..sessions.run_keeper import create_keeper
from ..settings import Settings
from ..store.ownership import Owner
from ..text import UserError
from ..workers.clients import TEACHER_CLIENT, Client, DiskRateLimiter, current_client
from .middleware import get_browser_id, get_client_address
from .services import Services

# The student cookie holds one token per joined class. The staff cookie is also for assistants.
STUDENT_COOKIE, STAFF_COOKIE = "backprop_student", "backprop_teacher"
TOKEN_SEPARATOR = "."
_EXPIRY_CHECK_SECONDS = 10
# Session routes that take a body but change nothing.
_READ_ONLY_POST = re.compile(
    r"/(views/.+|predict|trace|gradient-check|misread|evaluate|link|copy|runs)"
)

SessionId = Annotated[str, Path(max_length=64)]
ClassCode = Annotated[str, Path(max_length=32)]

# Dependencies are async even when they do not await, because FastAPI runs the others in threads.


async def _get_services(connection: HTTPConnection) -> Services:
    services: Services = connection.app.state.services
    return services


ServicesDep = Annotated[Services, Depends(_get_services)]


async def _get_settings(services: ServicesDep) -> Settings:
    return services.settings


async def _get_classroom_service(services: ServicesDep) -> ClassroomService:
    return services.classroom


SettingsDep = Annotated[Settings, Depends(_get_settings)]
ClassroomServiceDep = Annotated[ClassroomService, Depends(_get_classroom_service)]


@dataclass(frozen=True)
class DiskQuota:
    """The disk limits that apply to the client of one request."""

    limiter: DiskRateLimiter
    client: Client

    def check_quota(self) -> None:
        self.limiter.check_quota(self.client)

    def charge_bytes(self, byte_count: int) -> None:
        self.limiter.charge_bytes(self.client, byte_count)


async def _get_disk_quota(services: ServicesDep) -> DiskQuota:
    """Runs after `enforce_members_only`, whose authentication sets `current_client`."""
    return DiskQuota(services.disk_limiter, current_client.get())


DiskQuotaDep = Annotated[DiskQuota, Depends(_get_disk_quota)]


def get_bearer_token(connection: HTTPConnection) -> str:
    scheme, _, credential = connection.headers.get("authorization", "").partition(" ")
    return credential.strip() if scheme.lower() == "bearer" else ""


def list_student_tokens(connection: HTTPConnection) -> list[str]:
    return connection.cookies.get(STUDENT_COOKIE, "").split(TOKEN_SEPARATOR)


def identify_key(service: ClassroomService, key: str) -> Identity:
    return Identity(service.credentials.is_teacher_key(key), service.find_assistant_by_key(key))


def _identify_caller(connection: HTTPConnection, service: ClassroomService) -> Identity:
    """Accept a key or a student token as a bearer token, or else the cookies."""
    if bearer_token := get_bearer_token(connection):
        student = service.find_student_by_token(bearer_token)
        return Identity(memberships=(student,)) if student else identify_key(service, bearer_token)
    students = map(service.find_student_by_token, list_student_tokens(connection))
    token = service.credentials.find_token(connection.cookies.get(STAFF_COOKIE, ""))
    return Identity(
        is_teacher=bool(token and token.key_hash),
        assistant=service.assistants.get(token.assistant_id or "") if token else None,
        memberships=tuple(filter(None, students)),
    )


async def throttle_key_attempt(
    connection: HTTPConnection, service: ClassroomService, identity: Identity
) -> None:
    address = get_client_address(connection)
    await service.key_throttle.delay_attempt(address, identity.is_authenticated)


async def _authenticate_request(connection: HTTPConnection, services: ServicesDep) -> Identity:
    identity = _identify_caller(connection, services.classroom)
    if identity.student:
        identity.student.last_seen_at = monotonic()
    elif get_bearer_token(connection):
        await throttle_key_attempt(connection, services.classroom, identity)
    if identity.is_teacher:
        current_client.set(TEACHER_CLIENT)
    elif member := identity.assistant or identity.student:
        current_client.set(Client(member_id=member.id))
    return identity


async def watch_access(connection: HTTPConnection, services: Services, owner: Owner) -> None:
    """Raise `UserError` once an open stream's credentials no longer give access to `owner`."""
    service = services.classroom
    while True:
        if owner.class_id and not service.has_owner(owner):
            key = (
                "errors.session.unknown"
                if "session_id" in connection.path_params
                else "class.errors.unknown"
            )
            raise UserError(key, status=404)
        identity = _identify_caller(connection, service)
        try:
            identity.require_access(owner)
            await enforce_members_only(connection, services, identity)
        except UserError:
            raise identity.make_access_error("class.errors.signed_out") from None
        with suppress(TimeoutError):
            await asyncio.wait_for(service.credentials.wait_for_revocation(), _EXPIRY_CHECK_SECONDS)


IdentityDep = Annotated[Identity, Depends(_authenticate_request)]

_public_endpoints: set[Callable[..., object]] = set()


def public[Endpoint: Callable[..., object]](endpoint: Endpoint) -> Endpoint:
    """Mark a route as accessible without signing in, even on a members-only server."""
    _public_endpoints.add(endpoint)
    return endpoint


async def enforce_members_only(
    connection: HTTPConnection, services: ServicesDep, identity: IdentityDep
) -> None:
    """Application-wide dependency. Visitors who request a page are redirected to /class."""
    if identity.is_authenticated or not services.settings.members_only:
        return
    if connection.scope["endpoint"] in _public_endpoints:
        return
    if "text/html" in connection.headers.get("accept", ""):
        raise HTTPException(303, headers={"Location": f"{connection.scope['root_path']}/class"})
    raise identity.make_access_error("class.errors.members_only")


async def require_teacher(identity: IdentityDep) -> None:
    if not identity.is_teacher:
        raise identity.make_access_error("class.errors.teacher_only")


async def _get_student(identity: IdentityDep) -> Student | None:
    return identity.student


async def require_staff(identity: IdentityDep) -> None:
    if not identity.assistant:
        await require_teacher(identity)


def find_membership(identity: Identity, code: str) -> Student | None:
    code = normalize_code(code)
    return next((item for item in identity.memberships if item.classroom.code == code), None)


async def _require_member(identity: IdentityDep, code: ClassCode) -> Student:
    if student := find_membership(identity, code):
        return student
    raise identity.make_access_error("class.errors.member_only")


async def _get_classroom_as_teacher(
    service: ClassroomServiceDep, identity: IdentityDep, code: ClassCode
) -> Classroom:
    await require_teacher(identity)
    if classroom := service.classrooms.get(normalize_code(code)):
        return classroom
    raise UserError("class.errors.unknown", status=404)


async def _get_classroom_as_staff(
    service: ClassroomServiceDep, identity: IdentityDep, code: ClassCode
) -> Classroom:
    """For the teacher and the assistants of the class."""
    if identity.assistant and identity.assistant.classroom.code == normalize_code(code):
        return identity.assistant.classroom
    return await _get_classroom_as_teacher(service, identity, code)


async def _get_classroom_as_participant(
    service: ClassroomServiceDep, identity: IdentityDep, code: ClassCode
) -> Classroom:
    """For the staff and the students of the class."""
    if (identity.is_teacher or identity.assistant) and not find_membership(identity, code):
        return await _get_classroom_as_staff(service, identity, code)
    return (await _require_member(identity, code)).classroom


async def _get_classroom_by_code(
    connection: HTTPConnection, service: ClassroomServiceDep, code: ClassCode
) -> Classroom:
    """For anyone who knows `code`. Failed lookups are throttled."""
    classroom = service.classrooms.get(normalize_code(code))
    await service.code_throttle.delay_attempt(get_client_address(connection), bool(classroom))
    if not classroom:
        raise UserError("class.errors.unknown", status=404)
    return classroom


StudentDep = Annotated[Student | None, Depends(_get_student)]
MemberDep = Annotated[Student, Depends(_require_member)]
TeacherClassroomDep = Annotated[Classroom, Depends(_get_classroom_as_teacher)]
StaffClassroomDep = Annotated[Classroom, Depends(_get_classroom_as_staff)]
ParticipantClassroomDep = Annotated[Classroom, Depends(_get_classroom_as_participant)]
ClassroomByCodeDep = Annotated[Classroom, Depends(_get_classroom_by_code)]


async def _get_request_owner(connection: HTTPConnection, identity: IdentityDep) -> Owner:
    """Return the owner of the resources that this request creates."""
    browser_id = get_browser_id(connection)
    if identity.student:
        return identity.student.to_owner(browser_id)
    return Owner(browser_id=browser_id)


OwnerDep = Annotated[Owner, Depends(_get_request_owner)]


async def _get_new_session_owner(owner: OwnerDep, student: StudentDep) -> Owner:
    """Like `OwnerDep`, and makes the wall switch to the student's newest session."""
    if student:
        student.active_session_id = None
    return owner


NewSessionOwnerDep = Annotated[Owner, Depends(_get_new_session_owner)]


async def _authorize_session(
    connection: HTTPConnection, services: ServicesDep, identity: IdentityDep, session_id: SessionId
) -> Owner:
    """Return the session's owner if the caller may use the session in this route."""
    owner = await services.sessions.find_owner(session_id)
    if not (owner and services.classroom.has_owner(owner)):
        raise UserError("errors.session.unknown", status=404)
    subpath = connection.scope["route"].path.partition("{session_id}")[2]
    is_reading = connection.scope.get("method", "GET") == "GET" or _READ_ONLY_POST.fullmatch(
        subpath
    )
    identity.require_access(owner, writing=not is_reading)
    return owner


SessionOwnerDep = Annotated[Owner, Depends(_authorize_session)]


async def _get_copy_owner(
    identity: IdentityDep, source_owner: SessionOwnerDep, owner: NewSessionOwnerDep
) -> Owner:
    return identity.get_copy_owner(source_owner, owner)


CopyOwnerDep = Annotated[Owner, Depends(_get_copy_owner)]


async def _get_session(
    services: ServicesDep,
    identity: IdentityDep,
    owner: SessionOwnerDep,
    caller: OwnerDep,
    session_id: SessionId,
) -> SessionProxy:
    """Return a proxy that enforces the restrictions of the owner's class and assignment."""
    keeper = create_keeper(services.database, services.disk_limiter, owner, caller)
    if not (student := services.classroom.find_student(owner)):
        return SessionProxy(services.sessions, services.jobs, session_id, keeper=keeper)
    classroom, is_owner = student.classroom, identity.is_student_owner(owner)
    if is_owner:
        student.active_session_id = session_id
    classroom.invalidate_stored_tile(session_id)
    assignment = classroom.assignments.get(owner.assignment_number or 0)
    return StudentSessionProxy(
        services.sessions,
        services.jobs,
        session_id,
        make_spec_guard(assignment),
        make_epoch_limit(assignment),
        is_class_paused=is_owner and classroom.paused,
        keeper=keeper,
    )


SessionDep = Annotated[SessionProxy, Depends(_get_session)]
