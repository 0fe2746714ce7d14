from playwright.sync_api import expect

from tests.browser.page import get_accessibility_violations


def test_lesson_keys_reach_chain_and_notation_applies_to_exercise(visit):
    page = visit("/lessons/backprop", reduced_motion="reduce")
    page.locator(".lesson-step:visible .prediction button").nth(1).click()
    page.get_by_text("Open the microscope").click()
    expect(page.locator("#backprop h3")).to_have_text("A sample comes in")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".activation-plot")).to_be_visible()
    page.click("[data-phase=chain]")
    expect(page.locator(".chain .factor")).to_have_text(["−0.7414", "−1", "0.1868", "0.5933"])
    page.keyboard.press("ArrowRight")
    expect(page.locator(".chain .product")).to_have_text(["0.0006684", "−0.0002298", "0.0004386"])
    overlay = "document.querySelector('.stage-overlay').toDataURL()"
    first_path_overlay = page.evaluate(overlay)
    page.get_by_role("button", name="Path 2").click()
    page.wait_for_function(f"(previous) => {overlay} !== previous", arg=first_path_overlay)
    assert not get_accessibility_violations(page)

    page.click(".lesson [data-notation=second]")
    expect(page.locator(".lesson math").first).to_have_text("e=d−y")
    expect(page.locator(".chain thead math").nth(4)).to_have_text("∂yk(2)∂vk(2)")
    page.goto("/exercises/paths")
    formula = page.locator("[for=delta2_2] math").last
    expect(formula).to_contain_text("d2−y2(2)")
    page.click("[data-notation=first]")
    expect(formula).to_contain_text("y2−a2[2]")
