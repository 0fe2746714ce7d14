"""In-memory state of a class, its students and its assistants."""

from collections import Counter
from dataclasses import dataclass, field
from time import monotonic, time
from typing import Any, Literal

from ..store.ownership import Owner
from ..text import UserError
from .assignments import Assignment
from .tiles import STORED_VERSION, Tile

ActivityKind = Literal["lesson", "exercise", "challenge"]
MAX_STUDENTS = 1000
_PRESENCE_TIMEOUT_SECONDS = 20


@dataclass(frozen=True)
class Progress:
    """`done` of `total` steps of a lesson or points of an exercise. The field names are stored."""

    done: float = 0
    total: float = 0
    passed: bool = False
    misses: int = 0  # Consecutive failed attempts.
    detail: dict[str, Any] = field(default_factory=dict)  # The best entry of a challenge.
    at: float = 0.0  # Unix time of the last update.


@dataclass(eq=False)
class Classroom:
    id: str
    code: str
    name: str
    asks_number: bool
    joining: bool
    paused: bool
    created_at: float
    roster_only: bool = False
    students: dict[str, Student] = field(default_factory=dict)
    assistants: dict[str, Assistant] = field(default_factory=dict)
    assignments: dict[int, Assignment] = field(default_factory=dict)
    tiles: dict[str, Tile] = field(default_factory=dict, repr=False)  # Wall cache, by session id.

    def to_owner(self) -> Owner:
        return Owner(class_id=self.id)

    def require_unpaused(self) -> None:
        if self.paused:
            raise UserError("class.errors.paused", status=423)

    def invalidate_stored_tile(self, session_id: str) -> None:
        """A stored session can be loaded, changed and unloaded between two wall updates."""
        if session_id in self.tiles and self.tiles[session_id].version == STORED_VERSION:
            del self.tiles[session_id]

    def list_sections(self) -> list[str]:
        return sorted({student.section for student in self.students.values() if student.section})

    def list_students(self, section: str | None) -> list[Student]:
        return [item for item in self.students.values() if section in (None, item.section)]

    def list_graded_assignments(self, section: str | None) -> list[Assignment]:
        """List the gradebook's columns. A configuration without points has nothing to show."""
        return [
            assignment
            for assignment in self.assignments.values()
            if not assignment.withdrawn
            and (assignment.points or assignment.kind != "setup")
            and (section is None or assignment.is_for_section(section))
        ]

    def require_assignment(self, number: int) -> Assignment:
        if assignment := self.assignments.get(number):
            return assignment
        raise UserError("class.errors.unknown_handout", status=404)

    def to_invitation(self) -> dict[str, Any]:
        field_names = ("code", "name", "asks_number", "joining", "roster_only")
        return {name: getattr(self, name) for name in field_names}

    def to_summary(self, viewer: Student | None = None) -> dict[str, Any]:
        """A student as `viewer` gets only their own assignments, and no list of sections."""
        assignments = viewer.list_assignments() if viewer else self.assignments.values()
        summary = self.to_invitation() | {
            "paused": self.paused,
            "created_at": self.created_at,
            "size": len(self.students),
            "handouts": [
                assignment.to_summary(viewer.id if viewer else "") for assignment in assignments
            ],
        }
        return summary if viewer else summary | {"sections": self.list_sections()}

    def get_display_names(self) -> dict[str, str]:
        """Map student ids to names. Duplicate names get the seat number as a suffix."""
        name_counts = Counter(student.name for student in self.students.values())
        return {
            student.id: student.name
            + (f" #{student.seat}" if name_counts[student.name] > 1 else "")
            for student in self.students.values()
        }


@dataclass(eq=False)
class Student:
    classroom: Classroom = field(repr=False)
    id: str
    seat: int  # Position in joining order, from 1.
    name: str
    number: str | None
    return_code: str = field(repr=False)
    joined_at: float
    section: str | None = None
    progress: dict[tuple[ActivityKind, str], Progress] = field(default_factory=dict)
    # The most recently used session. None makes the dashboard look up the most recently saved.
    active_session_id: str | None = field(default=None, repr=False)
    last_seen_at: float | None = None

    @property
    def class_id(self) -> str:
        return self.classroom.id

    def list_assignments(self) -> list[Assignment]:
        now = time()
        assignments = self.classroom.assignments.values()
        return [
            assignment for assignment in assignments if assignment.is_visible(self.section, now)
        ]

    def require_assignment(self, number: int) -> Assignment:
        if (assignment := self.classroom.require_assignment(number)).is_visible(
            self.section, time()
        ):
            return assignment
        raise UserError("class.errors.unknown_handout", status=404)

    def find_assignment(self, kind: ActivityKind, name: str) -> Assignment | None:
        """Return the assignment that work on a lesson or an exercise counts toward.

        If it was assigned repeatedly, prefer one that accepts work, has points, and is newer.
        """
        return max(
            (item for item in self.list_assignments() if (item.kind, item.name) == (kind, name)),
            key=lambda item: (
                item.accepts_hand_in(self.id, time()),
                bool(item.points),
                item.number,
            ),
            default=None,
        )

    def to_profile(self) -> dict[str, Any]:
        field_names = ("id", "seat", "name", "number", "section", "return_code")
        return {name: getattr(self, name) for name in field_names}

    def to_owner(
        self, browser_id: str | None = None, assignment_number: int | None = None
    ) -> Owner:
        return Owner(self.class_id, self.id, browser_id, assignment_number)

    @property
    def is_present(self) -> bool:
        if self.last_seen_at is None:
            return False
        return monotonic() - self.last_seen_at < _PRESENCE_TIMEOUT_SECONDS


@dataclass(eq=False)
class Assistant:
    """May see and mark the work of one class, but not change or delete anything."""

    classroom: Classroom = field(repr=False)
    id: str
    name: str
    key_digest: str = field(repr=False)
    created_at: float

    @property
    def class_id(self) -> str:
        return self.classroom.id
