"""Uploaded tables embedded in a link or a saved file, for transfer between servers."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args

import numpy as np
from pydantic_core import from_json, to_json

from ..nn.program import Array
from .table import MAX_ABSOLUTE_VALUE, Split, Table
from .tabular.limits import MAX_CATEGORIES, MAX_ENCODED_CELLS, check_size
from .uploads import get_upload_path, is_upload_name, pack_table, save_upload, unpack_table

# Matches the value of `data.name` in a spec or an edit, but not a class label with the same text.
_DATA_NAME_PATTERN = re.compile(rb'(?<=name":")\w+(?=")')


def require_all(*conditions: object) -> None:
    """Validate untrusted input. The caller converts the ValueError to a UserError."""
    if not all(conditions):
        raise ValueError("untrusted input failed a consistency check")


def find_upload_names(document: object) -> set[str]:
    """Return the names of the uploads that the specs in `document` refer to."""
    return set(
        filter(is_upload_name, map(bytes.decode, _DATA_NAME_PATTERN.findall(to_json(document))))
    )


def read_referenced_tables(document: object, data_dir: Path) -> dict[str, bytes]:
    """Read the uploads that `document` refers to. Skip missing ones: an edit can name any table."""
    paths = {name: get_upload_path(data_dir, name) for name in sorted(find_upload_names(document))}
    return {name: path.read_bytes() for name, path in paths.items() if path.exists()}


def _validate_indices(values: Array, names: tuple[object, ...]) -> None:
    require_all(len(set(names)) == len(names) <= MAX_CATEGORIES)
    require_all(np.isin(values, np.arange(len(names))).all())


def load_untrusted_table(blob: bytes) -> Table:
    """Deserialize `blob` and check that it satisfies the invariants of an uploaded table."""
    table = unpack_table(blob)
    inputs, targets, columns, classes = table.inputs, table.targets, table.columns, table.classes
    require_all(inputs.dtype == float, inputs.size, inputs.shape[1:] == (len(columns),))
    check_size(*inputs.shape)
    width = sum(column.width for column in columns)
    require_all(
        len(inputs) * width <= MAX_ENCODED_CELLS, not (abs(inputs) > MAX_ABSOLUTE_VALUE).any()
    )
    require_all(table.split in get_args(Split), table.scaling_version in (1, 2))
    require_all(table.row_labels is None or len(table.row_labels) == len(inputs))
    strings: list[object] = [table.name, table.row_label_name, *table.target_names]
    strings += table.row_labels or ()
    for column, values in zip(columns, inputs.T, strict=True):
        strings += [column.name, *(column.categories or ())]
        if column.categories is not None:
            require_all(column.categories)
            _validate_indices(values[~np.isnan(values)], column.categories)
    require_all(*(isinstance(text, str) for text in strings), table.target_names)
    if classes is None:
        require_all(targets.dtype == float, targets.shape == (len(inputs), len(table.target_names)))
        check_size(*targets.shape)
        require_all((abs(targets) <= MAX_ABSOLUTE_VALUE).all())
    else:
        require_all(targets.dtype.kind == "i", targets.shape == (len(inputs),), len(classes) >= 2)
        require_all(len(table.target_names) == 1)
        require_all(
            *(isinstance(label, str) or abs(label) <= MAX_ABSOLUTE_VALUE for label in classes)
        )
        _validate_indices(targets, classes)
    return table


@contextmanager
def stage_tables(tables: Mapping[str, Table], data_dir: Path) -> Iterator[Path]:
    """Yield a temporary data directory that contains `tables`, or `data_dir` if there are none."""
    require_all(*map(is_upload_name, tables))
    with TemporaryDirectory() as directory:
        for name, table in tables.items():
            save_upload(Path(directory), table, name)
        yield Path(directory) if tables else data_dir


def _import_table(name: str, table: Table, data_dir: Path, quota_bytes: int) -> str:
    blob, existing_path = pack_table(table), get_upload_path(data_dir, name)
    if existing_path.exists() and existing_path.read_bytes() == blob:
        return name
    return save_upload(data_dir, table, f"table_{sha256(blob).hexdigest()[:32]}", quota_bytes)


def import_tables(
    tables: Mapping[str, Table], document: object, data_dir: Path, quota_bytes: int
) -> Any:
    """Store `tables` and return `document` with their names replaced by the local names.

    Local names are content hashes, so identical tables are stored once and an imported table
    cannot overwrite another.
    """
    names = {
        name.encode(): _import_table(name, table, data_dir, quota_bytes).encode()
        for name, table in tables.items()
    }
    return from_json(
        _DATA_NAME_PATTERN.sub(lambda match: names.get(match[0], match[0]), to_json(document))
    )
