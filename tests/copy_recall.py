"""The share of planted copies that is found, for docs/leakage.md: python tests/copy_recall.py SOURCE..."""

import sys

import numpy as np

import bench
from bench.engine.screen.copies import find_copies

NOISE = (0, 0.01, 0.05, 0.1, 0.2)  # standard deviation, as a share of each channel's

for source in sys.argv[1:]:
    windows, random = bench.load(source), np.random.default_rng(0)
    modality, geometry = next(iter(windows.geometry.items()))
    data, metadata, suffix = windows.signal(modality), windows.metadata, "" if modality == "eeg" else "_fnirs"
    rows = np.linspace(0, len(data) - 1, 100).astype(int)
    columns = {name: np.r_[getattr(metadata, name), ["copy"] * 100] for name in ("subject", "session", "run")}
    columns |= {
        "y": np.r_[metadata.label, metadata.label[rows]],
        "onset": np.r_[metadata.onset, 100 * np.arange(100)],
    }
    print(f"{windows.description.source}: {len(find_copies(windows))} pairs as it is")
    for noise in NOISE:
        added = noise * data[rows].std(axis=2, keepdims=True) * random.standard_normal(data[rows].shape)
        signal = {f"X{suffix}": np.r_[data, 3 * (data[rows] + added) + 5], f"sfreq{suffix}": geometry.sfreq}
        copies = find_copies(bench.from_arrays(**signal, **columns))
        found = copies.of(len(data) + np.arange(100), np.arange(len(data))).sum()
        print(f"  rescaled, with {noise:.0%} noise: {found} of 100")
