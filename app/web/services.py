"""The long-lived objects of a server, and their startup and shutdown order."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..classroom.auth import load_or_create_teacher_key
from ..classroom.hand_ins import HandInService, Scorer
from ..classroom.leaderboard import score_entry
from ..classroom.reports import verify_report
from ..classroom.service import ClassroomService
from ..experiments.scheduler import ExperimentScheduler
from ..sessions.manager import SessionManager
from ..settings import Settings
from ..store.database import Database
from ..workers.clients import DiskRateLimiter
from ..workers.jobs import JobRunner
from ..workers.memory import trim_heap_periodically

if TYPE_CHECKING:
    from ..replicas.replica import Replica


@dataclass(frozen=True)
class Services:
    settings: Settings
    database: Database
    disk_limiter: DiskRateLimiter
    sessions: SessionManager
    jobs: JobRunner
    classroom: ClassroomService
    experiments: ExperimentScheduler
    hand_ins: HandInService
    replica: Replica | None

    @property
    def data_dir(self) -> Path:
        return self.settings.data_dir


def _get_teacher_key(settings: Settings) -> str:
    if settings.teacher_key:
        return settings.teacher_key.get_secret_value()
    return load_or_create_teacher_key(settings.data_dir)[0]


@asynccontextmanager
async def run_services(settings: Settings, warm_up: Callable[[], None]) -> AsyncIterator[Services]:
    """Yield the services once they can train. `warm_up` runs while the first worker starts."""
    data_dir = settings.data_dir
    async with AsyncExitStack() as stack:
        database = stack.enter_context(closing(Database(settings.resolved_database_url)))
        database.acquire_server_lock(is_shared=settings.replica)
        disk_limiter = DiskRateLimiter()
        sessions = SessionManager(
            database, data_dir, settings.workers, settings.seats, disk_limiter
        )
        stack.push_async_callback(sessions.stop_workers)
        jobs = JobRunner(settings.workers, sessions.background_pool)
        stack.callback(jobs.stop_workers)

        def migrate_and_warm_up() -> None:
            database.migrate()
            warm_up()

        await sessions.start_workers(migrate_and_warm_up)

        classroom = ClassroomService(database, sessions, jobs, data_dir, _get_teacher_key(settings))
        await classroom.load_classrooms()

        experiments = ExperimentScheduler(
            database,
            jobs,
            sessions.background_pool,
            disk_limiter,
            data_dir,
            classroom.is_class_paused,
        )
        stack.push_async_callback(experiments.stop_tasks)

        scorers: dict[str, Scorer] = {
            "challenge": score_entry,
            "report": partial(verify_report, database),
        }
        hand_ins = HandInService(database, classroom, scorers, settings.workers)
        stack.push_async_callback(hand_ins.stop_tasks)

        replica = None
        if settings.replica:
            from ..replicas.replica import Replica  # It needs the packages of the `postgres` extra.

            replica = Replica(database, sessions, classroom, experiments, hand_ins)
            await stack.enter_async_context(replica.run_tasks(settings.host, settings.port))
        else:
            await experiments.resume_unfinished()
            await hand_ins.resume_pending()

        stack.callback(asyncio.create_task(trim_heap_periodically()).cancel)
        yield Services(
            settings,
            database,
            disk_limiter,
            sessions,
            jobs,
            classroom,
            experiments,
            hand_ins,
            replica,
        )
