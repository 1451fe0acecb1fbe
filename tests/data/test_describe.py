import json

import numpy as np
import pytest
from recording_files import make_raw, write_manifest
from typer.testing import CliRunner

import bench
from bench.cli import app


def test_the_command_shows_what_was_found_kept_and_dropped_as_plain_text(tmp_path):
    raws = [make_raw(seed, ["C3", "ECG"], seconds=20) for seed in range(2)]
    manifest = write_manifest(tmp_path, raws, subject=["[red]ann", "bob"], session=["am", "pm"])
    arguments = ["data", str(manifest), "--events", "left=[/x]", "--events", "right", "--rate", "100"]
    shown = CliRunner(env={"COLUMNS": "200"}).invoke(app, arguments)
    assert shown.exit_code == 0, shown.output
    for text in (
        "2 subjects, 2 sessions",
        "8 found, 6 kept, 2 dropped",
        "[/x] (4), right (2)",
        "[red]ann",
        "400 samples",
        "past the end",
        "rec2.fif (1)",
        "ECG (ecg)",
    ):
        assert text in shown.output
    printed = json.loads(CliRunner().invoke(app, [*arguments, "--json"]).output)
    assert printed["by_session"][1]["classes"] == {"[/x]": 2, "right": 1}


def test_a_windows_file_gives_the_same_windows_back(tmp_path):
    source = "simulated:subjects=2,trials=4"
    summary = bench.describe(source, out=tmp_path / "new" / "cohort.npz")
    again = bench.load(summary.file)
    assert again.description.sha256 == summary.sha256
    assert again.description.simulated
    with np.load(summary.file, allow_pickle=False) as arrays:
        np.testing.assert_array_equal(arrays["X_fnirs"], bench.load(source).signal("fnirs"))


def test_conversion_never_overwrites_its_source(tmp_path):
    file = bench.describe("simulated:subjects=2,trials=4", out=tmp_path / "cohort.npz").file
    with pytest.raises(bench.InputError, match="would be lost"):
        bench.describe(file, out=file, subjects="S01")
    with pytest.raises(bench.InputError, match=r"ends in \.npz"):
        bench.describe(file, out=tmp_path)
    assert len(bench.load(file)) == 16


@pytest.mark.parametrize("source", ["study.toml", "own.py:windows", "link.npz", "loaded"])
def test_conversion_never_overwrites_a_file_that_its_source_reads(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = bench.describe("simulated:subjects=2,trials=4", out=tmp_path / "raw.npz").file
    (tmp_path / "link.npz").hardlink_to(file)
    (tmp_path / "study.toml").write_text('source = "raw.npz"\n')
    (tmp_path / "own.py").write_text(
        "import bench, numpy\n"
        "def windows():\n"
        "    with numpy.load('raw.npz') as raw:\n"
        "        return bench.from_arrays(X=raw['X'], y=raw['y'], subject=raw['subject'], sfreq=120)\n"
    )
    before = file.read_bytes()
    with pytest.raises(bench.InputError, match="would be lost"):
        bench.describe(bench.load(file) if source == "loaded" else source, out=file, subjects="S01")
    assert file.read_bytes() == before


def test_conversion_replaces_our_windows_file_but_not_a_users_arrays(tmp_path):
    for subjects in (2, 3):
        file = bench.describe(f"simulated:subjects={subjects},trials=4", out=tmp_path / "ours.npz").file
    assert len(bench.load(file).metadata.subjects) == 3
    np.savez(tmp_path / "mine.npz", X=np.zeros(3))
    with pytest.raises(bench.InputError, match="was not written by bench"):
        bench.describe(file, out=tmp_path / "mine.npz")
