"""The lesson model: language-independent front matter, and text for each language."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, PlainValidator

from ..schema.fields import StrictModel
from ..schema.spec import Spec
from .lesson_text import LessonText
from .measures import Condition, validate_measure_name
from .questions import Points, Question

MAX_LESSON_EPOCHS = 100_000

Epochs = Annotated[int, Field(ge=0, le=MAX_LESSON_EPOCHS)]
Conditions = list[Annotated[Condition, PlainValidator(Condition.from_text)]]
Patch = dict[str, Any]


class LessonRun(StrictModel):
    """A training run that the lesson text offers as a button."""

    set: Patch = Field({})
    """A merge patch of the lesson's spec."""
    epochs: Epochs = 0
    claims: Conditions = Field([])
    """Conditions that the text claims to hold after training."""
    report: list[Annotated[str, AfterValidator(validate_measure_name)]] | None = None
    """The measures to show beside the button. By default, those of the claims."""
    controls: list[str] = Field([])
    """Fields that the student can change in a step that offers this run, named as in `free`."""
    open: (
        Literal[
            "backprop",
            "gradients",
            "hidden",
            "landscape",
            "bayes",
            "metrics",
            "sliding-filter",
            "filter-gradient",
            "deconvolution",
            "occlusion",
        ]
        | None
    ) = None
    """A tab of the drawer, or of the Images page, to open."""
    preview: bool = True
    """Whether a step that starts with this run shows it untrained during the prediction."""

    @property
    def reported_measures(self) -> list[str]:
        claimed = dict.fromkeys(claim.measure for claim in self.claims)
        return list(claimed) if self.report is None else self.report


class LessonGoal(StrictModel):
    start: Patch = Field({})
    """A merge patch of the lesson's spec."""
    free: list[str]
    """The fields that the student may change, with `*` for any layer, and `weights` for manual
    weight edits. The seed is always free."""
    needs: Conditions = Field(min_length=1)
    epochs: Epochs
    """The number of epochs in one attempt."""
    race: bool = False
    """If true, losses and accuracies are checked within `epochs`, not at the current epoch."""
    solution: Patch
    """A merge patch of `start` that meets the goal. It is never sent to students."""
    points: Points = 1


class FrontMatter(StrictModel):
    """A lesson file's front matter."""

    format: Literal[1] = 1
    order: int = 1000
    """The sort key in the course. Ties are sorted by file name."""
    minutes: Annotated[int, Field(ge=1, le=600)] | None = None
    topics: list[int] = Field([])
    notation: bool = False
    """Whether the symbols z, a, y, η and ^{[l]} in formulas follow the notation switch."""
    page: Literal["playground", "images", "detection"] = "playground"
    spec: Patch = Field({})
    runs: dict[str, LessonRun] = Field({}, max_length=40)
    goal: LessonGoal | None = None
    """A lesson without a goal is a quiz."""
    restricted: bool | None = None
    """Whether only students who have it assigned can open it, and get the answer key only after
    the due time. By default, true for a quiz."""


@dataclass(frozen=True)
class Lesson:
    id: str
    front_matter: FrontMatter
    specs: Mapping[str, Spec]  # By run name.
    start: Spec  # Without a goal, this and `solution` are the base spec.
    solution: Spec
    texts: Mapping[str, LessonText]  # By language. The key "" is for the main file.

    def get_text(self, language: str) -> LessonText:
        return self.texts.get(language) or self.texts[""]

    def get_title(self, language: str) -> str:
        return self.get_text(language).title

    @property
    def step_count(self) -> int:
        """The number of steps, including any final goal step."""
        return len(self.texts[""].steps)

    @property
    def is_restricted(self) -> bool:
        restricted = self.front_matter.restricted
        return not self.front_matter.goal if restricted is None else restricted

    @cached_property
    def questions(self) -> dict[int, Question]:
        """The questions by step index. A text question accepts the answers of every language."""
        return {
            index: replace(
                step.question,
                accepted_texts=tuple(
                    accepted
                    for text in self.texts.values()
                    if (translated := text.steps[index].question)
                    for accepted in translated.accepted_texts
                ),
            )
            for index, step in enumerate(self.texts[""].steps)
            if step.question
        }
