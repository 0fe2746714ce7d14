import re

import pytest
from playwright.sync_api import expect

from tests.browser.page import (
    dispatch_swipe,
    evaluate_state,
    get_accessibility_violations,
    get_session_path,
    wait_for_state,
)
from tests.probes.digit_strokes import get_digit_strokes


def get_layer_row(page, number):
    return page.locator(".stack li").nth(number)


def draw_with_mouse(page, digit):
    """Draw `digit` small and in a corner, which exercises scaling and centring."""
    pad = page.locator(".pad").bounding_box()
    for stroke in get_digit_strokes(digit, 60, pad["x"] + 8, pad["y"] + pad["height"] - 70):
        page.mouse.move(*stroke[0])
        page.mouse.down()
        for point in stroke[1:]:
            page.mouse.move(*point)
        page.mouse.up()


def draw_with_touch(page, digit):
    pad = page.locator(".pad").bounding_box()
    for stroke in get_digit_strokes(digit, 100, pad["x"] + 10, pad["y"] + 30):
        dispatch_swipe(page, stroke)


def test_convolutional_network_exceeds_97_percent_and_classifies_drawing(visit, client):
    page = visit("/images")
    session = get_session_path(page)
    expect(get_layer_row(page, 1)).to_contain_text("⌊(8 + 2·1 − 3) / 1⌋ + 1 = 8")
    expect(page.get_by_test_id("verdict")).to_contain_text("Untrained guess")
    client.post(f"{session}/steps", json={"updates": 30})
    expect(page.locator(".within-epoch output")).to_have_text("960 / 1,438")
    page.get_by_label("Pace").press("End")
    page.get_by_role("button", name="Play", exact=True).click()
    wait_for_state(page, "state.status.epoch >= 30")
    page.get_by_role("button", name="Pause").click()
    wait_for_state(page, "state.status.state === 'paused'")
    accuracy = client.get(session).json()["test_accuracy"]
    assert accuracy > 0.97
    expect(page.locator("[data-score=test_accuracy]")).to_have_text(f"{accuracy:.1%}")

    for digit in 4, 2:
        draw_with_mouse(page, digit)
        wait_for_state(page, "state['views.feature_maps'].label === null")
        expect(page.get_by_test_id("verdict")).to_have_text(f"It says {digit}")
        page.get_by_role("button", name="Clear the drawing").click()
        expect(page.get_by_test_id("verdict")).to_be_hidden()

    get_layer_row(page, 1).locator(".tile").nth(2).hover()
    card = page.locator(".cell-card")
    expect(card.locator(".sum")).to_contain_text("ReLU")
    window, kernel = (
        [float(text.replace("−", "-")) for text in grid.locator("span").all_inner_texts()]
        for grid in card.locator(".numbers").all()
    )
    total = re.search(r"sum\s(\S+)", card.locator(".sum").inner_text())[1].replace("−", "-")
    products = sum(pixel * weight for pixel, weight in zip(window, kernel, strict=True))
    assert products == pytest.approx(float(total), abs=0.07)
    get_layer_row(page, 3).locator(".tile").first.click()
    expect(card.locator(".patches")).to_contain_text("map 1 of layer 3")
    assert get_accessibility_violations(page) == []
    page.keyboard.press("Escape")

    page.locator(".misread").scroll_into_view_if_needed()
    expect(page.get_by_test_id("error-count")).to_contain_text(f"{1 - accuracy:.2%} error")
    cell = page.locator(".matrix .wrong:not(:empty)").first
    true_label, predicted_label, count = re.findall(r"\d+", cell.get_attribute("aria-label"))
    cell.click()
    expect(page.locator(".gallery button")).to_have_text(
        [f"{true_label} → {predicted_label}"] * int(count)
    )
    page.locator(".gallery button").first.click()
    expect(page.get_by_test_id("verdict")).to_have_text(
        f"It says {predicted_label}, not {true_label}"
    )


def test_layer_editor_shows_output_shapes_and_keeps_invalid_draft(visit, client):
    page = visit("/images")
    session, editor = get_session_path(page), page.locator("#layer-editor")

    def set_field(label, value):
        editor.get_by_label(label).fill(str(value))
        editor.get_by_label(label).press("Enter")

    def get_hidden_layers():
        return client.get(session).json()["spec"]["network"]["hidden"]

    get_layer_row(page, 3).locator(".name").click()
    set_field("Dropout", 1.03)  # Out of range, so it must not reach the layers.
    set_field("Window", 7)
    expect(get_layer_row(page, 3).get_by_role("alert")).to_contain_text(
        "⌊(4 + 2 × 1 − 7) / 1⌋ + 1 = 0"
    )
    assert get_hidden_layers()[2]["size"] == 3
    set_field("Padding", 2)
    expect(get_layer_row(page, 4).locator(".shape")).to_have_text("16 × 1 × 1")
    wait_for_state(page, "state.spec.network.hidden[2].size === 7")
    editor.get_by_role("button", name="Remove this layer").click()
    page.get_by_role("button", name="Add a layer: Convolution").click()
    expect(get_layer_row(page, 4).locator(".tile")).to_have_count(8)
    wait_for_state(page, "state.spec.network.hidden[3]?.type === 'conv'")
    expected_layers = get_hidden_layers()
    assert [layer["type"] for layer in expected_layers] == ["conv", "pool", "pool", "conv", "dense"]

    page.get_by_role("button", name="ZFNet").click()
    expect(get_layer_row(page, 1)).to_contain_text("⌊(224 + 2·1 − 7) / 2⌋ + 1 = 110")
    get_layer_row(page, 1).locator(".name").click()
    set_field("Stride", 4)
    expect(get_layer_row(page, 1).locator(".shape")).to_have_text("96 × 55 × 55")
    assert get_hidden_layers() == expected_layers

    page.get_by_role("button", name="MNIST", exact=True).click()
    expect(page.locator(".missing code")).to_have_text("backprop-playground fetch mnist")
    assert evaluate_state(page, "state.spec.data.name") == "digits"


def test_offscreen_error_gallery_is_invalidated_by_data_change(visit, client):
    page = visit("/images")
    session, failed_urls = get_session_path(page), []
    page.on("response", lambda response: response.ok or failed_urls.append(response.url))
    page.locator(".misread").scroll_into_view_if_needed()
    expect(page.locator(".gallery button")).to_have_count(24)
    page.evaluate("scrollTo(0, 0)")
    wait_for_state(page, "!state['views.misread']")
    client.patch(session, json={"data": {"test_fraction": 0.02}}).raise_for_status()
    wait_for_state(page, "state.layout.rows.test < 40")
    page.click("#theme")
    page.locator(".misread").scroll_into_view_if_needed()
    expect(page.get_by_test_id("error-count")).to_contain_text("of 36 test pictures")
    assert failed_urls == []


def test_images_page_supports_touch_input(visit, client):
    page = visit("/images", phone=True, locale="zh-CN")
    client.post(f"{get_session_path(page)}/steps", json={"epochs": 8})
    page.locator(".pad").scroll_into_view_if_needed()
    draw_with_touch(page, 0)
    wait_for_state(page, "state['views.feature_maps'].label === null")
    expect(page.get_by_test_id("verdict")).to_have_text("网络认为是 0")
    get_layer_row(page, 2).locator(".tile").first.tap()
    expect(page.locator(".cell-card .sum")).to_contain_text("窗口内的最大值")
    expect(page.locator(".cell-card .patches button").last).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.keyboard.press("Escape")
    page.evaluate("scrollTo(0, 0)")
    page.get_by_role("button", name="AlexNet").tap()
    expect(get_layer_row(page, 1)).to_be_in_viewport()
