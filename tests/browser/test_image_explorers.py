from playwright.sync_api import expect

from tests.browser.page import (
    evaluate_state,
    get_accessibility_violations,
    get_session_path,
    wait_for_state,
)


def test_explorers_follow_edits_and_selected_cells(visit, client):
    page = visit("/images", reduced_motion="reduce")
    session = get_session_path(page)
    client.post(f"{session}/steps", json={"epochs": 1})
    page.locator(".explorers").scroll_into_view_if_needed()
    for row, column in (1, 1), (2, 1), (3, 1), (1, 3), (2, 3), (3, 3), (2, 2):
        page.get_by_label(f"Kernel row {row}, column {column}").fill(str(100 * (column == 2)))
    page.locator("#sliding-filter input[type=range]").fill("14")
    pixel = client.post(f"{session}/views/sliding_filter").json()["inputs"][3][3]
    expect(page.locator("#sliding-filter .result")).to_have_text(f"{100 * pixel:.2f}")

    page.get_by_role("button", name="Filter gradient").click()
    expect(page.locator("#filter-gradient")).to_contain_text("Sum of 64 windows")
    *_, partial_sum, gradient = page.locator("#filter-gradient .numbers").all_text_contents()
    assert partial_sum == gradient
    page.get_by_role("button", name="Slide", exact=True).click()
    wait_for_state(page, "state['views.filter_gradient'].window < 63")

    page.get_by_role("button", name="Deconvolution").click()
    expect(page.locator("#deconvolution .patches button")).to_have_count(8)
    page.get_by_label("Cell to project").click(position={"x": 5, "y": 5})
    page.keyboard.press("ArrowDown")
    wait_for_state(page, "state['views.deconvolution'].cell === 4")
    page.locator("#deconvolution [name=layer]").select_option(label="Output")
    wait_for_state(page, "state['views.deconvolution'].field === null")

    page.get_by_role("button", name="Occlusion").click()
    outputs = client.post(f"{session}/views/occlusion").json()["outputs"]
    expect(page.locator("#occlusion .result")).to_contain_text(f"→ {min(map(min, outputs)):.1%}")
    assert not get_accessibility_violations(page)


def test_shared_image_run_opens_on_images_page_with_hidden_controls(visit, client):
    page = visit("/images")
    client.post(f"{get_session_path(page)}/steps", json={"updates": 3})
    wait_for_state(page, "state.status.updates === 3")
    page.get_by_role("button", name="Share").click()
    expect(page.locator("#share-link")).not_to_have_value("")
    page.locator("#share summary").first.click()
    page.locator("[data-hides='training.optimizer']").click()
    page.wait_for_function("document.querySelector('#share-link').value.includes('hide=')")
    recipient = visit(page.locator("#share-link").input_value())
    recipient.locator("#link-banner .jump").click()
    wait_for_state(recipient, "state.status.updates === 3")
    assert recipient.url.endswith("/images")
    expect(recipient.locator("[path='training.optimizer']")).to_be_hidden()
    loss = "state.status.train_loss"
    assert evaluate_state(recipient, loss) == evaluate_state(page, loss)
