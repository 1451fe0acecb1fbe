import numpy as np
import pytest
from recording_files import make_raw, write_manifest
from signal_formats import load_file, noise, write_snirf

import bench
from bench.data.ingest.units import unit_factor

TIMES = np.arange(300) / 10


def rescaled(windows):
    return [(each.recording, each.quantity, each.factor) for each in windows.description.rescaled]


def slow_eeg():
    raw = make_raw(seconds=200, events=()).filter(0.05, 0.5, method="iir", verbose="ERROR")
    return raw.apply_function(lambda channel: 1.5e-6 * channel / channel.std())


@pytest.mark.parametrize("suffix", [".fif", ".edf"])
def test_slow_eeg_keeps_its_unit(tmp_path, suffix):
    windows = bench.load(write_manifest(tmp_path, [slow_eeg()], suffix, label=["rest"]))
    assert windows.signal("eeg").std() == pytest.approx(1.5, rel=0.05)


def test_a_rescaled_recording_is_a_fact_of_the_data(tmp_path):
    raws = [make_raw(0), make_raw(1).apply_function(lambda channel: 1e3 * channel)]
    assert rescaled(bench.load(write_manifest(tmp_path, raws))) == [("rec2.fif", "eeg", 1e-3)]


def eeg_of_kind(kind):
    """(1, C, T) in µV at 250 Hz."""
    seconds = np.arange(25_000) / 250
    white = noise(4, len(seconds))
    return {
        "white": white,
        "faint": white / 4,
        "drifting": white + 20_000 + 30 * seconds,
        "humming": white + 80 * np.sin(2 * np.pi * 60 * seconds),
        "with a flat channel": white * np.array([[1], [0], [1], [1]]),
    }[kind][np.newaxis]


@pytest.mark.parametrize("kind", ["white", "faint", "drifting", "humming", "with a flat channel"])
@pytest.mark.parametrize("factor", [1e6, 1e3, 1, 1e-3])
def test_eeg_of_every_kind_is_brought_to_microvolts(kind, factor):
    assert unit_factor(eeg_of_kind(kind) / factor, 250, "eeg") == pytest.approx(factor)


def test_the_hum_of_dry_electrodes_is_no_sign_of_a_wrong_unit():
    hum = 2500 * np.sin(2 * np.pi * 60 * np.arange(25_000) / 250)
    assert unit_factor(eeg_of_kind("white") + hum, 250, "eeg") == 1


def test_slow_eeg_in_short_windows_is_judged_by_its_spread():
    windows = 1e6 * slow_eeg().get_data().reshape(6, -1, 120).transpose(1, 0, 2)
    assert [unit_factor(windows / factor, 120, "eeg") for factor in (1, 1e3, 1e6)] == [1, 1e3, 1e6]


@pytest.mark.parametrize(
    ("stored", "unit"), [(1, None), (1e-3, None), (1e-6, None), (1, "uM"), (1, "µmol/L")]
)
def test_haemoglobin_comes_out_in_micromoles_per_litre(tmp_path, stored, unit):
    hbo, hbr = noise(2, len(TIMES)) / 30
    channels = {(1, "HbO"): hbo * stored, (1, "HbR"): hbr * stored}
    windows = load_file(write_snirf(tmp_path / "a.snirf", channels, TIMES, {}, unit=unit), "a", window=30)
    np.testing.assert_allclose(windows.signal("fnirs")[0], [hbo, hbr], atol=1e-5)
    assert bool(rescaled(windows)) == (unit is None and stored != 1e-6)


@pytest.mark.parametrize(("distance", "factor"), [(3, 10), (300, 0.1), (0.03, 1000)])
def test_positions_in_another_unit_than_declared_give_the_same_haemoglobin(tmp_path, distance, factor):
    light = dict(zip([(1, 1), (1, 2)], 1 + noise(2, len(TIMES)) / 1000, strict=True))
    sound = load_file(write_snirf(tmp_path / "a.snirf", light, TIMES, {}), "a")
    path = write_snirf(tmp_path / "b.snirf", light, TIMES, {}, distance)
    windows = load_file(path, "a")
    np.testing.assert_allclose(windows.signal("fnirs"), sound.signal("fnirs"), rtol=1e-4)
    assert (rescaled(sound), rescaled(windows)) == ([], [("b.snirf", "optode positions", factor)])
    as_stored = load_file(path, "a", rescale=False)
    np.testing.assert_allclose(as_stored.signal("fnirs"), factor * sound.signal("fnirs"), rtol=1e-4)
