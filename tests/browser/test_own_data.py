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
from tests.data.files import FRUIT_CSV, build_workbook

DISPATCH_TRANSFER_SCRIPT = """([type, text, name]) => {
  const data = new DataTransfer();
  if (name) data.items.add(new File([text], name));
  else data.setData("text/plain", text);
  const options = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
  document.body.dispatchEvent(new (type === "drop" ? DragEvent : ClipboardEvent)(type, options));
}"""


def open_playground(visit, **options):
    page = visit(**options)
    expect(page.locator("#upload[data-mounted]")).to_be_visible()
    return page, get_session_path(page)


def to_viewport_point(page, x, y):
    """Convert the data coordinates (`x`, `y`), each from -6 to 6, to viewport coordinates."""
    stage, box = page.locator("#sketch").bounding_box(), evaluate_state(page, "state.surface.box")
    return (
        stage["x"] + box["x"] + (x + 6) / 12 * box["width"],
        stage["y"] + box["y"] + (6 - y) / 12 * box["height"],
    )


def drag_mouse(page, start, end):
    page.mouse.move(*to_viewport_point(page, *start))
    page.mouse.down()
    page.mouse.move(*to_viewport_point(page, *end), steps=4)
    page.mouse.up()


def test_dropped_table_supports_preview_training_and_prediction(visit, client):
    page, session = open_playground(visit)
    page.evaluate(
        DISPATCH_TRANSFER_SCRIPT, ["drop", FRUIT_CSV.replace("plum", "<i>plum"), "fruit.csv"]
    )
    dialog = page.get_by_role("dialog", name="Your own table")
    expect(dialog.get_by_label("Which column is to be predicted?")).to_have_value("kind")
    expect(dialog).to_contain_text("2 classes of kind")
    for expected_text in (
        "only numbers the rows: id",
        "Missing values (2,",
        "category of colour",
        "<i>plum",
    ):
        expect(dialog).to_contain_text(expected_text)
    dialog.get_by_role("checkbox", name="sweetness").uncheck()
    expect(dialog).to_contain_text("Left out by your choice: sweetness")
    expect(dialog.get_by_role("checkbox", name="sweetness")).to_be_focused()
    assert get_accessibility_violations(page) == []
    dialog.get_by_role("button", name="Use this table").click()
    wait_for_state(page, "String(state.layout.columns.map(({name}) => name)) === 'weight,colour'")

    client.post(f"{session}/steps", json={"epochs": 400})
    page.get_by_role("button", name="Predict").click()
    form = page.locator("#predict")
    for weight, colour, kind in (("165", "green", "apple"), ("40", "blue", "<i>plum")):
        form.get_by_label("weight").fill(weight)
        form.get_by_label("colour").select_option(colour)
        expect(form.locator(".verdict")).to_have_text(f"kind = {kind}")
    prediction = client.post(f"{session}/predict", json={"inputs": [[40, "blue"]]}).json()
    expect(form).to_contain_text(f"{prediction['outputs'][0][0]:.1%}")


def test_pasted_table_shows_error_until_decimal_separator_is_set(visit, client):
    page, session = open_playground(visit, phone=True, locale="zh-CN")
    page.evaluate(
        DISPATCH_TRANSFER_SCRIPT,
        ["paste", "面积\t价格\n50\t1,200\n70\t1,650\n90\t2,100\n110\t2,700\n", None],
    )
    dialog = page.locator("#own-table")
    expect(dialog.get_by_role("alert").first).to_contain_text("第 2 行的“1,200”")
    expect(dialog.get_by_role("button", name="使用这份表格")).to_be_disabled()
    dialog.get_by_label("小数点符号").select_option("point")
    expect(dialog.locator("td.target").first).to_have_text("1200")
    assert dialog.evaluate("(box) => box.scrollWidth <= box.clientWidth")
    dialog.get_by_role("button", name="使用这份表格").tap()
    wait_for_state(page, "state.layout.task === 'regression'")

    page.get_by_role("button", name="预测").tap()
    page.locator("#predict").scroll_into_view_if_needed()
    page.locator("#predict").get_by_label("面积").fill("80")
    [[price]] = client.post(f"{session}/predict", json={"inputs": [[80]]}).json()["outputs"]
    expect(page.locator("#predict .verdict")).to_have_text(f"价格 ≈ {price:.5g}")


def test_workbook_upload_allows_sheet_selection(visit):
    page, _ = open_playground(visit)
    page.get_by_role("button", name="Upload").click()
    expect(page.locator("#own-table[data-mounted]")).to_be_visible()
    content = build_workbook(notes=[["Read me"]], data=[["x", "y"], [1, 2.5], [2, 4.5], [3, 7]])
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose a file").click()
    chooser.value.set_files({"name": "book.xlsx", "mimeType": "", "buffer": content})
    dialog = page.locator("#own-table")
    expect(dialog).to_contain_text("estimate the number in y")
    dialog.get_by_label("Sheet", exact=True).select_option("notes")
    expect(dialog).to_contain_text("Only one column")
    dialog.get_by_label("Sheet", exact=True).select_option("data")
    dialog.get_by_label("Task").select_option("classification")
    expect(dialog).to_contain_text("3 classes of y")


def test_drawing_and_erasing_update_data_during_training(visit, client):
    page, session = open_playground(visit)
    page.get_by_role("button", name="Draw your own").click()
    expect(page.locator("#sketch")).to_contain_text("Tap or drag")
    for label, height in ((1, 4), (0, 0), (2, -4)):
        page.get_by_role("button", name=f"Draw class {label}").click()
        drag_mouse(page, (-4, height), (4, height))
        wait_for_state(page, f"state.spec.data.targets?.filter((k) => k === {label}).length > 15")
    wait_for_state(page, "state.playing && state.status.train_accuracy > 0.9")
    data = client.get(session).json()["spec"]["data"]
    for (_, y), label in zip(data["inputs"], data["targets"], strict=True):
        assert y == pytest.approx({1: 4, 0: 0, 2: -4}[label], abs=0.4)

    epoch = evaluate_state(page, "state.status.epoch")
    page.get_by_role("button", name="Eraser").click()
    drag_mouse(page, (-5, 0), (5, 0))
    wait_for_state(page, "!state.spec.data.targets.includes(0)")
    after = client.get(session).json()
    assert (after["state"], after["epoch"] >= epoch) == ("running", True)
    assert len(after["spec"]["data"]["targets"]) == sum(label > 0 for label in data["targets"])
    page.get_by_role("button", name="Pause").click()
    page.locator("#undo").click()
    wait_for_state(page, f"state.spec.data.targets.length === {len(data['targets'])}")
    assert get_accessibility_violations(page) == []

    page.locator("[data-set=xor]").first.click()
    expect(page.locator("#sketch")).to_be_hidden()


def test_touch_drawing_replaces_dataset_and_can_erase_last_point(visit, client):
    page, session = open_playground(visit, phone=True)
    hidden = [{"units": 3, "batch_norm": True}]
    client.patch(session, json={"data": {"name": "iris"}, "network": {"hidden": hidden}})
    wait_for_state(page, "state.spec.data.name === 'iris'")
    page.locator("#draw").tap()
    expect(page.locator("#sketch")).to_be_in_viewport()
    expect(page.locator(".point-markers")).to_have_css("display", "none")
    scroll_offset = page.evaluate("scrollY")
    dispatch_swipe(page, [to_viewport_point(page, 2, y) for y in (-3, 0, 3)])
    wait_for_state(page, "state.spec.data.inputs?.some(([, up]) => up > 2)")
    assert evaluate_state(
        page, "state.spec.data.inputs.every(([across]) => Math.abs(across - 2) < 0.4)"
    )
    assert page.evaluate("scrollY") == scroll_offset
    client.post(f"{session}/pause")
    page.get_by_role("button", name="Eraser").tap()
    dispatch_swipe(page, [to_viewport_point(page, 2, y) for y in (-3, 0, 3)])
    expect(page.locator("#sketch .drawing-hint")).to_be_visible()
    page.touchscreen.tap(*to_viewport_point(page, -3, 3))
    wait_for_state(page, "state.spec.data.inputs.every(([across]) => across < -2.8)")


def test_keyboard_adds_points_to_built_in_dataset(visit):
    page, _ = open_playground(visit)
    rows = evaluate_state(page, "state.layout.rows")
    page.keyboard.press("d")
    page.get_by_role("button", name=re.compile("current points")).press("Enter")
    wait_for_state(page, "state.spec.data.extent")
    assert evaluate_state(page, "state.layout.rows") == rows
    drawing_area = page.get_by_role("application", name="Drawing area")
    expect(drawing_area).to_be_focused()
    for key in ("ArrowRight", "Enter"):
        page.keyboard.press(key)
    wait_for_state(
        page, "state.spec.data.inputs.some(([across, up]) => across === 0.6 && up === 0)"
    )
