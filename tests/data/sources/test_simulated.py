from itertools import combinations

import numpy as np
import pytest

import bench
from bench.data.sources.simulated.evoked import gold_codes


def class_means(windows, subject=None):
    """(classes, channels, samples)"""
    metadata, eeg = windows.metadata, windows.signal("eeg")
    rows = np.ones(len(eeg), bool) if subject is None else metadata.subject == subject
    return np.array([eeg[rows & (metadata.label == k)].mean(axis=0) for k in range(len(metadata.classes))])


def test_imagery_is_the_default_cohort_under_a_label():
    plain, imagery = (bench.load("simulated:subjects=1", paradigm=name) for name in (None, "imagery"))
    assert plain.description.sha256 == imagery.description.sha256
    assert (plain.description.paradigm, imagery.description.paradigm) == (None, "imagery")


@pytest.mark.parametrize("paradigm", ["erp", "ssvep", "cvep", "workload"])
def test_the_setting_and_the_flag_make_the_same_cohort(paradigm):
    by_setting = bench.load(f"simulated:subjects=1,trials=8,paradigm={paradigm}")
    by_flag = bench.load("simulated:subjects=1,trials=8", paradigm=paradigm.upper())
    assert by_setting.description == by_flag.description
    assert by_flag.description.paradigm == paradigm
    assert tuple(by_flag.description.positions) == by_flag.geometry["eeg"].channels


@pytest.mark.parametrize(("ratio", "targets"), [("5", 35), ("1:20", 10)])
def test_targets_are_as_rare_as_asked(ratio, targets):
    windows = bench.load(f"simulated:paradigm=erp,subjects=1,sessions=1,trials=210,ratio={ratio}")
    assert windows.description.classes == {"NonTarget": 210 - targets, "Target": targets}
    assert windows.metadata.onset[:2].tolist() == [0, 0.25]
    np.testing.assert_array_equal(windows.signal("eeg")[0, :, 32:], windows.signal("eeg")[1, :, :-32])


def test_the_p300_is_parietal_and_its_latency_and_field_vary_by_person():
    windows = bench.load("simulated:paradigm=erp,subjects=6,sessions=1,trials=120,effect=20,interval=1")
    names = windows.geometry["eeg"].channels
    latencies, left_over_right = [], []
    for subject in windows.metadata.subjects:
        non_target, target = class_means(windows, subject)
        channel, sample = np.unravel_index(np.argmax(target - non_target), target.shape)
        assert names[channel] in ("Pz", "Cz")
        latencies.append(sample / 128)
        left_over_right.append(target[names.index("P3"), sample] / target[names.index("P4"), sample])
    assert 0.25 < min(latencies) < max(latencies) - 0.03 < 0.55
    assert np.ptp(left_over_right) > 0.3


def test_forty_flicker_frequencies_survive_averaging_with_their_harmonics():
    windows = bench.load("simulated:paradigm=ssvep,classes=40,subjects=1,channels=1,seconds=5,effect=3")
    frequencies = np.array(list(windows.description.frequencies.values()))
    np.testing.assert_allclose(frequencies, 8 + 0.2 * np.arange(40))
    spectrum = np.abs(np.fft.rfft(class_means(windows)[:, 0]))  # in steps of 0.2 Hz
    np.testing.assert_allclose(spectrum.argmax(axis=1) / 5, frequencies)
    np.testing.assert_allclose((80 + spectrum[:, 80:].argmax(axis=1)) / 5, 2 * frequencies)


def test_codes_have_the_three_correlations_of_gold_codes():
    signs = 1 - 2 * gold_codes()[:6]
    found = {a @ np.roll(b, shift) for a, b in combinations(signs, 2) for shift in range(63)}
    assert found == {-17, -1, 15}


def test_each_code_evokes_a_response_that_follows_it():
    windows = bench.load("simulated:paradigm=cvep,classes=40,subjects=1,channels=1,trials=80,effect=10")
    codes = np.tile(gold_codes()[:40] - 0.5, 2).repeat(4, axis=1)
    lag = 24  # samples to the peak at 100 ms
    match = np.corrcoef(class_means(windows)[:, 0, lag:], codes[:, :-lag])[:40, 40:]
    assert match.argmax(axis=1).tolist() == list(range(40))


def test_workload_raises_frontal_theta_and_lowers_parietal_alpha():
    windows = bench.load("simulated:paradigm=workload,subjects=2,effect=3")
    power = np.abs(np.fft.rfft(windows.signal("eeg"))) ** 2  # in steps of 0.25 Hz
    low, high = (power[windows.metadata.label == level].mean(axis=0) for level in (0, 1))
    assert high[0, 32:48].sum() < low[0, 32:48].sum() / 2
    assert high[1, 20:28].sum() > low[1, 20:28].sum() * 2


@pytest.mark.parametrize("paradigm", ["erp", "ssvep", "cvep", "workload"])
def test_a_null_cohort_holds_no_trace_of_its_classes(paradigm):
    windows = bench.load(f"simulated:paradigm={paradigm},subjects=1,sessions=1,trials=240,classes=2,effect=0")
    eeg, label = windows.signal("eeg"), windows.metadata.label
    difference = np.diff(class_means(windows), axis=0)[0]
    standard_error = eeg.std(axis=0) * np.sqrt((1 / np.bincount(label)).sum())
    assert np.std(difference / standard_error) < 1.15


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("ratio=5", "Add paradigm=erp"),
        ("paradigm=erp,classes=3", "two classes"),
        ("paradigm=p300", "paradigm=p300 is not usable"),
        ("paradigm=ssvep,classes=41", "classes=41"),
        ("seed=1,seed=2", "sets seed twice"),
    ],
)
def test_settings_that_do_not_fit_are_refused(settings, message):
    with pytest.raises(bench.InputError, match=message):
        bench.load(f"simulated:{settings}")
