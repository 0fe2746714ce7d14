"""One client that exhausts its quota affects no other client, and can still edit."""

import asyncio
from contextlib import ExitStack, closing

import pytest

from backprop_playground.schema.spec import Spec
from backprop_playground.sessions.manager import SessionManager
from backprop_playground.store.database import Database
from backprop_playground.store.ownership import Owner
from backprop_playground.text import UserError
from backprop_playground.training.run import TrainingRun
from backprop_playground.workers.clients import DiskRateLimiter
from tests.server import ServerProcess
from tests.specs import make_network

TEACHER = {"Authorization": "Bearer a-long-teacher-key"}


def test_memory_is_charged_to_student_regardless_of_cookie(tmp_path):
    with (
        ServerProcess(tmp_path, seats=16, teacher_key="a-long-teacher-key") as server,
        ExitStack() as stack,
    ):
        client = server.client
        code = client.post("/api/classes", json={"name": "A"}, headers=TEACHER).json()["code"]

        def join_class(name):
            token = client.post(f"/api/classes/{code}/students", json={"name": name}).json()[
                "token"
            ]
            return {"Authorization": f"Bearer {token}"}

        def open_session(headers):
            response = client.post("/api/sessions", headers=headers)
            if response.is_success:
                path = f"/api/sessions/{response.json()['id']}"
                stack.enter_context(server.open_stream(path, additional_headers=headers)).recv(30)
            return response.status_code

        first, second = join_class("Ann"), join_class("Bo")
        cookies = [{"Cookie": f"backprop_browser={index}"} for index in range(13)]
        assert [open_session(first | cookie) for cookie in cookies[:3]] == [201, 201, 503]
        assert [open_session(cookie) for cookie in cookies] == [201] * 12 + [503]
        assert [open_session(second), open_session(TEACHER)] == [201, 201]


def test_exhausted_disk_quota_allows_small_edits_and_refunds_deletions(tmp_path):
    async def exhaust_quota(database):
        manager = SessionManager(database, tmp_path, 1, 800, DiskRateLimiter(40_000))
        await manager.start_workers(database.migrate)
        try:
            small_id = (await manager.create_session(None, Owner()))["id"]
            large_patch = {"network": make_network(100, 100)}
            large_id = (await manager.create_session(Spec(**large_patch), Owner()))["id"]
            with pytest.raises(UserError, match="stored a great deal"):
                await manager.create_session(None, Owner())
            with pytest.raises(UserError, match="stored a great deal"):
                await manager.edit_run(small_id, None, TrainingRun.patch, large_patch)
            status = await manager.edit_run(small_id, None, TrainingRun.patch, {"seed": 5})
            assert status["spec"].text == Spec(seed=5).model_dump_json()
            await manager.delete_session(large_id)
            await manager.create_session(None, Owner())
        finally:
            await manager.stop_workers()

    with closing(Database(f"sqlite:///{tmp_path / 'test.sqlite'}")) as database:
        asyncio.run(exhaust_quota(database))


def test_one_client_cannot_fill_upload_space(tmp_path):
    with ServerProcess(tmp_path, max_upload_megabytes=1) as server:

        def upload_table(browser, index):
            return server.client.post(
                "/api/datasets",
                files={"file": f"a,b\n1,x\n2,y\n4,x\n{index}.5,y\n".encode()},
                headers={"Cookie": f"backprop_browser={browser}"},
            ).json()

        # Each table counts as 50 kB, and a browser may use 125 kB.
        codes = [upload_table("first", index).get("code") for index in range(4)]
        assert codes == [None, None, None, "server.upload_quota"]
        assert upload_table("second", 4)["name"]
