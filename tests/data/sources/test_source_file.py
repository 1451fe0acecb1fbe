import pytest
from recording_files import CHANNELS, labels, make_raw, save, write_manifest

import bench
from bench.data.sources.source_file import source_table

SOURCE_FILE = """
source = "raw/manifest.csv"
window = 2
models = ["csp"]

[events]
right = "R"
left = "L"

[preprocessing]
band = [1, 30]
reference = "average"
bad-channels = ["Oz"]
"""


def load(folder, text, **options):
    (folder / "source.toml").write_text(text)
    return bench.load(folder / "source.toml", **options)


def test_a_source_file_equals_its_options_and_flags_override_it(tmp_path):
    manifest = write_manifest(tmp_path / "raw", [make_raw(names=[*CHANNELS, "HEOG"])])
    options = {
        "window": 2,
        "events": "right=R,left=L",
        "band": "1,30",
        "reference": "average",
        "bad_channels": "Oz",
    }
    windows = load(tmp_path, SOURCE_FILE)
    assert windows.description.sha256 == bench.load(manifest, **options).description.sha256
    assert (windows.description.source, windows.metadata.classes) == ("source.toml", ("R", "L"))
    assert load(tmp_path, SOURCE_FILE, window=1).geometry["eeg"].samples == 120
    assert load(tmp_path, 'channels = "eog"' + SOURCE_FILE).geometry["eeg"].channels == ("HEOG",)
    parsed = source_table({"source": "raw/manifest.csv", **options}, tmp_path)
    assert bench.load(parsed).description.sha256 == windows.description.sha256


def test_recordings_may_be_a_pattern_or_listed_inline(tmp_path):
    names = ["S10/S10_rest.fif", "S2/S2_rest.fif", "S2/S2_task.fif", "S2/S3_task.fif"]
    for seed, name in enumerate(names):
        save(make_raw(seed, seconds=4, events=()), tmp_path / "raw [new]" / name)
    windows = load(tmp_path, 'files = "raw [new]/S{subject}/S{subject}_{label}.fif"')
    assert (windows.metadata.subject.tolist(), labels(windows)) == (
        ["2", "2", "10"],
        ["rest", "task", "rest"],
    )
    entries = [(names[1], 2, "rest"), (names[2], 2, "task"), (names[0], 10, "rest")]
    inline = "".join(
        f'[[recordings]]\npath = "raw [new]/{p}"\nsubject = {s}\nlabel = "{c}"\n' for p, s, c in entries
    )
    assert load(tmp_path, inline).description.sha256 == windows.description.sha256


def test_a_named_datasets_folder_lies_beside_the_source_file(tmp_path):
    save(make_raw(seconds=8, events=()), tmp_path / "raw" / "Subject00_1.edf")
    assert len(load(tmp_path, 'source = "eegmat:raw"\nwindow = 1')) == 8


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("window = 2", "exactly one of `source`"),
        ("source = simulated", "not valid TOML.*line 1"),
        ('source = "source.toml"', "another TOML file"),
        ('source = "simulated"\nband = [1, 30]', "source.toml: The option band does not apply"),
        ('source = "eegmat:x"\nbaselin = [0, 1]', "Did you mean 'baseline'"),
        ('source = "eegmat:x"\nrate = 1\n[preprocessing]\nrate = 2', "`rate` is set twice"),
        ('files = "{run}.edf"', "needs {subject}"),
        ('files = "{subject}.edf"', "No file fits"),
        ('[[recordings]]\npath = "a"\nsubject = 1\nwindow = 2', "options go above them"),
    ],
)
def test_faults_in_a_source_file_name_the_cause(tmp_path, text, message):
    with pytest.raises(bench.InputError, match=message):
        load(tmp_path, text)
