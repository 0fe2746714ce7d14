"""Parsing and validation of lesson files. Every error has a file name and a line number."""

import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ..data.tabular.decoding import decode_text
from ..schema.field_policy import FieldPolicy
from ..schema.fields import parse_model
from ..schema.network import ConvLayer, DenseLayer
from ..schema.paths import iter_paths
from ..schema.spec import PretrainingSpec, Spec
from ..text import LANGUAGES, Message, UserError
from ..training.resolved_spec import ResolvedSpec
from .lesson import FrontMatter, Lesson, Patch
from .lesson_text import LessonSyntaxError, LessonText, parse_lesson_text
from .questions import Question

MAX_FILE_BYTES = 300_000
_FRONT_MATTER_PATTERN = re.compile(r"\s*\+\+\+[ \t]*\n(.*?)^\+\+\+[ \t]*$", re.S | re.M)
_TABLE_PATTERN = re.compile(r"\s*\[+([\w. -]+)\]+\s*(#.*)?$")
_KEY_PATTERN = re.compile(r"\s*([\w.-]+)\s*=")


@dataclass(eq=False)
class LessonFileError(Exception):
    file: str
    line: int
    error: UserError

    def __reduce__(self) -> tuple[object, ...]:
        return LessonFileError, (self.file, self.line, self.error)

    def to_dict(self, language: str) -> dict[str, object]:
        return {"file": self.file, "line": self.line, "message": self.error.translate(language)}

    def translate(self, language: str = "en") -> str:
        return f"{self.file}:{self.line}: {self.error.translate(language)}"


@contextmanager
def _add_file_name(file_name: str) -> Iterator[None]:
    try:
        yield
    except LessonSyntaxError as syntax_error:
        raise LessonFileError(file_name, syntax_error.line, syntax_error.error) from None


def read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise LessonSyntaxError(
            1, UserError("lessons.file.unreadable", reason=error.strerror)
        ) from None


def decode_source(content: bytes) -> str:
    if len(content) > MAX_FILE_BYTES:
        raise LessonSyntaxError(
            1, UserError("lessons.file.large", kilobytes=MAX_FILE_BYTES // 1000)
        )
    try:
        text, _ = decode_text(content)
    except UserError:
        raise LessonSyntaxError(1, UserError("lessons.file.encoding")) from None
    return re.sub(r"\r\n?", "\n", text)


def find_field_line(source: str, field: str, text: str = "") -> int:
    """Return the front matter line whose key has the longest common prefix with the path `field`.

    If `text` is given, advance to the next line that contains it (for multiline lists).
    """
    front_match = _FRONT_MATTER_PATTERN.match(source)
    lines = source[: front_match.end() if front_match else 0].split("\n")
    field_keys = [segment for segment in field.split(".") if not segment.isdigit()]
    table: list[str] = []
    best = (0, 0, -1)
    for line_number, line in enumerate(lines, 1):
        if header := _TABLE_PATTERN.match(line):
            path = table = header[1].replace(" ", "").split(".")
        elif key := _KEY_PATTERN.match(line):
            path = table + key[1].split(".")
        else:
            continue
        prefix_length = next(n for n in range(len(path), -1, -1) if path[:n] == field_keys[:n])
        if prefix_length:
            best = max(best, (prefix_length, prefix_length == len(path), -line_number))
    first_line = -best[2]
    return next(
        (n for n, line in enumerate(lines, 1) if n >= first_line and text in line), first_line
    )


def _parse_front_matter(source: str) -> tuple[FrontMatter, str]:
    """Return the front matter and the Markdown body, padded to preserve line numbers."""
    front_match = _FRONT_MATTER_PATTERN.match(source)
    if not front_match:
        raise LessonSyntaxError(1, UserError("lessons.file.front"))
    try:
        document = tomllib.loads(
            "\n" * source.count("\n", 0, front_match.start(1)) + front_match[1]
        )
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        last_line = front_match[0].count("\n")
        line = last_line if isinstance(error, RecursionError) else min(error.lineno, last_line)
        raise LessonSyntaxError(line, UserError("lessons.file.toml", reason=str(error))) from None
    body = "\n" * front_match[0].count("\n") + source[front_match.end() :]
    return parse_model(FrontMatter, document), body


def _build_spec(base: Spec, patch: Patch, field: str, data_dir: Path | None) -> Spec:
    try:
        spec = base.apply_patch(patch)
        if data_dir:
            ResolvedSpec.from_spec(spec, data_dir).create_trainer()
    except UserError as error:
        error.field = ".".join(filter(None, [field, error.field]))
        raise
    return spec


_LAYER_FIELDS = DenseLayer().model_dump() | ConvLayer(type="conv").model_dump()
_CONTROL_PATHS = {
    "weights",
    *iter_paths(Spec().model_dump()),
    *iter_paths(_LAYER_FIELDS, "network.hidden.*."),
    *iter_paths(PretrainingSpec().model_dump(), "training.pretraining."),
}


def _check_controls(names: list[str], field: str) -> None:
    for name in names:
        if name not in _CONTROL_PATHS:
            raise UserError("lessons.file.free", field=field, text=name)


def _check_references(front_matter: FrontMatter, start: Spec, solution: Spec) -> None:
    for name, lesson_run in front_matter.runs.items():
        _check_controls(lesson_run.controls, f"runs.{name}.controls")
        for claim in lesson_run.claims:
            if claim.reference and claim.reference[0] not in front_matter.runs:
                field = f"runs.{name}.claims"
                raise UserError(
                    "lessons.file.run", field=field, name=claim.reference[0], text=claim.text
                )
    if not front_matter.goal:
        return
    for condition in front_matter.goal.needs:
        if condition.reference:
            raise UserError("lessons.file.plain_need", field="goal.needs", text=condition.text)
    _check_controls(front_matter.goal.free, "goal.free")
    for path in FieldPolicy.from_free(front_matter.goal.free).find_violations(start, solution):
        raise UserError("lessons.file.solution", field=f"goal.solution.{path}")


def _get_language_independent_key(question: Question | None) -> object:
    return question and (replace(question, accepted_texts=()), question.needs_marker)


def _check_translation(translation: LessonText, main_text: LessonText) -> None:
    if len(translation.steps) != len(main_text.steps):
        error = UserError("lessons.file.step_count", expected=len(main_text.steps))
        raise LessonSyntaxError(translation.steps[-1].line, error)
    for step, original in zip(translation.steps, main_text.steps, strict=True):
        structures = [
            (_get_language_independent_key(version.question), set(version.runs))
            for version in (step, original)
        ]
        if structures[0] != structures[1]:
            raise LessonSyntaxError(step.line, UserError("lessons.file.step_differs"))


def locate_error(source: str, error: UserError) -> LessonSyntaxError:
    values = error.message.values
    if error.message.key == "errors.invalid.extra_forbidden":
        error.message = Message("lessons.file.field")
    text = str(values.get("text") or values.get("name") or "")
    return LessonSyntaxError(find_field_line(source, error.field or "", text), error)


def parse_lesson(
    lesson_id: str,
    load_file: Callable[[str], bytes | None],
    image_urls: Mapping[str, str],
    data_dir: Path | None,
) -> Lesson:
    """Parse `name.md` and any `name.zh.md` or `name.en.md`. Raises `LessonFileError`.

    If `data_dir` is given, also build every network to validate it against its data.
    """

    def parse_text(markdown: str) -> LessonText:
        return parse_lesson_text(markdown, front_matter.runs, image_urls, bool(front_matter.goal))

    with _add_file_name(f"{lesson_id}.md"):
        if not re.fullmatch(r"[\w-]{1,48}", lesson_id):
            raise LessonSyntaxError(1, UserError("lessons.file.name"))
        source = decode_source(load_file(f"{lesson_id}.md") or b"")
        try:
            front_matter, body = _parse_front_matter(source)
            base = _build_spec(Spec(), front_matter.spec, "spec", data_dir)
            specs = {
                name: _build_spec(base, lesson_run.set, f"runs.{name}.set", data_dir)
                for name, lesson_run in front_matter.runs.items()
            }
            start = solution = base
            if goal := front_matter.goal:
                start = _build_spec(base, goal.start, "goal.start", data_dir)
                solution = _build_spec(start, goal.solution, "goal.solution", data_dir)
            _check_references(front_matter, start, solution)
        except UserError as error:
            raise locate_error(source, error) from None
        texts = {"": parse_text(body)}
    for language in LANGUAGES:
        with _add_file_name(file_name := f"{lesson_id}.{language}.md"):
            if (content := load_file(file_name)) is not None:
                texts[language] = parse_text(decode_source(content))
                _check_translation(texts[language], texts[""])
    return Lesson(lesson_id, front_matter, specs, start, solution, texts)


def read_lesson(path: Path, data_dir: Path | None = None) -> Lesson:
    """Like `parse_lesson`, for files on disk."""

    def load_file(name: str) -> bytes | None:
        is_main = name == f"{path.stem}.md"
        file_path = path if is_main else path.with_name(name)
        return read_file(file_path) if is_main or file_path.exists() else None

    return parse_lesson(path.stem, load_file, {}, data_dir)
