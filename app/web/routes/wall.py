"""The WebSocket that streams a class's wall to its staff."""

import asyncio
from contextlib import suppress
from typing import Any

import orjson
from fastapi import WebSocket, WebSocketDisconnect

from ...classroom import dashboard
from ...classroom.roster import Classroom
from ...classroom.service import ClassroomService
from ...classroom.tiles import Tile
from ...text import UserError
from ..dependencies import IdentityDep, ServicesDep, StaffClassroomDep
from ..routing import Router
from ..streaming import serve_socket

router = Router(tags=["classes"])

UPDATE_INTERVAL_SECONDS = 0.4


class _WallSender:
    """Sends one client what has changed since its previous update."""

    def __init__(self, socket: WebSocket, classroom: Classroom, is_teacher: bool) -> None:
        self._socket, self._classroom, self._is_teacher = socket, classroom, is_teacher
        self._sent_scene_keys: set[str] = set()
        self._sent_tiles: dict[str, Tile] = {}
        self._sent_entries: dict[str, dict[str, Any]] = {}

    async def send_update(self) -> None:
        """Send binary frames for new scenes and changed tiles, then the roster changes as JSON."""
        entries = dashboard.build_roster(self._classroom, include_return_codes=self._is_teacher)
        session_ids = [entry["run"]["session"] for entry in entries if entry["run"]]
        tiles = {session_id: self._classroom.tiles[session_id] for session_id in session_ids}
        for session_id, tile in tiles.items():
            if tile.scene and tile.scene.key not in self._sent_scene_keys:
                self._sent_scene_keys.add(tile.scene.key)
                await self._socket.send_bytes(tile.scene.frame)
            if self._sent_tiles.get(session_id) is not tile:
                await self._socket.send_bytes(tile.frame)
        message = {
            "class": self._classroom.to_summary(),
            "order": [entry["id"] for entry in entries],
            "students": [
                entry for entry in entries if entry != self._sent_entries.get(entry["id"])
            ],
        }
        await self._socket.send_text(orjson.dumps(message).decode())
        self._sent_tiles = tiles
        self._sent_entries = {entry["id"]: entry for entry in entries}

    async def send_updates(self, service: ClassroomService) -> None:
        while True:
            # A crashed worker is restarted before the next update.
            with suppress(UserError):
                await dashboard.refresh_tiles(service, self._classroom)
            await self.send_update()
            if (await self._socket.receive())["type"] != "websocket.receive":
                raise WebSocketDisconnect
            await asyncio.sleep(UPDATE_INTERVAL_SECONDS)


@router.websocket("/api/classes/{code}/wall")
async def stream_wall(
    socket: WebSocket, services: ServicesDep, identity: IdentityDep, classroom: StaffClassroomDep
) -> None:
    """Waits for any message after each update, so a hidden or slow client causes no work."""
    sender = _WallSender(socket, classroom, identity.is_teacher)
    await serve_socket(
        socket, services, classroom.to_owner(), sender.send_updates(services.classroom)
    )
