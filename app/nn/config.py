"""Training hyperparameters and learning rate schedules."""

from collections.abc import Callable
from dataclasses import dataclass
from math import cos, pi

# The multiplier of the learning rate, as a function of (epoch, period, factor).
SCHEDULES: dict[str, Callable[[int, int, float], float]] = {
    "constant": lambda epoch, period, factor: 1.0,
    "step": lambda epoch, period, factor: factor ** (epoch // period),
    "cosine": lambda epoch, period, factor: (1 + cos(pi * min(epoch / period, 1))) / 2,
    "linear": lambda epoch, period, factor: max(1 - epoch / period, 0),
    # adaptive_rate.py sets this one's multiplier from the loss.
    "adaptive": lambda epoch, period, factor: 1.0,
}


@dataclass(frozen=True)
class Schedule:
    kind: str
    epochs: int
    factor: float

    def get_multiplier(self, epoch: int) -> float:
        return SCHEDULES[self.kind](epoch, self.epochs, self.factor)


@dataclass(frozen=True)
class TrainingConfig:
    """The tuples hold one value for each network of the ensemble."""

    seeds: tuple[int, ...]
    rates: tuple[float, ...]
    l1: tuple[float, ...]
    l2: tuple[float, ...]
    optimizer: str
    momentum: float
    batch_size: int
    shuffle: bool
    schedule: Schedule
