"""API clients and a class on a running server, for tests and benchmarks."""

import csv

import httpx

TEACHER_KEY = "a-key-for-the-tests"


class ApiClient:
    """Sends requests with `credential` as the bearer token, or anonymously if it is None."""

    def __init__(self, server, credential=None, **attributes):
        self.server = server
        self.headers = {"Authorization": f"Bearer {credential}"} if credential else {}
        self.token = credential
        vars(self).update(attributes)

    def send_request(self, method, path, body=None) -> httpx.Response:
        return self.server.client.request(method, path, json=body, headers=self.headers)

    def request_json(self, method, path, body=None):
        """Assert that the request succeeds, and return its JSON body."""
        response = self.send_request(method, path, body)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def request_error_code(self, method, path, body=None):
        """Assert that the request fails with a 4xx status, and return its error code."""
        response = self.send_request(method, path, body)
        assert response.is_client_error, response.text
        return response.json()["code"].removeprefix("class.errors.")

    def create_session(self, spec=None):
        """Return the path of the new session."""
        return f"/api/sessions/{self.request_json('POST', '/api/sessions', spec or {})['id']}"


class ClassroomFixture:
    def __init__(self, server, name="Neural networks", key=TEACHER_KEY, **options):
        self.server = server
        self.teacher = ApiClient(server, key)
        body = {"name": name, **options}
        self.code = self.teacher.request_json("POST", "/api/classes", body)["code"]
        self.path = f"/api/classes/{self.code}"

    def add_student(self, name="Student", **fields):
        body = {"name": name, **fields}
        student = ApiClient(self.server).request_json("POST", f"{self.path}/students", body)
        return ApiClient(self.server, student.pop("token"), **student)

    def add_assistant(self, name="Assistant"):
        assistant = self.teacher.request_json("POST", f"{self.path}/assistants", {"name": name})
        return ApiClient(self.server, assistant["key"], id=assistant["id"])

    def import_roster(self, content):
        response = self.server.client.post(
            f"{self.path}/roster", files={"file": content}, headers=self.teacher.headers
        )
        assert response.is_success, response.text
        return response.json()["students"]

    def sign_in(self, roster_entry):
        body = {"return_code": roster_entry["return_code"]}
        student = ApiClient(self.server).request_json("POST", f"{self.path}/tokens", body)
        return ApiClient(self.server, student["token"], id=student["id"])

    def read_results(self, query=""):
        content = self.teacher.send_request("GET", f"{self.path}/results.csv{query}").content
        return list(csv.DictReader(content.decode("utf-8-sig").splitlines()))

    def get_roster(self):
        return self.teacher.request_json("GET", self.path)["students"]

    def create_challenge(self, spec=None, **rules):
        """Return the path of the new challenge."""
        body = {"title": "Challenge", "spec": spec or {}, **rules}
        number = self.teacher.request_json("POST", f"{self.path}/challenges", body)["number"]
        return f"{self.path}/challenges/{number}"


def open_assignment(student, assignment_path):
    """Return the path and spec of the student's session for an assignment or challenge."""
    path = f"{assignment_path.replace('challenges', 'handouts')}/session"
    status = student.request_json("POST", path)
    return f"/api/sessions/{status['id']}", status["spec"]
