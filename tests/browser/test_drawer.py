"""Browser tests of the drawer's views and the hint line."""

import pytest
from playwright.sync_api import expect

from tests.browser.page import (
    evaluate_state,
    get_accessibility_violations,
    get_session_path,
    wait_for_state,
)
from tests.probes.faulty_specs import FAULTY_SPECS
from tests.specs import DIVERGING_SPEC

MOONS = {"data": {"name": "moons", "noise": 0.4}}
HAS_PIXELS_SCRIPT = """(canvas) => canvas.getContext('2d')
  .getImageData(0, 0, canvas.width, canvas.height).data.some((byte) => byte)"""


@pytest.fixture
def open_trained_page(visit, client):
    def open_page(spec, epochs, **options):
        page = visit(**options)
        page.session = get_session_path(page)
        reset_and_train(page, client, spec, epochs)
        return page

    return open_page


def reset_and_train(page, client, spec, epochs):
    client.put(f"{page.session}/spec?reset=true", json=spec).raise_for_status()
    status = client.post(f"{page.session}/steps", json={"epochs": epochs}).json()
    wait_for_state(page, f"state.status.updates === {status['updates']}")


def open_tab(page, name):
    page.click(f"[aria-controls={name}]")
    return page.locator(f"#{name}")


def click_and_wait_for_reset(tab, name):
    """Click a button that patches and then resets the session, and wait for the reset."""
    with tab.page.expect_response(lambda response: "reset=true" in response.url):
        tab.get_by_role("button", name=name).click()


def wait_for_canvas_pixels(page, selector, has_pixels=True):
    predicate = (
        f"({HAS_PIXELS_SCRIPT})(document.querySelector('{selector}')) === {str(has_pixels).lower()}"
    )
    page.wait_for_function(predicate)


def wait_for_plot(page, tab, expression):
    page.wait_for_function(
        f"((data) => data && {expression})(document.querySelector('#{tab} .chart').data)"
    )


def test_gradients_and_hidden_space_tabs_match_api(open_trained_page, client):
    page = open_trained_page(MOONS, 5)
    assert not evaluate_state(page, "state['views.gradients']")
    tab = open_tab(page, "gradients")
    wait_for_plot(page, "gradients", "data.length === 3 && data[0].x.length === 6")
    click_and_wait_for_reset(tab, "Make it vanish")
    expect(tab.locator(".verdict")).to_contain_text(",000 times smaller than the output's")
    expect(tab.locator(".columns .column")).to_have_count(9)
    click_and_wait_for_reset(tab, "ReLU")
    expect(tab.locator(".verdict")).not_to_contain_text("times smaller")
    reset_and_train(page, client, FAULTY_SPECS["dead"][1], 1)
    dead_count = client.post(f"{page.session}/views/gradients").json()["layers"][0]["dead"]
    expect(tab.locator(".stuck.nonzero").first).to_have_text(f"{dead_count} dead")

    reset_and_train(page, client, MOONS, 30)
    tab = open_tab(page, "hidden")
    layers = client.post(f"{page.session}/views/hidden_space").json()["layers"]
    expect(tab.locator(".ratio b").last).to_have_text(f"{layers[-1]['scatter_ratio']:.2f}")
    wait_for_canvas_pixels(page, "#hidden figure:last-child canvas")
    assert not evaluate_state(page, "state['views.gradients']")
    tab.get_by_role("button", name="Spread").click()
    body = {"projection": "variance"}
    layer = client.post(f"{page.session}/views/hidden_space", json=body).json()["layers"][1]
    wait_for_state(
        page, f"state['views.hidden_space'].layers[1].variance_shown === {layer['variance_shown']}"
    )


def test_landscape_tracks_training_and_selected_weights(open_trained_page, client):
    page = open_trained_page(MOONS, 5)
    tab = open_tab(page, "landscape")
    wait_for_plot(page, "landscape", "data[0].type === 'contour' && data[1].x.length === 6")
    client.post(f"{page.session}/steps", json={"epochs": 3})
    wait_for_plot(page, "landscape", "data[1].x.length === 9")

    tab.get_by_role("button", name="Two weights").click()
    x_axis_selects = tab.get_by_role("group", name="runs across").get_by_role("combobox")
    x_axis_selects.nth(0).select_option(label="Output")
    x_axis_selects.nth(2).select_option(label="Bias")
    bias = client.get(f"{page.session}/weights").json()["layers"][2]["biases"][0]
    wait_for_plot(page, "landscape", f"Math.abs(data[1].x.at(-1) - {bias}) < 1e-6")
    unit = evaluate_state(page, "state.diagram.getUnitBox(2, 1)")
    centre = {"x": unit["x"] + unit["width"] / 2, "y": unit["y"] + unit["height"] / 2}
    page.locator("canvas.diagram").click(position=centre)
    bias = client.get(f"{page.session}/weights").json()["layers"][1]["biases"][1]
    wait_for_plot(page, "landscape", f"Math.abs(data[1].y.at(-1) - {bias}) < 1e-6")
    page.keyboard.press("Escape")
    tab.get_by_role("button", name="3-D").click()
    wait_for_plot(page, "landscape", "data[0].type === 'surface' && data[1].z.length === 9")


def test_bayes_and_metrics_overlays_render_only_while_open(open_trained_page, client):
    page = open_trained_page({"data": {"name": "spiral"}}, 1)
    tab = open_tab(page, "bayes")
    expect(tab.locator(".view-error")).to_contain_text("known only for")
    click_and_wait_for_reset(tab, "Try noisy moons")
    wait_for_canvas_pixels(page, "#bayes-overlay")
    rates = client.post(f"{page.session}/views/bayes").json()
    for name in ("bayes", "network"):
        expect(tab.locator(f"[data-rate={name}] b")).to_have_text(f"{rates[f'{name}_error']:.1%}")
    wait_for_plot(page, "bayes", "data.length === 3")

    tab = open_tab(page, "metrics")
    matrix = client.post(f"{page.session}/views/metrics").json()["test"]["confusion"]
    cells = tab.locator("[data-part=test] :is(.right, .wrong)")
    expect(cells).to_have_text([str(count) for row in matrix for count in row])
    wait_for_canvas_pixels(page, "#mistakes-overlay")
    wait_for_canvas_pixels(page, "#bayes-overlay", has_pixels=False)
    page.get_by_role("button", name="Mistakes").click()
    wait_for_canvas_pixels(page, "#mistakes-overlay", has_pixels=False)

    reset_and_train(page, client, {"data": {"name": "sine"}}, 5)
    rmse = client.post(f"{page.session}/views/metrics").json()["test"]["rmse"]
    expect(tab.locator("[data-part=test][data-measure=rmse]")).to_have_text(f"{rmse:.3f}")
    wait_for_plot(page, "metrics", "data[0].y.length === 250")


def test_hint_can_be_dismissed_or_applied(open_trained_page, client):
    page = open_trained_page(*FAULTY_SPECS["l2"][1:])
    hint_line = page.get_by_role("group", name="Hint")
    expect(hint_line).to_contain_text("The penalty is too strong. It holds the weights")
    hint_line.get_by_role("button", name="Dismiss").click()
    expect(hint_line).to_be_hidden()

    reset_and_train(page, client, DIVERGING_SPEC, 3)
    expect(page.locator(".notices .notice")).to_be_visible()
    hint_line.get_by_role("button", name="Restart at").click()
    wait_for_state(page, "state.playing && state.status.train_loss < 0.01")
    expect(hint_line).to_be_hidden()


def test_tabs_fit_phone_viewport_and_are_accessible(open_trained_page):
    spec = MOONS | {"network": FAULTY_SPECS["dead"][1]["network"]}
    page = open_trained_page(spec, 10, phone=True, locale="zh-CN", color_scheme="dark")
    expect(page.locator(".hint-line")).to_contain_text("梯度传不过去")
    for name, ready_selector in {
        "gradients": ".stuck.nonzero",
        "hidden": "figure",
        "landscape": ".main-svg",
        "bayes": ".about:not(:empty)",
        "metrics": ".confusion",
    }.items():
        tab = open_tab(page, name)
        tab.scroll_into_view_if_needed()
        expect(tab.locator(ready_selector).first).to_be_visible()
        assert tab.evaluate("(tab) => tab.scrollWidth <= tab.clientWidth"), name
    # A closed tab keeps its content, so one accessibility check covers all tabs.
    page.locator(".view").evaluate_all("(tabs) => tabs.forEach((tab) => { tab.hidden = false; })")
    assert not get_accessibility_violations(page)


def test_mistakes_overlay_toggles_with_drawer_closed(open_trained_page):
    page = open_trained_page(MOONS, 1)
    for is_visible in (True, False):
        page.get_by_role("button", name="Mistakes").click()
        wait_for_canvas_pixels(page, "#mistakes-overlay", has_pixels=is_visible)


def test_open_tab_keeps_diagram_and_notices_visible(open_trained_page, client):
    page = open_trained_page({}, 1)
    open_tab(page, "gradients")
    expect(page.locator(".network > footer")).to_be_hidden()
    assert page.locator(".diagram").bounding_box()["height"] > 220
    open_tab(page, "backprop")
    client.patch(page.session, json=DIVERGING_SPEC)
    page.get_by_role("button", name="Play", exact=True).click()
    expect(page.locator(".network .notice")).to_be_in_viewport()
    expect(page.locator(".hint-line .remedy")).to_be_in_viewport()


def test_phone_viewport_shows_welcome_and_opened_tab(visit):
    page = visit(phone=True)
    get_session_path(page)
    expect(page.locator(".welcome")).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("link", name="Class")).to_be_in_viewport(ratio=1)
    page.locator(".drawer").evaluate("drawer => drawer.scrollIntoView({block: 'end'})")
    expect(open_tab(page, "metrics")).to_be_in_viewport(ratio=0.5)
