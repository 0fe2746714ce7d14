"""The playground in headless Chromium, which renders without a GPU on the server's cores."""

from statistics import median
from time import perf_counter

from backprop_playground import Run
from benchmarks.throttled_proxy import start_throttled_proxy
from benchmarks.timing import Measurement, measure_min_seconds, start_temporary_server
from tests.browser.conftest import LAPTOP, launch_browser
from tests.browser.page import evaluate_state, get_session_path, wait_for_state
from tests.specs import make_network

SECONDS = 5
# Counts the repaints in which the epoch counter changed.
RATES_SCRIPT = """(seconds) => new Promise((resolve) => {
  const counter = document.querySelector("[data-testid=epoch]");
  const epoch = () => Number(counter.textContent.replaceAll(",", ""));
  const first = epoch();
  let frames = 0;
  new MutationObserver(() => frames++).observe(counter, { characterData: true, subtree: true });
  setTimeout(() => resolve([frames / seconds, (epoch() - first) / seconds]), seconds * 1000);
})"""
# Measures the time from a click until the frame with the server's response has been painted.
CLICK_LATENCY_SCRIPT = """(button) => new Promise((resolve) => {
  const started = performance.now();
  const done = () => setTimeout(() => resolve(performance.now() - started));
  const answer = document.querySelector(".parameters");
  new MutationObserver(done).observe(answer, { characterData: true, subtree: true });
  button.click();
})"""
FIRST_FRAME_SCRIPT = """new MutationObserver((_, observer) => {
  if (!document.querySelector(".layer-head")) return;
  observer.disconnect();
  window.usableAt = performance.now();
}).observe(document, { childList: true, subtree: true })"""


def _open_page(browser, url):
    page = browser.new_context(**LAPTOP).new_page()
    page.set_default_timeout(180_000)
    page.add_init_script(FIRST_FRAME_SCRIPT)
    # Wait for Chromium to finish initializing the new window, which competes for the CPU.
    page.wait_for_timeout(2500)
    page.goto(url, wait_until="commit")
    page.wait_for_function("window.usableAt", polling=100)
    return page


def _start_training(page, max_pace=True):
    if max_pace:
        page.get_by_role("slider", name="Pace").press("End")
    page.get_by_role("button", name="Play", exact=True).click()
    wait_for_state(page, "state.status.epoch > 0")


def measure_click_latency(page, click_count=30):
    latencies = []
    for name in ("Fewer units in layer 1", "More units in layer 1") * (click_count // 2):
        latencies.append(page.get_by_role("button", name=name).evaluate(CLICK_LATENCY_SCRIPT))
        page.wait_for_timeout(450)
    return median(latencies)


def _measure_max_pace(browser, server, hidden):
    name, spec = (
        f"{len(hidden)} layers of {hidden[0]} at top pace",
        {"network": make_network(*hidden)},
    )
    page = _open_page(browser, server.url)
    server.client.patch(get_session_path(page), json=spec)
    page.wait_for_selector(".curves .main-svg")
    run, started = Run(spec), perf_counter()
    run.train_until(seconds=2)
    engine_rate = run.status()["updates"] / 25 / (perf_counter() - started)
    _start_training(page)
    frames, epochs = page.evaluate(RATES_SCRIPT, SECONDS)
    if hidden[0] > 8:
        yield Measurement(f"{name}: epochs", epochs, "/s", engine_rate, "bare engine", None, True)
    else:
        yield Measurement(f"{name}: frames", frames, "/s", goal=30, higher_is_better=True)
        yield Measurement(f"{name}: epochs", epochs, "/s", engine_rate, "bare engine", 0.6, True)
        yield Measurement(
            f"{name}: a control's effect on screen", measure_click_latency(page), "ms", goal=50
        )
    # Otherwise the session keeps training for a minute, during the next measurement.
    server.client.post(f"{get_session_path(page)}/pause")
    page.context.close()


def _measure_first_load(browser, url):
    page = _open_page(browser, url)
    yield Measurement(
        "First visit at 10 Mbit/s: usable", page.evaluate("window.usableAt"), "ms", goal=1000
    )
    page.wait_for_selector(".curves .main-svg")
    sizes = page.evaluate("""performance.getEntries()
        .filter((entry) => !entry.name.includes("plotly.min"))
        .map((entry) => entry.transferSize ?? 0)""")
    yield Measurement("First visit: all but Plotly", sum(sizes) / 1000, "KB", goal=200)
    page.context.close()


def _measure_default_pace(browser, server, name, patch):
    page = _open_page(browser, server.url)
    server.client.patch(get_session_path(page), json=patch)
    page.wait_for_selector(".curves .main-svg")
    _start_training(page, max_pace=False)
    yield Measurement(
        f"{name} at the usual pace: a control's effect on screen",
        measure_click_latency(page),
        "ms",
        goal=50,
    )
    page.get_by_role("button", name="Pause", exact=True).click()
    wait_for_state(page, "state.status.state === 'paused'")
    page.context.close()


def _measure_low_bandwidth(browser, url):
    name, page = "At 250 kbit/s", _open_page(browser, url)
    yield Measurement(f"{name}: usable", page.evaluate("window.usableAt") / 1000, "s")
    _start_training(page, max_pace=False)
    frames, _ = page.evaluate(RATES_SCRIPT, SECONDS)
    assert not page.evaluate("'Plotly' in window")
    yield Measurement(f"{name}: frames while Plotly loads", frames, "/s", higher_is_better=True)
    page.get_by_role("button", name="Pause", exact=True).click()
    page.wait_for_selector(".curves .main-svg")
    _start_training(page, max_pace=False)
    yield Measurement(
        f"{name}: frames",
        page.evaluate(RATES_SCRIPT, SECONDS)[0],
        "/s",
        goal=5,
        higher_is_better=True,
    )
    yield Measurement(
        f"{name}: a control's effect on screen", measure_click_latency(page), "ms", goal=300
    )
    assert evaluate_state(page, "state.playing")
    page.context.close()


def run_suite(options):
    from playwright.sync_api import sync_playwright

    with start_temporary_server() as server, sync_playwright() as playwright:

        def start_server():
            server.start().client.get("/").raise_for_status()

        times = []
        for _ in range(3):
            server.stop()
            times += measure_min_seconds(1, start_server)
        yield Measurement("Start to first page", median(times), "s", goal=2)
        browser = launch_browser(playwright)
        with start_throttled_proxy(server.port, 10_000) as url:
            yield from _measure_first_load(browser, url)
        yield from _measure_default_pace(browser, server, "The first network", {})
        yield from _measure_default_pace(
            browser, server, "6 layers of 8", {"network": make_network(*(8,) * 6)}
        )
        for hidden in (8,) * 6, (256,) * 12:
            yield from _measure_max_pace(browser, server, hidden)
        with start_throttled_proxy(server.port, 250) as url:
            yield from _measure_low_bandwidth(browser, url)
