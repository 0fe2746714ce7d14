"""Reads NumPy (.npy, .npz), MATLAB (.mat) and libsvm files. Nothing is unpickled."""

import re
import struct
import zlib
from collections.abc import Sequence
from io import BytesIO
from math import prod
from tokenize import TokenError

import numpy as np

from ...nn.program import Array
from ...text import UserError
from .cells import normalize_cell, sample_evenly
from .grid import RawGrid, create_note, format_name_list, truncate_text
from .lazy_sequences import LazySequence
from .limits import (
    MAX_CELLS,
    MAX_UNPACKED_BYTES,
    check_grid_size,
    check_size,
    check_unpacked_size,
    create_size_error,
)
from .zip_archives import ZIP_ERRORS, list_zip_entries, read_zip_entries

_NPY_SIGNATURE = b"\x93NUMPY"
_MAT_SIGNATURE_PATTERN = re.compile(rb"MATLAB (5\.0|7\.3) MAT-file")
_MAT_HEADER_BYTES = 128
_MAT_COMPRESSED_TYPE = 15
_MAT_NESTED_CLASSES = ("struct", "object", "function", "opaque")
_LIBSVM_LINE_PATTERN = re.compile(r"\s*[-+.\deE]+(\s+(qid|\d+):[-+.\deE]+)*\s*(#.*)?")


def is_array_file(content: bytes) -> bool:
    if content.startswith(_NPY_SIGNATURE) or _MAT_SIGNATURE_PATTERN.match(content):
        return True
    return any(name.endswith(".npy") for name in list_zip_entries(content))


def read_array_file(content: bytes) -> RawGrid:
    arrays = _load_mat(content) if content.startswith(b"MATLAB") else _load_numpy(content)
    usable = {
        name: np.atleast_1d(array.squeeze())
        for name, array in arrays.items()
        if array.size > 1 and array.dtype.kind in "biufUSM"
    }
    if not usable:
        raise UserError("tables.refused.no_arrays")
    if sum(array.size for array in usable.values()) > MAX_CELLS:
        raise create_size_error()
    matrices = _align_arrays(usable)
    grid = _build_grid(matrices)
    grid.notes.append(create_note("arrays", names=format_name_list(list(matrices))))
    if unused_names := [name for name in arrays if name not in matrices]:
        grid.notes.append(create_note("unused_arrays", names=format_name_list(unused_names)))
    return grid


def _load_numpy(content: bytes) -> dict[str, Array]:
    try:
        is_npy = content.startswith(_NPY_SIGNATURE)
        files = {"array.npy": content} if is_npy else read_zip_entries(content)
        return {
            name.removesuffix(".npy"): np.lib.format.read_array(BytesIO(file), allow_pickle=False)
            for name, file in files.items()
            if name.endswith(".npy")
        }
    except UserError:
        raise
    # NumPy parses the header as a Python literal, and allocates the shape that it declares.
    except (*ZIP_ERRORS, MemoryError, OverflowError, SyntaxError, TokenError, TypeError):
        raise UserError("tables.refused.numpy") from None


def _check_mat_unpacked_size(content: bytes) -> None:
    """Measure the compressed variables, because SciPy decompresses without a limit."""
    tag = struct.Struct("<II" if content[126:128] == b"IM" else ">II")
    offset, unpacked_size = _MAT_HEADER_BYTES, 0
    while offset + tag.size <= len(content):
        element_type, size = tag.unpack_from(content, offset)
        offset += tag.size + size
        if element_type == _MAT_COMPRESSED_TYPE:
            element = content[offset - size : offset]
            unpacked_size += len(zlib.decompressobj().decompress(element, MAX_UNPACKED_BYTES + 1))
            check_unpacked_size(unpacked_size)


def _load_mat(content: bytes) -> dict[str, Array]:
    from scipy.io import loadmat, whosmat
    from scipy.sparse import issparse

    try:
        _check_mat_unpacked_size(content)
        variables = whosmat(BytesIO(content))
        if sum(prod(shape) for _, shape, _ in variables) > MAX_CELLS:
            raise create_size_error()
        names = [name for name, _, kind in variables if kind not in _MAT_NESTED_CLASSES]
        loaded = loadmat(BytesIO(content), variable_names=names, spmatrix=False)
        values = {name: loaded.get(name) for name, _, _ in variables}
        return {
            name: value.toarray() if issparse(value) else _convert_cell_array(np.asarray(value))
            for name, value in values.items()
        }
    except UserError:
        raise
    # SciPy documents no exception type for a corrupt file, and raises many.
    except Exception:
        raise UserError("tables.refused.matlab") from None


def _convert_cell_array(array: Array) -> Array:
    """Convert a MATLAB cell array of scalars or strings to strings. Return others unchanged."""
    if array.dtype != object or not array.ndim or any(np.size(cell) > 1 for cell in array.flat):
        return array
    cells = [str(np.ravel(cell)[0]) if np.size(cell) else "" for cell in array.flat]
    return np.array(list(map(truncate_text, cells))).reshape(array.shape)


def _align_arrays(arrays: dict[str, Array]) -> dict[str, Array]:
    """Return the arrays that share a sample count, each as (samples, columns), widest first."""
    if len(arrays) == 1:
        return {name: array.reshape(len(array), -1) for name, array in arrays.items()}

    def select_arrays(length: int) -> dict[str, Array]:
        # MATLAB's neural network tools store one sample in each column.
        return {
            name: (array if len(array) == length else array.T).reshape(length, -1)
            for name, array in arrays.items()
            if length in (array.shape[0], array.shape[-1])
        }

    def rank_length(length: int) -> tuple[bool, int]:
        return len(select_arrays(length)) > 1, length

    lengths = {array.shape[axis] for array in arrays.values() for axis in (0, -1)}
    matrices = select_arrays(max(lengths, key=rank_length))
    return dict(sorted(matrices.items(), key=lambda item: -item[1].shape[1]))


def _format_row(values: Array) -> list[str]:
    if values.dtype.kind == "S":
        values = np.char.decode(values, errors="replace")
    if values.dtype.kind in "UM":
        return list(map(normalize_cell, values.astype(str).tolist()))
    return [str(value).removesuffix(".0") for value in values.tolist()]


def _build_grid(matrices: dict[str, Array]) -> RawGrid:
    """Join `matrices` side by side. The columns of a matrix `X` are named X1, X2, ..."""
    row_count = len(next(iter(matrices.values())))
    check_grid_size(row_count, sum(matrix.shape[1] for matrix in matrices.values()))
    names = [
        f"{name}{index + 1}" if matrix.shape[1] > 1 else name
        for name, matrix in matrices.items()
        for index in range(matrix.shape[1])
    ]

    def format_cells(index: int) -> list[str]:
        return [cell for matrix in matrices.values() for cell in _format_row(matrix[index])]

    return RawGrid(
        LazySequence(format_cells, range(row_count)),
        list(range(1, row_count + 1)),
        len(names),
        [],
        names=names if len(matrices) > 1 else [""] * len(names),
        has_typed_numbers=True,
    )


def read_libsvm(lines: Sequence[str]) -> RawGrid | None:
    """Read lines of the form `label index:value ...`. Return None for any other text."""
    sample = [line for line in sample_evenly(lines, 60) if not line.startswith("#")]
    # "3 12:30" is more likely a time of day, so require a line with two entries.
    if not any(line.count(":") > 1 for line in sample) or not all(
        map(_LIBSVM_LINE_PATTERN.fullmatch, sample)
    ):
        return None
    from sklearn.datasets import load_svmlight_file

    check_size(len(lines), 1)
    try:
        inputs, labels = load_svmlight_file(BytesIO("\n".join(lines).encode()))
    except (ValueError, OverflowError) as error:
        raise UserError("tables.refused.libsvm", reason=truncate_text(str(error), 120)) from None
    check_size(inputs.shape[0], inputs.shape[1] + 1)
    grid = _build_grid({"x": inputs.toarray(), "label": labels[:, None]})
    grid.notes.append(create_note("libsvm"))
    return grid
