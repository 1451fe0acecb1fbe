"""Processor time to filter and resample a recording, beside MNE's filter and Fourier resampling.

Usage: python tests/speed/preprocessing.py
"""

import time

import mne
import numpy as np

from bench.data.ingest.loading import Loaded
from bench.data.options import Options
from bench.data.preprocessing.recorded import preprocess, steps_for

CASES = [(3, 250.0, 1800), (19, 500.0, 180), (64, 160.0, 600), (64, 1000.0, 300)]  # channels, Hz, seconds
FILTERED = Options(band=(1, 40), reference=["average"])


def with_bench(raw, options):
    loaded = Loaded(raw, raw.ch_names, [], {}, [], [])
    return preprocess(loaded, steps_for(loaded, "eeg", 120.0, options))


def with_mne(raw, options):
    if options.band:
        raw.set_eeg_reference("average")
        design = {"order": 4, "ftype": "butter", "output": "sos"}
        raw.filter(*options.band, method="iir", iir_params=design, phase="forward")
    return raw.resample(120.0).get_data()


def least_seconds(function, raw, options):
    times = []
    for _ in range(3):
        copy = raw.copy()
        start = time.process_time()
        function(copy, options)
        times.append(time.process_time() - start)
    return min(times)


if __name__ == "__main__":
    mne.set_log_level("ERROR")
    for channels, rate, seconds in CASES:
        samples = np.random.default_rng(0).normal(0, 1e-5, (channels, round(rate * seconds)))
        raw = mne.io.RawArray(samples, mne.create_info(channels, rate, "eeg"))
        for name, options in {"resampling": Options(), "with band and reference": FILTERED}.items():
            ours, theirs = (least_seconds(function, raw, options) for function in (with_bench, with_mne))
            print(f"{channels} channels, {rate:g} Hz, {seconds} s, {name}: {ours:.3f} s, MNE {theirs:.3f} s")
