"""Sessions: creating, editing, training and deleting them."""

from contextlib import suppress
from dataclasses import replace
from math import inf
from typing import Annotated, Any, Literal, Self

from fastapi import Body, Query, Request, Response
from pydantic import BaseModel, Discriminator, Field, JsonValue, Tag, model_validator

from ...schema.fields import StrictModel, require_exactly_one
from ...schema.spec import MAX_EPOCHS, Spec
from ...schema.unused_fields import reject_unused_fields
from ...text import UserError
from ...training.patching import apply_user_patch
from ...training.run import TrainingRun
from ..dependencies import NewSessionOwnerDep, ServicesDep, SessionDep
from ..responses import make_status_response
from ..routing import Forwarded, Router

router = Router(prefix="/api/sessions", tags=["sessions"])


class SessionStatus(BaseModel):
    """Losses are for the current weights in evaluation mode, without the penalty."""

    id: str
    spec: Spec
    state: Literal["paused", "running", "converged", "diverged"]
    epoch: int = Field(description="Completed epochs.")
    updates: int
    epoch_progress: float = Field(description="The fraction of the current epoch that is done.")
    train_loss: float | None
    test_loss: float | None
    train_accuracy: float | None
    test_accuracy: float | None
    validation_loss: float | None
    validation_accuracy: float | None
    train_baseline: float | None = Field(description="The accuracy of the majority class.")
    test_baseline: float | None
    validation_baseline: float | None
    train_r2: float | None
    test_r2: float | None
    validation_r2: float | None
    train_rmse: float | None = Field(description="In the units of the table's target.")
    test_rmse: float | None
    validation_rmse: float | None
    test_map: float | None = Field(description="A detector's mean average precision at IoU 0.5.")
    validation_map: float | None
    test_iou: float | None = Field(description="The mean IoU of each digit's best detection.")
    validation_iou: float | None
    best_epoch: int | None = Field(description="Early stopping's lowest validation loss so far.")
    pretraining: dict[str, int | bool] | None = Field(
        description="The `layer` of `layers`, its `epoch` of `epochs`, and `finished`."
    )
    subset: bool = Field(description="Whether the scores come from a fixed subset of the rows.")
    message: str | None
    notice: dict[str, Any] | None = Field(description="The message as a catalogue key and values.")
    kept_run: str | None = Field(None, description="Present if this request replaced a run.")


class StepsRequest(StrictModel):
    epochs: Annotated[int, Field(ge=0, le=MAX_EPOCHS)] | None = None
    updates: Annotated[int, Field(ge=0, le=100 * MAX_EPOCHS)] | None = None

    @model_validator(mode="after")
    def _require_one_unit(self) -> Self:
        require_exactly_one("errors.session.epochs_or_updates", self.epochs, self.updates)
        return self


class PlayRequest(StrictModel):
    pace: Annotated[
        Annotated[float, Field(ge=0.01, le=1e6), Tag("<rate>")]
        | Annotated[Literal["max"], Tag("<max>")],
        Discriminator(lambda pace: "<max>" if isinstance(pace, str) else "<rate>"),
    ] = "max"
    """Epochs per second."""
    until_epoch: Annotated[int, Field(ge=0, le=MAX_EPOCHS)] | None = None
    """Pause at this epoch. If null, play pauses after a minute with no stream or request."""


class SeekRequest(StrictModel):
    epoch: int = Field(ge=0, le=1000 * MAX_EPOCHS)


@router.post("", status_code=201, response_model=SessionStatus)
async def create_session(
    request: Request,
    services: ServicesDep,
    owner: NewSessionOwnerDep,
    spec: Forwarded[Spec | None] = None,
    provisional: bool = False,
    allow_unused: bool = False,
) -> Response:
    """A provisional session is not stored until it is trained or edited.

    `allow_unused` accepts `data` fields that the data set ignores, as a stored spec may have.
    """
    if isinstance(spec, Spec) and not allow_unused:
        reject_unused_fields(spec.data)
    status = await services.sessions.create_session(spec, owner, provisional=provisional)
    return make_status_response(request, status, 201)


@router.post("/{session_id}/steps", response_model=SessionStatus)
async def train_steps(request: Request, session: SessionDep, steps: StepsRequest) -> Response:
    """Pauses play, trains, and responds when done, or early on pause, convergence or divergence."""
    return make_status_response(request, await session.train_steps(steps.epochs, steps.updates))


@router.get("/{session_id}", response_model=SessionStatus)
async def get_status(request: Request, session: SessionDep) -> Response:
    return make_status_response(request, await session.get_status())


@router.patch("/{session_id}", response_model=SessionStatus)
async def patch_spec(
    request: Request,
    session: SessionDep,
    patch: Annotated[Forwarded[dict[str, JsonValue]], Body()],
    reset: bool = False,
    keep: Annotated[bool, Query(description="False does not keep a replaced run.")] = True,
) -> Response:
    """A JSON merge patch. `reset`, or a new seed, init, precision or shape, restarts training."""
    if not keep:
        session = replace(session, keeper=None)
    return make_status_response(request, await session.edit_run(apply_user_patch, patch, reset))


@router.put("/{session_id}/spec", response_model=SessionStatus)
async def replace_spec(
    request: Request, session: SessionDep, spec: Forwarded[Spec], reset: bool = False
) -> Response:
    """Like a patch of every field. With `reset`, training always restarts."""
    return make_status_response(
        request,
        await session.edit_run(TrainingRun.restart if reset else TrainingRun.replace_spec, spec),
    )


@router.delete("/{session_id}", status_code=204)
async def delete_session(session: SessionDep) -> None:
    await session.delete_session()


@router.post("/{session_id}/play", response_model=SessionStatus)
async def play_session(
    request: Request, session: SessionDep, options: PlayRequest | None = None
) -> Response:
    options = options or PlayRequest()
    pace = inf if options.pace == "max" else options.pace
    until_epoch = inf if options.until_epoch is None else options.until_epoch
    return make_status_response(request, await session.start_playing(pace, until_epoch))


@router.post("/{session_id}/pause", response_model=SessionStatus)
async def pause_session(request: Request, session: SessionDep) -> Response:
    status = await session.pause_training()
    # If the write fails, the session is still paused and its checkpoint stays in memory.
    with suppress(UserError):
        await session.flush_checkpoint()
    return make_status_response(request, status)


@router.post("/{session_id}/reset", response_model=SessionStatus)
async def reset_session(request: Request, session: SessionDep) -> Response:
    """Pauses, and returns to the same starting weights."""
    await session.pause_training()
    return make_status_response(request, await session.edit_run(TrainingRun.restart))


@router.post("/{session_id}/seek", response_model=SessionStatus)
async def seek_epoch(request: Request, session: SessionDep, target: SeekRequest) -> Response:
    """Pauses, and restores the snapshot nearest to `epoch`, including its spec.

    Later snapshots are kept until the session is trained or edited.
    """
    await session.pause_training()
    return make_status_response(
        request, await session.edit_run(TrainingRun.seek_epoch, target.epoch)
    )


@router.post("/{session_id}/evaluate", response_model=SessionStatus)
async def evaluate_session(request: Request, session: SessionDep) -> Response:
    """The status, with scores computed on all rows instead of a subset."""
    status = await session.get_status()
    if status["subset"]:
        status |= await session.run_on_copy(TrainingRun.get_progress, True) | {
            "state": status["state"]
        }
    return make_status_response(request, status)
