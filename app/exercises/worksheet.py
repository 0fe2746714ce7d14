"""A student's instance of an exercise: given values, entries, grades and solution."""

import secrets
from collections.abc import Generator
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ..text import UserError
from .definitions import EXERCISES, Exercise, Values
from .grading import EntryGrade, grade_entries, sample_given_values, solve_exercise

FORMAT_VERSION = 1


@dataclass
class Worksheet:
    """`earned` records whether each entry was correct when it was first submitted."""

    id: str
    student_id: str | None
    exercise: Exercise
    given: dict[str, float]
    entries: dict[str, float] = field(default_factory=dict)
    marks: dict[str, EntryGrade] = field(default_factory=dict)
    earned: dict[str, bool] = field(default_factory=dict)
    closed: bool = False
    handout: int | None = None  # The number of the assignment for which it was generated.
    # The first mistake in each entry, kept after a correction. It is "wrong" if not diagnosed.
    first_mistakes: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_exercise(
        cls, exercise: Exercise, student_id: str | None, handout: int | None = None
    ) -> Worksheet:
        """Create a worksheet with system randomness, so that its values cannot be predicted."""
        given = sample_given_values(exercise, secrets.SystemRandom())
        return cls(secrets.token_hex(16), student_id, exercise, given, handout=handout)

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> Worksheet:
        state = dict(row["document"])
        if state.pop("format") > FORMAT_VERSION:
            raise UserError("errors.checkpoint.newer")
        state["marks"] = {name: EntryGrade(**grade) for name, grade in state["marks"].items()}
        definition = state.pop("definition", None)
        exercise = Exercise.from_document(definition) if definition else EXERCISES[row["exercise"]]
        worksheet = cls(row["id"], row["student_id"], exercise, **state)
        worksheet._record_mistakes()  # A row from version 0.2.0 has only the latest grades.
        return worksheet

    def _record_mistakes(self) -> None:
        for name, grade in self.marks.items():
            if grade.result == "wrong" and grade.slip != "outdated":
                self.first_mistakes.setdefault(name, grade.slip or "wrong")

    def _get_state(self) -> dict[str, Any]:
        return {
            "given": self.given,
            "entries": self.entries,
            "marks": {name: asdict(grade) for name, grade in self.marks.items()},
            "earned": self.earned,
            "closed": self.closed,
            "handout": self.handout,
        }

    def to_row(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "student_id": self.student_id,
            "exercise": self.exercise.id,
            "document": {
                "format": FORMAT_VERSION,
                **self._get_state(),
                "first_mistakes": self.first_mistakes,
                # With a copy of a teacher's exercise, the worksheet outlives its deletion.
                "definition": self.exercise.to_document() if self.exercise.given else None,
            },
        }

    def get_earned(self, corrections_count: bool) -> dict[str, bool]:
        """Return whether each submitted entry earns its point."""
        return {
            name: was_correct or (corrections_count and self.marks[name].result != "wrong")
            for name, was_correct in self.earned.items()
        }

    def count_points(self, corrections_count: bool) -> int:
        return sum(self.get_earned(corrections_count).values())

    def submit_entries(self, entries: Values) -> bool:
        """Record and grade `entries`. Return whether any changed entry is wrong."""
        if self.closed:
            raise UserError("exercises.errors.closed", status=409)
        for name in entries:
            if name not in self.exercise.entries:
                allowed = ", ".join(self.exercise.entries)
                raise UserError("errors.invalid.literal_error", field="entries", expected=allowed)
        previous_entries, self.entries = self.entries, {**self.entries, **entries}
        grades = grade_entries(self.exercise, self.given, self.entries)
        for name, new_grade in grades.items():
            self.earned.setdefault(name, new_grade.result != "wrong")
            old_grade = self.marks.get(name)
            # An unchanged entry that depended on a corrected mistake is marked "outdated".
            if (
                old_grade
                and new_grade.result == "wrong"
                and previous_entries[name] == self.entries[name]
            ):
                grades[name] = (
                    old_grade
                    if old_grade.result == "wrong"
                    else replace(new_grade, slip="outdated")
                )
        self.marks = grades
        self._record_mistakes()
        changed = (name for name in entries if entries[name] != previous_entries.get(name))
        return any(grades[name].result == "wrong" for name in changed)

    def close(self) -> None:
        self.closed = True

    def to_public_dict(self, corrections_count: bool) -> dict[str, Any]:
        """Return the client's view. `answers` is None until the worksheet is closed."""
        solution = solve_exercise(self.exercise, self.given) if self.closed else None
        return {
            "id": self.id,
            "exercise": self.exercise.id,
            **self._get_state(),
            "earned": self.get_earned(corrections_count),
            "corrections_count": corrections_count,
            "points": self.count_points(corrections_count),
            "total": len(self.exercise.entries),
            "answers": solution and {name: solution[name] for name in self.exercise.entries},
        }


def grade_worksheet_row(
    row: dict[str, Any], entries: Values
) -> Generator[None, None, tuple[dict[str, Any], bool]]:
    """An incremental job, so that it never waits in the job queue behind a challenge's scoring."""
    yield
    worksheet = Worksheet.from_row(row)
    has_mistake = worksheet.submit_entries(entries)
    return worksheet.to_row(), has_mistake
