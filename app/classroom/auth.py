"""Class codes, return codes, the teacher key, and throttling of failed attempts."""

import asyncio
import secrets
import unicodedata
from pathlib import Path
from time import monotonic

from ..text import UserError

# Excludes 0, O, 1, I and L, which look alike, and vowels, so that codes cannot spell words.
_CODE_ALPHABET = "23456789BCDFGHJKMNPQRSTVWXYZ"
# A key of this length cannot be found by guessing. A generated key is longer.
STRONG_KEY_LENGTH = 20
KEY_FILE = "teacher-key.txt"

_FAILURE_DECAY_SECONDS = 10  # The failure count drops by one per interval.
_INITIAL_DELAY_SECONDS = 0.125
_MAX_DOUBLINGS = 5
_MAX_QUEUE_SECONDS = 20
_MAX_TRACKED_ADDRESSES = 10_000


def generate_code(length: int) -> str:
    return "".join(secrets.choice(_CODE_ALPHABET) for _ in range(length))


def generate_key() -> str:
    return "-".join(generate_code(4) for _ in range(5)).lower()


def normalize_code(code: str) -> str:
    """Convert to upper case and half-width characters, and remove spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", code))).upper()


def load_or_create_teacher_key(data_dir: Path) -> tuple[str, bool]:
    """Return the key stored in `data_dir`, and whether this call created it."""
    path = data_dir / KEY_FILE
    path.touch(mode=0o600)
    if key := path.read_text(encoding="utf-8-sig").strip():
        return key, False
    key = generate_key()
    path.write_text(f"{key}\n", encoding="utf-8")
    return key, True


class FailedAttemptThrottle:
    """Exponential backoff, up to 4 seconds, for an IP address after `allowed_failures` failures.

    Successful attempts are delayed too, or the delay itself would reveal a failure. With
    `is_serial`, each failure also delays the attempts after it, so that parallel guesses gain
    nothing, and an attempt that would wait too long is rejected whether or not it succeeded.
    """

    def __init__(self, allowed_failures: int, is_serial: bool = True) -> None:
        self._allowed_failures, self._is_serial = allowed_failures, is_serial
        # Address: (count, update time, time when the queued failures end).
        self._failures: dict[str, tuple[float, float, float]] = {}

    def record_attempt(self, address: str, succeeded: bool, now: float) -> float:
        """Update the failure count of `address` and return the delay in seconds."""
        failure_count, updated_at, busy_until = self._failures.get(address, (0.0, now, now))
        delay = max(busy_until - now, 0)
        if delay > _MAX_QUEUE_SECONDS:
            raise UserError("errors.server.attempts", status=429)
        self._failures.pop(address, None)
        failure_count = max(failure_count - (now - updated_at) / _FAILURE_DECAY_SECONDS, 0)
        if (excess := round(failure_count) - self._allowed_failures) >= 0:
            delay += _INITIAL_DELAY_SECONDS * 2.0 ** min(excess, _MAX_DOUBLINGS)
        if self._is_serial and not succeeded:
            busy_until = now + delay
        max_count = self._allowed_failures + 2 * _MAX_DOUBLINGS
        if new_count := min(failure_count + (not succeeded), max_count):
            self._failures[address] = new_count, now, busy_until
        if len(self._failures) > _MAX_TRACKED_ADDRESSES:
            del self._failures[next(iter(self._failures))]
        return delay

    async def delay_attempt(self, address: str, succeeded: bool) -> None:
        await asyncio.sleep(self.record_attempt(address, succeeded, monotonic()))
