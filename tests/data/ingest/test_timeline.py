import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recording_files import dropped, labels
from signal_formats import load_file, noise, write_edf, write_snirf

import bench
from bench.data.ingest.readers.timeline import timeline_of_stamps

RECORD_STARTS = np.array([*range(10), *range(15, 20), *range(100, 105)]) + 0.25


def paused_edf(path, annotations):
    """A channel that holds the seconds since the first sample."""
    clock = (RECORD_STARTS[:, np.newaxis] - 0.25 + np.arange(100) / 100).ravel()
    annotations = [(time + 0.25, text) for time, text in annotations]
    return write_edf(path, {"C3": 100 * clock, "C4": noise(1, 2000)[0]}, RECORD_STARTS, annotations)


def start_times(windows):
    return (windows.signal("eeg")[:, 0, 0] / 100).round(2).tolist()


@pytest.mark.parametrize("suffix", [".edf", ".bdf"])
def test_events_after_a_pause_get_their_own_samples(tmp_path, suffix):
    events = [(2, "a"), (9.5, "b"), (12, "a"), (15, "b"), (17.5, "a"), (102, "b"), (200, "a")]
    windows = load_file(paused_edf(tmp_path / f"a{suffix}", events), window=1, rate=100)
    assert (start_times(windows), labels(windows)) == ([2, 15, 17.5, 102], list("abab"))
    assert dropped(windows) == {"crosses a break": 1, "falls in a": 1, "runs past the": 1}
    assert not any("cut short" in note for note in windows.description.notes)


def test_an_events_table_counts_the_pauses_too(tmp_path):
    (tmp_path / "events.tsv").write_text(
        "onset\tduration\ttrial_type\n16\t0\ta\n101\t0\tb\n103\t0\ta\n50\t52\tBAD"
    )
    windows = load_file(paused_edf(tmp_path / "a.edf", []), events_file="events.tsv", window=1, rate=100)
    assert (start_times(windows), dropped(windows)) == ([16, 103], {"overlaps a span": 1})


@pytest.mark.parametrize(("unit", "per_second"), [("s", 1), ("ms", 1000)])
@pytest.mark.parametrize("form", ["every sample", "start and period", "paused"])
def test_snirf_stimuli_count_from_the_origin_of_its_clock(tmp_path, unit, per_second, form):
    times = 12 + np.arange(400) / 10
    if form == "paused":
        times[150:] += 7
    channels = {(1, "HbO"): 1e-7 * times, (1, "HbR"): 1e-8 * noise(1, 400)[0]}
    stored = per_second * (np.array([12, 0.1]) if form == "start and period" else times)
    stimuli = {"a": [15 * per_second, 47 * per_second], "b": [36 * per_second]}
    windows = load_file(write_snirf(tmp_path / "a.snirf", channels, stored, stimuli, TimeUnit=unit))
    np.testing.assert_allclose(10 * windows.signal("fnirs")[:, 0, 0], [15, 36, 47], atol=1e-3)


@settings(max_examples=60)
@given(st.sampled_from([128, 250, 1000]), st.sampled_from([1, 12, 60]), st.integers(0, 10_000))
def test_lost_samples_are_found_under_jitter_bursts_and_drift(rate, burst, seed):
    random = np.random.default_rng(seed)
    true_times = np.arange(60 * 1200) / rate * (1 + random.uniform(-1e-3, 1e-3))
    resumed = burst * np.sort(
        random.choice(np.arange(6000, 66_000, 6000) // burst, random.integers(3), False)
    )
    for sample in resumed:
        true_times[sample:] += random.choice([0.2, 1, 300])
    arrivals = true_times[burst - 1 :: burst]
    arrivals = np.maximum.accumulate(arrivals + random.exponential(0.003, len(arrivals)))
    timeline = timeline_of_stamps(1.6e9 + np.repeat(arrivals, burst).round(3))
    assert timeline.resumed_at == resumed.tolist()
    assert timeline.rate == pytest.approx(rate, rel=2e-3)
    samples = np.arange(3000, 66_000, 6000)
    usual_delay = (burst - 1) / 2 / rate + 0.003
    found = timeline.samples_at(1.6e9 + true_times[samples] + usual_delay)
    np.testing.assert_allclose(found / rate, samples / rate, atol=0.005)


def test_no_event_is_placed_by_a_clock_that_jumps_back():
    timeline = timeline_of_stamps(np.tile(np.arange(1000) / 100, 2))
    assert timeline.resumed_at == [1000]
    with pytest.raises(bench.InputError, match="jumps back"):
        timeline.samples_at(np.array([3.0]))


def test_heavy_jitter_is_no_pause():
    random = np.random.default_rng(0)
    stamps = np.arange(75_000) / 250 + np.repeat(random.normal(0, 0.04, 1500), 50)
    stamps[40_000:] += 1
    assert timeline_of_stamps(stamps).resumed_at == [40_000]


@pytest.mark.parametrize(
    ("unit", "first_time", "onsets"),
    [
        ("ms", 0, [3, 24]),
        ("s", 0, [3000, 24_000]),
        ("s", 1.6e9, [3, 24]),
        ("s", 1.6e9, [1.6e9 + 3, 1.6e9 + 24]),
    ],
)
def test_snirf_stimuli_that_fit_the_samples_in_one_way_only_are_read_so(tmp_path, unit, first_time, onsets):
    seconds = np.arange(400) / 10
    channels = {(1, "HbO"): 1e-7 * seconds, (1, "HbR"): 1e-8 * noise(1, 400)[0]}
    times = (first_time + seconds) * (1000 if unit == "ms" else 1)
    windows = load_file(write_snirf(tmp_path / "a.snirf", channels, times, {"a": onsets}, TimeUnit=unit))
    np.testing.assert_allclose(10 * windows.signal("fnirs")[:, 0, 0], [3, 24], atol=1e-2)
