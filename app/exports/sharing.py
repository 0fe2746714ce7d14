"""Selects the spec, edits and weights that a run's share link contains."""

from typing import Any, Literal

import orjson
from pydantic import Field

from ..schema.fields import StrictModel
from ..schema.spec import Spec
from ..text import UserError
from ..training.edit_log import Edits
from ..training.run import TrainingRun
from ..training.weights import read_weights
from .links import (
    MAX_LINK_LENGTH,
    AuthorProgress,
    DisplayOptions,
    PageOptions,
    SharedRun,
    write_link,
)

StartMode = Literal["replay", "settings", "weights"]
# Lower bound: the four bytes of a weight are nearly incompressible.
_MIN_CHARACTERS_PER_WEIGHT = 4
_SMALL_RUN_MAX_VALUES = 10_000
_INLINE_DATA_PATHS = {"data", "data.inputs", "data.targets"}


class ShareOptions(PageOptions):
    start: StartMode | None = None
    """`replay` repeats the author's run, including edits. `settings` starts from the current spec,
    and `weights` also from the current weights. Null means `replay`, unless the run cannot be
    replayed or points were drawn during training."""
    display: DisplayOptions = DisplayOptions()


class ReplayRequest(StrictModel):
    spec: Spec
    edits: Edits = Field([])


def start_replay(run: TrainingRun, request: ReplayRequest) -> None:
    run.replay_edits(request.spec, request.edits)


def is_cheap_to_share(run: TrainingRun) -> bool:
    """Whether `run` is small enough that any link to it takes at most about 2 ms to write."""
    model, edit_log = run.model, run.edit_log
    edit_size = sum(edit.byte_count for edit in edit_log.edits + (edit_log.coming or []))
    return (
        model.network.parameters.size + model.data.inputs.size + edit_size < _SMALL_RUN_MAX_VALUES
    )


def _embed_current_weights(run: TrainingRun) -> Spec:
    network = run.model.network
    if network.parameters.size * _MIN_CHARACTERS_PER_WEIGHT > MAX_LINK_LENGTH:
        raise UserError("sharing.errors.link_too_long", most=MAX_LINK_LENGTH)
    # orjson writes the shortest decimal representation that round-trips a float32.
    layers = orjson.loads(orjson.dumps(read_weights(network), option=orjson.OPT_SERIALIZE_NUMPY))
    # Pre-training would change the embedded weights before the first update.
    patch = {"network": {"weights": {"layers": layers}}, "training": {"pretraining": None}}
    return run.spec.apply_patch(patch)


def share_run(run: TrainingRun, options: ShareOptions) -> dict[str, Any]:
    trainer, edit_log = run.model.trainer, run.edit_log
    edits, replayable = (
        edit_log.get_edits_until(trainer.updates),
        edit_log.can_replay(trainer.updates),
    )
    # Training starts at the first drawn point, but a shared drawing should open complete.
    has_drawn_points = any(_INLINE_DATA_PATHS & (edit.changes or {}).keys() for edit in edits)
    is_original_drawing = has_drawn_points and edit_log.coming is None
    start = options.start or ("replay" if replayable and not is_original_drawing else "settings")
    if start == "replay" and not replayable:
        raise UserError("sharing.errors.too_many_edits", field="start")
    if start == "replay":
        loss = run.get_progress()["train_loss"]
        progress = AuthorProgress(epoch=trainer.epoch, updates=trainer.updates, train_loss=loss)
        shared_run = SharedRun(
            spec=edit_log.start,
            # If the run is itself still replaying a link, include the pending edits.
            edits=edit_log.edits + edit_log.coming if edit_log.coming is not None else edits,
            reached=progress if trainer.updates else None,
            display=options.display,
        )
    else:
        spec = run.spec if start == "settings" else _embed_current_weights(run)
        shared_run = SharedRun(spec=spec, display=options.display)
    fragment, self_contained = write_link(shared_run, options, run.data_dir)
    return {
        "fragment": fragment,
        "self_contained": self_contained,
        "start": start,
        "edits": len(shared_run.edits if start == "replay" else edits),
        "replayable": replayable,
        "drawn": has_drawn_points,
    }
