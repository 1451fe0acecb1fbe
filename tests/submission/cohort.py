"""Three simulated subjects' raw files, with EEG, EOG and fNIRS, and decoders packaged without the third."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from recording_files import make_raw, write_manifest

import bench

EEG = ["Fp1", "Fp2", "Fz", "C3", "Cz", "C4"]
CHANNELS = [*EEG, "VEOG", "S1_D1 hbo", "S1_D1 hbr"]
RATE, SECONDS = 250.0, 52
EVENTS = [(1.51 + 3.1 * number, ("T1", "T2")[number % 2]) for number in range(16)]
OPTIONS = {
    "events": "T2=right,T1=left",
    "band": "4,35",
    "reference": "average",
    "rate": 100,
    "start": 0.25,
    "window": 2,
}
PIPELINE = """
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer


def log_power(x):
    return np.log(x.var(axis=-1))


pipeline = make_pipeline(FunctionTransformer(log_power), LogisticRegression())
"""
# By what each stands for: the model, and the arguments that `run` and `package` share.
MODELS = {
    "adaptive": ("adaptive", {"modality": "eeg"}),
    "xdawn": ("xdawn", {"baseline": "-0.2,0"}),
    "pipeline": ("{folder}/mine.py:pipeline", {"channels": "C4,C3", "notch": 50}),
    "braindecode": ("braindecode:EEGNet", {"set": {"EEGNet.epochs": 2, "EEGNet.learning_rate": 0.01}}),
    "hybrid": ("adaptive", {"band_fnirs": "0.01,1", "window_fnirs": 3, "start_fnirs": -1}),
    "regressed": ("csp", {"regress": "eyes", "channels": "C3,Cz,C4"}),
}


def raw_of(subject):
    types = ["eeg"] * len(EEG) + ["eog", "hbo", "hbr"]
    raw = make_raw(subject, CHANNELS, SECONDS, RATE, EVENTS, types)
    samples = raw.get_data()
    samples[-2:] /= 20
    for onset, name in EVENTS:
        trial = (raw.times > onset) & (raw.times < onset + 2.5)
        samples[3 if name == "T1" else 5, trial] += 3e-6 * np.sin(2 * np.pi * 11 * raw.times[trial])
        samples[-2, trial] += 1e-7 * (name == "T1")
    samples[: len(EEG)] += 1e-3 * np.arange(len(EEG))[:, np.newaxis]  # an amplifier's offsets
    raw[:, :] = samples
    return raw


@dataclass
class Cohort:
    folder: Path
    made: dict = field(default_factory=dict)

    def __post_init__(self):
        raws = [raw_of(subject) for subject in (1, 2, 3)]
        self.manifest = write_manifest(self.folder, raws)
        self.held_out = self.folder / "rec3.fif"
        self.microvolts = 1e6 * raws[2].get_data()
        (self.folder / "mine.py").write_text(PIPELINE)

    def _arguments(self, name):
        model, arguments = MODELS[name]
        return (
            {"model": model.format(folder=self.folder), "data": self.manifest, "jobs": 1}
            | OPTIONS
            | arguments
        )

    def zip(self, name):
        if name not in self.made:
            out = self.folder / f"{name}.zip"
            self.made[name] = bench.package(holdout="3", out=out, **self._arguments(name)).path
        return self.made[name]

    def fold(self, name):
        """The rows of predictions.csv for the third subject's `loso` fold."""
        result = bench.run(out=self.folder / f"run-{name}", **self._arguments(name))
        return pd.read_csv(result.folder / "predictions.csv").query("subject == 3")
