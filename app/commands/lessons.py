"""`check-lessons`: parse lesson files and verify their claims by training."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from threadpoolctl import threadpool_limits

from ..data.directory import get_default_data_dir
from ..lessons.catalog import get_custom_lesson_directory, get_main_file, list_lesson_files
from ..lessons.lesson_file import LessonFileError, decode_source, read_file, read_lesson
from ..lessons.verification import find_verification_errors
from ..text import UserError
from .train import DataDirOption

commands = typer.Typer()


def _find_lesson_errors(path: Path, seed_count: int, data_dir: Path) -> Iterator[LessonFileError]:
    try:
        lesson = read_lesson(path, data_dir)
    except LessonFileError as error:
        yield error
        return
    source = decode_source(read_file(path))
    yield from find_verification_errors(lesson, source, seed_count, data_dir)


@commands.command("check-lessons")
def check_lessons(
    files: Annotated[
        list[Path] | None,
        typer.Argument(exists=True, dir_okay=False, help="By default, lessons/ in the data dir."),
    ] = None,
    seeds: Annotated[int, typer.Option(min=0, max=1000, help="0 only reads the files.")] = 3,
    data_dir: DataDirOption = None,
) -> None:
    """Run lessons: their claims must hold, the start miss the goal, and the solution meet it."""
    threadpool_limits(1)
    data_dir = data_dir or get_default_data_dir()
    paths = dict.fromkeys(
        map(get_main_file, files or list_lesson_files(get_custom_lesson_directory(data_dir)))
    )
    if not paths:
        raise UserError("lessons.check.none", folder=str(get_custom_lesson_directory(data_dir)))
    all_passed = True
    for path in paths:
        messages = [error.translate() for error in _find_lesson_errors(path, seeds, data_dir)]
        typer.echo("\n".join(messages) or f"{path.name}: ok")
        all_passed = all_passed and not messages
    raise typer.Exit(0 if all_passed else 1)
