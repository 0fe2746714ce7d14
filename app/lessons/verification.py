"""Verification of a lesson's claims and goal by training its runs."""

from collections.abc import Iterator
from pathlib import Path

from ..schema.spec import Spec
from ..text import UserError
from ..training.run import TrainingRun
from .goals import evaluate_goal
from .lesson import Lesson, Patch
from .lesson_file import LessonFileError, locate_error
from .measures import compute_measures

# A student can stop at any epoch, so the start spec must fail the goal at each of these checks.
_GOAL_CHECK_COUNT = 10


def _offset_seed(spec: Spec, seed_offset: int, *patches: Patch) -> Spec:
    """Add `seed_offset` to the spec's seed, unless one of `patches` sets the seed."""
    has_fixed_seed = any("seed" in patch for patch in patches)
    return spec if has_fixed_seed else spec.apply_patch({"seed": spec.seed + seed_offset})


def _verify_claims(lesson: Lesson, seed_offset: int, data_dir: Path) -> Iterator[UserError]:
    runs = lesson.front_matter.runs
    claims = [(name, claim) for name, lesson_run in runs.items() for claim in lesson_run.claims]
    values = {}
    for name, lesson_run in runs.items():
        run = TrainingRun(_offset_seed(lesson.specs[name], seed_offset, lesson_run.set), data_dir)
        run.train_until(until_epoch=lesson_run.epochs)
        referenced_measures = [
            claim.reference[1]
            for _, claim in claims
            if claim.reference and claim.reference[0] == name
        ]
        values[name] = compute_measures(
            run, {*referenced_measures, *(claim.measure for claim in lesson_run.claims)}
        )
    for name, claim in claims:
        if not claim.is_met(actual := values[name][claim.measure], values):
            field = f"runs.{name}.claims"
            yield UserError(
                "lessons.check.claim", field=field, text=claim.text, seed=seed_offset, found=actual
            )


def _verify_goal(lesson: Lesson, seed_offset: int, data_dir: Path) -> Iterator[UserError]:
    if not (goal := lesson.front_matter.goal):
        return
    run = TrainingRun(_offset_seed(lesson.start, seed_offset, goal.start), data_dir)
    for check_index in range(_GOAL_CHECK_COUNT + 1):
        run.train_until(until_epoch=goal.epochs * check_index // _GOAL_CHECK_COUNT)
        if evaluate_goal(run, lesson.start, goal).met:
            yield UserError("lessons.check.start", field="goal.needs", seed=seed_offset)
            break
    run = TrainingRun(
        _offset_seed(lesson.solution, seed_offset, goal.start, goal.solution), data_dir
    )
    run.train_until(until_epoch=goal.epochs)
    result = evaluate_goal(run, lesson.start, goal)
    if not result.met:
        actual = ", ".join(
            f"{condition.measure} = {condition.value:.4g}" for condition in result.needs
        )
        yield UserError(
            "lessons.check.solution", field="goal.solution", seed=seed_offset, found=actual
        )


def verify_lesson(lesson: Lesson, seed_offset: int, data_dir: Path) -> list[UserError]:
    """Return an error for each claim or goal check that fails with `seed_offset` added."""
    return [
        *_verify_claims(lesson, seed_offset, data_dir),
        *_verify_goal(lesson, seed_offset, data_dir),
    ]


def find_verification_errors(
    lesson: Lesson, source: str, seed_count: int, data_dir: Path
) -> Iterator[LessonFileError]:
    """Like `verify_lesson` for each seed offset, with each error's line in `source`."""
    for seed_offset in range(seed_count):
        for error in verify_lesson(lesson, seed_offset, data_dir):
            yield LessonFileError(f"{lesson.id}.md", locate_error(source, error).line, error)
