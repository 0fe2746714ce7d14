"""The topics of a course on multilayer networks, with the lessons and pages that show each."""

from collections.abc import Collection
from dataclasses import dataclass

from .lesson import Lesson

TOPIC_COUNT = 16
# Pages that show a topic, besides those on which its lessons run.
_OTHER_PAGES = {1: "workshop", 2: "workshop", 3: "workshop", 8: "experiments", 15: "images"}


@dataclass(frozen=True)
class Topic:
    number: int  # As in the `topics` of a lesson's front matter.
    lessons: list[Lesson]
    pages: set[str]


def list_topics(lessons: Collection[Lesson]) -> list[Topic]:
    """Return the topics that have at least one of `lessons`."""
    topics = []
    for number in range(1, TOPIC_COUNT + 1):
        matches = [lesson for lesson in lessons if number in lesson.front_matter.topics]
        pages: set[str] = {lesson.front_matter.page for lesson in matches}
        if number in _OTHER_PAGES:
            pages.add(_OTHER_PAGES[number])
        if matches:
            topics.append(Topic(number, matches, pages))
    return topics
