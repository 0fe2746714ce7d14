"""What a teacher assigns to a class: a configuration, lesson, exercise, challenge or report."""

from datetime import datetime
from math import inf
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from ..schema.data import Data, NamedData
from ..schema.spec import Spec
from ..text import UserError
from .terms import Extension, ReportSettings, Terms


class ChallengeRules(BaseModel):
    """Limits and scoring of a challenge. `source` and `secret` are never sent to clients."""

    model_config = ConfigDict(frozen=True)

    locked: list[str]
    max_parameters: int
    max_epochs: int
    show_names: bool
    open: bool = True
    metric: Literal["accuracy", "squared_error"] = "accuracy"
    source: Data  # The teacher's data, including the holdout rows.
    secret: str  # Hexadecimal seed that selects the holdout set.


class Assignment(Terms):
    format: Literal[1] = 1
    number: int = 0
    kind: Literal["setup", "lesson", "exercise", "challenge", "report"]
    title: str = ""
    name: str | None = None  # The id of the lesson or exercise.
    spec: Spec | None = None
    rules: ChallengeRules | None = None
    sections: list[str] | None = None  # None sends it to the whole class.
    report: ReportSettings | None = None
    withdrawn: bool = False
    extensions: dict[str, Extension] = Field(default_factory=dict)  # By student id.

    def check_times(self) -> None:
        if self.opens_at and self.due_at and self.due_at <= self.opens_at:
            raise UserError("gradebook.errors.due_before_opening", field="due_at")

    def is_visible(self, section: str | None, now: float) -> bool:
        has_opened = not self.opens_at or self.opens_at.timestamp() <= now
        return has_opened and not self.withdrawn and self.is_for_section(section)

    def _get_due_at(self, student_id: str) -> datetime | None:
        extension = self.extensions.get(student_id)
        if self.due_at and extension and extension.due_at:
            return max(self.due_at, extension.due_at)
        return self.due_at

    def get_due_time(self, student_id: str) -> float:
        """Return the Unix time with the student's extension, or inf if there is no due time."""
        due_at = self._get_due_at(student_id)
        return due_at.timestamp() if due_at else inf

    def get_max_attempts(self, student_id: str) -> int | None:
        extension = self.extensions.get(student_id)
        return self.max_attempts and self.max_attempts + (
            extension.extra_attempts if extension else 0
        )

    def accepts_hand_in(self, student_id: str, arrived_at: float) -> bool:
        return self.late_penalty is not None or arrived_at <= self.get_due_time(student_id)

    def replace_extension(self, student_id: str, extension: Extension) -> Self:
        extensions = self.extensions | {student_id: extension}
        if extension == Extension():
            del extensions[student_id]
        return self.model_copy(update={"extensions": extensions})

    def is_for_section(self, section: str | None) -> bool:
        return self.sections is None or section in self.sections

    def get_sort_key(self, entry: dict[str, Any]) -> tuple[float, int]:
        """Sort a challenge's best entry first, and break ties by the lower parameter count."""
        assert self.rules
        sign = -1 if self.rules.metric == "accuracy" else 1
        return sign * entry["score"], entry["parameters"]

    @property
    def derived_upload_name(self) -> str | None:
        """The name of the upload, without the holdout rows, that was created for this challenge."""
        if self.spec and self.rules and self.spec.data != self.rules.source:
            return self.spec.data.name if isinstance(self.spec.data, NamedData) else None
        return None

    def to_summary(self, student_id: str = "") -> dict[str, Any]:
        """Return the fields that students may see, with the extension of `student_id` applied.

        `spec` is omitted, because it can be large.
        """
        rules = self.rules.model_dump(exclude={"source", "secret"}) if self.rules else {}
        due_at = self._get_due_at(student_id)
        return {
            **self.model_dump(exclude={"format", "spec", "rules", "extensions"}),
            **rules,
            "due_at": due_at and due_at.isoformat(),
            "max_attempts": self.get_max_attempts(student_id),
        }
