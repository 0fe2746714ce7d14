"""Stream frames: a uint32 length, a JSON header, then the arrays that the header references."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson

from ..nn.program import Array, Shape
from ..probes.quantization import QuantizedArray

_ALIGNMENT = 4
_DTYPES = {name: np.dtype(name).newbyteorder("<") for name in ("int8", "uint8", "int32", "float32")}


def encode_frame(header: Mapping[str, Any]) -> bytes:
    """Each array becomes `{"dtype", "shape", "offset"}`; offsets count from the header's end."""
    body = bytearray()

    def append_array(array: Array, dtype_name: str, shape: Shape) -> dict[str, object]:
        offset = len(body)
        body.extend(array.astype(_DTYPES[dtype_name], copy=False).tobytes())
        if padding := -len(body) % _ALIGNMENT:
            body.extend(bytes(padding))
        return {"dtype": dtype_name, "shape": shape, "offset": offset}

    def encode_value(value: object) -> object:
        if isinstance(value, np.ndarray):
            dtype = value.dtype
            name = "float32" if dtype.kind == "f" else "uint8" if dtype.char in "?B" else "int32"
            return append_array(value, name, value.shape)
        if isinstance(value, QuantizedArray):
            array, scales = value.quantize()
            entry = append_array(array, "int8", value.values.shape)
            entry["bend"] = value.companding
            # Three significant digits exceed the resolution of int8.
            entry["scales"] = [float(f"{scale:.3g}") for scale in scales]
            return entry
        if isinstance(value, np.generic):
            return value.item()
        if hasattr(value, "__dataclass_fields__"):
            return vars(value)
        raise TypeError(type(value))

    text = orjson.dumps(header, encode_value, orjson.OPT_PASSTHROUGH_DATACLASS)
    text += b" " * (-len(text) % _ALIGNMENT)
    return len(text).to_bytes(4, "little") + text + body
