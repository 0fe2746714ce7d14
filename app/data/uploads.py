"""Uploaded tables, stored as files with unguessable names in the data directory."""

import os
import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from ..text import UserError
from .archive import pack_archive, unpack_archive
from .table import InputColumn, Table

UPLOAD_QUOTA_BYTES = 2_000_000_000
# Minimum size counted against the quota per table, which also limits the number of tables.
_MIN_COUNTED_BYTES = 50_000

# `Table` fields that are stored only if they differ from their defaults.
_OPTIONAL_FIELDS = ("split", "name", "row_labels", "row_label_name", "scaling_version")

_NAME_PATTERN = re.compile(r"table_[0-9a-f]{32}")


def get_upload_path(data_dir: Path, name: str) -> Path:
    return data_dir / "tables" / f"{name}.safetensors"


def is_upload_name(name: str) -> bool:
    return bool(_NAME_PATTERN.fullmatch(name))


def pack_table(table: Table) -> bytes:
    document = {
        "format": 1,
        "classes": table.classes,
        "columns": [[column.name, column.categories] for column in table.columns],
        "target_names": table.target_names,
    } | {
        field: getattr(table, field)
        for field in _OPTIONAL_FIELDS
        if getattr(table, field) != getattr(Table, field)
    }
    return pack_archive(document, {"inputs": table.inputs, "targets": table.targets})


def unpack_table(blob: bytes) -> Table:
    document, arrays = unpack_archive(blob)
    optional_values = {field: document[field] for field in _OPTIONAL_FIELDS if field in document}
    if "row_labels" in optional_values:
        optional_values["row_labels"] = tuple(optional_values["row_labels"])
    return Table(
        arrays["inputs"],
        arrays["targets"],
        document["classes"] and tuple(document["classes"]),
        tuple(
            InputColumn(name, categories and tuple(categories))
            for name, categories in document["columns"]
        ),
        tuple(document["target_names"]),
        standardize=True,
        **optional_values,
    )


def save_upload(
    data_dir: Path, table: Table, name: str | None = None, quota_bytes: int = UPLOAD_QUOTA_BYTES
) -> str:
    """Write `table` atomically and return its name, for a spec's `data.name`.

    `quota_bytes` limits the total size of all tables. None is evicted, because links refer to them.
    """
    name = name or f"table_{secrets.token_hex(16)}"
    path = get_upload_path(data_dir, name)
    if path.exists():
        return name
    blob, temporary_path = pack_table(table), path.with_name(f"{secrets.token_hex(8)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if (
            count_upload_bytes(path.parent.glob("*.safetensors"))
            + max(len(blob), _MIN_COUNTED_BYTES)
            > quota_bytes
        ):
            raise UserError("tables.refused.no_room", status=503, megabytes=quota_bytes // 10**6)
        with temporary_path.open("wb") as file:
            file.write(blob)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
    except OSError as error:
        with suppress(OSError):
            temporary_path.unlink()
        raise UserError("tables.refused.disk", status=503, reason=error.strerror) from None
    return name


def count_upload_bytes(paths: Iterable[Path]) -> int:
    """Return the size that the existing files among `paths` count toward a quota."""
    byte_count = 0
    for path in paths:
        with suppress(FileNotFoundError):
            byte_count += max(path.stat().st_size, _MIN_COUNTED_BYTES)
    return byte_count


@lru_cache(maxsize=4)
def load_upload(data_dir: Path, name: str) -> Table:
    return unpack_table(get_upload_path(data_dir, name).read_bytes())
