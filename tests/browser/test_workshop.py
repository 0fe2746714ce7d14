import re

from playwright.sync_api import expect

from tests.browser.page import get_accessibility_violations


def open_section(visit, name, **options):
    page = visit(f"/workshop#{name}", **options)
    return page, page.locator(f"#{name}")


def expect_outputs(section, outputs):
    expect(section.locator(".answer")).to_have_text(list(outputs))


def drag_handle(page, handle, delta_x, delta_y):
    handle.hover()
    box = handle.bounding_box()
    page.mouse.down()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x + delta_x, y + delta_y, steps=4)
    page.mouse.up()


def test_xor_network_updates_on_typing_dragging_and_arrow_keys(visit):
    page, lines = open_section(visit, "lines")
    expect_outputs(lines, "0110")
    numbers = [field.input_value() for field in lines.locator("input").all()]
    assert numbers == ["1", "1", "0.5", "-1", "-1", "-1.5", "1", "1", "1.2"]
    assert get_accessibility_violations(page) == []

    lines.get_by_label("Threshold of y").fill("0.5")
    expect_outputs(lines, "1111")
    expect(lines.locator(".verdict")).to_have_text("Wrong in 2 of the 4 rows.")
    lines.get_by_role("button", name="Back to").click()
    expect_outputs(lines, "0110")

    # With the second line moved beyond (1, 1), the network computes OR.
    drag_handle(page, lines.get_by_label("Slide the line of h₂"), 80, -80)
    expect_outputs(lines, "0111")
    for _ in range(14):
        lines.get_by_label("Slide the line of h₁").press("ArrowUp")
    expect(lines.get_by_label("Threshold of h₁")).to_have_value("1.2")
    expect_outputs(lines, "0001")
    drag_handle(page, lines.get_by_label("Turn the line of h₁"), -70, 70)
    expect_outputs(lines, "1110")


def test_truth_table_generates_network(visit):
    page, logic = open_section(visit, "logic", phone=True)
    expect_outputs(logic, "00010111")
    logic.get_by_role("button", name="Add an input").tap()
    logic.get_by_role("button", name="Parity").tap()
    expect_outputs(logic, "0110100110010110")
    logic.get_by_role("button", name="wanted for 1 1 1 1").tap()
    expect_outputs(logic, "0110100110010111")
    expect(logic.locator(".verdict")).to_have_text("Hidden units: 9. Right in 16 of 16 rows.")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_convex_polygon_generates_network_and_concave_adds_layer(visit):
    page, polygon = open_section(visit, "polygon")
    verdict = polygon.locator(".verdict")
    expect(verdict).to_contain_text("5 edges")
    polygon.get_by_role("button", name="Add a corner").click(click_count=3)
    expect(verdict).to_contain_text("8 edges")
    expect(polygon.locator(".sums p")).to_have_count(9)
    assert len({text[2:] for text in polygon.locator(".sums p").all_text_contents()}) == 9
    polygon.get_by_role("button", name="Clear").click()
    for x, y in [(100, 100), (300, 100), (300, 300), (100, 300)]:
        polygon.locator(".plane").click(position={"x": x, "y": y})
    expect(verdict).to_contain_text("4 edges")
    expect(polygon.locator(".sums p").first).to_have_text(re.compile(r"h₁0 x₁ − x₂ ≥ −\d"))
    drag_handle(page, polygon.get_by_label("Move corner 3"), -140, -140)
    expect(verdict).to_contain_text("each of 2 convex pieces")
    expect(polygon.locator(".sums p").last).to_have_text("yg₁ + g₂ ≥ 0.5")


def test_perceptron_converges_on_and_and_cycles_on_xor(visit):
    _, rules = open_section(visit, "rules")
    perceptron, lms = rules.locator(".verdict").all()
    expect(perceptron).to_contain_text("Wrong at")
    rules.get_by_role("button", name="Play").click()
    expect(perceptron).to_contain_text("Settled")
    expect(rules.locator(".sum").first).to_have_text("0.5 x₁ + 0.25 x₂ ≥ 0.625")
    rules.get_by_role("button", name="XOR").click()
    expect(perceptron).to_contain_text("cycles for ever")
    expect(lms).to_contain_text("J = 0.1")


def test_curve_fit_shows_toggleable_unit_terms(visit):
    _, curve = open_section(visit, "curve", locale="zh-CN")
    expect(curve.locator(".count")).to_contain_text(re.compile(r"J = 0\.0"))
    terms = curve.locator(".terms button")
    expect(terms).to_have_count(6)
    curve.get_by_role("button", name="暂停").click()
    expect(curve.get_by_role("button", name="开始")).to_be_visible()
    terms.first.click()
    expect(terms.first).to_have_attribute("aria-pressed", "false")
    curve.get_by_role("button", name="增加一个隐层单元").click()
    expect(terms).to_have_count(7)


def test_decimal_tie_fires_and_benches_survive_reload(visit):
    page, lines = open_section(visit, "lines")
    expect_outputs(lines, "0110")
    for index, value in enumerate([0.7, 0.1, 0.8, 0, 0, 1, 1, 0, 1]):
        lines.locator("input").nth(index).fill(str(value))
    expect_outputs(lines, "0001")
    logic, polygon, rules = (page.locator(name) for name in ("#logic", "#polygon", "#rules"))
    for section, name, expected in [
        (logic, "Parity", "01101001"),
        (polygon, "Add a corner", "6 edges"),
        (rules, "XOR", "Wrong at"),
    ]:
        page.goto(f"/workshop#{section.get_attribute('id')}")
        expect(section).to_have_attribute("data-mounted", "")
        section.get_by_role("button", name=name).click()
        if section is logic:
            expect_outputs(logic, expected)
        else:
            expect(section.locator(".verdict").first).to_contain_text(expected)
    initial_count = rules.locator(".count").text_content()
    rules.locator(".once").click()
    expect(rules.locator(".count")).not_to_have_text(initial_count)
    count = rules.locator(".count").text_content()

    page.reload()
    expect(rules.locator(".count")).to_have_text(count)
    expect(rules.get_by_role("button", name="XOR")).to_have_attribute("aria-pressed", "true")
    page.goto("/workshop#polygon")
    expect(polygon.locator(".verdict")).to_contain_text("6 edges")
    page.goto("/workshop#logic")
    expect_outputs(logic, "01101001")
    page.goto("/workshop#lines")
    expect_outputs(lines, "0001")
    expect(lines.get_by_label("Threshold of h₁")).to_have_value("0.8")
