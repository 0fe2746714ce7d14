import numpy as np
from playwright.sync_api import expect

from tests.browser.page import get_accessibility_violations, wait_for_state
from tests.browser.test_own_data import DISPATCH_TRANSFER_SCRIPT, open_playground
from tests.data.files import format_columns


def test_dialog_resolves_target_column_types_lags_and_orientation(visit, client):
    page, session = open_playground(visit)
    dialog = page.locator("#own-table")
    submit_button = dialog.get_by_role("button", name="Use this table")
    page.evaluate(DISPATCH_TRANSFER_SCRIPT, ["drop", "x,1,2,3\ny,2.5,4,7\n", "columns.csv"])
    expect(dialog.get_by_label("Samples")).to_be_visible()
    dialog.get_by_label("Samples").select_option("true")
    expect(dialog).to_contain_text("Rows: 3. Inputs: 1.")

    mass, heat, light = np.random.default_rng(0).normal(size=(3, 30)).round(2)
    content = format_columns({"oven": np.arange(30) % 3, "mass": mass, "heat": heat, "glow": light})
    page.evaluate(DISPATCH_TRANSFER_SCRIPT, ["drop", content, "ovens.csv"])
    expect(dialog).to_contain_text("More than one column could be the one to predict")
    expect(submit_button).to_be_disabled()
    dialog.get_by_role("button", name="glow").click()
    expect(dialog).to_contain_text("estimate the number in glow")
    expect(dialog.get_by_role("button", name="glow")).to_be_focused()
    dialog.get_by_label("How oven is used").select_option("categorical")
    expect(dialog).to_contain_text("Each category of oven")
    dialog.get_by_label("How heat is used").select_option("target")
    expect(dialog).to_contain_text("estimate the number in glow, heat")
    dialog.get_by_label("Test set").select_option("ordered")
    dialog.get_by_label("Lags").fill("2")
    # Enter in the number field must refresh the preview, not submit the form.
    dialog.get_by_label("Lags").press("Enter")
    expect(dialog).to_contain_text("Rows: 28. Inputs: 6.")
    assert get_accessibility_violations(page) == []
    submit_button.click()
    wait_for_state(page, "state.spec.training.optimizer === 'adam'")
    data = client.get(f"{session}/data").json()
    assert data["target_names"] == ["glow", "heat"]
    assert data["test"]["targets"][-1] == [light[-1], heat[-1]]


def test_feature_chips_follow_column_names(visit, client):
    page, session = open_playground(visit)
    data = {"inputs": [[0, 1], [1, 0]], "targets": [0, 1], "input_names": ["load", "span"]}
    client.patch(session, json={"data": data}).raise_for_status()
    expect(page.locator(".features .chip").first).to_have_text("load")
