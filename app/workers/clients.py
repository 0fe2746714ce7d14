"""Client identification for per-client resource limits.

A signed-in student or teacher has a quota of their own, on any device. Visitors are told apart
by a cookie, which anyone can replace, so the visitors at one IP address also share a quota.
"""

from contextvars import ContextVar
from dataclasses import dataclass
from time import monotonic

from ..text import UserError

ADDRESS_FRACTION = 3 / 4
BROWSER_FRACTION = 1 / 8
# For the teacher, and for all scripts at one address together.
_SCRIPT_FRACTION = 1 / 2
_CAPACITY_BYTES = 2_000_000_000
_REFILL_SECONDS = 3600


@dataclass(frozen=True)
class Client:
    """A visitor has `address` and, unless it is a script, `browser`. A member has `member_id`."""

    address: str = ""
    browser: str | None = None
    member_id: str | None = None

    @property
    def group(self) -> str:
        """The key of the widest quota that applies: the member's, or the address's."""
        return f"member {self.member_id}" if self.member_id else f"address {self.address}"

    @property
    def quota_fractions(self) -> dict[Client | str, float]:
        """The fraction of a resource in each quota that applies, by key, the widest first."""
        if self.member_id:
            return {self: _SCRIPT_FRACTION if self == TEACHER_CLIENT else BROWSER_FRACTION}
        own_fraction = BROWSER_FRACTION if self.browser else _SCRIPT_FRACTION
        return {self.group: ADDRESS_FRACTION, self: own_fraction}

    def counts_toward(self, quota_key: Client | str) -> bool:
        return quota_key in (self, self.group)


TEACHER_CLIENT = Client(member_id="the teacher")

current_client = ContextVar("current_client", default=Client())  # noqa: B039 (it is frozen)


class DiskRateLimiter:
    """Token buckets: a quota allows its fraction of `capacity_bytes` at once, and again hourly."""

    def __init__(self, capacity_bytes: int = _CAPACITY_BYTES) -> None:
        self._capacity_bytes = capacity_bytes
        self._refilled_at: dict[Client | str, float] = {}

    def charge_bytes(self, client: Client, byte_count: int) -> None:
        now = monotonic()
        if client not in self._refilled_at:
            self._refilled_at = {key: time for key, time in self._refilled_at.items() if time > now}
        for key, fraction in client.quota_fractions.items():
            seconds = byte_count / (fraction * self._capacity_bytes) * _REFILL_SECONDS
            self._refilled_at[key] = max(self._refilled_at.get(key, now), now) + seconds

    def refund_bytes(self, client: Client, byte_count: int) -> None:
        """Credit `client` for deleted data. A bucket never holds more than its capacity."""
        self.charge_bytes(client, -byte_count)

    def is_exhausted(self, client: Client) -> bool:
        deadline = monotonic() + _REFILL_SECONDS
        return any(self._refilled_at.get(key, 0) > deadline for key in client.quota_fractions)

    def check_quota(self, client: Client) -> None:
        if self.is_exhausted(client):
            raise UserError("errors.server.stored_too_much", status=429)
