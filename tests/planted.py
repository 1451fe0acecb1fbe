"""Simulated cohorts, as the arrays of a windows file, and artefacts to plant in them."""

import numpy as np

import bench
from bench.data.scalp import place_of


def cohort(settings="effect=0", subjects=4):
    windows = bench.load(f"simulated:subjects={subjects},optodes=0,{settings}")
    metadata, geometry = windows.metadata, windows.geometry["eeg"]
    columns = {name: getattr(metadata, name) for name in ("subject", "session", "run", "onset")}
    signal = {"X": np.array(windows.signal("eeg")), "sfreq": geometry.sfreq, "ch_names": geometry.channels}
    return {**signal, "y": metadata.label.copy(), **columns}


def field(channels, x, y, reach=0.5):
    """(C, 1) the share of a source at this place of the scalp's map that each channel sees."""
    distance = np.array([np.hypot(*np.subtract(place_of(name), (x, y))) for name in channels])
    return np.exp(-distance / reach)[:, None]


def times(arrays):
    return np.arange(arrays["X"].shape[2]) / arrays["sfreq"]


def planted(arrays, topography, courses):
    """`arrays` with (N, T) time courses added, which reach their full size where the topography peaks."""
    added = topography / np.abs(topography).max() * courses[:, None]
    return arrays | {"X": (arrays["X"] + added).astype(np.float32)}


def gaze_topography(channels):
    return field(channels, -0.75, 0.9) - field(channels, 0.75, 0.9)


def gaze_courses(arrays, microvolts):
    """(N, T): a look to the side of the class, from about 0.3 s until some time in the second half."""
    random, time = np.random.default_rng(1), times(arrays)
    shape = (len(arrays["y"]), 1)
    held = (time > random.uniform(0.2, 0.4, shape)) & (time < random.uniform(0.6, 0.95, shape) * time[-1])
    return microvolts * held * (2 * arrays["y"][:, None] - 1)


def with_gaze(arrays, microvolts=60):
    return planted(arrays, gaze_topography(arrays["ch_names"]), gaze_courses(arrays, microvolts))


def with_blinks(arrays, blinking, microvolts=120):
    """Two blinks at random moments, in the windows of the mask `blinking`."""
    time = times(arrays)
    moments = np.random.default_rng(2).uniform(0, time[-1], (2, len(blinking), 1))
    courses = microvolts * np.exp(-0.5 * ((time - moments) / 0.08) ** 2).sum(axis=0) * blinking[:, None]
    return planted(arrays, field(arrays["ch_names"], 0, 1.1, reach=0.35), courses)


def with_broadband(arrays, x, y, microvolts=8):
    """White noise from this place, in the windows of class 1."""
    noise = np.random.default_rng(3).standard_normal(arrays["X"].shape[::2])
    topography = field(arrays["ch_names"], x, y, reach=0.3)
    return planted(arrays, topography, microvolts * noise * (arrays["y"] == 1)[:, None])


def with_evoked_response(arrays, x, y, microvolts=60):
    """A slow wave 0.4 s after the cue in class 1, broad enough to reach the forehead."""
    wave = microvolts * np.exp(-0.5 * ((times(arrays) - 0.4) / 0.12) ** 2)
    return planted(arrays, field(arrays["ch_names"], x, y, reach=1.2), wave * (arrays["y"] == 1)[:, None])
