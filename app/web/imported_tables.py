"""Records who owns the tables that arrive inside a link or a saved file."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

from sqlalchemy import Connection

from ..store.ownership import Owner
from ..store.uploads import has_upload_owner, record_upload_owner
from .services import Services
from .upload_quota import limit_uploads


def _list_stored_names(data_dir: Path) -> set[str]:
    return {path.stem for path in data_dir.glob("tables/*")}


async def import_as_owner[Result](
    services: Services,
    owner: Owner,
    run_import: Callable[[int], Awaitable[Result]],
    find_names: Callable[[Result], set[str]],
) -> Result:
    """Return the result of `run_import(quota_bytes)`, and make `owner` an owner of its tables."""
    existing_names = await asyncio.to_thread(_list_stored_names, services.data_dir)

    def record_owners(connection: Connection) -> None:
        for name in names:
            # An existing table with no recorded owner must not be deleted with the importer.
            if name not in existing_names or has_upload_owner(connection, name):
                record_upload_owner(connection, name, owner)

    async with limit_uploads(services, owner) as quota_bytes:
        result = await run_import(quota_bytes)
        if names := await asyncio.to_thread(find_names, result):
            await services.database.write(record_owners)
    return result
