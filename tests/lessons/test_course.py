"""Runs every bundled lesson."""

import re

import pytest

from backprop_playground.exercises.definitions import EXERCISES
from backprop_playground.lessons.catalog import BUNDLED_DIRECTORY, load_catalog
from backprop_playground.lessons.lesson_file import read_lesson
from backprop_playground.lessons.verification import verify_lesson

LESSON_FILES = [
    path for path in sorted(BUNDLED_DIRECTORY.glob("*.md")) if not path.name.endswith(".zh.md")
]
parametrize_lessons = pytest.mark.parametrize("path", LESSON_FILES, ids=lambda path: path.stem)


def test_catalog_covers_syllabus_in_order(tmp_path):
    catalog = load_catalog(tmp_path)
    assert [error.translate() for error in catalog.errors] == []
    topics = [topic for lesson in catalog.lessons.values() for topic in lesson.front_matter.topics]
    assert list(dict.fromkeys(topics)) == list(range(1, 17))


@parametrize_lessons
@pytest.mark.parametrize("seed", range(3))
def test_bundled_lesson_passes_verification(path, seed, tmp_path):
    assert list(map(str, verify_lesson(read_lesson(path), seed, tmp_path))) == []


@parametrize_lessons
def test_lesson_steps_are_complete_in_both_languages(path, tmp_path):
    lesson = read_lesson(path, tmp_path)
    assert all(lesson_run.claims for lesson_run in lesson.front_matter.runs.values())
    for language in ("en", "zh"):
        text = lesson.get_text(language)
        *steps, goal = text.steps
        assert all(step.lead and step.choices and step.runs and step.why for step in steps)
        assert {name for step in steps for name in step.runs} == lesson.front_matter.runs.keys()
        assert "<blockquote>" in goal.lead and goal.why
        for step in text.steps:
            assert bool(re.search("[\u4e00-\u9fff]", step.why)) == (language == "zh")
            # Unparsed Markdown syntax would remain in the HTML.
            assert not re.search(r"\*\*|\$|\\|\]\(", step.lead + step.task + step.why)
        for name in re.findall(r'href="exercises/(\w+)', "".join(s.why for s in text.steps)):
            assert name in EXERCISES
