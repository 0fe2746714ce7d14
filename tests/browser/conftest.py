import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)

CHROMIUM_FLAGS = [
    # Without a GPU, emulating one is several times slower than software rendering.
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
]
# Resolves to loopback but, unlike localhost, is not a secure context, like HTTP in a classroom.
INSECURE_HOST = "classroom.test"
LAPTOP = {"viewport": {"width": 1366, "height": 768}}
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}


def launch_browser(playwright):
    return playwright.chromium.launch(
        executable_path=os.environ.get("CHROMIUM") or shutil.which("chromium"),
        args=[*CHROMIUM_FLAGS, f"--host-resolver-rules=MAP {INSECURE_HOST} 127.0.0.1"],
    )


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        yield launch_browser(playwright)


@pytest.fixture
def visit(browser, server):
    """`visit("/", phone=True, locale="zh-CN")` opens a page in a new context, over plain HTTP.

    The test fails if a script throws or the page requests another host.
    """
    contexts, errors = [], []

    def open_page(path="/", *, phone=False, target_server=server, **options):
        context = browser.new_context(
            base_url=f"http://{INSECURE_HOST}:{target_server.port}",
            **(PHONE if phone else LAPTOP) | options,
        )
        context.set_default_timeout(60_000)
        contexts.append(context)
        context.on("weberror", lambda error: errors.append(error.error.stack))
        allowed_prefixes = (f"http://{INSECURE_HOST}:", "blob:", "data:")
        context.on(
            "request",
            lambda request: request.url.startswith(allowed_prefixes) or errors.append(request.url),
        )
        page = context.new_page()
        page.goto(path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not errors
