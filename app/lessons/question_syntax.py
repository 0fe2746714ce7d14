"""Parsing of a step's question: a list of checkboxes, a `question` block, or both."""

import tomllib

from ..schema.fields import parse_model
from ..text import Message, UserError
from .questions import Question, QuestionSettings


def parse_question_settings(source: str) -> QuestionSettings:
    try:
        return parse_model(QuestionSettings, tomllib.loads(source))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        reason = error.msg if isinstance(error, tomllib.TOMLDecodeError) else str(error)
        raise UserError("lessons.file.toml", reason=reason) from None
    except UserError as error:
        if error.message.key == "errors.invalid.extra_forbidden":
            error.message = Message("lessons.file.field")
        raise


def build_question(checked: list[bool], settings: QuestionSettings) -> Question:
    """`checked` has one element for each choice, and is empty if the step lists none."""
    if [bool(checked), settings.number is not None, settings.text is not None].count(True) != 1:
        raise UserError("lessons.file.question_kind")
    if settings.number is not None:
        return Question(
            "number", settings.points, number=settings.number, tolerance=settings.tolerance
        )
    if settings.text is not None:
        return Question("text", settings.points, accepted_texts=tuple(settings.text))
    correct_choices = tuple(index for index, is_checked in enumerate(checked) if is_checked)
    is_multiple = settings.multiple or len(correct_choices) > 1
    return Question(
        "multiple" if is_multiple else "choice", settings.points, len(checked), correct_choices
    )
