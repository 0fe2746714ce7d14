from xml.etree import ElementTree

from playwright.sync_api import expect

from tests.browser.page import get_session_path, wait_for_state


def download_chart(page, selector, image_format):
    page.locator(f"{selector} .chart-download summary").click()
    with page.expect_download() as download:
        page.locator(selector).get_by_role("button", name=image_format).click()
    return download.value.path().read_bytes()


def get_svg_texts(content):
    return set(ElementTree.fromstring(content).itertext())


def test_curves_download_on_white_with_axis_titles_and_legend(visit, client):
    page = visit("/", color_scheme="dark")
    client.post(f"{get_session_path(page)}/steps", json={"epochs": 20})
    wait_for_state(page, "state.status.epoch === 20")
    page.get_by_role("button", name="Pin this run").click()
    svg = download_chart(page, ".curves", "SVG")
    assert {"Epoch", "Loss", "Accuracy", "Train", "Test", "Pinned 1"} <= get_svg_texts(svg)
    assert b"fill: rgb(255, 255, 255); fill-opacity: 1" in svg
    png = download_chart(page, ".curves", "PNG")
    assert (int.from_bytes(png[16:20]), int.from_bytes(png[20:24])) == (3000, 1860)
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_experiment_captions_and_grid_download(visit, client):
    vary = {"training.momentum": [0.5, 0.9], "network.width": [2, 3]}
    request = {"vary": vary, "seeds": 2, "epochs": 3, "success": {"train_accuracy": 0.996}}
    page = visit(f"/experiments#id={client.post('/api/experiments', json=request).json()['id']}")
    caption = page.locator("#figure-caption")
    expect(caption).to_contain_text("Momentum has no effect with these settings: 0.5, 0.9")
    expect(caption).not_to_contain_text("Width has no effect")
    assert {"Momentum", "Width", "Test error"} <= get_svg_texts(
        download_chart(page, ".heat", "SVG")
    )
    page.get_by_role("button", name="Spread").click()
    expect(caption).to_contain_text("at least 99.6%")

    experiment = client.post("/api/experiments", json=request | {"epochs": 100_000}).json()
    client.post(f"/api/experiments/{experiment['id']}/cancel")
    page.goto(f"/experiments#id={experiment['id']}")
    expect(caption).to_contain_text("Unfinished")
    expect(page.locator(".heat .minimum")).to_have_count(0)

    methods = []
    page.on("request", lambda request: methods.append(request.method))
    page.locator("[data-kind=race]").get_by_role("button", name="Example").dblclick()
    expect(page.locator(".report h2")).to_contain_text("Method")
    assert methods.count("POST") == 1


def test_workshop_charts_download_with_legends(visit):
    page = visit("/workshop#rules")
    expect(page.locator("#rules .verdict").first).to_contain_text("Wrong at")
    svg = download_chart(page, "[data-rule=perceptron]", "SVG")
    assert {"Updates", "w₁", "θ"} <= get_svg_texts(svg)
    page.goto("/workshop#curve")
    expect(page.locator(".terms button")).to_have_count(6)
    assert {"Training points", "h₅"} <= get_svg_texts(download_chart(page, "#curve", "SVG"))


def test_experiment_errors_name_the_field_and_stay_on_a_phone_screen(visit):
    page = visit("/experiments", phone=True)
    notice = page.locator(".setup .notice")
    expect(page.locator(".base b")).to_have_text("Circle")
    page.get_by_label("Success means").select_option("train_accuracy")
    page.get_by_label("The limit for success").fill("95")
    page.locator(".setup .primary").tap()
    expect(notice).to_contain_text("The limit for success: Must be at most 1")
    expect(notice).to_be_in_viewport()

    page.get_by_label("The limit for success").fill("0.9")
    page.get_by_label("Vary", exact=True).select_option("training.momentum")
    page.get_by_label("Values of Momentum").fill("2")
    page.locator(".setup .primary").tap()
    expect(notice).to_contain_text("With Momentum = 2, Momentum is refused.")
