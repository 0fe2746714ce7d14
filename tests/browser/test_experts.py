import pytest
from playwright.sync_api import expect

from tests.browser.page import get_accessibility_violations, get_session_path, wait_for_state


def test_mixture_shows_gate_experts_and_responsibilities(visit, client):
    page = visit("/")
    get_session_path(page)
    page.click("[data-opens=presets]")
    page.get_by_role("button", name="Two linear experts").click()
    figures = page.locator(".experts figure")
    expect(figures.locator("b")).to_have_text(["Gate", "Expert 1", "Expert 2"])
    wait_for_state(page, "state.status.test_accuracy > 0.9")
    expect(figures.nth(1)).to_contain_text("% of points")
    colour_count = """(canvas) => new Set(new Uint32Array(
      canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.buffer)).size"""
    assert all(canvas.evaluate(colour_count) > 20 for canvas in figures.locator("canvas").all())

    session = get_session_path(page)
    client.post(f"{session}/pause")
    page.click("[aria-controls=backprop]")
    page.locator(".responsibilities input").fill("4")
    with page.expect_response("**/trace"):
        page.keyboard.press("Enter")
    expected = client.post(f"{session}/trace", json={"sample": 3}).json()["mixture"]
    largest = max(expected["responsibilities"])
    cell = page.locator("[data-column=responsibilities]").nth(
        expected["responsibilities"].index(largest)
    )
    expect(cell).to_contain_text(f"{largest:.4g}")
    assert float(cell.inner_text()) == pytest.approx(largest, abs=1e-3)
    assert not get_accessibility_violations(page)

    page.click("[aria-controls=gradients]")
    expect(page.locator("#gradients .name")).to_have_text(["Experts", "Gated output"])
    page.click("[aria-controls=backprop]")

    client.patch(session, json={"network": {"experts": 1}})
    expect(page.locator(".experts")).to_be_hidden()
    expect(page.locator("#backprop .heading h3")).to_have_text("A sample comes in")
    page.get_by_label("Optimizer").select_option("levenberg_marquardt")
    expect(page.locator(".step-size")).to_contain_text("μ = 0.001")
    expect(page.locator("[path='training.learning_rate'] select")).to_be_disabled()
