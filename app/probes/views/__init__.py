"""Views that the stream and REST both serve. Each module defines the view of the same name:

Params                     a `StrictModel` of the view's options
compute_view(run, params)  returns a dict of plain values, arrays and `QuantizedArray`s
FRAME_INTERVAL             optional: during training, the view is sent only with every n-th frame
IS_DEFERRABLE              optional: a slow client receives the view one frame after an edit
SUPPORTS_DETECTORS         optional: the view also applies to `box` and `grid` outputs
get_version(run)           optional: the view is resent only when this value changes
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from ...discovery import import_submodules
from ...schema.fields import StrictModel
from ...training.run import TrainingRun
from ..sampling import reject_detector


@dataclass(frozen=True)
class View:
    summary: str
    params: type[StrictModel]
    compute_view: Callable[[TrainingRun, Any], dict[str, Any]]
    frame_interval: int
    is_deferrable: bool
    get_version: Callable[[TrainingRun], object]


@cache
def get_views() -> dict[str, View]:
    return {
        name: View(
            module.__doc__ or name,
            module.Params,
            module.compute_view
            if getattr(module, "SUPPORTS_DETECTORS", False)
            else partial(_compute_unless_detector, module.compute_view),
            getattr(module, "FRAME_INTERVAL", 1),
            getattr(module, "IS_DEFERRABLE", False),
            getattr(module, "get_version", _get_run_version),
        )
        for name, module in import_submodules(__name__).items()
    }


def _compute_unless_detector(
    compute_view: Callable[[TrainingRun, Any], dict[str, Any]], run: TrainingRun, params: Any
) -> dict[str, Any]:
    reject_detector(run.model.resolved_spec)
    return compute_view(run, params)


def _get_run_version(run: TrainingRun) -> int:
    return run.version
