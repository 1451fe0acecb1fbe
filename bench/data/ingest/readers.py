"""Signal files to tracks, through MNE. It is imported only when a file is opened."""

import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bench.data.recordings import Marker, Track

FNIRS_SUFFIXES = (".snirf",)
_FNIRS_TYPES = {"fnirs_cw_amplitude", "fnirs_od", "hbo", "hbr"}
# Annotations that mark unusable signal or a break in it, and those that mark nothing.
BREAK = re.compile(r"(?i)bad($|[\W_])|edge($|[\W_])|boundary$|new segment")
_REMARK = re.compile(r"(?i)comment/|syncstatus/|\s*$|recording (starts|ends)$")
_LOSS = re.compile(r"Omitted \d+ annotation|does not match the file size")
_BRAINVISION_CODE = re.compile(r"Stimulus/S\s*(\d+)")


def companions(path: Path) -> list[Path]:
    """`path` and the other files that hold its signal or events."""
    suffix = path.suffix.lower()
    if suffix in (".vhdr", ".ahdr"):
        named = re.findall(r"(?im)^(?:DataFile|MarkerFile)=(.+?)\s*$", path.read_text(encoding="latin-1"))
        others = [path.parent / name for name in named] + [path.with_suffix(s) for s in (".eeg", ".vmrk")]
    elif suffix == ".set":
        # The signal file is named inside the header, and nearly always after it.
        own = path.with_suffix(".fdt")
        others = (
            [own]
            if own.exists()
            else [o for o in path.parent.glob("*.fdt") if not o.with_suffix(".set").exists()]
        )
    elif suffix == ".fif":
        # Recordings over 2 GB go on in NAME-1.fif, or from split-01 to split-02.
        first = re.escape(path.stem).replace(r"split\-01", r"split\-\d+")
        others = [
            other for other in path.parent.glob("*.fif") if re.fullmatch(rf"{first}(-\d+)?", other.stem)
        ]
    else:
        others = []
    return [path, *sorted({other for other in others if other != path and other.is_file()})]


def watched(read: Callable[[], Any], name: str, markers: list[Marker] | None = None) -> dict[str, Track]:
    """The tracks of what `read` returns, with a note wherever MNE warns that data is missing."""
    import mne

    with warnings.catch_warnings(record=True) as caught, mne.use_log_level("WARNING"):
        warnings.simplefilter("always")
        signal = read()
    losses = [f"{name} looks cut short: {each.message}" for each in caught if _LOSS.search(str(each.message))]
    return {
        kind: replace(track, notes=[*track.notes, *losses]) for kind, track in tracks(signal, markers).items()
    }


def read_signal(path: Path) -> Any:
    import mne

    suffix = "".join(path.suffixes[-2:]).lower()
    if suffix.endswith((".fif", ".fif.gz")) and mne.what(path) == "epochs":
        return mne.read_epochs(path, preload=False)
    try:
        return mne.io.read_raw(path)
    except TypeError:
        if not suffix.endswith(".set"):
            raise
        return mne.read_epochs_eeglab(path)  # MNE's way of saying that the file holds epochs


def tracks(signal: Any, markers: list[Marker] | None = None) -> dict[str, Track]:
    """An MNE Raw or Epochs object, which this may change, by modality. `markers` replace its own."""
    if markers is None:
        markers = _epoch_markers(signal) if hasattr(signal, "event_id") else _raw_markers(signal)
    types = dict(zip(signal.ch_names, signal.get_channel_types(), strict=True))
    optical = [name for name, kind in types.items() if kind in _FNIRS_TYPES]
    if not optical:
        return {"eeg": Track(signal, markers)}
    result = {"fnirs": _haemoglobin(signal.copy().pick(optical), markers)}
    if "eeg" in types.values():
        result["eeg"] = Track(signal.drop_channels(optical), markers)
    return result


def _haemoglobin(signal: Any, markers: list[Marker]) -> Track:
    from mne.preprocessing import nirs

    if "hbo" in signal or "hbr" in signal:
        return Track(signal, markers)
    signal = nirs.optical_density(signal) if "fnirs_cw_amplitude" in signal else signal
    marked = {name.split()[0] for name in signal.info["bads"]}
    signal.info["bads"] = []
    signal = nirs.beer_lambert_law(signal, ppf=6.0)
    signal.info["bads"] = [name for name in signal.ch_names if name.split()[0] in marked]
    # MNE measures change from the whole recording's mean, which a live system cannot know.
    first_second = max(1, round(signal.info["sfreq"]))
    signal.apply_function(lambda channel: channel - channel[:first_second].mean(), picks="all")
    note = (
        "Light intensity became HbO and HbR in µmol/L by the modified Beer-Lambert law "
        "(pathlength factor 6), as the change from each recording's first second."
    )
    return Track(signal, markers, [note])


def _raw_markers(raw: Any) -> list[Marker]:
    """Annotations and trigger pulses. A pulse at an annotation's time is that annotation's code."""
    rate = raw.info["sfreq"]
    pulses = _pulses(raw)
    markers, explained = [], set()
    annotations = raw.annotations
    for onset, duration, name in zip(
        annotations.onset, annotations.duration, annotations.description, strict=True
    ):
        if BREAK.match(name) or _REMARK.match(name):
            continue
        onset = float(onset - raw.first_time)
        aliases = [name.partition("/")[2], pulses.get(round(onset * rate), "")]
        aliases += _BRAINVISION_CODE.findall(name)
        explained.add(round(onset * rate))
        markers.append(Marker(onset, str(name), float(duration), tuple(filter(None, aliases))))
    markers += [Marker(sample / rate, code) for sample, code in pulses.items() if sample not in explained]
    return sorted(markers, key=lambda marker: marker.onset)


def _pulses(raw: Any) -> dict[int, str]:
    """Trigger codes by sample."""
    import mne

    types = zip(raw.ch_names, raw.get_channel_types(), strict=True)
    declared = [name for name, kind in types if kind == "stim"]
    if not declared:
        return {}
    # Neuromag's STI 014 sums the other lines. BioSemi keeps device status above the 16th bit.
    channel = next((name for name in declared if name in ("STI 014", "STI101")), declared[0])
    mask = 0xFFFF if channel.casefold() == "status" else None
    events = mne.find_events(raw, channel, shortest_event=1, mask=mask)
    return {int(sample - raw.first_samp): str(code) for sample, _, code in events}


def _epoch_markers(epochs: Any) -> list[Marker]:
    names = {code: name for name, code in epochs.event_id.items()}
    # Events count samples at the rate of the recording, which resampling the epochs leaves as it was.
    onsets = epochs.events[:, 0] / np.ravel(getattr(epochs, "_raw_sfreq", None) or epochs.info["sfreq"])[0]
    if len(onsets) > 1 and np.median(np.abs(np.diff(onsets))) <= 0.02:
        # Not times but placeholders, as EpochsArray makes them: lay the epochs end to end.
        onsets = np.arange(len(onsets)) * len(epochs.times) / epochs.info["sfreq"] - epochs.tmin
    return [
        Marker(float(onset), names[code], aliases=(str(code), *names[code].split("/")))
        for onset, code in zip(onsets, epochs.events[:, 2], strict=True)
    ]
