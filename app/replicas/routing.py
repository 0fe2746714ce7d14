"""Decides which lease a request needs, and refreshes what its authentication will read."""

import re
from dataclasses import dataclass

from sqlalchemy import Connection

from ..classroom.auth import normalize_code
from ..classroom.credentials import hash_secret
from ..classroom.service import ClassroomService
from ..store.database import Database
from ..store.experiments import experiments
from ..store.runs import runs
from ..store.sessions import sessions
from . import lookup
from .resources import LeasedResources, get_lease_key
from .tables import load_holder

_RESOURCE_PATH = re.compile(r"/api/(?P<kind>\w+)/(?P<id>[^/]{1,64})(?P<subpath>/.*)?")
_LEASED_TABLES = {"sessions": sessions, "experiments": experiments}
# These routes of a session also change the caller's class, which may not be the session's.
_CALLER_SUBPATHS = ("/copy", "/goals/")


@dataclass(frozen=True)
class Route:
    """Without a `key`, any replica serves the request."""

    key: str | None = None
    second_key: str | None = None  # A lease that moves to the replica that has `key`.
    addressed_class_id: str | None = None  # The class whose code is in the path.


def _route_leased_resource(
    connection: Connection, match: re.Match[str], student_class_ids: list[str], default: Route
) -> Route:
    resource_id = match["id"]
    is_stored, class_id = lookup.find_resource(
        connection, _LEASED_TABLES[match["kind"]], resource_id
    )
    if not is_stored:
        # A provisional session has no row. A student's begins with the id of the class.
        prefix, separator, _ = resource_id.partition("-")
        class_id = prefix if separator else None
    key = get_lease_key(class_id, resource_id)
    if not is_stored and not load_holder(connection, key):
        return default
    may_move = is_stored or class_id in (None, *student_class_ids)
    if default.key and may_move and (match["subpath"] or "").startswith(_CALLER_SUBPATHS):
        return Route(default.key, second_key=key)
    return Route(key)


def _select_route(connection: Connection, path: str, student_class_ids: list[str]) -> Route:
    default = Route(get_lease_key(student_class_ids[0])) if student_class_ids else Route()
    if not (match := _RESOURCE_PATH.fullmatch(path)):
        return default
    if match["kind"] in _LEASED_TABLES:
        return _route_leased_resource(connection, match, student_class_ids, default)
    if match["kind"] == "classes":
        class_id = lookup.find_class_id(connection, normalize_code(match["id"]))
        return Route(get_lease_key(class_id), addressed_class_id=class_id) if class_id else default
    if match["kind"] == "runs" and not default.key:
        # A session that staff open from a student's run belongs to the class.
        return Route(get_lease_key(lookup.find_resource(connection, runs, match["id"])[1]) or None)
    if match["kind"] == "sheets" and not default.key:
        # Grading reads and then writes, which is atomic only within one replica.
        return Route(match["id"])
    return default


class RequestRouter:
    def __init__(
        self, database: Database, classroom: ClassroomService, resources: LeasedResources
    ) -> None:
        self._database, self._classroom, self._resources = database, classroom, resources

    async def find_route(self, path: str, secrets: list[str]) -> tuple[Route, lookup.CallerRows]:
        """`secrets` are the request's tokens and keys, in the order of their precedence."""

        def read_route(connection: Connection) -> tuple[Route, lookup.CallerRows]:
            caller = lookup.load_caller(connection, list(map(hash_secret, secrets)))
            return _select_route(connection, path, caller.student_class_ids), caller

        return await self._database.read(read_route)

    async def refresh_caller(
        self, path: str, secrets: list[str], route: Route, caller: lookup.CallerRows
    ) -> None:
        """Make memory agree with the database on `secrets` and on the classes in the request."""
        service = self._classroom
        service.credentials.replace_tokens(map(hash_secret, secrets), caller.tokens)
        class_ids = {*caller.student_class_ids, *caller.assistant_class_ids}
        # Memory may still have an assistant or a class that another replica deleted.
        class_ids.update(
            assistant.class_id
            for assistant in map(service.find_assistant_by_key, secrets)
            if assistant
        )
        match = _RESOURCE_PATH.fullmatch(path)
        if match and (classroom := service.classrooms.get(normalize_code(match["id"]))):
            class_ids.add(classroom.id)
        lists_classes = path == "/api/classes"
        if lists_classes:
            class_ids.update(classroom.id for classroom in service.classrooms.values())
        class_ids = {item for item in class_ids if get_lease_key(item) != route.key}
        if class_ids or lists_classes:
            await self._resources.refresh_class_copies(
                await self._database.read(lookup.load_class_versions, class_ids, lists_classes)
            )
