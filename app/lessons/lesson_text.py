"""Conversion of a lesson's Markdown to a title, a summary and HTML steps."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import unquote

from ..text import UserError
from .markup import FORMULA_DISPLAYS, get_markdown_parser, render_mathml
from .question_syntax import build_question, parse_question_settings
from .questions import Question, QuestionSettings

if TYPE_CHECKING:
    from markdown_it.token import Token

Tokens = Sequence["Token"]
_CHECKBOX_PATTERN = re.compile(r"\[([ xX])\] +")
_CHINESE_PATTERN = re.compile(r"[\u3000-\u9fff\uff00-\uffef]")
_MIXED_SCRIPT_PATTERN = re.compile(r"[!-~][\u4e00-\u9fff]|[\u4e00-\u9fff][!-~]")


class LessonSyntaxError(Exception):
    """An error at a line of a lesson file."""

    def __init__(self, line: int, error: UserError) -> None:
        self.line, self.error = line, error


@dataclass(frozen=True)
class LessonStep:
    """One lesson step. `lead`, `choices`, `task` and `why` are HTML, in display order."""

    title: str
    lead: str
    choices: list[str]
    question: Question | None
    task: str
    why: str
    runs: list[str]
    line: int


@dataclass(frozen=True)
class LessonText:
    title: str
    summary: str
    steps: list[LessonStep]


def _get_line_number(token: Token) -> int:
    return token.map[0] + 1 if token.map else 1


def _create_syntax_error(token: Token, key: str, **values: str) -> LessonSyntaxError:
    return LessonSyntaxError(
        _get_line_number(token), UserError(f"lessons.file.{key}", field=None, status=422, **values)
    )


def _render_html(tokens: Tokens) -> str:
    return str(get_markdown_parser().renderer.render(tokens, get_markdown_parser().options, {}))


def _split_tokens(tokens: Tokens, is_boundary: Callable[[Token], bool]) -> list[Tokens]:
    """Split `tokens` before each top-level token for which `is_boundary` is true."""
    indices = [
        index for index, token in enumerate(tokens) if token.level == 0 and is_boundary(token)
    ]
    return [
        tokens[start:end] for start, end in zip([0, *indices], [*indices, len(tokens)], strict=True)
    ]


def _transform_inline_tokens(
    block: Token, run_names: Collection[str], image_urls: Mapping[str, str]
) -> None:
    """Convert formulas to MathML and `run:` links to buttons. Record run names in `block.meta`."""
    children, line, in_button = block.children or [], _get_line_number(block), False
    for index, token in enumerate(children):
        token.map = [line - 1, line]
        href = str(token.attrs.get("href", ""))
        if token.type in ("softbreak", "hardbreak"):
            line += 1
            # In Chinese text, a soft break renders as a space only next to Latin text or a formula.
            adjacent_characters = children[index - 1].content[-1:] + children[index + 1].content[:1]
            if (
                token.type == "softbreak"
                and _CHINESE_PATTERN.search(adjacent_characters)
                and not _MIXED_SCRIPT_PATTERN.match(adjacent_characters)
            ):
                token.type = "text"
        elif token.type in FORMULA_DISPLAYS:
            try:
                markup = render_mathml(token.content, FORMULA_DISPLAYS[token.type])
            except ValueError:
                raise _create_syntax_error(token, "formula", text=token.content) from None
            line += token.content.count("\n")
            token.type, token.content = "html_inline", markup
        elif token.type == "image" and not str(token.attrs["src"]).startswith("data:"):
            # An upload has no directories, so only the last segment of the path is compared.
            file_name = re.split(r"[/\\]", unquote(str(token.attrs["src"])))[-1]
            if file_name not in image_urls:
                raise _create_syntax_error(token, "picture", name=file_name)
            token.attrs["src"] = image_urls[file_name]
        elif href.startswith("run:"):
            if (name := href.removeprefix("run:")) not in run_names:
                raise _create_syntax_error(token, "run", name=name)
            token.tag, token.attrs, in_button = "button", {"type": "button", "data-run": name}, True
            block.meta.setdefault("runs", []).append(name)
        elif token.type == "link_close" and in_button:
            token.tag, in_button = "button", False


def _is_choice(tokens: Tokens, index: int) -> bool:
    """Return whether `tokens[index]` opens a list item that starts with a checkbox."""
    return tokens[index].type == "list_item_open" and bool(
        _CHECKBOX_PATTERN.match(tokens[index + 2].content)
    )


def _parse_choices(block: Tokens) -> tuple[list[str], list[bool]]:
    """Return the HTML of each choice, and whether it is checked."""
    items = [token for token in block if token.type == "inline"]
    checkboxes = [_CHECKBOX_PATTERN.match(item.content) for item in items]
    checked = [checkbox[1] != " " for checkbox in checkboxes if checkbox]
    if len(items) < 2 or not all(checkboxes) or not any(checked):
        raise _create_syntax_error(block[0], "choices")
    return [_CHECKBOX_PATTERN.sub("", _render_html([item]), count=1) for item in items], checked


def _is_choice_list(block: Tokens) -> bool:
    return len(block) > 3 and _is_choice(block, 1)


def _is_question_fence(token: Token) -> bool:
    return token.type == "fence" and token.info.strip() == "question"


def _parse_question(blocks: Sequence[Tokens]) -> tuple[list[str], Question | None]:
    """`blocks` are a step's choice lists and `question` blocks."""
    lists = [block for block in blocks if _is_choice_list(block)]
    fences = [block for block in blocks if not _is_choice_list(block)]
    for surplus in lists[1:] + fences[1:]:
        raise _create_syntax_error(surplus[0], "one_question")
    if not blocks:
        return [], None
    choices, checked = _parse_choices(lists[0]) if lists else ([], [])
    try:
        settings = parse_question_settings(fences[0][0].content) if fences else QuestionSettings()
        return choices, build_question(checked, settings)
    except UserError as error:
        raise LessonSyntaxError(_get_line_number(fences[0][0]), error) from None


def _parse_step(tokens: Tokens) -> LessonStep:
    body, *explanations = _split_tokens(tokens[3:], lambda token: token.type == "hr")
    blocks = [block for block in _split_tokens(body, lambda token: token.nesting >= 0) if block]
    question_indices = [
        index
        for index, block in enumerate(blocks)
        if _is_choice_list(block) or _is_question_fence(block[0])
    ]
    choices, question = _parse_question([blocks[index] for index in question_indices])
    question_index = question_indices[0] if question_indices else len(blocks)
    task_blocks = [
        block
        for index, block in enumerate(blocks)
        if index > question_index and index not in question_indices
    ]
    return LessonStep(
        title=tokens[1].content,
        lead="".join(map(_render_html, blocks[:question_index])),
        choices=choices,
        question=question,
        task="".join(map(_render_html, task_blocks)),
        why=_render_html([token for section in explanations for token in section][1:]),
        runs=[name for token in body for name in token.meta.get("runs", [])],
        line=_get_line_number(tokens[0]),
    )


def parse_lesson_text(
    source: str,
    run_names: Collection[str],
    image_urls: Mapping[str, str] = {},
    has_goal: bool = True,
) -> LessonText:
    """Parse a lesson's Markdown. `run_names` are the valid targets of `run:` links."""
    tokens = get_markdown_parser().parse(source)
    if not tokens or tokens[0].tag != "h1" or not tokens[1].content:
        raise LessonSyntaxError(
            _get_line_number(tokens[0]) if tokens else 1, UserError("lessons.file.title")
        )
    for token in tokens:
        _transform_inline_tokens(token, run_names, image_urls)
    head, *sections = _split_tokens(
        tokens, lambda token: token.type == "heading_open" and token.tag == "h2"
    )
    if not sections:
        raise _create_syntax_error(tokens[0], "steps")
    steps = list(map(_parse_step, sections))
    # A misplaced `question` block would be rendered as code, and so show its key.
    for section, step in zip([head, *sections], [None, *steps], strict=True):
        html = step.lead + step.task + step.why if step else _render_html(section)
        if '<code class="language-question">' in html:
            fence = [token for token in section if token.type == "fence"][-1]
            raise _create_syntax_error(fence, "question_position")
    if has_goal and steps[-1].question:
        raise _create_syntax_error(sections[-1][0], "goal_last")
    return LessonText(tokens[1].content, _render_html(head[3:]), steps)
