"""Messages between the web process and a worker: length-prefixed pickles on a private socket pair.

A request is (request_id, method_name, arguments). A reply is (request_id, kind, value).
"""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

RESULT, ERROR, PROGRESS = range(3)
# The id of messages that need no reply. A worker's notifications have the kind PROGRESS.
NOTIFICATION_ID = 0
_LENGTH_PREFIX_BYTES = 4


def encode_message(*message: object) -> bytes:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return len(body).to_bytes(_LENGTH_PREFIX_BYTES, "little") + body


def pickle_result(function: Callable[..., object], *arguments: object) -> bytes:
    """Return the pickled result of `function`, for a `PickledValue`."""
    return pickle.dumps(function(*arguments), pickle.HIGHEST_PROTOCOL)


@dataclass(frozen=True)
class PickledValue:
    """A large value that the web process forwards as bytes. The receiver gets the value itself."""

    contents: bytes

    def __reduce__(self) -> tuple[Callable[[bytes], Any], tuple[bytes]]:
        return pickle.loads, (self.contents,)


@dataclass(frozen=True)
class RawJson:
    """A fragment of a response that a worker has already serialized."""

    text: str


class MessageDecoder:
    def __init__(self) -> None:
        self._buffer = bytearray()

    def decode_messages(self, data: bytes) -> Iterator[Any]:
        """Buffer `data` and yield each message that is now complete."""
        buffer = self._buffer
        buffer += data
        while len(buffer) >= (
            end := _LENGTH_PREFIX_BYTES + int.from_bytes(buffer[:_LENGTH_PREFIX_BYTES], "little")
        ):
            # The view avoids a copy of a large message.
            with memoryview(buffer) as view:
                message = pickle.loads(view[_LENGTH_PREFIX_BYTES:end])
            del buffer[:end]
            yield message
