"""The answer key of a lesson step's question, and the grading of an answer."""

import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import Field

from ..schema.fields import StrictModel

MAX_TEXT_LENGTH = 4000

# A choice index, several choice indices, a number or a text.
type Answer = int | list[int] | float | str
Points = Annotated[float, Field(ge=0, le=1000)]


class QuestionSettings(StrictModel):
    """The TOML in a step's `question` block."""

    points: Points = 1
    multiple: bool = False
    """Shows checkboxes although only one choice is correct."""
    number: float | None = None
    tolerance: float = Field(0, ge=0)
    """The largest accepted absolute difference from `number`."""
    text: list[Annotated[str, Field(min_length=1)]] | None = None
    """The accepted answers. With none, a person marks the answer."""


def normalize_text(text: str) -> str:
    """Ignore case, character width, white space and a final full stop."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".。")


@dataclass(frozen=True)
class Question:
    kind: Literal["choice", "multiple", "number", "text"]
    points: float
    choice_count: int = 0
    correct_choices: tuple[int, ...] = ()
    number: float = 0
    tolerance: float = 0
    accepted_texts: tuple[str, ...] = ()

    @property
    def needs_marker(self) -> bool:
        return self.kind == "text" and not self.accepted_texts

    def is_valid_answer(self, answer: Answer) -> bool:
        if self.kind == "number":
            return isinstance(answer, int | float)
        if self.kind == "text":
            return isinstance(answer, str) and bool(answer.strip())
        if self.kind == "choice":
            return isinstance(answer, int) and 0 <= answer < self.choice_count
        return (
            isinstance(answer, list)
            and bool(answer)
            and len(set(answer) & set(range(self.choice_count))) == len(answer)
        )

    def grade_answer(self, answer: Answer) -> bool | None:
        """Return whether a valid `answer` is correct, or None if a person marks it."""
        if self.needs_marker:
            return None
        if isinstance(answer, str):
            return normalize_text(answer) in map(normalize_text, self.accepted_texts)
        if isinstance(answer, list):
            return set(answer) == set(self.correct_choices)
        if self.kind == "choice":
            return answer in self.correct_choices
        # In binary floating point, 0.26 - 0.25 exceeds 0.01.
        actual, expected, tolerance = (
            Decimal(str(value)) for value in (answer, self.number, self.tolerance)
        )
        return abs(actual - expected) <= tolerance

    def get_correct_answer(self) -> Answer | None:
        if self.kind == "choice":
            return self.correct_choices[0]
        if self.kind == "multiple":
            return list(self.correct_choices)
        return self.number if self.kind == "number" else next(iter(self.accepted_texts), None)
