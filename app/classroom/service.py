"""All classes of a server. Reads use memory; writes go to the database first, then to memory."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from time import time
from typing import Any

from sqlalchemy import Connection, Row, Table

from ..data.uploads import get_upload_path
from ..sessions.manager import SessionManager
from ..store import classes as tables
from ..store.database import Database, RowValues, delete_row, load_rows, upsert_row
from ..store.deletion import delete_owner, find_inherited_uploads, truncate_write_ahead_log
from ..store.ownership import Owner, transfer_student_rows
from ..store.sessions import list_sessions
from ..store.uploads import deleted_uploads, record_upload_owner
from ..text import UserError
from ..workers.jobs import JobRunner
from .assignments import Assignment
from .auth import STRONG_KEY_LENGTH, FailedAttemptThrottle, generate_code, generate_key
from .credentials import CredentialStore, Token, generate_secret, hash_secret
from .enrollment import (
    check_number_unused,
    create_students,
    generate_id,
    match_entries,
    merge_progress,
)
from .loading import read_classrooms
from .names import RosterEntry
from .roster import ActivityKind, Assistant, Classroom, Progress, Student

MAX_ASSIGNMENTS = 200
MAX_ASSISTANTS = 100

type TableRow = tuple[Table, RowValues]


def _to_row(table: Table, source: object) -> TableRow:
    return table, {column.name: getattr(source, column.name) for column in table.columns}


def _to_progress_row(student: Student, kind: str, name: str, progress: Progress) -> TableRow:
    key = {"student_id": student.id, "kind": kind, "name": name}
    return tables.progress, key | {"document": asdict(progress)}


def _to_assignment_row(classroom: Classroom, assignment: Assignment) -> TableRow:
    key = {"class_id": classroom.id, "number": assignment.number}
    return tables.assignments, key | {"document": assignment.model_dump()}


def _upsert_rows(connection: Connection, rows: Sequence[TableRow]) -> None:
    for table, row in rows:
        # If another replica has generated the same id, the insert fails and its row is retained.
        key_names = {*table.primary_key.columns.keys(), "class_id", "code"} & row.keys()
        upsert_row(connection, table, row, {name: row[name] for name in key_names})


class ClassroomService:
    def __init__(
        self,
        database: Database,
        sessions: SessionManager,
        jobs: JobRunner,
        data_dir: Path,
        teacher_key: str,
    ) -> None:
        self._database = database
        self.sessions = sessions
        self.jobs = jobs
        self.data_dir = data_dir
        self.classrooms: dict[str, Classroom] = {}  # By class code.
        self.students: dict[str, Student] = {}  # By id.
        # A strong key needs no rate limit, with which a student could lock the teacher out.
        self.key_throttle = FailedAttemptThrottle(5, is_serial=len(teacher_key) < STRONG_KEY_LENGTH)
        # The limit is higher because a whole class can share one IP address.
        self.code_throttle = FailedAttemptThrottle(allowed_failures=30)
        self.assistants: dict[str, Assistant] = {}  # By id.
        self.credentials = CredentialStore(database, teacher_key)
        self._write_lock = asyncio.Lock()

    async def load_classrooms(self) -> None:
        for classroom in await self._database.read(read_classrooms):
            self._index_classroom(classroom)
        await self.credentials.load_tokens()
        await self._erase_deleted_data()

    async def reload_classroom(self, class_id: str) -> None:
        """Replace a class with its stored state, which another replica may have changed."""
        stored = await self._database.read(read_classrooms, class_id)
        for classroom in [item for item in self.classrooms.values() if item.id == class_id]:
            self._remove_from_indexes(classroom)
        for classroom in stored:
            self._index_classroom(classroom)

    def _index_classroom(self, classroom: Classroom) -> None:
        self.classrooms[classroom.code] = classroom
        self.students |= classroom.students
        self.assistants |= classroom.assistants

    def _remove_from_indexes(self, classroom: Classroom) -> None:
        del self.classrooms[classroom.code]
        for student_id in classroom.students:
            del self.students[student_id]
        for assistant_id in classroom.assistants:
            del self.assistants[assistant_id]

    def _index_student(self, student: Student) -> None:
        self.students[student.id] = student.classroom.students[student.id] = student

    def _index_assistant(self, assistant: Assistant) -> None:
        self.assistants[assistant.id] = assistant.classroom.assistants[assistant.id] = assistant

    async def _save_rows(self, *rows: TableRow) -> None:
        await self._database.write(_upsert_rows, rows)

    def _check_exists(self, classroom: Classroom, student: Student | None = None) -> None:
        """`classroom` or `student` can be deleted while a request waits for `_write_lock`."""
        if classroom.code not in self.classrooms:
            raise UserError("class.errors.unknown", status=404)
        if student and student.id not in self.students:
            raise UserError("class.errors.unknown_student", status=404)

    def find_assistant_by_key(self, key: str) -> Assistant | None:
        digest = hash_secret(key)
        return next((item for item in self.assistants.values() if item.key_digest == digest), None)

    def find_student_by_token(self, secret: str) -> Student | None:
        token = self.credentials.find_token(secret)
        return self.students.get(token.student_id or "") if token else None

    def find_student(self, owner: Owner) -> Student | None:
        return self.students.get(owner.student_id or "")

    def has_owner(self, owner: Owner) -> bool:
        """Return False if the student or the class of `owner` was deleted."""
        if owner.student_id:
            return owner.student_id in self.students
        return owner.class_id in (None, *(classroom.id for classroom in self.classrooms.values()))

    def is_class_paused(self, owner: Owner) -> bool:
        student = self.find_student(owner)
        return bool(student and student.classroom.paused)

    async def _issue_token(self, student: Student, *rows: TableRow) -> str:
        """Store a new token in the same transaction as `rows`, and return its secret."""
        token = Token(hash_secret(secret := generate_secret()), student_id=student.id)
        await self._save_rows(*rows, _to_row(tables.tokens, token))
        self.credentials.index_tokens([token])
        return secret

    async def create_token(self, student: Student) -> str:
        async with self._write_lock:
            self._check_exists(student.classroom, student)
            return await self._issue_token(student)

    async def create_classroom(self, name: str, asks_number: bool) -> Classroom:
        async with self._write_lock:
            while (code := generate_code(6)) in self.classrooms:
                pass
            class_id = generate_id({classroom.id for classroom in self.classrooms.values()})
            classroom = Classroom(
                class_id, code, name, asks_number, joining=True, paused=False, created_at=time()
            )
            await self._save_rows(_to_row(tables.classes, classroom))
            self.classrooms[code] = classroom
            return classroom

    async def update_classroom(self, classroom: Classroom, changes: dict[str, Any]) -> None:
        async with self._write_lock:
            self._check_exists(classroom)
            await self._save_rows(_to_row(tables.classes, replace(classroom, **changes)))
            vars(classroom).update(changes)
        if changes.get("paused"):
            await self.sessions.pause_sessions(classroom.to_owner().contains)

    async def add_student(
        self, classroom: Classroom, name: str, number: str | None
    ) -> tuple[Student, str]:
        """Return the new student and their token."""
        async with self._write_lock:
            self._check_exists(classroom)
            if classroom.roster_only:
                raise UserError("roster.errors.roster_only", status=403)
            if not classroom.joining:
                raise UserError("class.errors.closed", status=403)
            if classroom.asks_number and not number:
                raise UserError("class.errors.number_needed", field="number")
            check_number_unused(classroom, number)
            entry = RosterEntry(name=name, number=number)
            (student,) = create_students(classroom, [entry], set(self.students))
            token = await self._issue_token(student, _to_row(tables.students, student))
            self._index_student(student)
            return student, token

    async def import_roster(
        self, classroom: Classroom, entries: Sequence[RosterEntry]
    ) -> list[Student]:
        """Add or update the student of each entry, in one transaction. Nobody is removed."""
        async with self._write_lock:
            self._check_exists(classroom)
            pairs = list(zip(entries, match_entries(classroom, entries), strict=True))
            new_entries = [entry for entry, match in pairs if not match]
            new_students = iter(create_students(classroom, new_entries, set(self.students)))
            updates = [
                (match or next(new_students), entry.model_dump(exclude_none=True))
                for entry, match in pairs
            ]
            await self._save_students(updates)
            return [student for student, _ in updates]

    async def update_student(self, student: Student, changes: dict[str, Any]) -> None:
        async with self._write_lock:
            self._check_exists(student.classroom, student)
            if changes.get("number") != student.number:
                check_number_unused(student.classroom, changes.get("number"), student.id)
            await self._save_students([(student, changes)])

    async def _save_students(self, updates: Sequence[tuple[Student, dict[str, Any]]]) -> None:
        await self._save_rows(
            *(_to_row(tables.students, replace(student, **changes)) for student, changes in updates)
        )
        for student, changes in updates:
            vars(student).update(changes)
            self._index_student(student)

    async def merge_students(self, student: Student, duplicate: Student) -> None:
        """Give `student` the work, better results and devices of `duplicate`, and delete it."""
        classroom = student.classroom
        async with self._write_lock:
            for record in (student, duplicate):
                self._check_exists(classroom, record)
            merged = {
                key: merge_progress(classroom, key, student.progress[key], progress)
                if key in student.progress
                else progress
                for key, progress in duplicate.progress.items()
            }
            extended = {
                number: assignment.replace_extension(student.id, extension)
                for number, assignment in classroom.assignments.items()
                if (extension := assignment.extensions.get(duplicate.id))
                and student.id not in assignment.extensions
            }

            def merge_rows(connection: Connection) -> None:
                rows = [_to_progress_row(student, *key, merged[key]) for key in merged]
                rows += [_to_assignment_row(classroom, item) for item in extended.values()]
                _upsert_rows(connection, rows)
                transfer_student_rows(connection, duplicate.id, student.id)

            # This comes first, because checkpoints of a deleted student are not written.
            self.sessions.transfer_sessions(duplicate.id, student.id)
            await self._database.write(merge_rows)
            student.progress |= merged
            classroom.assignments |= extended
            tokens = self.credentials.list_student_tokens(duplicate.id)
            self.credentials.index_tokens(replace(token, student_id=student.id) for token in tokens)
            del self.students[duplicate.id], classroom.students[duplicate.id]
        await self._erase_deleted_data()

    async def add_assistant(self, classroom: Classroom, name: str) -> tuple[Assistant, str]:
        """Return the new assistant and their key."""
        async with self._write_lock:
            self._check_exists(classroom)
            if len(classroom.assistants) >= MAX_ASSISTANTS:
                raise UserError("roster.errors.assistants", status=409, most=MAX_ASSISTANTS)
            key, assistant_id = generate_key(), generate_id(self.assistants)
            assistant = Assistant(classroom, assistant_id, name, hash_secret(key), time())
            await self._save_rows(_to_row(tables.assistants, assistant))
            self._index_assistant(assistant)
            return assistant, key

    async def remove_assistant(self, assistant: Assistant) -> None:
        """Revoke the assistant's key and, by cascade, sign out their browsers."""
        async with self._write_lock:
            await self._database.write(delete_row, tables.assistants, assistant.id)
            self.assistants.pop(assistant.id, None)
            assistant.classroom.assistants.pop(assistant.id, None)
        self.credentials.notify_revoked()

    async def add_assignment(self, classroom: Classroom, assignment: Assignment) -> Assignment:
        async with self._write_lock:
            self._check_exists(classroom)
            if (number := len(classroom.assignments) + 1) > MAX_ASSIGNMENTS:
                raise UserError("class.errors.handouts", status=409, most=MAX_ASSIGNMENTS)
            if upload_name := assignment.derived_upload_name:
                await self._database.write(record_upload_owner, upload_name, classroom.to_owner())
            numbered = assignment.model_copy(update={"number": number})
            return await self._save_assignment(classroom, numbered)

    async def update_assignment(
        self, classroom: Classroom, number: int, update: Callable[[Assignment], Assignment]
    ) -> Assignment:
        """`update` runs under the write lock, so concurrent edits do not overwrite each other."""
        async with self._write_lock:
            self._check_exists(classroom)
            updated = update(classroom.require_assignment(number))
            return await self._save_assignment(classroom, updated)

    async def _save_assignment(self, classroom: Classroom, assignment: Assignment) -> Assignment:
        assignment.check_times()
        await self._save_rows(_to_assignment_row(classroom, assignment))
        classroom.assignments[assignment.number] = assignment
        return assignment

    async def save_progress(
        self, student: Student, kind: ActivityKind, name: str, progress: Progress
    ) -> None:
        """Replace the student's progress for (`kind`, `name`). Durable on return."""
        async with self._write_lock:
            self._check_exists(student.classroom, student)
            progress = replace(progress, at=time())
            await self._save_rows(_to_progress_row(student, kind, name, progress))
            student.progress[kind, name] = progress

    async def list_stored_sessions(self, scope: Owner) -> list[Row[Any]]:
        """List the session rows whose owner is in `scope`, most recently saved first."""
        return await self._database.read(list_sessions, scope)

    async def remove_student(self, student: Student) -> None:
        """Delete the student with their rows, loaded sessions and uploads."""
        async with self._write_lock:
            self._check_exists(student.classroom, student)
            await self._delete_rows(student.to_owner())
            del self.students[student.id], student.classroom.students[student.id]
        await self.sessions.delete_sessions(student.to_owner().contains)
        await self._erase_deleted_data()

    async def delete_classroom(self, classroom: Classroom) -> None:
        """Delete the class with its rows, loaded sessions and uploads."""
        async with self._write_lock:
            self._check_exists(classroom)
            await self._delete_rows(classroom.to_owner())
            self._remove_from_indexes(classroom)
        await self.sessions.delete_sessions(classroom.to_owner().contains)
        await self._erase_deleted_data()

    async def _delete_rows(self, scope: Owner) -> None:
        inherited_uploads = await self._database.read(find_inherited_uploads, scope)
        await self._database.write(delete_owner, scope, inherited_uploads)

    async def _erase_deleted_data(self) -> None:
        """Finish a deletion outside its transaction. Also runs on startup, in case of a crash."""
        self.credentials.notify_revoked()
        for row in await self._database.read(load_rows, deleted_uploads):
            get_upload_path(self.data_dir, row["name"]).unlink(missing_ok=True)
            await self._database.write(delete_row, deleted_uploads, row["name"])
        await self._database.write(truncate_write_ahead_log)
