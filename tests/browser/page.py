"""Helpers that inspect and drive a page in browser tests."""

from pathlib import Path

AXE_SCRIPT_PATH = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"
_EXPOSE_STATE_SCRIPT = """async () => {
  const baseUrl = document.querySelector('link[rel=stylesheet]').href;
  window.pageState = (await import(new URL('js/core/store.js', baseUrl))).state;
}"""


def evaluate_state(page, expression):
    """Evaluate JavaScript with the page's store as `state`."""
    page.evaluate(_EXPOSE_STATE_SCRIPT)
    return page.evaluate(f"((state) => {expression})(window.pageState)")


def wait_for_state(page, expression):
    """Wait until the JavaScript `expression`, which can read `state`, is truthy."""
    page.evaluate(_EXPOSE_STATE_SCRIPT)
    page.wait_for_function(f"((state) => {expression})(window.pageState)")


def get_session_path(page):
    """Wait for the first frame and return the REST path of the page's session."""
    wait_for_state(page, "state.connected")
    return f"/api/sessions/{evaluate_state(page, 'state.sessionId')}"


def get_accessibility_violations(page):
    page.evaluate(AXE_SCRIPT_PATH.read_text(encoding="utf-8"))
    violations = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
    return [
        (violation["id"], [node["target"] for node in violation["nodes"]])
        for violation in violations
        if violation["impact"] in ("serious", "critical")
    ]


def dispatch_swipe(page, points):
    """Dispatch a touch drag through `points`, given in viewport coordinates."""
    cdp_session = page.context.new_cdp_session(page)
    for index, (x, y) in enumerate(points):
        touch = {"type": "touchMove" if index else "touchStart", "touchPoints": [{"x": x, "y": y}]}
        cdp_session.send("Input.dispatchTouchEvent", touch)
    # Releasing while moving starts a fling, and Chromium consumes the next tap to stop it.
    page.wait_for_timeout(300)
    cdp_session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
