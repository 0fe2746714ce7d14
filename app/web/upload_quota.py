"""Limits each client to a fraction of the space for uploaded tables."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from ..data.uploads import count_upload_bytes, get_upload_path
from ..store.ownership import Owner
from ..store.uploads import list_upload_names
from ..text import UserError
from ..workers.clients import TEACHER_CLIENT, Client, current_client
from .middleware import MEGABYTE
from .services import Services

_client_locks: WeakValueDictionary[Client, asyncio.Lock] = WeakValueDictionary()


async def _find_exhausted_quota(services: Services, client: Client, owner: Owner) -> float | None:
    """Return the size in megabytes of a quota of `client` that is used up."""
    if client == TEACHER_CLIENT or (client.member_id and not owner.student_id):
        return None  # The teacher or an assistant.
    for quota_key, fraction in client.quota_fractions.items():
        # Addresses are not stored, so the quota of an address applies to all visitors together.
        filters: dict[str, str | None] = (
            {"student_id": owner.student_id} if owner.student_id else {"class_id": None}
        )
        if not owner.student_id and quota_key == client:
            filters["browser_id"] = owner.browser_id
        names = await services.database.read(list_upload_names, filters)
        paths = (get_upload_path(services.data_dir, name) for name in names)
        megabytes = fraction * services.settings.max_upload_megabytes
        if await asyncio.to_thread(count_upload_bytes, paths) > megabytes * MEGABYTE:
            return megabytes
    return None


@asynccontextmanager
async def limit_uploads(services: Services, owner: Owner) -> AsyncIterator[int]:
    """Yield the `quota_bytes` for `save_upload`. The block must record the table's owner.

    With an exhausted quota it is 0, so that a link or file that stores no new table still opens.
    """
    client = current_client.get()
    async with _client_locks.setdefault(client, asyncio.Lock()):
        megabytes = await _find_exhausted_quota(services, client, owner)
        try:
            yield services.settings.max_upload_megabytes * MEGABYTE if megabytes is None else 0
        except UserError as error:
            if megabytes is not None and error.message.key == "tables.refused.no_room":
                raise UserError("errors.server.upload_quota", megabytes=megabytes) from None
            raise
