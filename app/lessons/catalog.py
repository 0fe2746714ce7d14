"""The catalog of bundled lessons and teachers' custom lessons."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from ..text import LANGUAGES, UserError
from .lesson import Lesson
from .lesson_file import LessonFileError, read_lesson

BUNDLED_DIRECTORY = Path(__file__).with_name("content")
MAX_FILES = 1000
_TRANSLATION_SUFFIXES = tuple(f".{language}.md" for language in LANGUAGES)


@dataclass(frozen=True)
class LessonCatalog:
    lessons: dict[str, Lesson]  # By id, in course order.
    errors: list[LessonFileError]
    drafts: dict[str, Lesson] = field(default_factory=dict)  # Only the teacher opens them.

    @classmethod
    def from_results(cls, results: Sequence[Lesson | LessonFileError]) -> LessonCatalog:
        """A later lesson overrides an earlier one with the same id."""
        lessons = {result.id: result for result in results if isinstance(result, Lesson)}
        sorted_lessons = sorted(
            lessons.values(), key=lambda lesson: (lesson.front_matter.order, lesson.id)
        )
        return cls(
            {lesson.id: lesson for lesson in sorted_lessons},
            [result for result in results if isinstance(result, LessonFileError)],
        )

    def get_lesson(self, lesson_id: str) -> Lesson:
        if lesson_id not in self.lessons:
            raise UserError("lessons.errors.unknown", status=404)
        return self.lessons[lesson_id]


def get_custom_lesson_directory(data_dir: Path) -> Path:
    return data_dir / "lessons"


def list_lesson_files(directory: Path) -> list[Path]:
    """List Markdown files, except editors' temporary files (prefix "." or "~")."""
    return sorted(directory.glob("[!.~]*.md"))[:MAX_FILES]


def get_main_file(path: Path) -> Path:
    return (
        path.with_name(path.name[:-6] + ".md")
        if path.name.endswith(_TRANSLATION_SUFFIXES)
        else path
    )


@lru_cache(2 * MAX_FILES)
def _read_lesson_cached(
    path: Path, data_dir: Path | None, file_versions: object
) -> Lesson | LessonFileError:
    """`file_versions` is only a cache key: it changes when a lesson's files are modified."""
    try:
        return read_lesson(path, data_dir)
    except LessonFileError as error:
        return error.with_traceback(None)


def _read_directory(directory: Path, data_dir: Path | None) -> list[Lesson | LessonFileError]:
    groups: dict[Path, dict[str, tuple[int, int]]] = {}
    for path in list_lesson_files(directory):
        with suppress(FileNotFoundError):  # An editor may be replacing the file.
            file_stat = path.stat()
            groups.setdefault(get_main_file(path), {})[path.name] = (
                file_stat.st_mtime_ns,
                file_stat.st_size,
            )
    return [
        _read_lesson_cached(path, data_dir, tuple(file_versions.items()))
        if path.name in file_versions
        else LessonFileError(
            next(iter(file_versions)), 1, UserError("lessons.file.orphan", name=path.name)
        )
        for path, file_versions in groups.items()
    ]


def load_catalog(data_dir: Path) -> LessonCatalog:
    """Load the current files. A custom lesson overrides a bundled lesson with the same id."""
    return LessonCatalog.from_results(
        _read_directory(BUNDLED_DIRECTORY, None)
        + _read_directory(get_custom_lesson_directory(data_dir), data_dir)
    )
