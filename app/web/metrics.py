"""This process's Prometheus metrics. No label holds an id, a name or an address."""

from prometheus_client import Counter, Gauge, Histogram

from ..text import UserError

LOADED_SESSIONS = Gauge("backprop_sessions_loaded", "Sessions in the memory of workers.")
USED_MEMORY_UNITS = Gauge("backprop_memory_units_used", "Memory units of the loaded sessions.")
MEMORY_UNITS = Gauge("backprop_memory_units", "Memory units in total (BACKPROP_SEATS).")
ACTIVE_EXPERIMENTS = Gauge("backprop_experiments_active", "Queued and running experiments.")
OPEN_STREAMS = Gauge("backprop_streams_open", "Open streams of sessions and walls.")
LEASES = Gauge("backprop_leases", "Classes and visitors' resources that this replica owns.")
FORWARDED_REQUESTS = Counter("backprop_forwarded", "Requests and streams sent on to a peer.")
FRAME_LAG = Histogram(
    "backprop_frame_lag_seconds",
    "Time from a frame's arrival in the web process to the client's acknowledgement.",
    buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5),
)
REFUSALS = Counter(
    "backprop_refusals", "Responses with status 429 or 503, by error code.", ["code"]
)


def count_refusal(error: UserError) -> None:
    if error.status in (429, 503):
        REFUSALS.labels(error.message.key.removeprefix("errors.")).inc()
