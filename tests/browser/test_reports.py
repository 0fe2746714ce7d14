"""A lab report from its first sentence to its mark."""

from playwright.sync_api import expect

from tests.browser.page import get_accessibility_violations
from tests.browser.test_classroom import click_button, request_json
from tests.browser.test_roster import create_classroom
from tests.classroom.test_reports import create_report_assignment, create_sources, make_blocks

TEXT = "A <b>higher</b> rate learns faster.\n学习率越大，收敛越快。"


def open_signed_in(visit, credential, url, **options):
    page = visit("/healthz", **options)
    request_json(page, "PUT", "api/me", credential)
    page.goto(url)
    return page


def test_student_hands_in_report_and_assistant_marks_it(visit, server):
    classroom = create_classroom(server)
    path = create_report_assignment(classroom, min_figures=2)
    student, classmate = (
        classroom.add_student("Ana", number="1"),
        classroom.add_student("Bo", number="2"),
    )
    create_sources(student)
    url = f"/report?class={classroom.code}&handout={path.rpartition('/')[2]}"
    page = open_signed_in(visit, {"token": student.token}, url)
    text, status = page.get_by_label("Text", exact=True), page.locator(".report [role=status]")

    page.route(
        "**/draft",
        lambda route: route.abort() if route.request.method == "PUT" else route.fallback(),
    )
    text.fill(TEXT)
    expect(status).to_contain_text("Kept in this browser only")
    page.reload()
    expect(text).to_have_value(TEXT)
    student.request_json("PUT", f"{path}/draft", {"blocks": make_blocks("By phone"), "revision": 0})
    page.unroute("**/draft")
    expect(page.locator(".block-text")).to_have_text(["By phone", TEXT])
    expect(status).to_have_text("Draft saved")

    for index, name in enumerate(["Base", "Learning rate"]):
        click_button(page, "Add a figure")
        page.locator("#figure-picker li button", has=page.locator("b", has_text=name)).click()
        page.get_by_label("Caption").nth(index).fill(f"Caption {index}")
    page.get_by_label("Move up").first.click()
    expect(page.locator("figure img")).to_have_count(3)
    assert get_accessibility_violations(page) == []
    click_button(page, "Hand in")
    expect(page.locator(".verification")).to_contain_text(["Verified", "Computed"])
    expect(page.locator(".block-text")).to_have_text(["By phone", "Caption 0", TEXT, "Caption 1"])

    run_id, experiment_id = create_sources(classmate)
    blocks = [
        {"text": "Mine", "figure": classmate.request_json("POST", f"{path}/figures", source)["id"]}
        for source in ({"run": run_id}, {"experiment": experiment_id})
    ]
    classmate.request_json("POST", f"{path}/reports", {"blocks": blocks})
    marker = open_signed_in(visit, {"key": classroom.add_assistant().token}, url)
    marker.get_by_label("Points, out of 10").fill("7.5")
    marker.get_by_label("Comment for the student").fill("Explain why.")
    marker.reload()
    click_button(marker, "Save and go to the next")
    expect(marker.locator(".report-author")).to_contain_text("Bo")
    expect(marker.locator(".report-marking [role=status]")).to_have_text("1 of 2 marked")
    assert get_accessibility_violations(marker) == []

    marker.emulate_media(media="print")
    expect(marker.locator("figure img:visible")).to_have_count(3)
    expect(marker.locator(":is(button, .site-header, form):visible")).to_have_count(0)
    page.reload()
    expect(page.locator(".report-grade")).to_have_text("7.5 of 10 points · Explain why.")
