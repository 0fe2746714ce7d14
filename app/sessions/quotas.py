"""Memory quotas. A typical session takes one memory unit, and a large one takes several."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil

import numpy as np

from ..data.images.scene_sets import GeneratedImageSet
from ..schema.data import InlineData
from ..text import UserError
from ..training.resolved_spec import ResolvedSpec
from ..training.run import SpecValidator
from ..training.timeline import MAX_SNAPSHOTS, MAX_TIMELINE_BYTES
from ..workers.clients import Client
from ..workers.loop import RejectedRequestError

MEMORY_UNIT_BYTES = 4_000_000
_MAX_FOREGROUND_NUMBERS = 20_000


class NeedsBackgroundWorkerError(RejectedRequestError):
    """The spec would block the other sessions of a foreground worker."""


class CapacityError(RejectedRequestError):
    """The spec needs more memory units than are available to the client."""

    def __init__(self, required_units: int) -> None:
        super().__init__(required_units)
        self.required_units = required_units


def estimate_memory_units(resolved_spec: ResolvedSpec) -> int:
    """Count weights, optimizer state, timeline, one batch's activations and unshared data."""
    architecture, data = resolved_spec.architecture, resolved_spec.data
    item_size = np.dtype(resolved_spec.spec.training.precision).itemsize
    state_bytes = 3 * architecture.parameter_count * item_size
    activation_bytes = (
        (5 * architecture.activation_count + architecture.window_value_count)
        * resolved_spec.batch_size
        * item_size
    )
    if data.image_shape:
        # Scenes take as much memory again for their targets, at most.
        data_bytes = 2 * data.inputs.nbytes if isinstance(data, GeneratedImageSet) else 0
    else:
        data_bytes = len(data.inputs) * architecture.shapes[0][0] * (8 + item_size)
    return ceil(
        (
            3 * state_bytes
            + min(state_bytes * MAX_SNAPSHOTS, MAX_TIMELINE_BYTES)
            + activation_bytes
            + data_bytes
        )
        / MEMORY_UNIT_BYTES
    )


def needs_background_worker(resolved_spec: ResolvedSpec) -> bool:
    """Whether training, or editing a spec with many inline numbers, would block other sessions."""
    spec = resolved_spec.spec
    number_count = resolved_spec.data.inputs.size if isinstance(spec.data, InlineData) else 0
    number_count += resolved_spec.architecture.parameter_count if spec.network.weights else 0
    return resolved_spec.needs_background_worker or number_count > _MAX_FOREGROUND_NUMBERS


@dataclass(frozen=True)
class MemoryQuota:
    """A limit, and the units of each session that counts toward it."""

    max_units: int
    usage: Mapping[str, int]

    @property
    def available_units(self) -> int:
        return self.max_units - sum(self.usage.values())


def list_memory_quotas(
    client: Client, usage: Mapping[str, tuple[Client, int]], capacity: int
) -> list[MemoryQuota]:
    """List the server's quota and those of `client`, the widest first. `usage` is by session id."""
    quotas = [MemoryQuota(capacity, {key: units for key, (_, units) in usage.items()})]
    for quota_key, fraction in client.quota_fractions.items():
        counted = {
            key: units for key, (other, units) in usage.items() if other.counts_toward(quota_key)
        }
        quotas.append(MemoryQuota(ceil(capacity * fraction), counted))
    return quotas


@dataclass(frozen=True)
class AdmissionPolicy:
    """The limits that a worker checks before it builds a network for a session."""

    client: Client
    available_units: int
    max_units: int  # The units that would be available if no other session were loaded.
    spec_guard: SpecValidator | None

    def check_spec(self, background: bool, resolved_spec: ResolvedSpec) -> None:
        if self.spec_guard:
            self.spec_guard(resolved_spec)
        required_units = estimate_memory_units(resolved_spec)
        if required_units > max(self.max_units, self.available_units):
            raise UserError(
                "errors.session.too_large",
                needed=required_units * MEMORY_UNIT_BYTES // 10**6,
                most=self.max_units * MEMORY_UNIT_BYTES // 10**6,
            )
        if required_units > self.available_units:
            raise CapacityError(required_units)
        if needs_background_worker(resolved_spec) and not background:
            raise NeedsBackgroundWorkerError
