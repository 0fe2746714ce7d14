"""Controls show the session's real state, and stay usable on a phone and in presenter mode."""

from playwright.sync_api import expect

from tests.browser.page import evaluate_state, get_session_path, wait_for_state
from tests.specs import make_network


def test_transport_shows_the_running_pace_and_an_immediate_divergence(visit, client):
    page = visit("/")
    path = get_session_path(page)
    client.post(f"{path}/play", json={"pace": 300})
    page.reload()
    expect(page.locator(".pace output")).to_have_text("300/s")

    page.locator("[data-opens=presets]").first.click()
    page.get_by_role("button", name="One update by hand").click()
    wait_for_state(page, "state.drawer === 'backprop' && state.spec.network.weights")
    assert client.get(path).json()["updates"] == 0

    spec = {"data": {"name": "sine"}, "network": make_network(8, activation="relu")}
    client.put(f"{path}/spec?reset=true", json=spec | {"training": {"learning_rate": 1e6}})
    page.keyboard.press("Escape")
    # Delay the reply to Play until the stream has reported the divergence.
    routes = []
    page.route("**/play", lambda route: routes.append(route))
    with page.expect_request("**/play"):
        page.locator(".transport .play").click()
    reply = client.post(f"{path}/play", json={"pace": 20}).json()
    wait_for_state(page, "state.status.state === 'diverged'")
    with page.expect_response("**/play"):
        routes[0].fulfill(json=reply | {"state": "running"})
    expect(page.locator(".transport .play")).to_have_attribute("aria-label", "Play")

    page.locator(".output .present").click()
    expect(page.locator(".run-message .remedy")).to_be_visible()


def test_phone_keeps_layer_buttons_and_restores_a_rejected_weight(visit, client):
    page = visit("/", phone=True)
    path = get_session_path(page)
    client.patch(path, json={"network": make_network(4, 4, 4)})
    expect(page.locator(".layer-head")).to_have_count(3)
    page.locator(".layer-head .plus").last.tap()
    wait_for_state(page, "state.layout.shapes[3][0] === 5 && state.diagram.sizes[3] === 5")

    box = evaluate_state(page, "state.diagram.getUnitBox(1, 0)")
    page.locator("canvas.diagram").tap(position={"x": box["x"] + 5, "y": box["y"] + 5})
    bias = page.locator("#unit-card input").last
    expect(bias).to_have_value("0")
    bias.fill("1e300")
    bias.press("Enter")
    expect(page.locator(".toast.error")).to_be_visible()
    expect(bias).to_have_value("0")


def test_drawing_with_explicit_weights_accepts_a_new_class(visit, client):
    page = visit("/")
    data = {"inputs": [[0, 0], [1, 1]], "targets": [0, 1], "classes": [0, 1], "extent": 6}
    network = {"hidden": [], "weights": {"layers": [{"weights": [[1, 1]], "biases": [0]}]}}
    client.put(f"{get_session_path(page)}/spec", json={"data": data, "network": network})
    wait_for_state(page, "state.spec.network.weights")
    page.locator("#draw").click()
    page.get_by_role("button", name="Draw class 2").click()
    page.locator(".surface").click(position={"x": 100, "y": 100})
    wait_for_state(page, "state.layout.classes.length === 3")


def test_images_reinitializes_a_linear_model_and_suspends_play_for_a_reference_network(visit):
    page = visit("/images")
    get_session_path(page)
    expect(page.locator("[data-network=lenet]")).to_have_attribute("aria-pressed", "true")
    page.locator("[data-network=linear]").click()
    wait_for_state(page, "state.spec.network.init.kind === 'zero'")
    page.locator("[data-add=dense]").click()
    wait_for_state(page, "state.spec.network.init.kind === 'he' && state.spec.network.hidden[0]")

    page.locator(".transport .play").click()
    wait_for_state(page, "state.status.state === 'running'")
    page.locator("[data-network=zfnet]").click()
    wait_for_state(page, "state.status.state === 'paused'")
    expect(page.locator(".transport")).to_have_attribute("inert", "")
    expect(page.locator(".scores")).to_be_hidden()
    page.locator("[data-network=lenet]").click()
    expect(page.locator(".scores")).to_be_visible()
