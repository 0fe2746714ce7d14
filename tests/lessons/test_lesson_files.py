from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from backprop_playground.commands.lessons import commands
from backprop_playground.lessons.catalog import load_catalog
from backprop_playground.lessons.lesson_file import LessonFileError, read_lesson
from backprop_playground.lessons.lesson_text import parse_lesson_text
from backprop_playground.lessons.measures import MEASURES
from backprop_playground.lessons.verification import verify_lesson
from backprop_playground.text import has_text
from tests.lessons.custom_lesson import LESSON, write_lesson

LESSON_BODY = LESSON.split("+++\n")[2]


def test_catalog_tracks_file_creation_edit_and_deletion(tmp_path):
    path = write_lesson(tmp_path)
    *_, lesson = load_catalog(tmp_path).lessons.values()
    assert (lesson.id, lesson.step_count, lesson.get_title("zh")) == (
        "mine",
        2,
        "My <b>own</b> lesson",
    )
    step = lesson.get_text("en").steps[0]
    assert (step.choices, step.question.get_correct_answer(), step.why) == (
        ["Yes", "No"],
        0,
        "<p>It does.</p>\n",
    )
    assert "<mi>η</mi>" in step.lead
    assert step.task == '<p><button type="button" data-run="learn">Try</button></p>\n'
    assert "$5 or $6" in lesson.get_text("en").summary
    write_lesson(tmp_path, LESSON_BODY.replace("It does.", "可以，\n没问题。"), "mine.zh.md")
    assert (
        load_catalog(tmp_path).lessons["mine"].get_text("zh").steps[0].why
        == "<p>可以，没问题。</p>\n"
    )
    path.unlink()
    assert "mine" not in load_catalog(tmp_path).lessons
    assert (
        load_catalog(tmp_path)
        .errors[0]
        .translate()
        .startswith("mine.zh.md:1: This is a translation")
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_read_lesson_accepts_windows_encodings(tmp_path, encoding):
    text = LESSON.replace("Guess", "猜一猜").replace("\n", "\r\n")
    lesson = read_lesson(write_lesson(tmp_path, text, "第一课.md", encoding))
    assert (lesson.id, lesson.get_text("zh").steps[0].title) == ("第一课", "猜一猜")


def test_lesson_html_is_escaped(tmp_path):
    text = r"<script>1</script> $\text{<img>} \href{x}{y}$ [a](javascript:alert(1))"
    lesson = read_lesson(write_lesson(tmp_path, LESSON.replace("It does.", text)))
    explanation = lesson.get_text("en").steps[0].why
    assert (
        "&lt;script&gt;" in explanation
        and "&lt;img&gt;" in explanation
        and "href" not in explanation
    )


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("+++\n[spec]", "[spec]", 1, "between two lines"),
        ('"gaussians"', "gaussians", 3, "TOML"),
        ('"gaussians"', '"gausians"', 3, "spec.data.name: No data set"),
        ("hidden = []", "hidden = [{units = 0}]", 4, "at least 1"),
        ("hidden = []", "hidden = [{shortcut = 1}]", 4, "shortcut"),
        ("rate = 0.1", "rate = -1", 8, "runs.learn.set.training.learning_rate"),
        ("epochs = 3", "epoch = 3", 9, "no such field"),
        ("test_loss < 0.2", "test_los < 0.2", 12, "test_los can be measured"),
        ("test_loss < 0.2", "test_loss is low", 12, "not a condition"),
        ("test_loss < 0.2", "test_loss < other.test_loss", 12, "[runs.other]"),
        ('["training.learning_rate"]', '["training.rate"]', 16, "not a field"),
        ("<= 0.01", "<= learn.test_loss", 17, "with a number"),
        ("epochs = 20\n", "", 15, "goal.epochs: This is required"),
        ("solution.training.learning_rate", "solution.training.l2", 20, "does not let"),
        ("# My", "My", 22, "title"),
        ("Will $\\eta", "Will\n$\\etta", 29, "formula"),
        ("Will $\\eta = 0.1$", "Will $x^$", 28, "formula"),
        ("[x] Yes", "[ ] Yes", 30, "two or more choices"),
        ("run:learn", "run:lean", 33, "[runs.lean]"),
        ("It does.", "![](cat.png)", 37, "picture"),
        ("Choose a rate.", "- [x] a\n- [ ] b", 39, "asks no question"),
        ("It does.", "x" * 300_000, 1, "larger than"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_invalid_lesson_error_has_file_and_line(tmp_path, old, new, line, cause):
    write_lesson(tmp_path, LESSON.replace(old, new))
    catalog = load_catalog(tmp_path)
    (error,) = catalog.errors
    assert error.translate().startswith(f"mine.md:{line}: ") and cause in error.translate()
    assert error.translate("zh") != error.translate()
    assert "xor" in catalog.lessons and "mine" not in catalog.lessons


def test_translation_with_different_steps_is_rejected(tmp_path):
    write_lesson(tmp_path)
    write_lesson(tmp_path, LESSON_BODY.replace("[x] Yes\n- [ ]", "[ ] Yes\n- [x]"), "mine.zh.md")
    assert load_catalog(tmp_path).errors[0].translate().startswith("mine.zh.md:5: This step must")


@settings(max_examples=150)
@given(
    st.integers(0, len(LESSON)),
    st.integers(0, 30),
    st.text('[]{}#$-x=".\n\\+> 0*', max_size=6),
)
def test_mutated_file_parses_or_raises_lesson_file_error(
    tmp_path_factory, offset, deleted_length, inserted
):
    text = LESSON[:offset] + inserted + LESSON[offset + deleted_length :]
    try:
        assert read_lesson(write_lesson(tmp_path_factory.getbasetemp(), text)).step_count
    except LessonFileError as error:
        assert 1 <= error.line <= text.count("\n") + 1


@pytest.mark.parametrize(
    ("old", "new", "expected_output"),
    [
        ("", "", "mine.md: ok"),
        ("test_loss < 0.2", "test_loss > 0.2", "mine.md:12: runs.learn.claims: “test_loss > 0.2”"),
        ("rate = 0\n", "rate = 1\n", "mine.md:17: goal.needs: With 0 added to the seed, the start"),
        ("rate = 0.5", "rate = 1e-5", "mine.md:20: goal.solution: With 0 added"),
    ],
)
def test_check_lessons_command_verifies_custom_lessons(tmp_path, old, new, expected_output):
    write_lesson(tmp_path, LESSON.replace(old, new))
    result = CliRunner().invoke(commands, ["--data-dir", str(tmp_path)])
    assert result.output.startswith(expected_output)
    assert result.exit_code == bool(old)


def test_manual_has_valid_example_and_lists_all_measures(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "lessons.md").read_text(encoding="utf-8")
    path = write_lesson(tmp_path, manual.split("```markdown\n")[1].split("```")[0])
    assert list(map(str, verify_lesson(read_lesson(path), 0, tmp_path))) == []
    for name in MEASURES:
        assert f"`{name}`" in manual and has_text(f"lessons.measures.{name}")


def test_chinese_soft_break_renders_space_only_next_to_latin():
    text = parse_lesson_text("# 题\n\n误差\n反传，\nSGD\n很快，误差\n$e$\n\n## 目标", [])
    assert text.summary.startswith("<p>误差反传，SGD\n很快，误差\n<math")
