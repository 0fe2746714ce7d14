"""Accepts hand-ins. Each is stored with its arrival time first, and scored afterwards."""

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from sqlalchemy import Connection, Row

from ..store import hand_ins as store
from ..store.database import Database, RowValues
from ..text import UserError
from ..workers.clients import Client, current_client
from .assignments import Assignment
from .roster import Student
from .service import ClassroomService

MAX_PENDING_PER_ASSIGNMENT = 3
# A hand-in that fails after the last delay stays pending until the next start of the server.
_RETRY_DELAYS_SECONDS = (0, 2, 30, 300)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Score:
    """`fraction` is from 0 to 1, or None for work that a person marks. Students see `detail`."""

    fraction: float | None
    detail: dict[str, Any] = field(default_factory=dict)

    def to_columns(self) -> dict[str, Any]:
        return {"state": "scored", "score": self.fraction, "detail": self.detail}


@dataclass(frozen=True)
class HandIn:
    id: str
    student_id: str
    number: int
    attempt: str  # Hand-ins with the same value are stages of one attempt.
    arrived_at: float
    state: Literal["pending", "scored", "rejected"]
    score: float | None
    detail: dict[str, Any]

    @classmethod
    def from_row(cls, row: Row[Any]) -> Self:
        return cls(**row._asdict())


@dataclass(frozen=True)
class PendingWork:
    student: Student
    assignment: Assignment
    arrived_at: float
    payload: dict[str, Any]
    attachment: bytes | None


type Scorer = Callable[[ClassroomService, PendingWork], Awaitable[Score]]


def _insert_hand_in(
    connection: Connection, hand_in: HandIn, contents: RowValues, max_attempts: int | None
) -> HandIn:
    """Check the limits in the insert's transaction, which concurrent requests cannot bypass."""
    rows = store.list_hand_ins(connection, student_id=hand_in.student_id, number=hand_in.number)
    accepted = [HandIn.from_row(row) for row in rows if row.state != "rejected"]
    attempts = {earlier.attempt for earlier in accepted}
    if max_attempts and hand_in.attempt not in attempts and len(attempts) >= max_attempts:
        raise UserError("gradebook.errors.attempts", status=409, most=max_attempts)
    if sum(earlier.state == "pending" for earlier in accepted) >= MAX_PENDING_PER_ASSIGNMENT:
        raise UserError("gradebook.errors.being_scored", status=409)
    for earlier in reversed(accepted):
        if earlier.attempt == hand_in.attempt and not (
            hand_in.score is None or earlier.score is None or hand_in.score > earlier.score
        ):
            return earlier
    store.insert_student_row(connection, store.hand_ins, {**vars(hand_in), **contents})
    return hand_in


def _is_transient(error: UserError) -> bool:
    return error.status >= 500 or error.message.key == "errors.server.too_slow"


class HandInService:
    def __init__(
        self,
        database: Database,
        classrooms: ClassroomService,
        scorers: Mapping[str, Scorer],
        concurrency: int,
    ) -> None:
        self._database = database
        self._classrooms = classrooms
        self._scorers = scorers  # By assignment kind.
        # Keeps the backlog out of the job queue, which other requests share, and out of memory.
        self._scoring_slots = asyncio.Semaphore(concurrency)
        self._tasks: dict[str, asyncio.Task[Score | UserError]] = {}
        self._class_ids: dict[str, str] = {}  # By the id of a hand-in that has a task.

    async def record_hand_in(
        self,
        student: Student,
        assignment: Assignment,
        arrived_at: float,
        *,
        payload: dict[str, Any],
        score: Score | None = None,
        attachment: bytes | None = None,
        attempt: str | None = None,
    ) -> HandIn:
        """Durable on return. Without `score`, the scorer of the assignment's kind runs later.

        A further stage of `attempt` is stored only if it improves on that attempt's score.
        """
        if not assignment.accepts_hand_in(student.id, arrived_at):
            raise UserError("gradebook.errors.past_due", status=409)
        hand_in_id = secrets.token_hex(16)
        result = score.to_columns() if score else {"state": "pending", "score": None, "detail": {}}
        hand_in = await self._database.write(
            _insert_hand_in,
            HandIn(
                hand_in_id,
                student.id,
                assignment.number,
                attempt or hand_in_id,
                arrived_at,
                **result,
            ),
            {"class_id": student.class_id, "payload": payload, "attachment": attachment},
            assignment.get_max_attempts(student.id),
        )
        if not score:
            self._start_scoring(hand_in.id, student.class_id)
        return hand_in

    async def try_hand_in(
        self, student: Student, assignment: Assignment, arrived_at: float, **contents: Any
    ) -> HandIn | UserError:
        """Like `record_hand_in`, but returns the reason if the terms reject the hand-in."""
        try:
            return await self.record_hand_in(student, assignment, arrived_at, **contents)
        except UserError as error:
            if error.status != 409:
                raise
            return error

    async def wait_for_score(self, hand_in: HandIn, timeout_seconds: float | None) -> Score | None:
        """Call directly after `record_hand_in`. Returns None on timeout; raises on rejection."""
        task = self._tasks[hand_in.id]
        await asyncio.wait([task], timeout=timeout_seconds)
        if not task.done():
            return None
        if isinstance(result := task.result(), Score):
            return result
        if _is_transient(result):
            return None
        raise result

    async def resume_pending(self, class_id: str | None = None) -> None:
        """Resume the hand-ins of one class, or by default of all."""
        for row in await self._database.read(store.list_pending_hand_ins):
            if class_id in (None, row.class_id):
                self._start_scoring(row.id, row.class_id)

    def list_active_class_ids(self) -> set[str]:
        return set(self._class_ids.values())

    async def stop_tasks(self, class_id: str | None = None) -> None:
        tasks = [
            task for key, task in self._tasks.items() if class_id in (None, self._class_ids[key])
        ]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _start_scoring(self, hand_in_id: str, class_id: str) -> None:
        def remove_task(_: object) -> None:
            del self._tasks[hand_in_id], self._class_ids[hand_in_id]

        if hand_in_id not in self._tasks:
            task = asyncio.create_task(self._score_with_retries(hand_in_id))
            self._tasks[hand_in_id], self._class_ids[hand_in_id] = task, class_id
            task.add_done_callback(remove_task)

    async def _score_with_retries(self, hand_in_id: str) -> Score | UserError:
        # A client's jobs run one at a time, so each hand-in is a client of its own.
        current_client.set(Client(member_id=hand_in_id))
        for delay_seconds in _RETRY_DELAYS_SECONDS:
            await asyncio.sleep(delay_seconds)
            try:
                async with self._scoring_slots:
                    return await self._score_hand_in(hand_in_id)
            except UserError as error:
                last_error = error
        log.error("Hand-in %s stays pending: %s", hand_in_id, last_error)
        return last_error

    async def _score_hand_in(self, hand_in_id: str) -> Score | UserError:
        """Store and return the score or the reason for rejection. Raises if a retry may succeed."""
        # The owner is read again, because a merge or a deletion can change it.
        rows = await self._database.read(store.list_hand_ins, id=hand_in_id)
        if not rows:
            return UserError("class.errors.unknown_student", status=404)
        if not (student := self._classrooms.students.get(rows[0].student_id)):
            raise UserError("class.errors.unknown_student", status=404)
        assignment = student.classroom.assignments[rows[0].number]
        contents = await self._database.read(store.load_payload, hand_in_id)
        work = PendingWork(student, assignment, rows[0].arrived_at, *contents)
        try:
            score = await self._scorers[assignment.kind](self._classrooms, work)
        except UserError as error:
            if _is_transient(error) or student.id not in self._classrooms.students:
                raise
            rejection = {"state": "rejected", "detail": {"error": error.translate()}}
            await self._database.write(store.complete_hand_in, hand_in_id, rejection)
            return error
        await self._database.write(store.complete_hand_in, hand_in_id, score.to_columns())
        return score
