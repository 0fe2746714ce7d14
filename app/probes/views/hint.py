"""The diagnosed training problem, if any, and a spec patch that corrects it."""

from typing import Any

from ...schema.fields import StrictModel
from ...training.run import TrainingRun
from ..hints import find_hint

FRAME_INTERVAL = 30

Params = StrictModel


def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    return {"hint": find_hint(run)}
