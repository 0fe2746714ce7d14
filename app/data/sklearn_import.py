"""Imports `sklearn.datasets` on first use. That takes about a second."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from types import ModuleType

# A caller that has other work to do sets this, and retries after `ImportPendingError`.
can_retry = ContextVar("can_retry", default=False)


class ImportPendingError(BaseException):
    """The import continues in another thread. Not a failure, so `except Exception` ignores it."""


@cache
def start_import() -> Future[ModuleType]:
    pool = ThreadPoolExecutor(1)
    future = pool.submit(import_module, "sklearn.datasets")
    pool.shutdown(wait=False)
    return future


def import_sklearn_datasets() -> ModuleType:
    if can_retry.get() and not start_import().done():
        raise ImportPendingError
    return import_module("sklearn.datasets")
