"""Returns freed memory to the operating system."""

import asyncio
import ctypes
import sys

_TRIM_INTERVAL_SECONDS = 2
# glibc retains freed blocks of up to 32 MB. Other C libraries have no such function.
_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def trim_heap() -> None:
    if _malloc_trim:
        _malloc_trim(0)


async def trim_heap_periodically() -> None:
    while True:
        await asyncio.sleep(_TRIM_INTERVAL_SECONDS)
        await asyncio.to_thread(trim_heap)
