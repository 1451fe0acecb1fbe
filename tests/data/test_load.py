import os
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from recording_files import labels, make_raw, save, write_manifest

import bench
from bench.core import cache
from bench.data.ingest.sidecars import SignalFile
from bench.data.recordings import Recordings
from bench.data.sources.signal_files import file_recording
from bench.data.store import Chunk, Source, stored
from bench.data.windows import Signal


@pytest.mark.parametrize("suffix", [".fif", ".vhdr"])
def test_data_changed_in_place_is_read_afresh(tmp_path, suffix):
    manifest = write_manifest(tmp_path, [make_raw(0, events=())], suffix, label=["a"])
    before = bench.load(manifest)
    assert bench.load(manifest).folder == before.folder
    save(make_raw(1, events=()), tmp_path / f"rec1{suffix}")  # for BrainVision, only the .eeg file differs
    assert not np.allclose(bench.load(manifest).signal("eeg"), before.signal("eeg"))


def test_a_source_that_finds_its_own_files_is_read_again_when_they_change(tmp_path):
    file = tmp_path / "signal.npy"

    def read():
        signals = {"eeg": Signal(np.load(file), 100.0, ("C3",))}
        yield Chunk("library", signals, {"label": "a", "subject": "1", "onset": 0.0})

    def load():
        return stored(Source("library", read, settings=str(file), public_name="library"))

    np.save(file, np.zeros((1, 1, 100)))
    assert load().folder == load().folder
    np.save(file, np.ones((1, 1, 100)))
    os.utime(file, (1e9, 1e9))
    assert load().signal("eeg").all()
    file.unlink()
    assert load().signal("eeg").all()


def test_a_users_own_reader_is_never_served_stale_and_its_windows_are_stored_once(tmp_path):
    file = save(make_raw(0, events=()), tmp_path / "rec_raw.fif")
    ours = file_recording("rec", [SignalFile(file)], "1", "1", "1")

    def load(seed):
        def open_with_change():
            other = save(make_raw(seed, events=()), tmp_path / "other_raw.fif")
            return file_recording("rec", [SignalFile(other)], "1", "1", "1").open()

        return bench.load(Recordings("mine", [replace(ours, open=open_with_change, label="a")]))

    assert load(1).folder == load(1).folder
    assert not np.allclose(load(1).signal("eeg"), load(2).signal("eeg"))


def test_two_folders_of_one_name_are_stored_apart(tmp_path):
    first, second = (bench.load(write_manifest(tmp_path / str(n) / "study", [make_raw(n)])) for n in range(2))
    assert first.description.sha256 != second.description.sha256


@pytest.mark.skipif(os.name != "posix", reason="digests are remembered on POSIX only")
def test_remembered_digests_notice_an_edit_that_keeps_size_and_modification_time(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_REMEMBER_ABOVE_BYTES", 0)
    monkeypatch.setattr(cache, "_SETTLED_NANOSECONDS", -1e9)
    path = tmp_path / "signal"
    path.write_bytes(b"old")
    stat, before = path.stat(), cache.content_digests([path])
    with monkeypatch.context() as patch:
        patch.setattr("hashlib.file_digest", None)
        assert cache.content_digests([path]) == before
    while path.stat().st_ctime_ns == stat.st_ctime_ns:
        path.write_bytes(b"new")
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert cache.content_digests([path]) != before


def test_a_stored_source_and_its_screen_need_no_heavy_library(tmp_path):
    manifest = write_manifest(tmp_path, [make_raw(0), make_raw(1)])
    (tmp_path / "study.toml").write_text(f'source = "{manifest.name}"\nband = [1, 30]\n')
    code = (
        "import sys, bench; from bench.engine.screen.purge import screen;"
        "screen(bench.load(sys.argv[1]), []); print(*{name.split('.')[0] for name in sys.modules})"
    )
    bench.load(tmp_path / "study.toml")
    done = subprocess.run(
        [sys.executable, "-c", code, tmp_path / "study.toml"], capture_output=True, text=True
    )
    assert "numpy" in done.stdout.split(), done.stderr
    assert not {"mne", "pandas", "scipy", "sklearn", "torch"} & set(done.stdout.split())


def test_ids_are_opaque(tmp_path):
    manifest = write_manifest(tmp_path, [make_raw(0), make_raw(1)], subject=["07", "07"], session=[0, 1])
    for source in (manifest, bench.load(manifest)):
        assert set(bench.load(source, sessions=[1]).metadata.session) == {"1"}
        with pytest.raises(bench.InputError, match=r"no session '2'\. Choose from: 0, 1"):
            bench.load(source, sessions=[1, 2])
        with pytest.raises(bench.InputError, match=r"no subject '7'\. Choose from: 07"):
            bench.load(source, subjects="7")


def test_windows_that_are_already_cut_can_be_selected_from():
    whole = bench.load("simulated", subjects=3, trials=6, classes=3)
    part = bench.load(
        whole, subjects="S03,S01", events="task3=b,task1=a", channels="c4,hbr", rename="S1_D1 hbr=front hbr"
    )
    rows = (whole.metadata.subject != "S02") & (whole.metadata.label != 1)
    np.testing.assert_array_equal(part.signal("eeg"), whole.signal("eeg")[rows][:, [1]])
    np.testing.assert_array_equal(part.signal("fnirs"), whole.signal("fnirs")[rows][:, 1::2])
    assert labels(part) == ["a" if code == 0 else "b" for code in whole.metadata.label[rows]]
    assert (part.metadata.classes, part.geometry["fnirs"].channels[0]) == (("b", "a"), "front hbr")
    assert part.description.simulated


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("simulated", {"window": 2}, "window does not apply to simulated"),
        ("simulated", {"window": "long"}, "window cannot be 'long'"),
        ("simulated", {"band": "30,8"}, "low edge, then the high one"),
        ("simulated", {"band": "8"}, "takes two numbers"),
        ("eegmat:somewhere", {"windw": 2}, "Did you mean 'window'"),
        ("eegmat:somewhere", {"tasks": "rest"}, "Unknown option"),
        ("eegmat:somewhere", {}, "no file like Subject00_1.edf"),
        ("eegmatt", {}, "Did you mean 'eegmat'"),
        ("absent.csv", {}, "absent.csv does not exist"),
        (r"C:\data\absent.csv", {}, "absent.csv does not exist"),
        ("shin2018-wg", {}, "needs its folder"),
        (np.zeros(3), {}, "Use bench.from_arrays"),
    ],
)
def test_unusable_sources_and_options_name_the_cause(data, options, message):
    with pytest.raises(bench.InputError, match=message):
        bench.load(data, **options)


PLUG_IN = """
import bench

def cohort(*, people=2):
    return bench.load("simulated", subjects=people, trials={trials})

def by_name(argument):
    return bench.load("simulated:" + argument)

def broken():
    return 1 / 0
"""


def test_users_sources_plug_in_and_edits_are_seen(tmp_path, monkeypatch):
    path = tmp_path / "lab_sources.py"
    for trials in (4, 6):
        path.write_text(PLUG_IN.format(trials=trials))
        assert len(bench.load(f"{path}:cohort", people=3, sessions="1")) == 3 * trials
    monkeypatch.syspath_prepend(tmp_path)
    assert len(bench.load("lab_sources:cohort")) == 24
    point = SimpleNamespace(name="lab", value="lab_sources:by_name")
    monkeypatch.setattr("bench.core.plugins.entry_points", lambda group: [point] * (group == "bench.sources"))
    assert len(bench.load("lab:subjects=1,trials=2")) == 4
    with pytest.raises(bench.InputError, match="broken raised ZeroDivisionError"):
        bench.load(f"{path}:broken")
