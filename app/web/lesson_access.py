"""Dependencies that load the lessons which the caller may open."""

from dataclasses import replace
from typing import Annotated

from fastapi import Depends

from ..classroom.identity import Identity
from ..lessons.catalog import LessonCatalog
from ..lessons.lesson import Lesson
from ..lessons.uploads import load_full_catalog
from .dependencies import IdentityDep, ServicesDep


def _can_open_lesson(identity: Identity, lesson: Lesson) -> bool:
    if identity.is_teacher or not lesson.is_restricted:
        return True
    if identity.assistant and any(
        (assignment.kind, assignment.name) == ("lesson", lesson.id)
        for assignment in identity.assistant.classroom.assignments.values()
    ):
        return True
    return bool(identity.student and identity.student.find_assignment("lesson", lesson.id))


async def _load_catalog(services: ServicesDep, identity: IdentityDep) -> LessonCatalog:
    catalog = await load_full_catalog(services.database, services.data_dir)
    return replace(
        catalog,
        lessons={
            lesson.id: lesson
            for lesson in catalog.lessons.values()
            if _can_open_lesson(identity, lesson)
        },
        drafts=catalog.drafts if identity.is_teacher else {},
    )


LessonCatalogDep = Annotated[LessonCatalog, Depends(_load_catalog)]


async def _get_lesson(catalog: LessonCatalogDep, lesson_id: str) -> Lesson:
    return catalog.drafts.get(lesson_id) or catalog.get_lesson(lesson_id)


LessonDep = Annotated[Lesson, Depends(_get_lesson)]
