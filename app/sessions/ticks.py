"""Rounds due times up to multiples of a period, so that a worker serves its sessions together.

A worker that wakes for one epoch or one frame runs it with cold CPU caches, at several times the
cost of the same work done directly after that of another session.
"""

from math import ceil, inf

_MAX_EPOCH_DELAY_SECONDS = 0.05
# In periods. A time that is a multiple of the period except for rounding error counts as one.
_TOLERANCE = 1e-3


def round_up_to_tick(time: float, period: float) -> float:
    return ceil(time / period - _TOLERANCE) * period


def get_tick_after(time: float, period: float) -> float:
    return round_up_to_tick(time + 2 * _TOLERANCE * period, period)


def get_training_due_time(next_epoch_at: float, pace: float, frame_interval: float) -> float:
    """Return when to train at `pace` epochs per second: at most once per `frame_interval`."""
    if pace == inf:
        return next_epoch_at
    # A divisor of the time between epochs keeps them evenly spaced.
    period = 1 / pace / ceil(1 / (pace * _MAX_EPOCH_DELAY_SECONDS))
    return round_up_to_tick(next_epoch_at, max(period, frame_interval))
