"""Challenge submissions and their ranking. Only each student's best entry is stored."""

import asyncio
from typing import Any
from weakref import WeakValueDictionary

from .assignments import Assignment
from .challenge_scoring import score_hand_in
from .hand_ins import PendingWork, Score
from .roster import Classroom, Progress, Student
from .service import ClassroomService

# By student id. Several entries of one student can finish scoring at the same time.
_entry_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


def _get_best_entry(student: Student, challenge: Assignment) -> dict[str, Any] | None:
    progress = student.progress.get(("challenge", str(challenge.number)))
    return progress.detail if progress else None


async def score_entry(service: ClassroomService, work: PendingWork) -> Score:
    """Score a challenge's hand-in in a job, and keep the student's best entry for the ranking."""
    student, challenge = work.student, work.assignment
    entry = await service.jobs.run_job(
        score_hand_in, challenge, work.payload["epochs"], work.attachment, service.data_dir
    )
    fraction = entry.pop("fraction")
    best = entry = entry | {"at": work.arrived_at}
    async with _entry_locks.setdefault(student.id, asyncio.Lock()):
        previous = _get_best_entry(student, challenge)
        if previous and challenge.get_sort_key(previous) <= challenge.get_sort_key(entry):
            best = previous
        progress = Progress(detail=best | {"tries": previous["tries"] + 1 if previous else 1})
        await service.save_progress(student, "challenge", str(challenge.number), progress)
    result = {key: entry[key] for key in ("score", "parameters", "epochs", "diverged")}
    return Score(fraction, result | {"best": best is entry})


def rank_entries(
    classroom: Classroom, challenge: Assignment
) -> list[tuple[int, Student, dict[str, Any]]]:
    """Return (rank, student, entry) tuples. Tied entries share a rank, in submission order."""
    entries = [
        (student, entry)
        for student in classroom.students.values()
        if (entry := _get_best_entry(student, challenge))
    ]
    entries.sort(key=lambda pair: (challenge.get_sort_key(pair[1]), pair[1]["at"]))
    ranks: dict[tuple[float, int], int] = {}
    return [
        (ranks.setdefault(challenge.get_sort_key(entry), position), student, entry)
        for position, (student, entry) in enumerate(entries, 1)
    ]


def build_leaderboard(
    classroom: Classroom, challenge: Assignment, viewer: Student | None, include_designs: bool
) -> list[dict[str, Any]]:
    """`show_names` applies to the teacher too, because the teacher's screen is projected."""
    assert challenge.rules
    display_names = classroom.get_display_names()
    keys = ["score", "parameters", "epochs", "tries", *(["design"] if include_designs else [])]
    return [
        {
            "rank": rank,
            "name": display_names[student.id] if challenge.rules.show_names else None,
            "you": student is viewer,
            **{key: entry[key] for key in keys},
        }
        for rank, student, entry in rank_entries(classroom, challenge)
    ]
