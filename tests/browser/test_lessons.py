import pytest
from playwright.sync_api import expect

from backprop_playground.exercises.definitions import EXERCISES
from backprop_playground.exercises.grading import solve_exercise
from tests.browser.page import evaluate_state, get_accessibility_violations, get_session_path
from tests.lessons.custom_lesson import LESSON, write_lesson


def test_completing_lesson_leaves_playground_session_unchanged(visit, client):
    page = visit("/")
    playground_session = get_session_path(page)
    before = client.post(f"{playground_session}/steps", json={"epochs": 3}).json()
    page.get_by_role("link", name="Lessons").click()
    page.locator("#topics").get_by_role("link", name="Gradient descent").click()
    step = page.locator(".lesson-step:visible")
    expect(step).to_be_visible()
    assert get_session_path(page) != playground_session

    page.get_by_role("button", name="2. The LMS rule").click()
    expect(step.locator("[data-run]").first).to_be_hidden()
    step.get_by_role("button", name="because it is exact").click()
    expect(page.locator("spec-field:visible label")).to_have_text(["Batch size"])
    step.locator("[data-run=batch]").click()
    expect(step.locator(".readings tr")).to_have_count(2)
    expect(step.locator(".why")).to_be_hidden()
    step.locator("[data-run=sample]").click()
    expect(step.locator(".why")).to_contain_text("Not what you predicted")
    expect(step.locator(".readings tr").last).to_contain_text("1,000")
    page.reload()
    expect(step.locator(".why")).to_contain_text("least-mean-squares")
    assert get_accessibility_violations(page) == []

    page.get_by_role("button", name="4. Reach the bottom").click()
    step.get_by_role("button", name="and check").click()
    expect(step.get_by_role("status")).to_contain_text("Not yet")
    step.get_by_label("Learning rate").select_option("0.1")
    page.get_by_role("button", name="Play", exact=True).click()
    expect(step.get_by_role("status")).to_contain_text("Goal reached")
    expect(step.get_by_role("link", name="Next: Backpropagation")).to_be_visible()

    page.goto("/lessons")
    expect(page.locator("[data-lesson=downhill]")).to_contain_text("Done")
    page.goto("/")
    assert (
        get_session_path(page) == playground_session
        and client.get(playground_session).json() == before
    )


@pytest.fixture
def _custom_lessons(server):
    paths = [
        write_lesson(server.data_dir, name="第一课.md"),
        write_lesson(server.data_dir, LESSON.replace("run:learn", "run:lean"), "bad.md"),
    ]
    yield
    for path in paths:
        path.unlink()


@pytest.mark.usefixtures("_custom_lessons")
def test_custom_lesson_works_in_chinese_on_phone(visit):
    page = visit("/lessons", phone=True, locale="zh-CN")
    expect(page.locator(".lesson-errors")).to_contain_text("bad.md:33 设置里没有 [runs.lean]")
    assert get_accessibility_violations(page) == []
    page.get_by_role("link", name="My <b>own</b> lesson").tap()
    expect(page.locator(".lesson-step:visible")).to_be_visible()
    page.get_by_role("button", name="Yes").tap()
    page.get_by_role("button", name="Try").tap()
    expect(page.get_by_text("你猜对了")).to_be_visible()
    assert evaluate_state(page, "state.status.epoch") == 3
    expect(page.locator(".surface")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_exercise_diagnoses_mistake_credits_carried_error_and_persists_entries(visit):
    page = visit("/lessons")
    with page.expect_response("**/sheets*") as response_info:
        page.get_by_role("link", name="One neuron", exact=True).click()
    given = response_info.value.json()["given"]
    expected = solve_exercise(EXERCISES["neuron"], given)
    page.get_by_label("z of layer 1").fill("about 1")
    page.get_by_role("button", name="Mark these").first.click()
    expect(page.locator("#z1_1-mark")).to_contain_text("Enter a number")

    delta = -expected["delta1_1"]
    entries = {"z1_1": expected["z1_1"], "a1_1": expected["a1_1"], "delta1_1": delta}
    for name, source in (("w1_11", given["a0_1"]), ("w1_12", given["a0_2"]), ("b1_1", 1)):
        entries[f"new_{name}"] = given[name] + given["rate"] * delta * source
    for name, value in entries.items():
        page.locator(f"#{name}").fill(f"{value:.3f}".replace("-", "−").replace(".", "。"))
    page.reload()
    page.get_by_role("button", name="Mark these").last.click()
    expect(page.locator("#delta1_1-mark")).to_contain_text("Wrong sign")
    expect(page.locator("[data-result=carried]")).to_have_count(3)
    expect(page.locator(".points")).to_have_text("5 of 6 points")
    assert get_accessibility_violations(page) == []

    page.get_by_role("button", name="Show the answers").click()
    page.locator("#show-answers").get_by_role("button", name="Show the answers").click()
    expect(page.locator("#a1_1-mark")).to_contain_text(f"Answer: {expected['a1_1']:.4f}")
    page.get_by_role("button", name="New numbers").click()
    page.locator("#redraw").get_by_role("button", name="New numbers").click()
    expect(page.locator("#z1_1")).to_have_value("")
    page.goto("/lessons")
    expect(page.locator("[data-exercise=neuron]")).to_contain_text("Best 5 of 6")
