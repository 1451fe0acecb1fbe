"""SNIRF, read from its HDF5 fields.

MNE's reader takes stimuli as seconds from the first sample, does not see pauses, and refuses a whole file
for one channel of total haemoglobin.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.core.text import abridged
from bench.data.ingest.readers.contents import Contents, Hints
from bench.data.ingest.readers.timeline import Timeline, timeline_of_records, timeline_of_stamps
from bench.data.ingest.units import in_molar, in_seconds
from bench.data.recordings import Marker

_LIGHT_INTENSITY, _PROCESSED = 1, 99999  # values of dataType
_KIND_BY_LABEL = {"hbo": "hbo", "hbo2": "hbo", "hbr": "hbr", "hhb": "hbr", "dod": "fnirs_od"}
_KINDS_BY_PREFERENCE = (("hbo", "hbr"), ("fnirs_od",), ("fnirs_cw_amplitude",))
_METRES = {"m": 1.0, "cm": 1e-2, "mm": 1e-3}
_WALL_CLOCK_SECONDS = 1e6  # no recording is this long, so later times count from a date
_BEYOND_THE_END, _FAR_BEYOND_THE_END = 2, 50  # times its length; a cropped file may keep its later stimuli
_RATE_DIGITS = 9  # more would be the rounding of the stored times


def read(path: Path, hints: Hints) -> Contents:
    import h5py
    import mne

    with h5py.File(path, "r") as file:
        nirs = _only_group(file, "nirs")
        data = _numbered(nirs, "data")[0]
        encoding = hints.encoding or "utf-8"
        seconds = in_seconds(_tag(nirs, "TimeUnit")) or 1.0
        series = np.asarray(data["dataTimeSeries"], float)
        timeline = _timeline(seconds * np.ravel(data["time"]).astype(float), len(series))
        measurements = _measurements(data)
        columns, notes = _usable_columns(measurements)
        if len(_numbered(nirs, "data")) > 1:
            notes.append(f"Only the first block of data in {path.name} was read.")
        used = [measurements[column] for column in columns]
        info = _info(used, nirs, float(f"{timeline.rate:.{_RATE_DIGITS}g}"))
        samples = series.T[columns] * np.array([[_scale(measurement)] for measurement in used])
        markers = _stimuli(nirs, seconds, timeline, encoding)
    return Contents(mne.io.RawArray(samples, info), markers, timeline, notes=notes)


def _numbered(group: Any, name: str) -> list[Any]:
    """The members `name1`, `name2`, ... in order. A lone one may go without its number."""
    keys = [key for key in group if re.fullmatch(rf"{name}\d*", key)]
    return [group[key] for key in sorted(keys, key=lambda key: (len(key), key))]


def _only_group(group: Any, name: str) -> Any:
    members = _numbered(group, name)
    if len(members) != 1:
        raise InputError(f"it holds {len(members)} recordings. Export one recording to each SNIRF file.")
    return members[0]


def _value(stored: Any, encoding: str = "utf-8") -> Any:
    """A number or a text, which writers store alone or in an array of one."""
    values = np.ravel(stored[()] if hasattr(stored, "shape") else stored).tolist()
    if not values:
        return ""
    return values[0].decode(encoding) if isinstance(values[0], bytes) else values[0]


def _tag(nirs: Any, name: str) -> str:
    return str(_value(nirs.get(f"metaDataTags/{name}", "")))


def _timeline(times: np.ndarray, samples: int) -> Timeline:
    if len(times) == 2 and samples != 2:  # the short form: the first sample's time, and the period
        return timeline_of_records(times[:1], samples, 1 / times[1])
    timeline = timeline_of_stamps(times) if len(times) == samples else None
    if timeline is None:
        raise InputError(f"its {len(times):,} times do not time its {samples:,} samples. Export it again.")
    return timeline


def _measurements(data: Any) -> list[dict[str, Any]]:
    """What each column of the time series measures: from a group each, or from one group of arrays."""
    if "measurementLists" in data:
        arrays = {field: np.ravel(array) for field, array in data["measurementLists"].items()}
        count = len(arrays["sourceIndex"])
        return [{field: _value(array[index]) for field, array in arrays.items()} for index in range(count)]
    groups = _numbered(data, "measurementList")
    return [{field: _value(stored) for field, stored in group.items()} for group in groups]


def _kind(measurement: dict[str, Any]) -> str:
    """MNE's channel type or, for what cannot be used, the file's own word for it."""
    if measurement["dataType"] == _LIGHT_INTENSITY:
        return "fnirs_cw_amplitude"
    if measurement["dataType"] == _PROCESSED:
        label = measurement.get("dataTypeLabel", "")
        return _KIND_BY_LABEL.get(label.lower(), label)
    return f"dataType {measurement['dataType']}"


def _usable_columns(measurements: list[dict[str, Any]]) -> tuple[list[int], list[str]]:
    """The columns of the most processed kind, and a note on the others."""
    kinds = [_kind(measurement) for measurement in measurements]
    for wanted in _KINDS_BY_PREFERENCE:
        columns = [column for column, kind in enumerate(kinds) if kind in wanted]
        if columns:
            others = sorted(set(kinds) - set(wanted))
            notes = [f"SNIRF channels left out: {abridged(others)}."] if others else []
            return columns, notes
    raise InputError(
        f"it holds only {abridged(sorted(set(kinds)))}. "
        "Export continuous-wave intensities, optical densities, or HbO and HbR."
    )


def _scale(measurement: dict[str, Any]) -> float:
    """To mol/L. Without a known unit, values are taken as that, and judged once they are loaded."""
    if _kind(measurement) not in ("hbo", "hbr"):
        return 1.0
    return in_molar(measurement.get("dataUnit", "")) or 1.0


def _info(measurements: list[dict[str, Any]], nirs: Any, rate: float) -> Any:
    """Names, positions and wavelengths, where MNE's functions for fNIRS look for them."""
    import mne

    metres = _METRES.get(_tag(nirs, "LengthUnit"), 1.0)
    sources, detectors = (metres * _positions(nirs["probe"], optode) for optode in ("source", "detector"))
    names, locations = [], []
    for measurement in measurements:
        source, detector = int(measurement["sourceIndex"]), int(measurement["detectorIndex"])
        ends = sources[source - 1], detectors[detector - 1]
        measure, wavelength = _kind(measurement), np.nan
        if measure not in ("hbo", "hbr"):
            wavelength = int(np.ravel(nirs["probe/wavelengths"])[int(measurement["wavelengthIndex"]) - 1])
            measure = str(wavelength)
        names.append(f"S{source}_D{detector} {measure}")
        locations.append(np.r_[np.mean(ends, axis=0), ends[0], ends[1], wavelength])
    info = mne.create_info(names, rate, [_kind(measurement) for measurement in measurements])
    for channel, location in zip(info["chs"], locations, strict=True):
        channel["loc"][: len(location)] = location
    return info


def _positions(probe: Any, optode: str) -> np.ndarray:
    """(n, 3) places of the sources or the detectors. A flat layout lies at height 0."""
    if np.size(probe.get(f"{optode}Pos3D", [])):
        return np.atleast_2d(np.asarray(probe[f"{optode}Pos3D"], float))
    if f"{optode}Pos2D" not in probe:
        raise InputError(f"it does not say where its {optode}s lie. Export it with the layout of its probe.")
    flat = np.atleast_2d(np.asarray(probe[f"{optode}Pos2D"], float))[:, :2]
    return np.pad(flat, ((0, 0), (0, 1)))


def _stimuli(nirs: Any, clock_unit: float, timeline: Timeline, encoding: str) -> list[Marker]:
    """The stimuli, which count from the same origin as the samples' times."""
    stored = []
    for stimulus in _numbered(nirs, "stim"):
        rows = np.atleast_2d(np.asarray(stimulus.get("data", []), float))
        if rows.shape[1] >= 2:
            name = str(_value(stimulus["name"], encoding))
            stored += [(onset, duration, name) for onset, duration in rows[:, :2].tolist()]
    if not stored:
        return []
    latest = max(onset for onset, _, _ in stored)
    origin, end = timeline.start, timeline.stretches[-1].times[-1]
    if latest < _WALL_CLOCK_SECONDS < origin:  # the samples have dates, and the stimuli count from the first
        origin, end = 0.0, end - origin
    unit = _stimulus_unit(latest, end, clock_unit)
    return [Marker(unit * onset - origin, name, unit * duration) for onset, duration, name in stored]


def _stimulus_unit(latest: float, end_seconds: float, clock_unit: float) -> float:
    """The specification asks for seconds, but some writers use their TimeUnit, or milliseconds.

    Read as seconds, those would lie far beyond the end.
    """
    if clock_unit != 1:
        return clock_unit if latest > _BEYOND_THE_END * end_seconds else 1.0
    return 1e-3 if latest > _FAR_BEYOND_THE_END * end_seconds else 1.0
