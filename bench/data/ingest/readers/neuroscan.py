"""Neuroscan's .cnt files, which do not say whether samples have 16 or 32 bits. ANT shares the suffix."""

import struct
from importlib import import_module
from pathlib import Path

import numpy as np

from bench.data.ingest.readers.contents import Contents, Hints

_ANT_SIGNATURES = (b"RIFF", b"RF64")
_HEADER_BYTES, _CHANNEL_HEADER_BYTES = 900, 75
_CHANNEL_COUNT_AT, _SAMPLE_COUNT_AT, _EVENT_TABLE_AT = 370, 864, 886
_SAMPLES_JUDGED = 2000
_TYPICAL_PERCENT = 90  # leaves room for artefacts, and for flat channels


def read(path: Path, hints: Hints) -> Contents:
    import mne

    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    if header.startswith(_ANT_SIGNATURES):
        import_module("antio")  # so that its absence is not reported as a fault of the file
        return Contents(mne.io.read_raw_ant(path))
    (channels,) = struct.unpack_from("<H", header, _CHANNEL_COUNT_AT)
    (samples,) = struct.unpack_from("<i", header, _SAMPLE_COUNT_AT)
    (event_table,) = struct.unpack_from("<I", header, _EVENT_TABLE_AT)
    first_byte = _HEADER_BYTES + channels * _CHANNEL_HEADER_BYTES
    data_bytes = event_table - first_byte
    if data_bytes in (2 * channels * samples, 4 * channels * samples):
        return Contents(mne.io.read_raw_cnt(path))
    # Many programs leave a wrong count of samples in the header.
    words = np.fromfile(
        path, "<i2", count=min(data_bytes // 2, 2 * channels * _SAMPLES_JUDGED), offset=first_byte
    )
    data_format = "int32" if _are_halves(words, channels) else "int16"
    return Contents(mne.io.read_raw_cnt(path, data_format=data_format, recompute_n_samples=True))


def _are_halves(words: np.ndarray, channels: int) -> bool:
    """Whether 16-bit words are the halves of 32-bit samples, whose upper halves change by 1 at most."""
    lag = 2 * channels
    changes = np.abs(words[lag:].astype(int) - words[:-lag])
    lower_halves, upper_halves = changes[0::2], changes[1::2]
    return bool(
        np.percentile(upper_halves, _TYPICAL_PERCENT) <= 1 < np.percentile(lower_halves, _TYPICAL_PERCENT)
    )
