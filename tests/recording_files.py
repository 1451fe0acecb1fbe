"""Small generated recordings, and manifests of them."""

import mne
import numpy as np

CHANNELS = ("C3", "C4", "Cz", "Pz", "Fz", "Oz")
ALTERNATING = tuple((2.0 + 5 * number, ("left", "right")[number % 2]) for number in range(4))


def make_raw(seed=0, names=CHANNELS, seconds=24, rate=120.0, events=ALTERNATING, types="eeg"):
    """White noise of 10 µV. `events` are (onset, name) or (onset, name, duration)."""
    data = 1e-5 * np.random.default_rng(seed).standard_normal((len(names), round(seconds * rate)))
    raw = mne.io.RawArray(data, mne.create_info(list(names), rate, types), verbose="ERROR")
    onsets, labels, durations = (
        zip(*((*event, 0)[:3] for event in events), strict=True) if events else ((), (), ())
    )
    return raw.set_annotations(mne.Annotations(onsets, durations, labels))


def save(raw, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".fif":
        raw.save(path, overwrite=True, fmt="double", verbose="ERROR")
    else:
        raw.export(path, overwrite=True, verbose="ERROR")
    return path


def write_manifest(folder, raws, suffix=".fif", **columns):
    """One recording per subject 1, 2, ..., unless `columns` say otherwise."""
    columns = {
        "path": [save(raw, folder / f"rec{number}{suffix}").name for number, raw in enumerate(raws, 1)],
        "subject": range(1, len(raws) + 1),
    } | columns
    rows = [columns, *zip(*columns.values(), strict=True)]
    (folder / "manifest.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return folder / "manifest.csv"


def labels(windows):
    return [windows.metadata.classes[code] for code in windows.metadata.label]


def dropped(windows):
    """Dropped windows by the first three words of their reason."""
    counts = {}
    for drop in windows.description.dropped:
        reason = " ".join(drop.reason.split()[:3])
        counts[reason] = counts.get(reason, 0) + drop.windows
    return counts
