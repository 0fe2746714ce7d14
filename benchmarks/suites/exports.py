"""Links, saved files and exports through REST, and the PyTorch script against the engine."""

import io
import tempfile
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np

from backprop_playground.data.uploads import save_upload
from backprop_playground.exports.formats import FORMATS
from backprop_playground.exports.script import export_script
from benchmarks.timing import Measurement, measure_min_seconds, start_temporary_server
from tests.exports.runs import (
    SPECS,
    build_mixed_table,
    create_trained_run,
    execute_script,
    get_input_rows,
)
from tests.specs import make_network

GOAL_MS = 100
TOLERANCE = 1e-9
# PyTorch samples different dropout masks, so these specs are compared without retraining.
_DROPOUT_SPECS = ("busy", "dropping_maps")


def _time_requests(client, session):
    def send_request(method, path, **options):
        return client.request(method, path, **options).raise_for_status()

    send_request("POST", f"{session}/steps", json={"epochs": 20})
    create_link = partial(send_request, "POST", f"{session}/link")
    exports = {
        name: partial(send_request, "GET", f"{session}/export?format={name}") for name in FORMATS
    }
    link_body, saved_file = {"url": create_link().json()["url"]}, {"file": exports["run"]().content}
    requests = {
        "Writing a link": create_link,
        "Reading a link": partial(send_request, "POST", "/api/specs/from-link", json=link_body),
        **{f"Export `{name}`": export for name, export in exports.items()},
        "Opening a saved run": partial(
            send_request, "POST", "/api/sessions/from-file", files=saved_file
        ),
    }
    return zip(requests, measure_min_seconds(3, *requests.values()), strict=True)


def _compute_pytorch_difference(name, data_dir):
    run = create_trained_run(name, data_dir, "float64")
    module, rows = execute_script(export_script(run, "pytorch")), get_input_rows(run)
    with redirect_stdout(io.StringIO()):
        retrained = module["train"](module["load_data"](), 3)
    networks = [None] if name in _DROPOUT_SPECS else [None, retrained]
    expected = run.predict(rows)
    return max(
        np.abs((module["predict"](rows, network) - expected) / (1 + abs(expected))).max()
        for network in networks
    )


def run_suite(options):
    with start_temporary_server() as server:
        for rows, units, goal in ((1000, 8, GOAL_MS), (10_000, 27, None)):
            data = {"name": save_upload(server.data_dir, build_mixed_table(rows=rows))}
            session = server.create_session({"data": data, "network": make_network(*[units] * 6)})
            for description, seconds in _time_requests(server.client, session):
                size = f"six layers of {units}, a table of {rows:,} rows"
                yield Measurement(f"{description}: {size}", seconds * 1000, "ms", goal=goal)
    with tempfile.TemporaryDirectory() as directory:
        max_difference = max(_compute_pytorch_difference(name, Path(directory)) for name in SPECS)
    description = f"PyTorch scripts of {len(SPECS)} networks: largest difference from `predict`"
    yield Measurement(description, max_difference, "", goal=TOLERANCE)
