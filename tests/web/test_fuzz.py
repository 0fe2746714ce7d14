"""Sends valid and invalid generated requests to every route of a private server."""

from collections import defaultdict

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings

from tests.server import ServerProcess

TEACHER_KEY = "a-key-for-this-test"
# Keeps requests fast. Long-running requests have their own tests.
WORK_LIMITS = {"epochs": 3, "updates": 30, "seeds": 2}

FIXED_PATH_PARAMETERS = {"run": 0, "table": "results"}
STUDENT_PATH_ENDINGS = ("/session", "/submissions", "/claim", "/draft", "/figures")


def create_resources(server, method, path, teacher):
    """Create the resources that `path` refers to. Return their ids, and the caller's headers."""

    def post_json(url, body=None, headers=teacher):
        return server.client.post(url, json=body, headers=headers).raise_for_status().json()

    ids, headers = FIXED_PATH_PARAMETERS.copy(), teacher
    if "{session_id}" in path:
        ids["session_id"] = post_json("/api/sessions")["id"]
    if "{experiment_id}" in path:
        ids["experiment_id"] = post_json("/api/experiments", {"seeds": 2, "epochs": 2})["id"]
    if "{exercise_id}" in path:
        ids["exercise_id"] = "neuron"
    if "{sheet_id}" in path:
        ids["sheet_id"] = post_json("/api/exercises/neuron/sheets")["id"]
    if "{code}" in path or path.endswith("/claim"):
        ids["code"] = post_json("/api/classes", {"name": "c"})["code"]
        class_path = f"/api/classes/{ids['code']}"
        student = post_json(f"{class_path}/students", {"name": "s"}, {})
        ids["student_id"] = student["id"]
        student_headers = {"Authorization": f"Bearer {student['token']}"}
        if "{number}" in path and any(part in path for part in ("/draft", "/figures", "/reports")):
            report = {"title": "t", "report": {"min_figures": 0}, "points": 10}
            ids["number"] = post_json(f"{class_path}/handouts", report)["number"]
            report_path = f"{class_path}/handouts/{ids['number']}"
            session_id = post_json("/api/sessions", headers=student_headers)["id"]
            run = post_json(f"/api/sessions/{session_id}/runs", {"name": "r"}, student_headers)
            figure = post_json(f"{report_path}/figures", {"run": run["id"]}, student_headers)
            ids["figure_id"] = figure["id"]
            blocks = [{"text": "t", "figure": figure["id"]}]
            post_json(f"{report_path}/reports", {"blocks": blocks}, student_headers)
        elif "{number}" in path:
            challenge = {"title": "t", "spec": {}, "max_epochs": WORK_LIMITS["epochs"]}
            ids["number"] = post_json(f"{class_path}/challenges", challenge)["number"]
        if path.endswith(STUDENT_PATH_ENDINGS) or (path.endswith("/reports") and method == "post"):
            headers = student_headers
    return ids, headers


def test_fuzzed_requests_cause_no_server_error_or_side_effect(tmp_path):
    with ServerProcess(tmp_path, teacher_key=TEACHER_KEY) as server:
        client, teacher = server.client, {"Authorization": f"Bearer {TEACHER_KEY}"}
        other_session = server.create_session()
        before = client.post(f"{other_session}/steps", json={"epochs": 2}).json()
        document = client.get("/openapi.json").json()
        schema = schemathesis.openapi.from_dict(document)
        status_codes = defaultdict(set)

        def fuzz_operation(operation):
            existing_ids, headers = create_resources(
                server, operation.method.lower(), operation.path, teacher
            )
            modes = [operation.as_strategy(mode) for mode in schemathesis.GenerationMode]

            @settings(
                max_examples=12, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
            )
            @given(modes[0] | modes[1])
            def send_request(case):
                case.path_parameters |= {
                    name: existing_ids[name]
                    for name in existing_ids.keys() & case.path_parameters.keys()
                }
                for name, limit in WORK_LIMITS.items():
                    if isinstance(case.body, dict) and type(case.body.get(name)) is int:
                        case.body[name] = min(case.body[name], limit)
                response = case.call(base_url=server.url, headers=headers, timeout=90)
                assert response.status_code < 500 or "retry-after" in response.headers, (
                    case.as_curl_command()
                )
                status_codes[operation.label].add(response.status_code)

            send_request()

        for result in schema.get_all_operations():
            fuzz_operation(result.ok())
        assert len(status_codes) == sum(map(len, document["paths"].values()))
        unreached_labels = [
            label
            for label, codes in status_codes.items()
            if any(name in label for name in ("{experiment_id}", "{sheet_id}", "{number}"))
            and codes <= {401, 403, 404}
        ]
        assert unreached_labels == []
        assert client.get(other_session).json() == before
    assert "Traceback" not in server.log_path.read_text()
