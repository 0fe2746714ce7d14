"""The teacher's view of a class. It neither loads sessions nor resets their idle timers."""

from collections.abc import Iterable, Mapping
from itertools import batched
from time import time
from typing import Any

from .roster import Classroom, Progress, Student
from .service import ClassroomService
from .tiles import STORED_VERSION, Tile, build_stored_tiles, build_tile_if_changed

STUCK_MIN_FAILURES = 3
# Failed attempts older than this no longer mark a student as stuck.
_FAILURE_EXPIRY_SECONDS = 300
_CHECKPOINT_BATCH_SIZE = 25


async def fetch_tiles(
    service: ClassroomService, session_ids: Iterable[str], cached_tiles: Mapping[str, Tile]
) -> dict[str, Tile]:
    """Return a tile for each existing session, reusing those in `cached_tiles` that are current."""
    sessions = service.sessions
    tiles: dict[str, Tile] = {}
    cached_versions: dict[str, object] = {}
    unloaded_ids = []
    for session_id in session_ids:
        tile, is_loaded = cached_tiles.get(session_id), sessions.is_loaded(session_id)
        if is_loaded:
            cached_versions[session_id] = tile and tile.version
        if tile and (is_loaded or tile.version == STORED_VERSION):
            tiles[session_id] = tile
        elif not is_loaded:
            unloaded_ids.append(session_id)
    tiles |= await sessions.read_loaded_sessions(build_tile_if_changed, cached_versions)
    for batch in batched(unloaded_ids, _CHECKPOINT_BATCH_SIZE, strict=False):
        checkpoints = {
            session_id: checkpoint
            for session_id in batch
            if (checkpoint := await sessions.load_checkpoint(session_id))
        }
        if checkpoints:
            tiles |= await service.jobs.run_incremental_job(
                build_stored_tiles, checkpoints, service.data_dir
            )
    return tiles


async def refresh_tiles(service: ClassroomService, classroom: Classroom) -> None:
    """Update `classroom.tiles` to hold the active session of each student."""
    students = classroom.students.values()
    if any(not student.active_session_id for student in students):
        for row in await service.list_stored_sessions(classroom.to_owner()):
            if student := classroom.students.get(row.student_id):
                student.active_session_id = student.active_session_id or row.id
    students_by_session = {
        student.active_session_id: student for student in students if student.active_session_id
    }
    classroom.tiles = await fetch_tiles(service, students_by_session, classroom.tiles)
    for session_id in students_by_session.keys() - classroom.tiles.keys():
        if students_by_session[session_id].active_session_id == session_id:
            students_by_session[session_id].active_session_id = None


def list_progress(student: Student) -> list[dict[str, Any]]:
    """List the student's progress in lessons and exercises, most recently updated last."""
    return [
        {"kind": kind, "name": name}
        | {key: getattr(progress, key) for key in ("done", "total", "passed", "misses")}
        for (kind, name), progress in sorted(student.progress.items(), key=lambda item: item[1].at)
        if kind != "challenge"
    ]


def _detect_problem(run_summary: dict[str, Any] | None, student: Student) -> str | None:
    if not student.is_present:
        return None
    if run_summary and run_summary["state"] == "diverged":
        return "diverged"
    latest = max(student.progress.values(), key=lambda progress: progress.at, default=Progress())
    is_failing = (
        not latest.passed
        and latest.misses >= STUCK_MIN_FAILURES
        and time() < latest.at + _FAILURE_EXPIRY_SECONDS
    )
    return "stuck" if is_failing or (run_summary and run_summary["stuck"]) else None


def build_roster(classroom: Classroom, include_return_codes: bool) -> list[dict[str, Any]]:
    """A return code signs in as the student, so only the teacher may see it."""
    display_names, entries = classroom.get_display_names(), []
    for student in classroom.students.values():
        tile = classroom.tiles.get(student.active_session_id or "")
        run_summary = tile.summary if tile else None
        entries.append(
            {
                **student.to_profile(),
                "label": display_names[student.id],
                "return_code": student.return_code if include_return_codes else None,
                "present": student.is_present,
                "run": run_summary,
                "progress": list_progress(student),
                "trouble": _detect_problem(run_summary, student),
            }
        )
    return entries
