"""Size-limited access to zip archives, which xlsx, ods and npz files are."""

import zlib
from io import BytesIO
from zipfile import BadZipFile, ZipFile

from .limits import check_unpacked_size

ZIP_SIGNATURE = b"PK\x03\x04"
# zipfile raises ValueError for a negative offset, and RuntimeError for an encrypted entry.
ZIP_ERRORS = (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


def list_zip_entries(content: bytes) -> list[str]:
    """Return the entry names, or none if `content` is not a valid zip archive."""
    try:
        return ZipFile(BytesIO(content)).namelist() if content.startswith(ZIP_SIGNATURE) else []
    except ZIP_ERRORS:
        return []


def read_zip_entries(content: bytes) -> dict[str, bytes]:
    entries = {}
    with ZipFile(BytesIO(content)) as archive:
        check_unpacked_size(sum(entry.file_size for entry in archive.infolist()))
        for entry in archive.infolist():
            # Reading stops at the declared size, so a larger entry fails its CRC check.
            with archive.open(entry) as file:
                entries[entry.filename] = file.read(entry.file_size + 1)
    return entries
