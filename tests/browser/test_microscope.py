import math
import re

import pytest
from playwright.sync_api import expect

from tests.browser.page import (
    evaluate_state,
    get_accessibility_violations,
    get_session_path,
    wait_for_state,
)
from tests.specs import MAZUR_SPEC, STATEFUL_SPEC, make_network

# Converts each MathML formula to [line, numeric expression, relation sign, result].
_TRANSCRIBE_SCRIPT = """(figures) => figures.map((figure) => {
  const read = (node) => {
    const parts = [...node.children].map(read);
    if (node.localName === 'mfrac') return `((${parts[0]})/(${parts[1]}))`;
    if (node.localName === 'msup') return `(${parts[0]})**(${parts[1]})`;
    if (node.localName === 'msqrt') return `sqrt(${parts.join('')})`;
    return parts.length ? parts.join('') : node.textContent;
  };
  const numbers = read(figure.querySelector('.right > :last-child'));
  return [figure.dataset.line, ...numbers.split(/([=≈])/).slice(-3)];
})"""
_MATH_NAMESPACE = vars(math) | {
    "ln": math.log,
    "π": math.pi,
    "sgn": lambda x: (x > 0) - (x < 0),
    "step": lambda x: x >= 0,
}


def evaluate_formula(text):
    return eval(text.replace("−", "-").replace("×", "*"), dict(_MATH_NAMESPACE))


@pytest.fixture
def open_run(visit, server):
    def open_page(spec, epochs=0, **options):
        session = server.create_session(spec)
        server.client.post(f"{session}/steps", json={"epochs": epochs})
        url = f"/#session={session.rpartition('/')[2]}"
        page = visit(url, reduced_motion="reduce", **options)
        # The curves are not under test, and loading Plotly dominates the page load time.
        page.route("**/plotly.min.js", lambda route: route.abort())
        get_session_path(page)
        return page

    return open_page


def open_microscope(page):
    page.click("[aria-controls=backprop]")
    expect(page.locator("#backprop h3")).to_have_text("A sample comes in")


def get_result_locator(page, line):
    return page.locator(f"#backprop [data-line={line}] .answer")


def click_diagram(page, expression):
    point = evaluate_state(page, expression)
    page.locator("canvas.diagram").click(position={"x": point["x"], "y": point["y"]})


def print_handout(page):
    page.evaluate("window.print = () => {}")
    page.get_by_role("button", name="Handout").click()
    return page.locator("#handout")


def test_microscope_stages_match_mazur_example(open_run):
    page = open_run(MAZUR_SPEC)
    open_microscope(page)
    for key, line, number in [
        ("PageDown", "sum", "0.3775"),
        ("PageDown", "activation", "0.75136507"),
        ("ArrowDown", "activation", "0.772928465"),
        ("ArrowRight", "squared", "0.298371109"),
        ("PageDown", "delta", "0.0380982365"),
        ("ArrowUp", "delta", "−0.138498562"),
        ("PageDown", "delta", "−0.00877135469"),
        ("PageDown", "result", "0.35891648"),
        ("ArrowDown", "result", "0.408666186"),
        ("PageDown", "result", "0.199561432"),
        ("PageUp", "result", "0.408666186"),
    ]:
        page.keyboard.press(key)
        expect(get_result_locator(page, line)).to_have_text(number)
    expect(page.locator("#backprop .outcome")).to_contain_text("0.298371109 to 0.280471447")

    click_diagram(page, "state.diagram.getEdgePoint(1, 1, 1, 0.5)")
    expect(get_result_locator(page, "result")).to_have_text("0.299502287")
    page.click("[data-phase=forward]")
    click_diagram(
        page, "({x: state.diagram.getCentreX(2), y: state.diagram.getUnitBox(2, 0).y + 4})"
    )
    expect(get_result_locator(page, "activation")).to_have_text("0.75136507")

    overlay = "document.querySelector('.stage-overlay').toDataURL()"
    initial_overlay = page.evaluate(overlay)
    page.locator("[data-source='edge:2:0:1']").last.hover()
    expect(page.locator(".highlighted")).to_have_text(["w12[2]", "0.45"])
    page.wait_for_function(f"(unlit) => {overlay} !== unlit", arg=initial_overlay)

    page.click("[data-notation=second]")
    expect(page.locator("#backprop .left")).to_have_text(["v1(2)", "y1(2)"])
    page.click("[data-form=matrices]")
    expect(get_result_locator(page, "activation").locator("mtd")).to_have_text(
        ["0.75136507", "0.772928465"]
    )
    assert not get_accessibility_violations(page)

    handout = print_handout(page)
    page.emulate_media(media="print")
    expect(page.locator("main")).to_be_hidden()
    expect(handout.locator("[data-line=result]")).to_have_count(12)
    expect(handout.locator("[data-line=result] .answer").nth(6)).to_have_text("0.149780716")


def test_displayed_formulas_evaluate_to_displayed_results(open_run, client):
    page = open_run({})
    session = get_session_path(page)
    open_microscope(page)
    regularized_layers = [
        {"units": 2, "activation": "gelu", "dropconnect": 0.3, "shortcut": 1},
        {"units": 2, "activation": "tanh", "slope": 2, "dropout": 0.3, "batch_norm": True},
        {"units": 2, "activation": "leaky_relu", "dropout": 0.3, "shortcut": 2},
    ]
    plain_layers = [{"units": 2, "activation": name} for name in ("sine", "sigmoid", "linear")]
    cases = [
        ("adam", "auto", {"hidden": regularized_layers, "input_dropout": 0.2}),
        ("nesterov", "squared", {"hidden": plain_layers}),
        ("momentum", "auto", make_network(4, activation="relu") | {"output": "sigmoid"}),
        ("rmsprop", "auto", make_network(2, activation="step") | {"output": "linear"}),
        ("adagrad", "auto", make_network(2) | {"output": "step"}),
    ]
    seen = set()
    for updates, (optimizer, loss, network) in enumerate(cases, start=2):
        training = {"optimizer": optimizer, "loss": loss, "batch_size": 3, "precision": "float64"}
        spec = STATEFUL_SPEC | {
            "network": network,
            "training": STATEFUL_SPEC["training"] | training,
        }
        client.put(f"{session}/spec?reset=true", json=spec).raise_for_status()
        client.post(f"{session}/steps", json={"updates": updates})
        for subject in ("point", "batch"):
            page.click(f"[data-subject={subject}]")
            wait_for_trace(page, updates, subject)
            formulas = print_handout(page).locator(".formula:not(:has(mtable))")
            for line, numbers, sign, result in formulas.evaluate_all(_TRANSCRIBE_SCRIPT):
                seen.add(line)
                if numbers:
                    computed, displayed = evaluate_formula(numbers), evaluate_formula(result)
                    assert computed == pytest.approx(displayed, rel=1e-8, abs=1e-14), (
                        line,
                        numbers,
                    )
                    assert f"{computed + 0.0:.8e}" == f"{displayed:.8e}" or (
                        sign == "≈" and abs(displayed) < 1e-7
                    )
    assert seen >= {
        *("softmax", "delta_softmax", "cross_entropy", "sum_dropconnect", "dropout_shortcut"),
        *("blame_shortcut", "batch_variance", "unnormalize", "unnormalize_batch", "cut_off"),
        *("share_penalty", "share_optimizer", "cancelled_bias"),
    }


def wait_for_trace(page, updates, subject):
    page.evaluate("""async () => {
      const baseUrl = document.querySelector('link[rel=stylesheet]').href;
      const module = await import(new URL('js/microscope/state.js', baseUrl));
      window.microscopeStore = module.microscopeStore;
    }""")
    page.wait_for_function(
        """([updates, isBatch]) => {
          const reading = microscopeStore.state.view?.reader;
          return reading?.trace.updates === updates && reading.isBatch === isBatch;
        }""",
        arg=[updates, subject == "batch"],
    )


def test_least_certain_point_opens_trace_and_apply_matches_displayed_update(open_run, client):
    page = open_run({"training": {"optimizer": "momentum", "l2": 0.01}}, epochs=5)
    session = get_session_path(page)
    page.get_by_role("button", name="Least sure here").click()
    sample = client.post(f"{session}/views/least_certain").json()["sample"]
    expect(page.get_by_label("Training point")).to_have_value(str(sample + 1))
    for selector in (".diagram", "#backprop .formulas"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=1)

    position = evaluate_state(
        page,
        """{ const [x, y] = state['views.points'].train.places.values.slice(14);
             return {x: state.surface.x(x), y: state.surface.y(y)}; }""",
    )
    page.locator("canvas.points").click(position=position)
    expect(page.get_by_label("Training point")).to_have_value("8")

    page.click("[data-phase=update]")
    page.get_by_role("button", name="See the real next batch").click()
    expect(page.locator(".waterfall")).to_be_visible()
    expected_weight = evaluate_formula(get_result_locator(page, "result").text_content())
    page.get_by_role("button", name="Apply this update").dblclick()
    wait_for_state(page, "state.status.updates === 126")
    expect(page.get_by_role("button", name="Apply this update")).to_be_enabled()
    assert client.get(session).json()["updates"] == 126
    weight = client.get(f"{session}/weights").json()["layers"][-1]["weights"][0][0]
    assert f"{weight:.3e}" == f"{expected_weight:.3e}"

    page.get_by_role("button", name="Play", exact=True).click()
    page.get_by_role("button", name="Stop and look").click()
    page.get_by_role("button", name="Animate").click()
    expect(page.locator("#backprop h3")).to_have_text("Layer 1's weights change")


def test_gradient_check_reports_nondifferentiable_point_on_phone(open_run):
    spec = {"data": {"name": "xor_gate"}, "network": make_network(3, activation="relu")}
    page = open_run(spec, phone=True, locale="zh-CN")
    page.tap("[aria-controls=backprop]")
    page.get_by_role("button", name="梯度检验").tap()
    dialog = page.locator("#gradient-check")
    expect(dialog.locator(".verdict")).to_contain_text("13 个参数中有 3 个恰好位于折点")
    expect(dialog).to_contain_text("对训练样本 1，第 1 层单元 1 的 z = 0")
    _, numbers, _, result = dialog.locator(".formula").evaluate_all(_TRANSCRIBE_SCRIPT)[0]
    assert evaluate_formula(numbers) == pytest.approx(evaluate_formula(result), rel=1e-4)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert not get_accessibility_violations(page)


def test_presenter_mode_enlarges_panels_and_page_keys_step_microscope(open_run):
    page = open_run(MAZUR_SPEC)
    for panel in page.locator("[data-panel]:not(.drawer)").all():
        initial_height = panel.locator("h2").bounding_box()["height"]
        panel.get_by_role("button", name="Present this panel").click()
        assert panel.bounding_box()["width"] == pytest.approx(1366, abs=2)
        assert panel.locator("h2").bounding_box()["height"] > 1.5 * initial_height
        page.keyboard.press("Escape")
        expect(page.locator(".site-header")).to_be_visible()

    page.locator(".output .present").click()
    for key, title in [
        ("PageDown", "A sample comes in"),
        ("PageDown", "Forward through layer 1"),
        ("PageUp", "A sample comes in"),
    ]:
        page.keyboard.press(key)
        expect(page.locator("#backprop h3")).to_have_text(title)
    expect(page.locator(".diagram")).to_be_visible()
    expect(page.locator("body")).to_have_class(re.compile("presenting"))
