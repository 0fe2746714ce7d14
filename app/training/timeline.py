"""Snapshots that a run can be rewound to, in bounded memory."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

from ..nn.trainer import TrainerState
from ..schema.spec import Spec

MAX_SNAPSHOTS = 96
MAX_TIMELINE_BYTES = 32_000_000


@dataclass(frozen=True)
class TimelineSnapshot:
    spec: Spec
    trainer_state: TrainerState

    @property
    def epoch(self) -> int:
        return int(self.trainer_state.values["epoch"])

    @property
    def updates(self) -> int:
        return int(self.trainer_state.values["updates"])

    @cached_property
    def byte_count(self) -> int:
        return sum(array.nbytes for array in self.trainer_state.arrays.values())


class Timeline:
    """One snapshot every `stride` epochs. `stride` doubles whenever the timeline is full."""

    def __init__(self) -> None:
        self.snapshots: list[TimelineSnapshot] = []
        self.stride = 1

    @property
    def _capacity(self) -> int:
        return max(min(MAX_SNAPSHOTS, MAX_TIMELINE_BYTES // self.snapshots[-1].byte_count), 3)

    def is_snapshot_due(self, epoch: int) -> bool:
        return epoch % self.stride == 0

    def add_snapshot(self, snapshot: TimelineSnapshot) -> None:
        """Append `snapshot`, replacing those with the same or a higher update count."""
        self._remove_after(snapshot.updates - 1)
        self.snapshots.append(snapshot)
        capacity = self._capacity
        if len(self.snapshots) > capacity:
            self.stride *= 2
            first, *middle, last = self.snapshots
            # Weights change fastest early on, so keep power-of-two epochs too if memory allows.
            retained = [
                candidate
                for candidate in middle
                if self.is_snapshot_due(candidate.epoch)
                or (capacity == MAX_SNAPSHOTS and candidate.epoch.bit_count() == 1)
            ]
            self.snapshots = [
                first,
                *(retained if len(retained) < len(middle) else retained[1::2]),
                last,
            ]

    def truncate_after(self, updates: int) -> None:
        """Remove later snapshots, and reduce `stride` to suit the shortened run."""
        self._remove_after(updates)
        if self.snapshots:
            required_stride = 1 << (self.snapshots[-1].epoch // self._capacity).bit_length()
            self.stride = min(self.stride, required_stride)

    def _remove_after(self, updates: int) -> None:
        while self.snapshots and self.snapshots[-1].updates > updates:
            self.snapshots.pop()

    def find_nearest(self, epoch: float) -> TimelineSnapshot:
        return min(reversed(self.snapshots), key=lambda snapshot: abs(snapshot.epoch - epoch))

    def select_within(self, max_bytes: int) -> list[TimelineSnapshot]:
        """Return evenly spaced snapshots, the latest included, totalling about `max_bytes`."""
        if not self.snapshots or self.snapshots[-1].byte_count > max_bytes:
            return []
        total_bytes = sum(snapshot.byte_count for snapshot in self.snapshots)
        return self.snapshots[:: -ceil(total_bytes / max_bytes)][::-1]
