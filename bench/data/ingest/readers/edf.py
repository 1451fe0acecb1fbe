"""EDF and BDF, through MNE. It takes a paused recording (EDF+D) for continuous, which is corrected here."""

import re
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.core.errors import InputError
from bench.data.ingest.channels import kind_of
from bench.data.ingest.readers.contents import Contents, Hints
from bench.data.ingest.readers.timeline import timeline_of_records
from bench.data.recordings import Marker

# The header has 256 bytes for the file, then 256 for each signal, which are laid out field by field.
_BLOCK_BYTES = 256
_CONTINUITY, _SIGNAL_COUNT = slice(192, 197), slice(252, 256)
_LABEL_BYTES, _NUMBER_BYTES = 16, 8
_BYTES_BEFORE_SAMPLE_COUNTS = 216  # of each signal
_ANNOTATION_LABELS = ("EDF Annotations", "BDF Annotations")
# A time-stamped annotation list: an onset, perhaps a duration, and texts that each end in byte 20.
_ANNOTATION_LIST = re.compile("([+-][\\d.]+)(?:\x15([\\d.]*))?\x14([^\x00]*)")


@dataclass(frozen=True)
class _Header:
    is_bdf: bool
    may_pause: bool
    labels: list[str]
    record_samples: list[int]  # of each signal


def read(path: Path, hints: Hints) -> Contents:
    import mne

    header = _read_header(path)
    encoding = hints.encoding or "utf-8"
    reader, suffix = (mne.io.read_raw_bdf, ".bdf") if header.is_bdf else (mne.io.read_raw_edf, ".edf")
    arguments = {"stim_channel": _lines_to_read_as_codes(header) or None, "encoding": encoding}
    with warnings.catch_warnings():
        if header.may_pause:
            warnings.filterwarnings("ignore", "Omitted")  # MNE's word on annotations that are read below
        if path.suffix.lower() == suffix:
            raw = reader(path, **arguments)
        else:
            with path.open("rb") as file:  # MNE goes by the suffix of a path, and would misread the samples
                raw = reader(file, preload=True, **arguments)
    if not header.may_pause or not set(header.labels) & set(_ANNOTATION_LABELS):
        return Contents(raw)
    record_starts, markers = _read_annotations(path, header, encoding)
    timeline = timeline_of_records(record_starts, raw.n_times // len(record_starts), raw.info["sfreq"])
    return Contents(raw.set_annotations(None), markers, timeline)


def _read_header(path: Path) -> _Header:
    with path.open("rb") as file:
        general = file.read(_BLOCK_BYTES)
        if not general[_SIGNAL_COUNT].strip(b" \0").isdigit():
            raise InputError(
                "it does not begin with an EDF or BDF header. Give it the suffix of its true format."
            )
        count = int(general[_SIGNAL_COUNT].strip(b" \0"))
        fields = file.read(count * _BLOCK_BYTES).decode("latin-1").replace("\0", " ")
    labels = [fields[index * _LABEL_BYTES :][:_LABEL_BYTES].strip() for index in range(count)]
    numbers = fields[count * _BYTES_BEFORE_SAMPLE_COUNTS :]
    record_samples = [int(numbers[index * _NUMBER_BYTES :][:_NUMBER_BYTES]) for index in range(count)]
    is_bdf = general[0] == 0xFF
    may_pause = general[_CONTINUITY].endswith(b"+D")  # for discontinuous
    return _Header(is_bdf, may_pause, labels, record_samples)


def _lines_to_read_as_codes(header: _Header) -> list[str]:
    """The trigger lines that MNE must be told of: slower ones, which it would smear, and BioSemi's.

    It would round the codes of the others down, so that a stored 0.9999 became no event.
    """
    signals = zip(header.labels, header.record_samples, strict=True)
    samples_by_label = {label: samples for label, samples in signals if label not in _ANNOTATION_LABELS}
    lines = []
    for label, samples in samples_by_label.items():
        is_slower = samples < max(samples_by_label.values())
        is_biosemis = header.is_bdf and label.lower() in ("status", "trigger")
        if kind_of(label, "eeg") == "stim" and (is_slower or is_biosemis):
            lines.append(label)
    return lines


def _read_annotations(path: Path, header: _Header, encoding: str) -> tuple[np.ndarray, list[Marker]]:
    """When each record begins, and the annotations, in seconds since the first record began."""
    edges = (3 if header.is_bdf else 2) * np.cumsum([0, *header.record_samples])  # bytes within a record
    content = np.memmap(path, np.uint8, "r", offset=_BLOCK_BYTES * (len(header.labels) + 1))
    records = content[: len(content) - len(content) % edges[-1]].reshape(-1, edges[-1])
    signals = [index for index, label in enumerate(header.labels) if label in _ANNOTATION_LABELS]
    record_starts: list[float] = []
    markers = []
    for record in records:
        stored = b"\0".join(record[edges[signal] : edges[signal + 1]].tobytes() for signal in signals)
        lists = _ANNOTATION_LIST.findall(stored.decode(encoding))
        if not lists:
            raise InputError("it may have been paused (EDF+D), but a record has no time. Export it again.")
        record_starts.append(float(lists[0][0]))  # each record's first list keeps its time
        for onset, duration, texts in lists:
            for text in filter(None, texts.split("\x14")):
                markers.append(Marker(float(onset) - record_starts[0], text, float(duration or 0)))
    return np.array(record_starts), markers
