"""Messages to and from a worker: JSON, followed on the way in by raw arrays. Never pickle."""

import json
import math
import struct
from typing import IO, Any

import numpy as np

_LENGTH = struct.Struct("<I")

Rows = np.ndarray | list[np.ndarray]  # a list of like arrays arrives stacked, and is never stacked to be sent


def send(pipe: IO[bytes], message: dict[str, Any], **arrays: Rows) -> None:
    layout = {}
    parts: list[np.ndarray] = []
    for name, rows in arrays.items():
        if isinstance(rows, list):
            layout[name] = [rows[0].dtype.str, [len(rows), *rows[0].shape]]
            parts += rows
        else:
            layout[name] = [rows.dtype.str, list(rows.shape)]
            parts.append(rows)
    text = json.dumps(message | {"arrays": layout}).encode()
    pipe.write(_LENGTH.pack(len(text)) + text)
    for part in parts:
        pipe.write(np.ascontiguousarray(part).data)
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
        size = np.dtype(dtype).itemsize * math.prod(shape)
        message[name] = np.frombuffer(_read(pipe, size), dtype).reshape(shape)
    return message


def _read(pipe: IO[bytes], size: int) -> bytes:
    data = pipe.read(size)
    if len(data) < size:
        raise EOFError
    return data
