"""Whether the run is replaying a link's edits, and how many edits are pending."""

from typing import Any

from ...schema.fields import StrictModel
from ...training.run import TrainingRun

Params = StrictModel


def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    edit_log = run.edit_log
    return {
        "following": edit_log.coming is not None,
        "coming": len(edit_log.coming or ()),
        "failed": edit_log.failed,
    }


def get_version(run: TrainingRun) -> int:
    return run.edit_version
