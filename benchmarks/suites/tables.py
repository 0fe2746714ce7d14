"""Table upload through REST, compared with pandas parsing the same bytes. Requires pandas.

The upload also includes HTTP, a worker process, and header, separator and column type detection.
"""

import io
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from time import sleep

import httpx
import numpy as np
import openpyxl

from benchmarks.timing import (
    Measurement,
    measure_min_seconds,
    measure_seconds,
    start_temporary_server,
)

COLUMNS = 20
COLOURS = np.array(["red", "green", "blue"])


def _generate_rows(count):
    """Return a header and `count` rows: 17 numbers (1% missing), two categories and a class."""
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(count, COLUMNS - 3)).round(4).astype(object)
    numbers[rng.random(numbers.shape) < 0.01] = None
    texts = COLOURS[rng.integers(3, size=(count, 3))].astype(object)
    return [[f"c{index}" for index in range(COLUMNS)], *np.hstack([numbers, texts]).tolist()]


def _encode_csv(rows):
    lines = (",".join("" if cell is None else str(cell) for cell in row) for row in rows)
    return "\n".join(lines).encode()


def _encode_xlsx(rows):
    workbook, file = openpyxl.Workbook(write_only=True), io.BytesIO()
    sheet = workbook.create_sheet()
    for row in rows:
        sheet.append(row)
    workbook.save(file)
    return file.getvalue()


def _upload_table(server, content, status=201):
    response = server.client.post("/api/datasets", files={"file": ("table", content)})
    assert response.status_code == status, response.text


def _import_with_pandas(reader, content, **options):
    """Produce the same result as an upload: categories encoded and the array written to disk."""
    frame = reader(io.BytesIO(content), **options)
    for name in frame.select_dtypes(exclude="number"):
        frame[name] = frame[name].astype("category").cat.codes
    with tempfile.TemporaryFile() as file:
        np.save(file, frame.to_numpy(float))


def _measure_max_step_latency(server, function):
    """Return the maximum latency of one epoch in another session while `function` runs."""
    session, latencies = server.create_session(), []
    with (
        httpx.Client(base_url=server.url, trust_env=False) as other_client,
        ThreadPoolExecutor() as pool,
    ):

        def train_epoch():
            other_client.post(f"{session}/steps", json={"epochs": 1}).raise_for_status()

        train_epoch()
        future = pool.submit(function)
        while not (latencies and future.done()):
            latencies.append(measure_seconds(train_epoch))
            sleep(0.01)
        future.result()
    return max(latencies)


def run_suite(options):
    import pandas

    small, large = _generate_rows(10_000), _generate_rows(100_000)
    with start_temporary_server() as server:
        for rows in (small, large):
            content, size = _encode_csv(rows), f"{len(rows) - 1:,} × {COLUMNS}"
            duration, sniffing_duration, known_format_duration = measure_min_seconds(
                3,
                partial(_upload_table, server, content),
                partial(_import_with_pandas, pandas.read_csv, content, sep=None, engine="python"),
                partial(_import_with_pandas, pandas.read_csv, content),
            )
            yield Measurement(
                f"Upload a CSV, {size}",
                duration,
                "s",
                sniffing_duration,
                "pandas finding the separator",
                goal=2 if rows is large else None,
            )
            yield Measurement(
                f"Upload a CSV, {size}",
                duration,
                "s",
                known_format_duration,
                "pandas told the format",
            )
        decimal_comma_content = content.replace(b",", b";").replace(b".", b",")
        upload = partial(_upload_table, server, decimal_comma_content)
        yield Measurement(
            f"Upload {size} with decimal commas", measure_seconds(upload), "s", goal=5
        )
        max_latency = _measure_max_step_latency(server, upload)
        yield Measurement(
            "Slowest step of another session meanwhile", max_latency * 1000, "ms", goal=100
        )
        upload_oversized = partial(_upload_table, server, b"\n".join([content] * 3), 413)
        yield Measurement(
            f"Refuse 300,000 × {COLUMNS}", measure_seconds(upload_oversized), "s", goal=2
        )
        workbook = _encode_xlsx(small)
        duration, peer_duration = measure_min_seconds(
            2,
            partial(_upload_table, server, workbook),
            partial(_import_with_pandas, pandas.read_excel, workbook, engine="calamine"),
        )
        yield Measurement(
            f"Upload an xlsx, 10,000 × {COLUMNS}",
            duration,
            "s",
            peer_duration,
            "pandas with calamine",
        )
