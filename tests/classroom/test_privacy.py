"""Sign-in lifetimes, streams after signing out, and what remains after a deletion."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from time import time

import httpx
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from backprop_playground.classroom import credentials
from backprop_playground.data.uploads import get_upload_path
from backprop_playground.store.database import Database
from tests.classroom.fixtures import TEACHER_KEY, ApiClient, ClassroomFixture


def open_browser(server, **credential):
    """Return a client with its own cookies, signed in with a `key` or a `token`."""
    browser = httpx.Client(base_url=server.url, timeout=120, trust_env=False)
    browser.put("/api/me", json=credential).raise_for_status()
    return browser


def open_socket(browser, path):
    origin = str(browser.base_url).rstrip("/")
    cookies = "; ".join(map("=".join, browser.cookies.items()))
    url = origin.replace("http", "ws") + path
    return connect(url, origin=origin, additional_headers={"Cookie": cookies}, proxy=None)


def receive_close_frame(socket):
    try:
        while True:
            socket.recv(60)
    except ConnectionClosed as closed:
        return closed.rcvd


def upload_table(client, first_value=0):
    content = "x,y\n" + "".join(f"{first_value + index},{index % 2}\n" for index in range(40))
    response = client.server.client.post(
        "/api/datasets",
        files={"file": content.encode()},
        data={"target": "y"},
        headers=client.headers,
    )
    return response.json()["name"]


def test_staff_token_expires(tmp_path, monkeypatch):
    with closing(Database(f"sqlite:///{tmp_path / 'test.sqlite'}")) as database:
        database.migrate()
        store = credentials.CredentialStore(database, TEACHER_KEY)
        with ThreadPoolExecutor(1) as thread:
            secret = thread.submit(asyncio.run, store.create_staff_token(None)).result()
    for hours, is_valid in ((11.9, True), (12.1, False)):
        monkeypatch.setattr(credentials, "time", lambda hours=hours: time() + hours * 3600)
        assert bool(store.find_token(secret)) == is_valid


@pytest.mark.parametrize("role", ["teacher", "assistant", "student"])
def test_losing_access_closes_streams_with_a_reason(classroom, role):
    student = classroom.add_student()
    paths = [f"{student.create_session()}/stream"]
    paths += [] if role == "student" else [f"{classroom.path}/wall"]
    for path in paths:
        assistant = classroom.add_assistant()
        keys = {"teacher": TEACHER_KEY, "assistant": assistant.token}
        credential = {"key": keys[role]} if role in keys else {"token": student.token}
        with closing(open_browser(classroom.server, **credential)) as browser:
            with open_socket(browser, path) as socket:
                socket.recv(60)
                if role == "assistant":
                    classroom.teacher.request_json(
                        "DELETE", f"{classroom.path}/assistants/{assistant.id}"
                    )
                    assert assistant.send_request("GET", classroom.path).status_code == 401
                else:
                    browser.delete("/api/me")
                frame = receive_close_frame(socket)
            assert (frame.code, "signed out" in frame.reason) == (4401, True)
            with open_socket(browser, path) as socket:
                assert receive_close_frame(socket).code == 4401


def test_browser_stays_in_every_joined_class(classroom):
    other_classroom = ClassroomFixture(classroom.server)
    first, second = classroom.add_student(), other_classroom.add_student()
    session = first.create_session()
    with closing(open_browser(classroom.server, token=first.token)) as browser:
        browser.put("/api/me", json={"token": second.token})
        profile = browser.get("/api/me").json()["student"]
        assert (profile["id"], profile["other_classes"][0]["code"]) == (second.id, classroom.code)
        assert browser.get(session).status_code == 200
        browser.put(f"/api/me/classes/{classroom.code}")
        assert browser.get("/api/me").json()["student"]["id"] == first.id
        browser.delete("/api/me")
    assert second.request_json("GET", "/api/me")["student"] is None


def test_deleting_class_erases_uploads_copies_and_names(classroom):
    server, teacher = classroom.server, classroom.teacher
    student, visitor = classroom.add_student("Zebulon Quixote"), ApiClient(classroom.server)
    student_table, teacher_table = upload_table(student), upload_table(teacher, 1)
    session = student.create_session({"data": {"name": student_table}})
    # A link embeds a small table, so opening the teacher's link makes the student a co-owner.
    teacher_session = teacher.create_session({"data": {"name": teacher_table}})
    link = teacher.request_json("POST", f"{teacher_session}/link")["url"]
    student.request_json("POST", "/api/specs/from-link", {"url": link})
    run = f"/api/runs/{teacher.request_json('POST', f'{session}/runs')['id']}"
    copies = [
        run,
        f"/api/runs/{teacher.request_json('POST', f'{run}/copy')['id']}",
        f"/api/sessions/{teacher.request_json('POST', f'{run}/session')['id']}",
        f"/api/sessions/{teacher.request_json('POST', f'{session}/copy')['id']}",
    ]
    assert [visitor.send_request("GET", path).status_code for path in copies] == [401] * 4
    teacher.request_json("DELETE", classroom.path)
    assert [teacher.send_request("GET", path).status_code for path in copies] == [404] * 4
    paths = [get_upload_path(server.data_dir, name) for name in (student_table, teacher_table)]
    assert [path.exists() for path in paths] == [False, True]
    for path in server.data_dir.glob("playground.sqlite*"):
        assert b"Zebulon" not in path.read_bytes(), path


def test_removed_students_upload_stays_only_while_the_class_uses_it(classroom):
    removed, classmate = classroom.add_student(), classroom.add_student()
    names = [upload_table(removed, first_value) for first_value in (2, 3)]
    paths = [get_upload_path(classroom.server.data_dir, name) for name in names]
    removed.create_session({"data": {"name": names[0]}})
    classmate.create_session({"data": {"name": names[1]}})
    classroom.teacher.request_json("DELETE", f"{classroom.path}/students/{removed.id}")
    assert [path.exists() for path in paths] == [False, True]
    classroom.teacher.request_json("DELETE", classroom.path)
    assert not paths[1].exists()
