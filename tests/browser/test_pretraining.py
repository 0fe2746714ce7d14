from playwright.sync_api import expect

from tests.browser.page import get_accessibility_violations, get_session_path, wait_for_state


def test_panel_follows_pretraining_and_fine_tuning(visit, client):
    page = visit("/images")
    session, panel = get_session_path(page), page.locator("#pretraining")
    expect(panel).to_be_hidden()
    page.get_by_role("button", name="RBM", exact=True).click()
    panel.get_by_label("Epochs a layer").select_option("5")
    wait_for_state(page, "state.status.pretraining?.epochs === 5")
    expect(panel.locator("[aria-current]")).to_contain_text("Layer 1")
    expect(panel.locator(".chains .tile")).to_have_count(24)

    client.post(f"{session}/play", json={"pace": 100, "until_epoch": 2})
    expect(panel.locator("[aria-current]")).to_have_text("Fine-tuning2 epochs")
    expect(panel.locator(".rbm-filters h3")).to_have_text("Filters of layer 4")
    error = client.post(f"{session}/views/rbm").json()["errors"][1][-1]
    panel.get_by_role("button", name=f"Layer 2 error {error:.2g}").click()
    expect(panel.locator(".rbm-filters h3")).to_have_text("Filters of layer 2")
    assert not get_accessibility_violations(page)

    panel.get_by_label("Pre-train", exact=True).click()
    expect(panel.locator(".stages")).to_be_hidden()
    expect(page.get_by_role("button", name="No pre-training")).to_have_attribute(
        "aria-pressed", "true"
    )
