"""Detects a file's format from its content, and reads it as a grid of unparsed cells."""

from ...text import UserError
from .arrays import is_array_file, read_array_file
from .grid import RawGrid
from .limits import MAX_BYTES
from .options import ImportOptions
from .text import read_text
from .workbook import is_workbook, read_workbook


def read_grid(content: bytes, options: ImportOptions) -> RawGrid:
    if len(content) > MAX_BYTES:
        raise UserError("errors.server.too_large", status=413, megabytes=MAX_BYTES // 10**6)
    if is_array_file(content):
        return read_array_file(content)
    if is_workbook(content):
        return read_workbook(content, options.sheet)
    return read_text(content, options.encoding)
