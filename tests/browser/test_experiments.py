import re

import pytest
from playwright.sync_api import expect

from tests.browser.page import (
    evaluate_state,
    get_accessibility_violations,
    get_session_path,
    wait_for_state,
)


def run_example(page, kind):
    card = page.locator(f"[data-kind={kind}]")
    card.get_by_role("button", name="Example").click()
    expect(card).to_have_class(re.compile("current"))
    return wait_for_experiment(page)


def wait_for_experiment(page):
    """Wait for the page's experiment to finish and return its REST path."""
    expect(page.locator(".status-label")).to_have_text("Done", timeout=120_000)
    return "/api/experiments/" + page.url.partition("#id=")[2]


def test_seed_experiment_survives_reload_and_opens_run_in_playground(visit, client):
    page = visit("/experiments?example=starts")
    report = client.get(wait_for_experiment(page)).json()
    succeeded = report["groups"][0]["succeeded"]
    page.reload()
    expect(page.locator(".success-share")).to_contain_text(f"{succeeded} of 100 succeeded")
    failed_runs = page.locator("[data-outcome=fell_short]")
    expect(failed_runs).to_have_count(100 - succeeded)
    expect(page.locator(".chart .point")).to_have_count(100)
    assert get_accessibility_violations(page) == []
    with page.expect_download() as download:
        page.get_by_role("link", name="Results CSV").click()
    assert len(download.value.path().read_bytes().splitlines()) == 101

    failed_runs.first.click()
    expect(page.get_by_test_id("epoch")).to_have_text("5,000", timeout=60_000)
    run = next(run for run in report["runs"] if not run["succeeded"])
    assert evaluate_state(page, "state.spec") == run["spec"]
    assert evaluate_state(page, "state.status.train_loss") == pytest.approx(
        run["train_loss"], rel=1e-3
    )


def test_example_experiments_render_expected_results(visit, client):
    page = visit("/experiments")
    run_example(page, "race")
    expect(page.locator(".legendtext")).to_have_text(
        ["SGD", "Momentum", "RMSProp", "Adam", "SGD · Adaptive", "Levenberg-Marquardt"]
    )
    page.get_by_label("Horizontal axis").select_option("updates")
    expect(page.locator(".xtitle")).to_have_text("Updates")

    run_example(page, "sweep")
    expect(page.locator(".annotation-text")).to_have_text(["too slow", "best", "divergent"])

    groups = client.get(run_example(page, "grid")).json()["groups"]
    page.get_by_label("Measure").select_option("train_loss")
    losses = [f"{group['test_loss']['median']:.3f}" for group in groups]
    expect(page.locator(".heat table").last.locator("button")).to_have_text(losses)
    # The largest network overfits: lower training loss and higher test loss.
    assert groups[-1]["train_loss"]["median"] < groups[3]["train_loss"]["median"] / 2
    assert groups[-1]["test_loss"]["median"] > groups[3]["test_loss"]["median"] * 2


def test_custom_experiment_reports_run_limit_and_can_be_cancelled(visit, client):
    page = visit("/", phone=True)
    client.patch(get_session_path(page), json={"data": {"name": "moons", "samples": 40}})
    wait_for_state(page, "state.spec.data.name === 'moons'")
    page.get_by_role("link", name="Experiments").click()
    expect(page.locator(".base b")).to_have_text("Moons")
    page.get_by_label("Vary", exact=True).select_option("settings")
    page.get_by_label("And vary").select_option("training.momentum")
    page.get_by_label("Values of Momentum").fill("0.5，0.9")
    page.get_by_label("Seeds").fill("500")
    page.get_by_role("button", name="Train 5,000 networks").click()
    expect(page.locator(".setup .notice")).to_contain_text("5,000 runs")

    page.get_by_label("Seeds").fill("2")
    page.get_by_label("Epochs").fill("100000")
    page.get_by_role("button", name="Train 20 networks").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".status-label")).to_have_text("Cancelled")
    report = client.get("/api/experiments/" + page.url.partition("#id=")[2]).json()
    assert report["spec"]["data"]["samples"] == 40
    assert report["vary"]["training.momentum"] == [0.5, 0.9]
    assert page.evaluate("document.documentElement.scrollWidth") == 390
