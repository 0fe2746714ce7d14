"""A data directory written by 0.2.0, with the responses that 0.2.0 gave for it.

Users keep such directories, so the files in frozen/ must never be regenerated.
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.classroom.fixtures import TEACHER_KEY
from tests.server import ServerProcess

FROZEN_DIRECTORY = Path(__file__).with_name("frozen")
# Presence depends on recent requests and is not stored.
VOLATILE_KEYS = {"present", "trouble"}


def read_cases(name):
    lines = (FROZEN_DIRECTORY / name).read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def send_request(server, method, path, credential, body=None):
    headers = {"Authorization": f"Bearer {credential}"} if credential else {}
    return server.client.request(method, path, headers=headers, json=body)


def assert_contains(actual, expected, path):
    """Later releases may add keys, but must keep every stored value."""
    if isinstance(expected, dict):
        for key in expected.keys() - VOLATILE_KEYS:
            assert key in actual, f"{path}.{key}"
            assert_contains(actual[key], expected[key], f"{path}.{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), path
        for index, item in enumerate(expected):
            assert_contains(actual[index], item, f"{path}.{index}")
    elif isinstance(expected, float):
        # Scores are recomputed, and float32 rounding depends on the processor.
        assert actual == pytest.approx(expected, rel=1e-4, abs=1e-7), path
    else:
        assert actual == expected, path


@pytest.fixture
def upgraded_server(tmp_path):
    shutil.unpack_archive(FROZEN_DIRECTORY / "version1-directory.zip", tmp_path)
    with ServerProcess(tmp_path) as server:
        yield server
    assert "Traceback" not in server.log_path.read_text()


def test_version1_directory_opens_whole_and_resumes_training(upgraded_server):
    for case in read_cases("version1-responses.jsonl"):
        response = send_request(upgraded_server, "GET", case["path"], case["credential"])
        assert response.status_code == 200, (case["path"], response.text)
        assert_contains(response.json(), case["body"], case["path"])

    # Results of assigned work become hand-ins. Assignment 2 is a lesson, and 3 an exercise.
    path = "/api/classes/SZJ4BR/gradebook"
    students = send_request(upgraded_server, "GET", path, TEACHER_KEY).json()["students"]
    assert [[student["marks"][number]["score"] for number in "23"] for student in students] == [
        [None, 1 / 6],
        [1, 1 / 6],
    ]

    for case in read_cases("version1-continued.jsonl"):
        path = f"{case['path']}/steps"
        # In version 1, only the ids of students' sessions contain a hyphen.
        if "-" in case["path"]:
            assert (
                send_request(upgraded_server, "POST", path, None, {"epochs": 2}).status_code == 401
            )
        response = send_request(upgraded_server, "POST", path, case["credential"], {"epochs": 2})
        assert response.json()["train_loss"] == pytest.approx(case["train_loss"], rel=1e-4), path
