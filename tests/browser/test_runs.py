"""Undo restores replaced runs, and My runs lists and compares them."""

from playwright.sync_api import expect

from tests.browser.page import (
    evaluate_state,
    get_accessibility_violations,
    get_session_path,
    wait_for_state,
)
from tests.browser.test_own_data import drag_mouse


def train_page(page, client, epochs):
    """Train the page's session, and return its new status once the page shows it."""
    status = client.post(f"{get_session_path(page)}/steps", json={"epochs": epochs}).json()
    wait_for_state(page, f"state.status.updates === {status['updates']}")
    return status


def undo_to_status(page, client, expected):
    page.locator("#undo").click()
    wait_for_state(page, f"state.status.updates === {expected['updates']} && !state.rewound")
    assert client.get(get_session_path(page)).json() == expected


def test_undo_restores_rewound_reset_and_binned_runs(visit, client):
    page = visit()
    train_page(page, client, 4)
    page.get_by_label("Optimizer").first.select_option("adam")
    wait_for_state(page, "state.spec.training.optimizer === 'adam'")
    trained = train_page(page, client, 4)
    page.locator("[data-set=circle]").first.click()
    for trains_on in (False, True):
        page.locator(".timeline input").fill("2")
        wait_for_state(page, "state.rewound")
        if trains_on:
            page.locator(".transport [data-control=step]").click()
            wait_for_state(page, "state.status.epoch === 3")
        undo_to_status(page, client, trained)
    page.locator("[data-set=xor]").first.click()
    wait_for_state(page, "state.spec.data.name === 'xor'")
    undo_to_status(page, client, trained)

    page.locator("#draw").click()
    expect(page.locator(".drawing-hint")).to_be_visible()
    drag_mouse(page, (-4, 2), (4, 2))
    wait_for_state(page, "state.playing && state.spec.data.inputs?.some(([x]) => x > 3)")
    page.get_by_role("button", name="Pause").click()
    wait_for_state(page, "state.status.state === 'paused'")
    drawn = train_page(page, client, 1)
    page.locator("#sketch .clear").click()
    page.locator("[data-control=play].play").click()
    expect(page.locator("#toasts")).to_contain_text("The sheet is empty")
    undo_to_status(page, client, drawn)
    expect(page.locator(".drawing-hint")).to_be_hidden()


def test_replaced_sessions_are_listed_compared_and_reopened(visit, client):
    page = visit()
    own_status = train_page(page, client, 5)
    page.evaluate("location.hash = 'dataset=xor'")
    expect(page.locator("#toasts")).to_contain_text("My runs")
    undo_to_status(page, client, own_status)
    page.locator("#redo").click()
    wait_for_state(page, "state.spec.data.name === 'xor'")
    page.locator(".transport [data-control=step]").click()
    wait_for_state(page, "state.status.epoch === 1")
    client.post(f"{get_session_path(page)}/pause")

    page = page.context.new_page()
    page.goto("/")
    wait_for_state(page, "state.spec?.data.name === 'xor' && state.status.epoch === 1")
    page.get_by_role("link", name="My runs").click()
    items = page.locator(".kept-runs li")
    expect(items).to_have_count(2)
    for item in items.all():
        item.get_by_role("checkbox").check()
    own_item = items.filter(has_text="5 epochs")
    own_item.get_by_label("Name").fill("<b>Mine</b>")
    expect(page.locator("[data-score=loss] .legendtext").last).to_have_text("B: <b>Mine</b>")
    expect(page.get_by_role("row", name="Data XOR Circle")).to_be_visible()
    assert get_accessibility_violations(page) == []
    page.reload()
    expect(own_item.get_by_label("Name")).to_have_value("<b>Mine</b>")
    own_item.get_by_role("button", name="Open").click()
    page.wait_for_url(lambda url: "/runs" not in url)
    wait_for_state(page, "state.status?.epoch === 5")
    assert evaluate_state(page, "state.spec") == own_status["spec"]


def test_images_undo_restores_trained_network(visit, client):
    page = visit("/images")
    trained = train_page(page, client, 1)
    page.locator("[data-network=linear]").click()
    wait_for_state(page, "state.spec.network.hidden.length === 0")
    undo_to_status(page, client, trained)
