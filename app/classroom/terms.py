"""The terms on which an assignment is set: points, times, late rule, attempts and extensions."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, Field, PlainSerializer

from ..schema.fields import StrictModel
from ..text import UserError

MAX_POINTS = 10_000
MAX_ATTEMPTS = 1000
_YEARS = range(2000, 2200)


def _convert_to_utc(value: datetime) -> datetime:
    if value.year not in _YEARS:
        raise UserError("gradebook.errors.year", first=str(_YEARS[0]), last=str(_YEARS[-1]))
    return value.astimezone(UTC)


def _reject_nul(text: str) -> str:
    if "\0" in text:
        raise UserError("errors.server.unstorable")
    return text


Timestamp = Annotated[
    AwareDatetime,
    Field(strict=False),
    AfterValidator(_convert_to_utc),
    PlainSerializer(lambda value: value.isoformat(), return_type=str),
]
Paragraphs = Annotated[str, Field(max_length=10_000), AfterValidator(_reject_nul)]


class Terms(StrictModel):
    instructions: Paragraphs = ""
    points: Annotated[float, Field(gt=0, le=MAX_POINTS)] | None = None
    """Null means that the assignment does not count toward the total."""
    opens_at: Timestamp | None = None
    """ISO 8601 with a time zone. Students do not see the assignment before this time."""
    due_at: Timestamp | None = None
    late_penalty: Annotated[float, Field(ge=0, le=100)] | None = None
    """The percentage of a mark lost for each started day after `due_at`. Null rejects late work."""
    max_attempts: Annotated[int, Field(ge=1, le=MAX_ATTEMPTS)] | None = None
    corrections_count: bool = False
    """For an exercise: whether a corrected entry earns its point."""
    full_marks_at: float = Field(1, ge=0.01, le=1)
    """The score, such as a challenge's accuracy, that earns all the points."""


class Extension(StrictModel):
    due_at: Timestamp | None = None
    """Applies if it is later than the assignment's `due_at`."""
    extra_attempts: int = Field(0, ge=0, le=MAX_ATTEMPTS)


class ReportSettings(StrictModel):
    min_figures: int = Field(0, ge=0, le=20)
    """The least number of runs and experiments that a report must include."""
