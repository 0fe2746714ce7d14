"""Serializes arrays and a JSON document as one safetensors blob. Loading executes no code."""

import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.numpy
from pydantic_core import from_json, to_json
from safetensors import SafetensorError

from ..nn.program import Array

_DOCUMENT_KEY, _CHECKSUM_KEY = "document", "checksum"


def _compute_checksum(arrays: Mapping[str, Array]) -> int:
    checksum = 0
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(f"{name} {array.dtype.str} {array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.data, checksum)
    return checksum


def pack_archive(document: Mapping[str, Any], arrays: Mapping[str, Array]) -> bytes:
    # safetensors writes an array's raw buffer and ignores its strides.
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    contiguous[_DOCUMENT_KEY] = np.frombuffer(to_json(document), np.uint8)
    return safetensors.numpy.save(
        contiguous | {_CHECKSUM_KEY: np.array(_compute_checksum(contiguous), np.uint32)}
    )


def unpack_archive(blob: bytes) -> tuple[dict[str, Any], dict[str, Array]]:
    """Raise ValueError if `blob` is not an archive or fails its checksum."""
    try:
        arrays = safetensors.numpy.load(blob)
        checksum_matches = arrays.pop(_CHECKSUM_KEY).item() == _compute_checksum(arrays)
        document = from_json(arrays.pop(_DOCUMENT_KEY).tobytes())
    except (SafetensorError, LookupError, TypeError) as error:
        raise ValueError("blob is not a valid archive") from error
    if not checksum_matches or not isinstance(document, dict):
        raise ValueError("archive checksum mismatch, or its document is not a JSON object")
    return document, arrays
