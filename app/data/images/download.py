"""Reads an image set's four files from a mirror or a directory and verifies their checksums."""

import gzip
import hashlib
import zlib
from collections.abc import Callable
from io import BytesIO
from pathlib import Path

import numpy as np

from ...text import UserError
from .files import IDX_FILE_NAMES, IMAGE_SIDE, IMAGE_SOURCES, install_image_set

# Arguments: file name, bytes received, and total size (0 if unknown).
ProgressCallback = Callable[[str, int, int], object]
FileReader = Callable[[str], bytes]

MAX_FILE_BYTES = 64_000_000  # The largest official file is 47 MB uncompressed.
_DOWNLOAD_TIMEOUT_SECONDS = 30
_IMAGES_HEADER_BYTES, _LABELS_HEADER_BYTES = 16, 8


def create_directory_reader(directory: Path, report_progress: ProgressCallback) -> FileReader:
    """The reader accepts gzipped and plain files, with `-idx` or `.idx` in their names."""

    def read_file(file_name: str) -> bytes:
        for stem in (file_name, file_name.replace("-idx", ".idx")):
            for path in (directory / f"{stem}.gz", directory / stem):
                if path.is_file():
                    with path.open("rb") as stream:
                        content = stream.read(MAX_FILE_BYTES)
                    report_progress(file_name, len(content), len(content))
                    return content
        raise UserError("images.errors.no_file", file=file_name, folder=str(directory))

    return read_file


def create_mirror_reader(mirror: str, report_progress: ProgressCallback) -> FileReader:
    import requests

    def read_file(file_name: str) -> bytes:
        url, content = f"{mirror.rstrip('/')}/{file_name}.gz", bytearray()
        try:
            with requests.get(url, stream=True, timeout=_DOWNLOAD_TIMEOUT_SECONDS) as response:
                response.raise_for_status()
                size = int(response.headers.get("content-length", 0))
                for chunk in response.iter_content(1 << 16):
                    content += chunk
                    report_progress(file_name, len(content), size)
                    if len(content) > MAX_FILE_BYTES:
                        break
        except (OSError, ValueError) as error:
            raise UserError("images.errors.download", url=url, reason=str(error)) from None
        return bytes(content)

    return read_file


def _decompress_and_verify(file_name: str, content: bytes, checksum: str) -> bytes:
    try:
        if content.startswith(b"\x1f\x8b"):
            content = gzip.GzipFile(fileobj=BytesIO(content)).read(MAX_FILE_BYTES)
    except OSError, EOFError, zlib.error:
        raise UserError("images.errors.checksum", file=file_name) from None
    if hashlib.md5(content, usedforsecurity=False).hexdigest() != checksum:
        raise UserError("images.errors.checksum", file=file_name)
    return content


def fetch_image_set(name: str, data_dir: Path, read_file: FileReader) -> Path:
    """Install the image set `name`. Write nothing unless all four checksums match."""
    contents = [
        _decompress_and_verify(file_name, read_file(file_name), checksum)
        for file_name, checksum in zip(IDX_FILE_NAMES, IMAGE_SOURCES[name].checksums, strict=True)
    ]
    pixels = [
        np.frombuffer(content, np.uint8, offset=_IMAGES_HEADER_BYTES) for content in contents[::2]
    ]
    labels = [
        np.frombuffer(content, np.uint8, offset=_LABELS_HEADER_BYTES) for content in contents[1::2]
    ]
    images = np.concatenate(pixels).reshape(-1, IMAGE_SIDE * IMAGE_SIDE)
    return install_image_set(name, data_dir, images, np.concatenate(labels), len(labels[0]))
