"""Every view and probe through REST, on six layers of 8 and on ten times the parameters."""

from functools import partial

from backprop_playground.probes.views import get_views
from benchmarks.timing import Measurement, measure_min_seconds, start_temporary_server
from tests.nn.image_specs import make_conv, make_digits_spec
from tests.specs import make_network

GOAL_MS = 100
PROBES = {
    "trace of a sample": ("trace", {"sample": 0}),
    "trace of the next batch": ("trace", {"batch": "next"}),
    "gradient check": ("gradient-check", None),
}


def _measure_milliseconds(client, session, path, body):
    """Return the minimum of five latencies in ms. An update before each invalidates the cache."""

    def post_json(path, body):
        client.post(f"{session}/{path}", json=body).raise_for_status()

    _, duration = measure_min_seconds(
        5, partial(post_json, "steps", {"updates": 1}), partial(post_json, path, body)
    )
    return duration * 1000


def _build_specs(units):
    """Return candidate specs. Each view is timed on the first spec that it supports."""
    deep_network = make_network(*[units] * 6)
    return [
        {"data": {"name": "gaussians"}, "network": deep_network},
        {"data": {"name": "sine"}, "network": deep_network},
        {"data": {"name": "digits"}, "network": deep_network},
        make_digits_spec(*[make_conv(units, 3, padding=1)] * 6),
        # Threshold lines are drawn for a narrow first layer only.
        {"network": {"hidden": [{"units": 8, "activation": "step"}, *deep_network["hidden"][1:]]}},
    ]


def run_suite(options):
    calls = PROBES | {f"view `{name}`": (f"views/{name}", {}) for name in get_views()}
    with start_temporary_server() as server:
        post = server.client.post
        for units, goal in ((8, GOAL_MS), (27, None)):
            sessions = [server.create_session(spec) for spec in _build_specs(units)]
            for session in sessions:
                post(f"{session}/steps", json={"updates": 200}).raise_for_status()
            for name, (path, body) in calls.items():
                supported_sessions = (
                    candidate
                    for candidate in sessions
                    if post(f"{candidate}/{path}", json=body).is_success
                )
                duration_ms = _measure_milliseconds(
                    server.client, next(supported_sessions), path, body
                )
                yield Measurement(f"{name}, six layers of {units}", duration_ms, "ms", goal=goal)
