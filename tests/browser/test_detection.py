"""The detection page: YOLO, the sliding window, localization, and their comparison."""

from playwright.sync_api import expect

from tests.browser.page import (
    evaluate_state,
    get_accessibility_violations,
    get_session_path,
    wait_for_state,
)

SCENE = "state['views.detections']"


def select_method(page, name, output):
    page.get_by_role("button", name=name, exact=True).click()
    wait_for_state(page, f"state.layout.output === '{output}'")
    return get_session_path(page)


def test_three_methods_keep_their_runs_and_fill_the_comparison(visit, client):
    page = visit("/images")
    page.get_by_role("link", name="Detection").click()
    expect(page.get_by_test_id("readout")).to_contain_text("Confidence")
    yolo_session = get_session_path(page)
    client.post(f"{yolo_session}/steps", json={"updates": 2})
    page.get_by_label("Minimum score").fill("0")
    page.get_by_label("Overlap allowed").fill("1")
    expect(page.locator(".result h3")).to_have_text("Suppression keeps 16 of 16 candidates")
    page.get_by_label("Overlap allowed").fill("0")
    wait_for_state(page, f"{SCENE}.detections.length < 16")

    canvas = page.locator(".result canvas")
    canvas.drag_to(canvas, source_position={"x": 60, "y": 40}, target_position={"x": 60, "y": 140})
    wait_for_state(page, f"!{SCENE}.objects.length && {SCENE}.pixels.values.includes(16)")
    page.get_by_role("button", name="Scene 2").click()
    wait_for_state(page, f"{SCENE}.objects.length")

    window_session = select_method(page, "Sliding window", "softmax")
    expect(page.get_by_test_id("passes")).to_have_text("265")
    page.get_by_label("Stride").fill("6")
    expect(page.get_by_test_id("passes")).to_have_text("32")
    page.get_by_label("Window position").fill("9")
    expect(page.locator(".result h3")).to_have_text("10 candidates so far")
    page.get_by_role("button", name="Scan").click()
    expect(page.get_by_test_id("passes")).to_have_text("32")
    client.post(f"{window_session}/steps", json={"updates": 2})
    expect(page.locator("[data-measure=passes]")).to_have_text(["32", "1"], timeout=60_000)

    select_method(page, "Localization", "box")
    wait_for_state(page, f"{SCENE}.detections[0].key_points")
    label = evaluate_state(page, f"{SCENE}.objects[0].label")
    expect(page.locator(".box-outputs tbody td").nth(1)).to_have_text(str(label))
    assert get_accessibility_violations(page) == []

    assert select_method(page, "YOLO", "grid") == yolo_session
    wait_for_state(page, "state.status.updates === 2")
    page.get_by_role("button", name="2×2").click()
    wait_for_state(page, f"{SCENE}.candidates.scores.length === 4")
