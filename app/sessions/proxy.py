"""The interface of one session for routes. Its function arguments must be picklable."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ..training.checkpoint import load_run
from ..training.run import SpecValidator, TrainingRun
from ..workers.jobs import JobRunner
from ..workers.process import ServiceMethod
from .manager import SessionManager
from .replacement import capture_if_rewound
from .run_keeper import RunKeeper
from .service import SessionService
from .session import EpochLimit, StatusDict


def _call_on_checkpoint[Result](
    checkpoint: bytes, data_dir: Path, function: Callable[..., Result], *arguments: object
) -> Result:
    return function(load_run(TrainingRun, checkpoint, data_dir), *arguments)


@dataclass(frozen=True)
class SessionProxy:
    """`spec_guard` receives the resolved spec of each edit, and may raise to reject it.

    With a `keeper`, a run that an edit or training discards is stored first, and the status that
    is returned has its id as `kept_run`.
    """

    manager: SessionManager
    jobs: JobRunner
    id: str
    spec_guard: SpecValidator | None = None
    epoch_limit: EpochLimit | None = None
    keeper: RunKeeper | None = field(default=None, kw_only=True)

    def check_can_train(self) -> None:
        """Subclasses raise here to forbid training."""

    def check_can_edit(self, function: Callable[..., object]) -> None:
        """Subclasses raise here to forbid the edit `function`."""

    async def _call_for_status(self, method: ServiceMethod, *arguments: object) -> StatusDict:
        status: StatusDict = await self.manager.call_session(self.id, method, *arguments)
        return status

    async def get_status(self) -> StatusDict:
        return await self._call_for_status(SessionService.get_status)

    async def _start_training(self, method: ServiceMethod, *arguments: object) -> StatusDict:
        self.check_can_train()
        kept = {}
        if self.keeper and (record := await self.read_run(capture_if_rewound)):
            kept["kept_run"] = await self.keeper.keep_run(self.id, record)
        return await self._call_for_status(method, *arguments, self.epoch_limit) | kept

    async def start_playing(self, pace: float, until_epoch: float) -> StatusDict:
        return await self._start_training(SessionService.start_playing, pace, until_epoch)

    async def train_steps(self, epochs: int | None, updates: int | None) -> StatusDict:
        return await self._start_training(SessionService.train_steps, epochs, updates)

    async def pause_training(self) -> StatusDict:
        return await self._call_for_status(SessionService.pause_training)

    async def edit_run(self, function: Callable[..., object], *arguments: object) -> StatusDict:
        """Call `function(run, *arguments)` and persist the run. It must validate, then mutate."""
        self.check_can_edit(function)
        return await self.apply_edit(function, *arguments)

    async def apply_edit(self, function: Callable[..., object], *arguments: object) -> StatusDict:
        """Like `edit_run`, without `check_can_edit`."""
        keep_run = partial(self.keeper.keep_run, self.id) if self.keeper else None
        return await self.manager.edit_run(
            self.id, self.spec_guard, function, *arguments, keep_run=keep_run
        )

    async def read_run[Result](self, function: Callable[..., Result], *arguments: object) -> Result:
        """Call `function(run, *arguments)`. It blocks the worker, so it must take milliseconds.

        A generator is interleaved with other sessions instead, and its return value is the result.
        """
        result: Result = await self.manager.call_session(
            self.id, SessionService.read_run, function, *arguments
        )
        return result

    async def read_run_slowly[Result](
        self, function: Callable[..., Result], *arguments: object
    ) -> Result:
        """Like `read_run`, for up to a second. Only a run in a foreground worker is copied."""
        await self.manager.ensure_loaded(self.id)
        call_on_run = self.read_run if self.manager.is_in_background(self.id) else self.run_on_copy
        return await call_on_run(function, *arguments)

    async def run_on_copy[Result](
        self, function: Callable[..., Result], *arguments: object, with_timeline: bool = False
    ) -> Result:
        """Call `function(run, *arguments)` on a copy of the run, in a job of up to seconds."""
        checkpoint = await self.dump_checkpoint(with_timeline)
        result: Result = await self.jobs.run_job(
            _call_on_checkpoint, checkpoint, self.manager.data_dir, function, *arguments
        )
        return result

    async def dump_checkpoint(self, with_timeline: bool = True) -> bytes:
        """Return the current state, by default including the whole timeline."""
        checkpoint: bytes = await self.manager.call_session(
            self.id, SessionService.dump_checkpoint, with_timeline
        )
        return checkpoint

    async def flush_checkpoint(self) -> None:
        await self.manager.flush_checkpoint(self.id)

    async def delete_session(self) -> None:
        await self.manager.delete_session(self.id)
