"""The playground's panels do not shift or overflow."""

import pytest
from playwright.sync_api import expect

from tests.browser.page import get_session_path

BOUNDING_BOXES_SCRIPT = """(elements) => elements.map((element) => {
  const { x, y, width, height } = element.getBoundingClientRect();
  return [x, y + scrollY, width, height];
})"""


@pytest.mark.parametrize(("phone", "tab"), [(True, None), (False, "metrics")])
def test_hint_is_visible_without_layout_shift(visit, client, phone, tab):
    page = visit(phone=phone)
    session = get_session_path(page)
    if tab:
        page.locator(f".tab[aria-controls={tab}]").click()
        expect(page.locator(f"#{tab}")).to_be_visible()
    expect(page.locator(".legend")).to_contain_text("1")
    elements = page.locator(".panel, .diagram, .surface, .curves")
    before = elements.evaluate_all(BOUNDING_BOXES_SCRIPT)
    client.patch(session, json={"network": {"init": {"kind": "zero"}}})
    client.post(f"{session}/steps", json={"epochs": 60})
    expect(page.locator(".hint-line")).to_be_in_viewport(ratio=1)
    assert elements.evaluate_all(BOUNDING_BOXES_SCRIPT) == before


def test_data_panel_does_not_overflow_with_open_tab(visit):
    page = visit()
    get_session_path(page)
    page.locator(".tab[aria-controls=metrics]").click()
    page.get_by_role("button", name="Blobs").click()
    expect(page.get_by_role("slider", name="Classes")).to_be_visible()
    assert page.locator(".data").evaluate("(panel) => panel.scrollHeight <= panel.clientHeight")
