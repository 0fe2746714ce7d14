"""The main flows in Firefox and WebKit, and the notices for unsupported browsers and embeds."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser.engines import open_firefox_page, open_webkit_page
from tests.server import ServerProcess
from tests.specs import MAZUR_SPEC
from tests.waiting import wait_until

PAGE_DOWN, ESCAPE = "\ue00f", "\ue00c"
_TRACK_PAGE_SCRIPT = """(async () => {
  window.scriptErrors = [];
  // ResizeObserver reports a notification deferred to the next frame as an event with no `error`.
  addEventListener('error', (event) => event.error && scriptErrors.push(event.message));
  addEventListener('unhandledrejection', (event) => scriptErrors.push(String(event.reason)));
  const baseUrl = document.querySelector('link[rel=stylesheet]').href;
  window.state = (await import(new URL('js/core/store.js', baseUrl))).state;
})()"""


class PageDriver:
    def __init__(self, page, server):
        self.page, self._server = page, server

    def open_path(self, path):
        self.assert_no_script_errors()
        self.page.open_url("about:blank")
        self.page.open_url(self._server.url + path)
        self.page.evaluate(_TRACK_PAGE_SCRIPT)
        assert self.page.evaluate("!document.documentElement.hasAttribute('data-too-old')")

    def assert_no_script_errors(self):
        assert self.page.evaluate("window.scriptErrors ?? []") == []

    def wait_for(self, expression):
        wait_until(lambda: self.page.evaluate(f"Boolean({expression})"))

    def wait_for_element(self, selector, condition="element.getBoundingClientRect().width"):
        elements = f"[...document.querySelectorAll({json.dumps(selector)})]"
        self.wait_for(f"{elements}.some((element) => {condition})")

    def click_element(self, selector):
        self.wait_for_element(selector)
        box = self.page.evaluate(
            f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()"
        )
        x, y = round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2)
        actions = [{"type": "pointerMove", "x": x, "y": y}]
        actions += [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        parameters = {"pointerType": "mouse"}
        self.page.perform_actions(
            {"type": "pointer", "id": "mouse", "parameters": parameters, "actions": actions}
        )

    def press_key(self, key):
        actions = [{"type": kind, "value": key} for kind in ("keyDown", "keyUp")]
        self.page.perform_actions({"type": "key", "id": "keyboard", "actions": actions})


def check_training_and_sharing(driver):
    driver.open_path("/")
    driver.wait_for("state.connected")
    driver.click_element("button.play")
    driver.wait_for("state.status.test_accuracy > 0.9")
    driver.click_element("button.play")
    driver.wait_for_element(".curves .scatterlayer path")
    driver.click_element("[data-opens=share]")
    driver.wait_for_element("#share-link", "element.value.includes('#')")
    driver.click_element("dialog[open] [data-closes]")
    driver.click_element("[data-opens=export]")
    driver.wait_for_element("dialog[open] .pictures canvas")


def check_formulas_and_presenter_mode(driver, session_path):
    driver.open_path(f"/#session={session_path.rpartition('/')[2]}")
    driver.wait_for("state.connected")
    driver.click_element("[aria-controls=backprop]")
    driver.wait_for_element("#backprop h3", "element.textContent === 'A sample comes in'")
    driver.press_key(PAGE_DOWN)
    driver.wait_for_element("#backprop .answer", "element.textContent === '0.3775'")
    # MathML is laid out if a numerator is above its denominator.
    driver.wait_for_element(
        "#backprop mfrac",
        "element.firstElementChild.getBoundingClientRect().bottom"
        " < element.lastElementChild.getBoundingClientRect().top",
    )
    driver.click_element(".drawer .present")
    driver.wait_for_element(".diagram", "element.closest('.presented')")
    driver.wait_for_element(
        ".drawer.presented",
        "Math.abs(element.getBoundingClientRect().right - innerWidth) < 20",
    )
    driver.press_key(ESCAPE)
    driver.wait_for_element(".site-header")


def check_other_pages(driver):
    driver.open_path("/lessons/backprop")
    driver.wait_for_element(".lesson-step math")
    driver.open_path("/experiments?example=starts")
    driver.wait_for_element("main canvas")
    driver.open_path("/images")
    driver.wait_for_element(".maps canvas")
    driver.open_path("/workshop")
    driver.wait_for_element(".workshop-section svg")
    driver.open_path("/class")
    driver.wait_for_element(".join-view input")


@pytest.mark.parametrize("open_page", [open_firefox_page, open_webkit_page])
def test_main_flows_work_in_other_engines(server, open_page, tmp_path):
    with open_page(tmp_path) as page:
        driver = PageDriver(page, server)
        check_training_and_sharing(driver)
        check_formulas_and_presenter_mode(driver, server.create_session(MAZUR_SPEC))
        check_other_pages(driver)
        driver.assert_no_script_errors()


@pytest.mark.parametrize("missing_feature", [":has(", "&"], ids=["Firefox 120", "Safari 16.4"])
def test_unsupported_browser_shows_notice(visit, missing_feature):
    page = visit("/class")
    expect(page.locator(".unsupported-browser")).to_be_hidden()
    page.add_init_script(f"CSS.supports = (query) => !query.includes('{missing_feature}')")
    page.reload()
    expect(page.locator(".unsupported-browser")).to_contain_text("Safari 16.5")
    expect(page.locator(".unsupported-browser")).to_be_visible()


def test_export_downloads_from_server_url(visit):
    page = visit()
    page.click("[data-opens=export]")
    with page.expect_download() as download:
        page.click("[data-format=csv]")
    assert download.value.url.endswith("/export?format=csv")


def test_members_only_embed_offers_new_tab(visit, tmp_path):
    with ServerProcess(tmp_path, members_only=True) as server:
        page = visit("/class", target_server=server)
        expect(page.locator("#embed-notice")).to_be_hidden()
        page.set_content('<iframe src="/#link=abc&compact=1&v=1" width=800 height=600></iframe>')
        frame = page.frame_locator("iframe")
        link = frame.get_by_role("link", name="Open in a new tab")
        expect(link).to_have_js_property("hash", "#link=abc&v=1")
        expect(frame.locator(".join-view")).to_be_hidden()
