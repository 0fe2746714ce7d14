"""Requests every route of the application with each role."""

import re

import pytest
from fastapi.routing import iter_route_contexts
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from backprop_playground.discovery import import_submodules
from backprop_playground.settings import Settings
from backprop_playground.web.application import ROUTERS, create_app
from tests.classroom.fixtures import TEACHER_KEY, ApiClient, ClassroomFixture
from tests.server import ServerProcess

MEMBERS = {"owner", "classmate"}
STUDENTS = MEMBERS | {"other_class"}
STAFF = {"teacher", "assistant"}
SIGNED_IN = STUDENTS | STAFF | {"other_assistant"}
EVERYONE = SIGNED_IN | {"visitor", "removed"}
TEACHER = {"teacher"}

CLASS_PATH = "/api/classes/{code}"
REPORT_PATH = f"{CLASS_PATH}/handouts/{{number}}/reports/{{student_id}}"
READ_ONLY_POST = re.compile(
    r"POST .*\}/(views/.+|predict|trace|gradient-check|misread|evaluate|link|copy|runs|session)"
)
# A student's session, experiment or run allows its owner, the teacher and, to read it, the class's
# assistant. Other unlisted routes allow EVERYONE, or SIGNED_IN on a members-only server.
ALLOWED_ROLES = {
    "GET /healthz": EVERYONE,
    "GET /metrics": EVERYONE,  # Every role gets 404: it requires the metrics token.
    "GET /openapi.json": EVERYONE,
    "GET /class": EVERYONE,
    "GET /api/me": EVERYONE,
    "PUT /api/me": EVERYONE,
    "DELETE /api/me": EVERYONE,
    "POST /api/sheets/{sheet_id}/claim": STUDENTS,
    "GET /api/me/sessions": STUDENTS,
    "PUT /api/me/classes/{code}": MEMBERS,
    "GET /api/addresses": STAFF | {"other_assistant"},
    "GET /api/classes": STAFF | {"other_assistant"},
    "POST /api/classes": TEACHER,
    "GET /materials": TEACHER,
    "GET /api/materials": TEACHER,
    "POST /api/materials/lessons": TEACHER,
    "POST /api/materials/lessons/{lesson_id}/check": TEACHER,
    "POST /api/materials/lessons/{lesson_id}/publish": TEACHER,
    "GET /api/materials/lessons/{lesson_id}/{stage}": TEACHER,
    "DELETE /api/materials/lessons/{lesson_id}/{stage}": TEACHER,
    "DELETE /api/materials/exercises/{exercise_id}": TEACHER,
    "POST /api/sessions/{session_id}/exercises": TEACHER,
    f"GET {CLASS_PATH}/lessons/{{lesson_id}}/answers": STAFF,
    f"GET {CLASS_PATH}/lessons/{{lesson_id}}/answers/{{student_id}}": STAFF,
    f"GET {CLASS_PATH}/exercises/{{exercise_id}}/mistakes": STAFF,
    f"GET {CLASS_PATH}/exercises/{{exercise_id}}/sheets/{{student_id}}": STAFF,
    f"GET {CLASS_PATH}": STAFF,
    f"PATCH {CLASS_PATH}": TEACHER,
    f"DELETE {CLASS_PATH}": TEACHER,
    f"GET {CLASS_PATH}/results.{{extension}}": STAFF,
    f"GET {CLASS_PATH}/qr.svg": STAFF,
    f"WS {CLASS_PATH}/wall": STAFF,
    f"GET {CLASS_PATH}/invitation": EVERYONE,
    f"POST {CLASS_PATH}/students": EVERYONE,
    f"POST {CLASS_PATH}/tokens": EVERYONE,
    f"DELETE {CLASS_PATH}/students/{{student_id}}": TEACHER,
    f"PATCH {CLASS_PATH}/students/{{student_id}}": TEACHER,
    f"POST {CLASS_PATH}/students/{{student_id}}/merge": TEACHER,
    f"POST {CLASS_PATH}/roster": TEACHER,
    f"GET {CLASS_PATH}/assistants": TEACHER,
    f"POST {CLASS_PATH}/assistants": TEACHER,
    f"DELETE {CLASS_PATH}/assistants/{{assistant_id}}": TEACHER,
    f"POST {CLASS_PATH}/handouts": TEACHER,
    f"POST {CLASS_PATH}/handouts/{{number}}/session": MEMBERS,
    f"GET {CLASS_PATH}/handouts": MEMBERS,
    f"PATCH {CLASS_PATH}/handouts/{{number}}": TEACHER,
    f"GET {CLASS_PATH}/handouts/{{number}}/marks/{{student_id}}": {"owner"} | STAFF,
    f"PUT {CLASS_PATH}/handouts/{{number}}/marks/{{student_id}}": STAFF,
    f"PUT {CLASS_PATH}/handouts/{{number}}/extensions/{{student_id}}": TEACHER,
    f"GET {CLASS_PATH}/gradebook": STAFF,
    f"GET {CLASS_PATH}/handouts/{{number}}/draft": MEMBERS,
    f"PUT {CLASS_PATH}/handouts/{{number}}/draft": MEMBERS,
    f"POST {CLASS_PATH}/handouts/{{number}}/figures": MEMBERS,
    f"POST {CLASS_PATH}/handouts/{{number}}/reports": MEMBERS,
    f"GET {CLASS_PATH}/handouts/{{number}}/reports": STAFF,
    f"GET {REPORT_PATH}": {"owner"} | STAFF,
    f"GET {REPORT_PATH}/figures/{{figure_id}}": {"owner"} | STAFF,
    f"GET {REPORT_PATH}/figures/{{figure_id}}/preview": {"owner"} | STAFF,
    f"GET {CLASS_PATH}/gradebook.{{extension}}": STAFF,
    f"POST {CLASS_PATH}/gradebook/sheet": STAFF,
    f"POST {CLASS_PATH}/copy": TEACHER,
    f"GET {CLASS_PATH}/export": TEACHER,
    "POST /api/classes/import": TEACHER,
    f"POST {CLASS_PATH}/challenges": TEACHER,
    f"GET {CLASS_PATH}/challenges/{{number}}": MEMBERS | STAFF,
    f"PATCH {CLASS_PATH}/challenges/{{number}}": TEACHER,
    f"POST {CLASS_PATH}/challenges/{{number}}/submissions": MEMBERS,
}

APP = create_app(Settings())
ROUTES = sorted(
    f"{method} {route.path}"
    for route in iter_route_contexts(APP.routes)
    for method in (route.methods or {"WS"}) - {"HEAD"}
    if not hasattr(route.route, "routes")
)


def get_allowed_roles(route, members_only):
    if route not in ALLOWED_ROLES and re.search(r"\{(session|experiment|run)_id\}", route):
        is_reading = route.startswith(("GET", "WS")) or READ_ONLY_POST.fullmatch(route)
        return {"owner"} | (STAFF if is_reading else TEACHER)
    return ALLOWED_ROLES.get(route, SIGNED_IN if members_only else EVERYONE)


class RoleClients:
    def __init__(self, server):
        classroom, other_classroom = ClassroomFixture(server), ClassroomFixture(server)
        classroom.create_challenge()
        self.clients = {
            "visitor": ApiClient(server),
            "removed": classroom.add_student(),
            "other_class": other_classroom.add_student(),
            "other_assistant": other_classroom.add_assistant(),
            "assistant": classroom.add_assistant(),
            "classmate": classroom.add_student(),
            "owner": classroom.add_student(),
            "teacher": classroom.teacher,
        }
        owner, removed = self.clients["owner"], self.clients["removed"]
        classroom.teacher.request_json("DELETE", f"{classroom.path}/students/{removed.id}")
        # Use a cookie, because an unknown bearer token is throttled as a wrong teacher key.
        removed.headers = {"Cookie": f"backprop_student={removed.token}"}
        session_id = owner.create_session().rpartition("/")[2]
        experiment = {"spec": {}, "seeds": 1, "epochs": 1}
        self.path_parameters = {
            "experiment_id": owner.request_json("POST", "/api/experiments", experiment)["id"],
            "run_id": owner.request_json("POST", f"/api/sessions/{session_id}/runs")["id"],
            "code": classroom.code,
            "student_id": owner.id,
            "session_id": session_id,
        }

    def request_status(self, role, route):
        method, template = route.split()
        path = re.sub(
            r"\{(\w+)[^}]*\}", lambda match: self.path_parameters.get(match[1], "1"), template
        )
        client = self.clients[role]
        if method != "WS":
            return client.send_request(method, path).status_code
        url = client.server.url.replace("http", "ws") + path
        try:
            with connect(url, additional_headers=client.headers, proxy=None):
                return 101
        except InvalidStatus as error:
            return error.response.status_code


@pytest.fixture(scope="module", params=[False, True], ids=["open", "members_only"])
def server_and_mode(request, class_server, tmp_path_factory):
    if not request.param:
        yield class_server, False
        return
    with ServerProcess(
        tmp_path_factory.mktemp("server"), "--members-only", teacher_key=TEACHER_KEY
    ) as server:
        yield server, True


def test_every_route_allows_exactly_its_roles(server_and_mode):
    server, members_only = server_and_mode
    role_clients, mismatches = RoleClients(server), []
    for route in ROUTES:
        allowed = get_allowed_roles(route, members_only)
        # Test denied roles first, before an allowed role can delete the resource.
        for role in sorted(role_clients.clients, key=lambda role: role in allowed):
            status = role_clients.request_status(role, route)
            if (status in (401, 403)) == (role in allowed) or status >= 500:
                mismatches.append((route, role, status))
        if route.startswith("DELETE"):
            role_clients = RoleClients(server)
    assert mismatches == []


def test_role_table_matches_routes():
    assert ALLOWED_ROLES.keys() <= set(ROUTES)
    assert {
        route for route in ROUTES if re.search("/api/(classes|me)\\b", route)
    } <= ALLOWED_ROLES.keys()
    assert "WS /api/sessions/{session_id}/stream" in ROUTES


def test_router_list_includes_every_route_module():
    modules = import_submodules("backprop_playground.web.routes")
    assert [name for name, module in modules.items() if module.router not in ROUTERS] == []


def test_no_route_accepts_session_id_outside_path():
    schema = APP.openapi()
    names = {
        parameter["name"]
        for operations in schema["paths"].values()
        for operation in operations.values()
        for parameter in operation.get("parameters", [])
        if (parameter["name"], parameter["in"]) != ("session_id", "path")
    }
    for model in schema["components"]["schemas"].values():
        if model.get("additionalProperties") is False:
            names |= model.get("properties", {}).keys()
    assert "spec" in names
    assert [name for name in names if "session" in name] == []


def test_members_only_server_redirects_visitors(server_and_mode):
    server, members_only = server_and_mode
    page = server.client.get("/docs", headers={"Accept": "text/html"})
    assert (page.status_code, page.headers.get("location")) == (
        (303, "/class") if members_only else (200, None)
    )


def test_static_assets_are_public_compressed_and_cached_by_content_hash(server_and_mode):
    server, _ = server_and_mode
    content_hash = re.search(r"static/(\w+)/", server.client.get("/class").text)[1]
    for name in ("logo.svg", "js/early.js", "styles.css", "plotly.min.js"):
        response = server.client.get(f"/static/{content_hash}/{name}")
        assert (response.status_code, response.headers["content-encoding"]) == (200, "gzip")
        assert "immutable" in response.headers["cache-control"]
    assert server.client.get("/static/outdated/logo.svg").headers["cache-control"] == "no-store"
    assert server.client.get(f"/static/{content_hash}/missing.js").status_code == 404


def test_provisional_session_is_restricted_to_its_owner(classroom):
    owner, classmate = classroom.add_student(), classroom.add_student()
    session_id = owner.request_json("POST", "/api/sessions?provisional=true", {})["id"]
    assert classmate.request_error_code("GET", f"/api/sessions/{session_id}") == "not_yours"
    assert session_id.startswith(owner.request_json("GET", "/api/me")["student"]["prefix"])


def test_rewritten_session_id_grants_no_access(classroom):
    owner, classmate = classroom.add_student(), classroom.add_student()
    session = owner.create_session()
    assert classmate.send_request("GET", session.replace(owner.id, classmate.id)).status_code == 404
    assert classmate.send_request("GET", f"{session}%0A").status_code == 404
    assert classmate.send_request("GET", session.replace("-", "%2D")).status_code == 403
