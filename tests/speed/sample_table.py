"""Time to read an hour of samples from a table, beside pandas alone.

python tests/speed/sample_table.py
"""

import tempfile
import time
from pathlib import Path

import mne
import numpy as np
import pandas as pd

from bench.data.ingest.sidecars import SignalFile

RATE, SECONDS = 256, 3600


def muse_table():
    rows = RATE * SECONDS
    samples = np.random.default_rng(0).normal(0, 20, (rows, 5)).round(3)
    table = pd.DataFrame(samples, columns=["TP9", "AF7", "AF8", "TP10", "Right AUX"])
    table.insert(0, "timestamps", (1.6e9 + np.arange(rows) / RATE).round(3))
    table["Marker0"] = np.where(np.arange(rows) % 200 == 0, 1, 0)
    return table


def processor_seconds(function, *arguments, **keywords):
    start = time.process_time()
    function(*arguments, **keywords)
    return time.process_time() - start


if __name__ == "__main__":
    mne.set_log_level("ERROR")
    mne.io.RawArray(np.zeros((1, 1)), mne.create_info(1, 1))  # MNE loads its modules on first use
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "hour.csv"
        for dialect in ({"sep": ",", "decimal": "."}, {"sep": ";", "decimal": ","}):
            muse_table().to_csv(path, index=False, **dialect)
            ours = processor_seconds(SignalFile(path).open)
            plain = processor_seconds(pd.read_csv, path, **dialect)
            print(f"{dialect}: bench {ours:.1f} s, pandas.read_csv {plain:.1f} s of processor time")
