"""Size limits for imported tables."""

from ...text import UserError

MAX_BYTES = 64_000_000
MAX_UNPACKED_BYTES = 200_000_000
MAX_ROWS = 200_000
MAX_COLUMNS = 1_000
MAX_CELLS = 5_000_000
# Per column, whether input or target.
MAX_CATEGORIES = 100
# Rows times network inputs, after one-hot encoding.
MAX_ENCODED_CELLS = 20_000_000
MAX_LAGS = 400
# The title, notes and header must be within this many rows of the top.
MAX_PREAMBLE_ROWS = 50


def create_size_error() -> UserError:
    return UserError(
        "tables.refused.too_large",
        status=413,
        rows=MAX_ROWS,
        columns=MAX_COLUMNS,
        cells=MAX_CELLS,
    )


def check_unpacked_size(byte_count: int) -> None:
    if byte_count > MAX_UNPACKED_BYTES:
        megabytes = MAX_UNPACKED_BYTES // 10**6
        raise UserError("tables.refused.unpacked", status=413, megabytes=megabytes)


def check_grid_size(row_count: int, column_count: int) -> None:
    """Check a grid that may still have a preamble, or its samples in columns."""
    row_count = max(row_count - MAX_PREAMBLE_ROWS, 1)
    check_size(max(row_count, column_count), min(row_count, column_count))


def check_size(row_count: int, column_count: int) -> None:
    if row_count > MAX_ROWS or column_count > MAX_COLUMNS or row_count * column_count > MAX_CELLS:
        raise create_size_error()
