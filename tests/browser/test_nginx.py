"""Runs nginx with deploy/nginx.conf on loopback: TLS, the path prefix and the WebSocket stream."""

import subprocess
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.browser.page import get_session_path
from tests.cluster import NGINX, start_nginx
from tests.ports import find_free_port
from tests.server import ServerProcess

pytestmark = pytest.mark.skipif(not NGINX, reason="nginx is not installed")


def create_certificate(directory):
    subprocess.run(
        [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
            "-nodes",
            "-subj",
            "/CN=localhost",
            "-keyout",
            "key.pem",
            "-out",
            "certificate.pem",
        ],
        cwd=directory,
        check=True,
        capture_output=True,
    )


@pytest.fixture
def site(tmp_path):
    port = find_free_port()
    create_certificate(tmp_path)
    with ServerProcess(tmp_path / "data", root_path="/backprop") as server, ExitStack() as stack:
        replacements = [
            ("listen 443", f"listen 127.0.0.1:{port}"),
            (":8000", f":{server.port}"),
            ("/etc/ssl/backprop", tmp_path),
        ]
        start_nginx(stack, tmp_path, "nginx.conf", port, replacements)
        yield f"https://127.0.0.1:{port}/backprop"


def test_pages_load_behind_nginx_and_logs_omit_session_id(site, tmp_path, browser):
    page = browser.new_context(ignore_https_errors=True).new_page()
    unexpected_urls = []
    page.on(
        "response",
        lambda response: (
            (response.status < 400 and response.url.startswith(site))
            or unexpected_urls.append(response.url)
        ),
    )
    page.goto(site)
    session_id = get_session_path(page).rpartition("/")[2]
    page.get_by_role("button", name="Play", exact=True).click()
    expect(page.get_by_test_id("epoch")).not_to_have_text("0")
    for url in page.locator(".site-header nav a").evaluate_all("all => all.map((a) => a.href)")[1:]:
        page.goto(url, wait_until="networkidle")
    page.goto(f"{site}/docs")
    expect(page.get_by_text("/api/sessions", exact=True)).to_be_visible()
    page.context.close()
    assert unexpected_urls == []
    logs = "".join(path.read_text() for path in tmp_path.rglob("*.log"))
    assert "POST /backprop/api/sessions 200" in logs
    assert session_id not in logs
