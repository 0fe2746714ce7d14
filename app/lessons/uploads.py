"""Lessons that a teacher uploads with their images. The files are stored in the database."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby
from pathlib import Path, PurePosixPath
from urllib.parse import quote
from weakref import WeakKeyDictionary

from ..store.database import Database
from ..store.materials import Stage, compute_digest, list_lesson_digests, load_lesson_files
from ..text import UserError
from .catalog import LessonCatalog, get_main_file, load_catalog
from .lesson import Lesson
from .lesson_file import LessonFileError, decode_source, parse_lesson
from .verification import find_verification_errors

MAX_UPLOAD_FILES = 50
MAX_UPLOAD_MEGABYTES = 20
MAX_FILE_NAME_LENGTH = 100
IMAGE_MEDIA_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".svg": "image/svg+xml",
}
# A lesson id cannot contain a dot, so a draft's id never equals that of a published lesson.
DRAFT_SUFFIX = ".draft"

type LessonFiles = Mapping[str, bytes]  # By file name.
type _ParsedLessons = dict[tuple[object, ...], Lesson | LessonFileError]

# Keyed by the files' digests, so that a change made by another server is never missed.
_parse_caches: WeakKeyDictionary[Database, _ParsedLessons] = WeakKeyDictionary()


def get_image_media_type(file_name: str) -> str | None:
    return IMAGE_MEDIA_TYPES.get(PurePosixPath(file_name).suffix.lower())


def get_lesson_id(files: LessonFiles) -> str:
    """Validate the file names of an upload, and return the stem of its main file."""
    for name in files:
        is_plain = name.isprintable() and not {"/", "\\"} & set(name)
        has_known_type = name.endswith(".md") or get_image_media_type(name)
        if not (is_plain and has_known_type and len(name) <= MAX_FILE_NAME_LENGTH):
            raise UserError(
                "materials.errors.file_type",
                name=name[:MAX_FILE_NAME_LENGTH],
                most=MAX_FILE_NAME_LENGTH,
                allowed=", ".join(IMAGE_MEDIA_TYPES),
            )
    main_files = {get_main_file(Path(name)) for name in files if name.endswith(".md")}
    if len(main_files) != 1 or (main_file := main_files.pop()).name not in files:
        raise UserError("materials.errors.one_lesson")
    return main_file.stem


def parse_upload(files: LessonFiles, data_dir: Path | None = None) -> Lesson | LessonFileError:
    image_urls = {
        name: f"api/lesson-images/{compute_digest(content)}/{quote(name)}"
        for name, content in files.items()
        if get_image_media_type(name)
    }
    try:
        return parse_lesson(get_lesson_id(files), files.get, image_urls, data_dir)
    except LessonFileError as error:
        return error.with_traceback(None)


def validate_upload(files: LessonFiles, data_dir: Path) -> LessonFileError | None:
    """A job: parse the files, and build each network on its data."""
    result = parse_upload(files, data_dir)
    return result if isinstance(result, LessonFileError) else None


def verify_upload(files: LessonFiles, data_dir: Path) -> list[LessonFileError]:
    """A job: train the lesson's runs and its goal with their own seeds."""
    lesson = parse_upload(files, data_dir)
    if isinstance(lesson, LessonFileError):
        return [lesson]
    source = decode_source(files[f"{lesson.id}.md"])
    return list(find_verification_errors(lesson, source, 1, data_dir))


async def load_uploads(database: Database) -> dict[tuple[str, Stage], Lesson | LessonFileError]:
    """Return every uploaded lesson by (id, stage). Only changed files are read and parsed."""
    cached = _parse_caches.get(database, {})
    current: _ParsedLessons = {}
    results = {}
    for key, rows in groupby(await database.read(list_lesson_digests), lambda row: row[:2]):
        versions = tuple(rows)
        if not (result := cached.get(versions)):
            if not (files := await database.read(load_lesson_files, *key)):
                continue  # Deleted since the digests were read.
            result = await asyncio.to_thread(parse_upload, files)
        results[key] = current[versions] = result
    _parse_caches[database] = current
    return results


async def load_full_catalog(database: Database, data_dir: Path) -> LessonCatalog:
    """An uploaded lesson overrides a file with the same id."""
    catalog = await asyncio.to_thread(load_catalog, data_dir)
    published, drafts = [], {}
    for (lesson_id, stage), result in (await load_uploads(database)).items():
        if stage == "published":
            published.append(result)
        elif isinstance(result, Lesson):
            drafts[lesson_id + DRAFT_SUFFIX] = replace(result, id=lesson_id + DRAFT_SUFFIX)
    results = [*catalog.lessons.values(), *catalog.errors, *published]
    return replace(LessonCatalog.from_results(results), drafts=drafts)
