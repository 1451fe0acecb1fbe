"""Messages between the auditor and a worker: JSON, followed on the way in by raw arrays. Never pickle."""

import json
import struct
from typing import IO, Any

import numpy as np

_LENGTH = struct.Struct("<I")


def send(pipe: IO[bytes], message: dict[str, Any], **arrays: np.ndarray) -> None:
    layout = {name: [array.dtype.str, array.shape] for name, array in arrays.items()}
    text = json.dumps(message | {"arrays": layout}).encode()
    pipe.write(_LENGTH.pack(len(text)) + text)
    for array in arrays.values():
        pipe.write(np.ascontiguousarray(array).data)
    pipe.flush()


def receive_text(pipe: IO[bytes], limit: int = 2**32) -> bytes:
    """The next message's JSON, unparsed. Raises EOFError at the pipe's end, and ValueError past `limit`."""
    (length,) = _LENGTH.unpack(_read(pipe, _LENGTH.size))
    if length > limit:
        raise ValueError(f"a message of {length} bytes")
    return _read(pipe, length)


def receive(pipe: IO[bytes]) -> dict[str, Any]:
    """The next message from a trusted sender, with its arrays as read-only values."""
    message = json.loads(receive_text(pipe))
    for name, (dtype, shape) in message.pop("arrays").items():
        size = np.dtype(dtype).itemsize * int(np.prod(shape))
        message[name] = np.frombuffer(_read(pipe, size), dtype).reshape(shape)
    return message


def _read(pipe: IO[bytes], size: int) -> bytes:
    data = pipe.read(size)
    if len(data) < size:
        raise EOFError
    return data
