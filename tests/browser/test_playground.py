import re

import pytest
from playwright.sync_api import expect

from backprop_playground.schema.spec import Spec
from tests.browser.page import (
    evaluate_state,
    get_accessibility_violations,
    get_session_path,
    wait_for_state,
)
from tests.server import ServerProcess
from tests.specs import DIVERGING_SPEC, list_field_paths, make_network
from tests.waiting import wait_until


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def get_boundary_image(page):
    return page.locator("canvas.field").evaluate("canvas => canvas.toDataURL()")


def to_viewport_point(page, expression):
    """Return the viewport coordinates of the diagram point that `expression` evaluates to."""
    point, stage = evaluate_state(page, expression), page.locator("canvas.diagram").bounding_box()
    return stage["x"] + point["x"] + point.get("width", 0) / 2, stage["y"] + point["y"] + point.get(
        "height", 0
    ) / 2


@pytest.fixture
def page(visit):
    page = visit()
    get_session_path(page)
    return page


@pytest.mark.parametrize(("name", "inputs", "outputs"), [("Iris", 4, 3), ("Spiral", 2, 1)])
def test_playground_trains_selected_dataset_and_network(page, client, name, inputs, outputs):
    click_button(page, name)
    click_button(page, "Add a hidden layer")
    click_button(page, "More units in layer 1")
    click_button(page, "More units in layer 1")
    page.locator(".settings").get_by_label("Activation").select_option("relu")
    wait_for_state(page, "state.spec.network.hidden[2]?.activation === 'relu'")
    assert evaluate_state(page, "state.layout.shapes") == [[inputs], [8], [4], [4], [outputs]]
    before, initial_loss = get_boundary_image(page), evaluate_state(page, "state.status.train_loss")
    page.get_by_role("slider", name="Pace").press("End")
    click_button(page, "Play")
    wait_for_state(page, f"state.status.train_loss < {initial_loss * 0.9}")
    click_button(page, "Pause")
    wait_for_state(page, "state.status.state === 'paused'")
    status = client.get(get_session_path(page)).json()
    expect(page.get_by_test_id("epoch")).to_have_text(f"{status['epoch']:,}")
    assert get_boundary_image(page) != before
    page.wait_for_function("document.querySelector('.curves .chart').data?.[0].x.length > 1")
    page.reload()
    expect(page.get_by_test_id("epoch")).to_have_text(f"{status['epoch']:,}")


def test_live_edit_adds_chart_marker_and_can_be_undone(page):
    click_button(page, "Step")
    rate = page.get_by_label("Learning rate", exact=True)
    rate.select_option("other")
    rate.fill("0.25")
    rate.press("Tab")
    wait_for_state(page, "state.marks[0]?.changes['training.learning_rate'] === 0.25")
    assert evaluate_state(page, "state.status.epoch") == 1
    page.wait_for_function("""document.querySelector('.curves .chart').data
        ?.find((trace) => trace.name === 'Edits').text[0] === 'Learning rate → 0.25'""")
    click_button(page, "Undo the last edit")
    expect(rate).to_have_value("0.03")
    page.keyboard.press("Control+Shift+Z")
    expect(rate).to_have_value("0.25")


def test_layer_settings_apply_valid_and_reject_invalid_values(page):
    click_button(page, "tanh: settings of layer 2")
    settings = page.get_by_role("dialog", name="Hidden layer 2")
    settings.get_by_label("Batch normalization").check()
    wait_for_state(page, "state.spec.network.hidden[1].batch_norm")
    settings.get_by_label("Shortcut").fill("1")
    settings.get_by_label("Shortcut").press("Enter")
    expect(page.locator("#toasts")).to_contain_text("The sizes must match")
    expect(settings.get_by_label("Shortcut")).to_have_value("0")


def test_every_spec_field_has_control(page, client):
    spec = Spec().model_dump()
    spec["network"]["hidden"] = spec["network"]["hidden"][0]
    click_button(page, "tanh: settings of layer 1")
    controls = page.locator("[data-control]").evaluate_all(
        "elements => elements.map((element) => element.dataset.control)"
    )
    for path in ("/images", "/images/detection"):
        controls += re.findall(r'<spec-field path="([\w.]+)"', client.get(path).text)
    # The layer editor, the weight popover and the formula dialog set these with their own inputs.
    expected = {"network.hidden.type", "network.weights", "data.formula", "data.range"}
    assert set(list_field_paths(spec)) - set(controls) == expected


def test_weight_popover_updates_on_hover_and_stays_open_on_click(page, client):
    weights = f"{get_session_path(page)}/weights"
    page.mouse.move(*to_viewport_point(page, "state.diagram.getEdgePoint(3, 0, 0, 0.15)"))
    field = page.locator("#unit-card input").first
    for _ in range(2):
        value = client.get(weights).json()["layers"][2]["weights"][0][0]
        wait_until(lambda: float(field.input_value() or "nan") == pytest.approx(value, rel=1e-5))  # noqa: B023
        client.post(f"{get_session_path(page)}/steps", json={"epochs": 3})
    page.mouse.down()
    page.mouse.up()
    page.mouse.move(5, 5)
    field.fill("2.5")
    field.press("Enter")
    wait_until(lambda: client.get(weights).json()["layers"][2]["weights"][0][0] == 2.5)


def test_keyboard_starts_training_and_edits_bias(page, client):
    page.keyboard.press("Space")
    wait_for_state(page, "state.status.epoch > 0")
    page.keyboard.press("r")
    wait_for_state(page, "state.status.epoch === 0 && !state.playing")
    page.locator("canvas.diagram").focus()
    for key in ("ArrowDown", "Enter", "Control+a", "3", "Enter"):
        page.keyboard.press(key)
    weights = f"{get_session_path(page)}/weights"
    wait_until(lambda: client.get(weights).json()["layers"][0]["biases"][1] == 3)


def test_timeline_rewinds_and_pinned_curve_persists(page, client):
    session = get_session_path(page)
    early_status = client.post(f"{session}/steps", json={"epochs": 5}).json()
    client.post(f"{session}/steps", json={"epochs": 15})
    wait_for_state(page, "state.status.epoch === 20")
    click_button(page, "Pin this run")
    page.get_by_label("Timeline").fill("5")
    wait_for_state(page, "state.rewound")
    assert evaluate_state(page, "state.status.train_loss") == early_status["train_loss"]
    click_button(page, "Step")
    wait_for_state(page, "state.history.at(-1)[0] === 6")
    page.wait_for_function("""document.querySelector('.curves .chart').data
        ?.slice(0, 2).map((trace) => trace.x.at(-1)).join() === '20,6'""")


def test_reset_keeps_seed_and_new_start_changes_it(page):
    initial_loss = evaluate_state(page, "state.status.train_loss")
    click_button(page, "Step")
    wait_for_state(page, "state.status.epoch === 1")
    click_button(page, "Reset")
    wait_for_state(page, f"state.status.epoch === 0 && state.status.train_loss === {initial_loss}")
    click_button(page, "New start")
    wait_for_state(page, f"state.status.epoch === 0 && state.status.train_loss !== {initial_loss}")


def test_welcome_buttons_and_gallery_load_presets(page):
    click_button(page, "Why can't one neuron do XOR?")
    wait_for_state(page, "state.status.epoch > 0 && state.layout.shapes.length === 2")
    click_button(page, "Examples")
    page.get_by_role("button", name="Fit any curve").click()
    wait_for_state(page, "state['views.boundary'].field.shape.length === 2 && state.playing")
    page.reload()
    get_session_path(page)
    expect(page.locator(".welcome")).to_be_hidden()


def test_large_network_fits_panel_and_divergence_shows_notice(page, client):
    client.patch(get_session_path(page), json={"network": make_network(*[256] * 12)})
    wait_for_state(
        page, "state['views.weights'].layers.length === 13 && state.diagram.sizes.length === 14"
    )
    assert page.locator(".scroller").evaluate("box => box.scrollWidth <= box.clientWidth")
    client.patch(get_session_path(page), json=DIVERGING_SPEC)
    click_button(page, "Play")
    expect(page.locator(".network .notice")).to_contain_text("probably too high")


def test_tap_opens_hover_content_on_phone(visit):
    page = visit(phone=True, locale="zh-CN", color_scheme="dark")
    get_session_path(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.locator("canvas.points").tap(position={"x": 60, "y": 30})
    expect(page.locator("#tip")).to_contain_text("%")
    page.locator("canvas.diagram").scroll_into_view_if_needed()
    page.touchscreen.tap(*to_viewport_point(page, "state.diagram.getUnitBox(1, 2)"))
    expect(page.get_by_role("dialog", name="第 1 层第 3 个单元")).to_be_visible()
    assert get_accessibility_violations(page) == []
    click_button(page, "EN")
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_enabled()


def test_playground_fits_viewport_and_passes_axe_in_both_themes(page):
    assert page.evaluate("document.documentElement.scrollHeight") == 768
    for dialog in ("More", "Examples"):
        click_button(page, "Switch between light and dark")
        click_button(page, dialog)
        assert get_accessibility_violations(page) == []
        page.keyboard.press("Escape")


def test_unsupported_browser_shows_message(page):
    expect(page.get_by_text("This browser is too old")).to_be_hidden()
    page.add_init_script("delete window.HTMLDialogElement")
    page.route("**/js/playground/main.js", lambda route: route.abort())
    page.reload()
    expect(page.get_by_text("This browser is too old")).to_be_visible()


def test_api_docs_load_offline(visit):
    expect(visit("/docs").get_by_text("/api/sessions", exact=True)).to_be_visible()


def test_page_reconnects_after_server_is_killed(visit, tmp_path):
    with ServerProcess(tmp_path) as restartable_server:
        playing_page, idle_page = (
            visit(target_server=restartable_server),
            visit(target_server=restartable_server),
        )
        session, provisional = get_session_path(playing_page), get_session_path(idle_page)
        click_button(playing_page, "Add a hidden layer")
        click_button(playing_page, "Play")
        wait_for_state(playing_page, "state.status.epoch > 0")
        # A lazily loaded module cannot be fetched from a stopped server.
        for page in (playing_page, idle_page):
            page.wait_for_selector(".curves .main-svg", state="attached")
            page.wait_for_selector(".curves .chart-download", state="attached")
        restartable_server.stop(kill=True)
        expect(playing_page.locator(".network .notice")).to_contain_text("Reconnecting")
        restartable_server.start()
        wait_until(lambda: restartable_server.client.get(session).json()["state"] == "running")
        assert len(restartable_server.client.get(session).json()["spec"]["network"]["hidden"]) == 3
        assert get_session_path(idle_page) != provisional


def test_accuracy_axis_ends_at_100_percent(page, client):
    path = get_session_path(page)
    client.post(f"{path}/steps", json={"epochs": 100})
    ticks = page.locator(".curves .y2tick")
    expect(ticks).to_have_count(2)
    expect(ticks.last).to_have_text("100%")


SERVER_FULL_RESPONSE = {"message": "The server is full."}


@pytest.mark.parametrize(
    ("path", "route_handler", "expected_message"),
    [
        ("/", lambda route: route.abort(), "cannot be reached"),
        (
            "/lessons/meaning",
            lambda route: route.fulfill(status=503, json=SERVER_FULL_RESPONSE),
            "is full",
        ),
    ],
)
def test_page_shows_session_creation_error_and_retries(
    visit, path, route_handler, expected_message
):
    page = visit("/lessons")
    page.route("**/api/sessions?*", route_handler)
    page.goto(path)
    waiting = page.locator(".surface .waiting")
    expect(waiting).to_contain_text(expected_message)
    expect(waiting).to_be_in_viewport()
    page.unroute_all()
    get_session_path(page)
    expect(waiting).to_be_hidden()
