import csv
from math import pi, sin

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.page import get_session_path, wait_for_state


def build_monthly_csv():
    noise = np.random.default_rng(0).normal(0, 3, 144)
    return "Month,Visitors\n" + "".join(
        f"{2010 + row // 12}-{row % 12 + 1:02},{200 + 40 * sin(pi * row / 6) + noise[row]:.0f}\n"
        for row in range(144)
    )


def test_monthly_series_is_forecast_with_early_stopping(visit, client):
    page = visit()
    session = get_session_path(page)
    page.locator("#upload").click()
    file = {"name": "visitors.csv", "mimeType": "text/csv", "buffer": build_monthly_csv().encode()}
    expect(page.locator("#own-table[data-mounted]")).to_be_visible()
    page.locator("#own-table input[type=file]").set_input_files(file)
    page.locator("#own-table .primary:not(.choose)").click()
    expect(page.locator(".table-name")).to_contain_text("visitors")

    page.locator("[data-opens=more]").click()
    page.get_by_label("Early stopping").check()
    expect(page.get_by_label("Patience")).to_have_value("10")
    page.keyboard.press("Escape")
    expect(page.locator(".data .rows")).to_contain_text("to validate")
    page.locator("#pace").press("End")
    page.get_by_role("button", name="Play", exact=True).click()
    expect(page.get_by_text("Stopped early")).to_be_visible()
    status = client.get(session).json()
    assert status["test_r2"] > 0.9
    expect(page.locator("[data-score=test_r2]")).to_have_text(f"{status['test_r2']:.3f}")

    page.get_by_role("button", name="Metrics", exact=True).click()
    page.get_by_role("button", name="By row").click()
    expect(page.locator("#metrics .chart")).to_contain_text("Month")

    page.get_by_role("button", name="Predict", exact=True).click()
    expect(page.locator(".predict-file[data-mounted]")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download predictions").click()
    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert (rows[-1]["Month"].strip(), rows[-1]["split"]) == ("2021-12", "test")
    errors = [float(row["Visitors (error)"]) for row in rows if row["split"] == "test"]
    assert np.sqrt(np.mean(np.square(errors))) == pytest.approx(status["test_rmse"], rel=1e-4)

    with page.expect_download() as download:
        page.locator(".predict-file input").set_input_files(file)
    assert download.value.suggested_filename == "visitors_predictions.csv"

    page.locator("#open-formula").click()
    expect(page.locator("#formula[data-mounted]")).to_be_visible()
    page.locator("[name=formula]").fill("sin(x1) x2")
    page.keyboard.press("Enter")
    expect(page.locator("#formula .notice")).to_contain_text("character 9")
    page.locator("[name=formula]").fill("sin(x1)*x2")
    page.keyboard.press("Enter")
    expect(page.locator(".table-name")).to_have_text("y = sin(x1)*x2")
    wait_for_state(page, "state.layout.columns.length === 2")
