import re
import struct

from playwright.sync_api import expect

from tests.browser.page import (
    evaluate_state,
    get_accessibility_violations,
    get_session_path,
    wait_for_state,
)
from tests.server import ServerProcess

HIDEABLE_CONTROLS = (
    "playButton stepButton resetButton learningRate activation regularization regularizationRate "
    "problem dataset percTrainData noise batchSize numHiddenLayers showTestData discretize sinX"
)


def train_with_edit(page, client):
    """Train ten epochs with a learning rate change at epoch 4, and return the session path."""
    session = get_session_path(page)
    client.post(f"{session}/steps", json={"epochs": 4})
    client.patch(session, json={"training": {"learning_rate": 0.3}})
    client.post(f"{session}/steps", json={"epochs": 6})
    wait_for_state(page, "state.status.epoch === 10")
    return session


def download_export(page, name):
    with page.expect_download() as download:
        page.locator("#export").get_by_role("button", name=name).click()
    return download.value


def test_shared_link_replays_edits_and_hides_controls(visit, client):
    author = visit()
    session = train_with_edit(author, client)
    author.get_by_role("button", name="Share").click()
    expect(author.locator("#share")).to_contain_text("Your edits (1) are made again")
    author.get_by_text("Hide controls").click()
    author.locator("#share").get_by_role("button", name="Optimizer").click()
    author.wait_for_function("() => document.querySelector('#share-link').value.includes('&hide=')")
    author.get_by_role("button", name="Copy").first.click()
    expect(author.get_by_role("button", name="Copied")).to_be_visible()
    assert not get_accessibility_violations(author)
    link, code = author.input_value("#share-link"), author.input_value("#share-code")
    author.get_by_text("Settings only").click()
    expect(author.locator("#share")).to_contain_text("will not look as yours did")

    recipient = visit(link)
    own_session = get_session_path(recipient)
    assert own_session != session
    expect(recipient.locator("#link-banner")).to_contain_text("at epoch 4: Learning rate → 0.3")
    recipient.get_by_role("button", name="Go to epoch 10").click()
    expect(recipient.locator("#link-banner")).to_contain_text("have been replayed")
    expect(recipient.get_by_test_id("epoch")).to_have_text("10")
    assert client.get(f"{own_session}/weights").json() == client.get(f"{session}/weights").json()
    recipient.reload()
    assert get_session_path(recipient) == own_session
    expect(recipient.locator("[data-control='training.optimizer']")).to_be_hidden()
    recipient.get_by_label("Batch size").select_option("30")
    expect(recipient.locator("#link-banner")).to_contain_text("no longer replayed")

    recipient.goto("/healthz")
    recipient.set_content(code)
    frame = recipient.frame_locator("iframe")
    expect(frame.locator("#link-banner")).to_contain_text("at epoch 4")
    expect(frame.locator(".site-header")).to_be_hidden()
    assert frame.locator("html").evaluate("page => page.scrollHeight <= page.clientHeight")


def test_tensorflow_playground_links_open_from_url_form_and_paste(visit):
    hide_parameters = "&".join(f"{name}_hide=true" for name in HIDEABLE_CONTROLS.split())
    page = visit(f"/#dataset=spiral&networkShape=5,3&discretize=true&{hide_parameters}")
    expect(page.locator("#link-banner")).to_contain_text("From TensorFlow Playground")
    first_session = get_session_path(page)
    assert evaluate_state(page, "[state.spec.data.name, state.discretize]") == ["spiral", True]
    for name in evaluate_state(page, "state.hidden"):
        controls = page.locator(f"[data-control='{name}'], [data-control^='{name}.']")
        expect(controls.first).to_be_attached()
        expect(controls.filter(visible=True)).to_have_count(0)
    expect(page.get_by_test_id("epoch")).to_be_visible()
    expect(page.locator("[data-score=test_loss]")).to_be_visible()

    page.get_by_role("button", name="Share").click()
    page.get_by_label("Open a link").fill("https://example.org/")
    page.keyboard.press("Enter")
    expect(page.locator("#share")).to_contain_text("holds no experiment")
    page.get_by_label("Open a link").fill("https://playground.tensorflow.org/#dataset=gauss")
    page.keyboard.press("Enter")
    wait_for_state(page, "state.spec.data.name === 'gaussians'")
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_visible()
    assert get_session_path(page) != first_session

    page.evaluate(
        """text => {
          const clipboardData = new DataTransfer();
          clipboardData.setData('text', text);
          document.body.dispatchEvent(new ClipboardEvent('paste', {clipboardData, bubbles: true}));
        }""",
        "https://playground.tensorflow.org/#activation=relu&dataset=xor",
    )
    wait_for_state(page, "state.spec.data.name === 'xor'")


def test_link_preserves_existing_session_and_invalid_link_shows_error(visit, client):
    page = visit(phone=True, locale="zh-CN")
    own_session = train_with_edit(page, client)
    page.goto("/#dataset=xor")
    wait_for_state(page, "state.spec.data.name === 'xor'")
    page.get_by_role("button", name="回到我的实验").tap()
    wait_for_state(page, "state.status.epoch === 10")
    page.goto("/#run=eJzFU2tu2z")
    expect(page.locator("#link-banner")).to_contain_text("不完整或已损坏")
    assert get_session_path(page) == own_session


def test_exports_download_and_saved_run_opens(visit, client):
    page = visit()
    session = train_with_edit(page, client)
    page.wait_for_selector(".chart .main-svg")
    page.get_by_role("button", name="Export").click()
    assert download_export(page, "NumPy script").suggested_filename == "circle_epoch10_numpy.py"
    saved = download_export(page, "Save as a file").path()
    png = download_export(page, "Loss curves").path().read_bytes()
    assert png.startswith(b"\x89PNG")
    assert struct.unpack(">I", png[16:20])[0] > 600
    colours = page.locator("#export .pictures canvas").evaluate_all(
        """all => all.map(canvas => new Set(new Uint32Array(canvas.getContext('2d')
             .getImageData(0, 0, canvas.width, canvas.height).data.buffer)).size)"""
    )
    assert len(colours) == 3
    assert min(colours) > 100
    assert not get_accessibility_violations(page)

    client.delete(session)
    chooser = page.locator("#export [type=file]")
    truncated_file = {"name": "cut.backprop", "mimeType": "", "buffer": saved.read_bytes()[:-9]}
    chooser.set_input_files(truncated_file)
    expect(page.locator("#export")).to_contain_text("it is damaged")
    chooser.set_input_files(saved)
    expect(page.locator("#export")).to_be_hidden()
    wait_for_state(page, "state.status.epoch === 10 && state.marks.length === 1")


def test_saved_image_run_opens_on_images_page(visit, server, client):
    session = server.create_session({"data": {"name": "digits"}, "network": {"hidden": []}})
    client.post(f"{session}/steps", json={"epochs": 2})
    saved = client.get(f"{session}/export", params={"format": "run"}).content
    page = visit()
    page.wait_for_selector("[data-opens=export][data-mounted]")
    page.evaluate(
        """bytes => {
          const dataTransfer = new DataTransfer();
          dataTransfer.items.add(new File([new Uint8Array(bytes)], 'digits.backprop'));
          document.body.dispatchEvent(new DragEvent('drop', {dataTransfer, bubbles: true}));
        }""",
        list(saved),
    )
    page.wait_for_url("**/images")
    expect(page.get_by_test_id("epoch")).to_have_text("2")
    page.get_by_role("button", name="Export").click()
    assert download_export(page, "ONNX model").suggested_filename == "digits_epoch2.onnx"


def test_link_uses_public_url_on_localhost(browser, tmp_path):
    with ServerProcess(tmp_path, public_url="http://classroom.test/nn/") as server:
        page = browser.new_page()
        page.goto(server.url)
        get_session_path(page)
        page.get_by_role("button", name="Share").click()
        expect(page.locator("#share-link")).to_have_value(
            re.compile(r"^http://classroom.test/nn/#")
        )
        expect(page.locator("#share")).not_to_contain_text("your own computer")
        page.close()
