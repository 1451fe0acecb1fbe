import csv
import json
import shutil
from pathlib import Path, PurePath

import pytest
from recording_files import make_raw, save
from typer.testing import CliRunner

import bench
from bench.cli import app
from bench.data.sources.starter.ids import ids_from_paths

# Each path with its subject, session, run and condition, in recorded order.
LAYOUTS = {
    "letters": {
        "S001/S001R04.edf": "S001,,04,",
        "S001/S001R08.edf": "S001,,08,",
        "S002/S002R04.edf": "S002,,04,",
    },
    "keywords": {
        "subject1/session1/data_2017-02-04-15.45.13.csv": "1,1,1,",
        "subject1/session1/data_2017-02-04-15.47.49.csv": "1,1,2,",
        "subject2/session1/data_2017-02-09-17.13.56.csv": "2,1,1,",
    },
    "LabRecorder": {
        "sub-P001/ses-S001/eeg/sub-P001_ses-S001_task-Default_run-001_eeg.xdf": "P001,S001,001,",
        "sub-P001/ses-S002/eeg/sub-P001_ses-S002_task-Default_run-001_eeg.xdf": "P001,S002,001,",
    },
    "competition": {"A01T.gdf": "A01,train,1,", "A01E.gdf": "A01,test,1,", "A02T.gdf": "A02,train,1,"},
    "competition sessions": {"B0101T.gdf": "B01,01,1,", "B0104E.gdf": "B01,04,1,"},
    "names": {"ann_rest.edf": "ann,,1,rest", "ann_task.edf": "ann,,2,task", "bob_rest.edf": "bob,,1,rest"},
    "names and numbers": {"ann1.edf": "ann,,1,", "ann2.edf": "ann,,2,", "bob1.edf": "bob,,1,"},
    "names and sessions": {"ann_s1.set": "ann,s1,1,", "ann_s2.set": "ann,s2,1,", "bob_s1.set": "bob,s1,1,"},
    "folders": {
        "Ann Lee/monday/1.bdf": "Ann_Lee,monday,1,",
        "Ann Lee/tuesday/1.bdf": "Ann_Lee,tuesday,1,",
        "Bo Li/monday/1.bdf": "Bo_Li,monday,1,",
    },
    "classes as folders": {
        "rest/01.edf": "01,,1,rest",
        "task/01.edf": "01,,2,task",
        "rest/02.edf": "02,,1,rest",
    },
    "other folders": {
        "chess/S1.edf": "S1,,1,chess",
        "music/S1.edf": "S1,,2,music",
        "chess/S2.edf": "S2,,1,chess",
        "chess/S3.edf": "S3,,1,chess",
    },
    "numbers": {"1_1_1.edf": "1,1,1,", "1_1_2.edf": "1,1,2,", "1_2_1.edf": "1,2,1,", "2_1_1.edf": "2,1,1,"},
    "one number": {"07_1.edf": "07,,1,", "07_2.edf": "07,,2,"},
    "one file each": {"P300_data_2.edf": "2,,1,", "P300_data_10.edf": "10,,1,"},
    "pre and post": {
        "P01_pre.vhdr": "P01,pre,1,",
        "P01_post.vhdr": "P01,post,1,",
        "P02_pre.vhdr": "P02,pre,1,",
    },
    "participant and session": {
        "P1_S1_R1.edf": "P1,S1,1,",
        "P1_S2_R1.edf": "P1,S2,1,",
        "P2_S1_R1.edf": "P2,S1,1,",
    },
    "groups": {"control01.edf": "control01,,1,", "patient01.edf": "patient01,,1,"},
    "two spellings": {"S01_rest.edf": "S01,,1,rest", "s1_task.edf": "S01,,2,task"},
    "days": {
        "vp1_run1_20240102_1000.edf": "1,1,1,",
        "vp1_run2_20240102_1010.edf": "1,1,2,",
        "vp1_run1_20240109_0900.edf": "1,2,1,",
    },
    "two devices": {"eeg/VP001_run1.vhdr": "001,,1,", "nirs/VP001_run1.snirf": "001,,1,"},
    "repeated id": {
        "sess01/s1/sess01_subj01_EEG.edf": "01,01,1,",
        "sess01/s2/sess01_subj02_EEG.edf": "02,01,1,",
    },
    "under a study": {
        "pilot/ann/a/x.edf": "ann,a,1,",
        "pilot/ann/b/x.edf": "ann,b,1,",
        "pilot/bob/a/x.edf": "bob,a,1,",
    },
    "a stray": {
        "S01_1.edf": "S01,,1,",
        "S01_2.edf": "S01,,2,",
        "S02_1.edf": "S02,,1,",
        "impedance.edf": ",,,",
    },
    "a numbered study": {"study1_ann.edf": "ann,,1,", "study1_bob.edf": "bob,,1,"},
    "two ids with s": {
        "s01/s01_s1.edf": "s01,s1,1,",
        "s01/s01_s2.edf": "s01,s2,1,",
        "s02/s02_s1.edf": "s02,s1,1,",
    },
    "times alone": {"EEG_2024-01-02-10.00.00.csv": "1,1,1,", "EEG_2024-01-03-10.00.00.csv": "1,2,1,"},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_usual_layouts_give_their_subjects_sessions_and_runs(layout):
    rows, _ = ids_from_paths([PurePath(path) for path in sorted(LAYOUTS[layout])])
    found = [(row.path.as_posix(), f"{row.subject},{row.session},{row.run},{row.condition}") for row in rows]
    assert found == list(LAYOUTS[layout].items())


def test_train_and_test_folders_that_part_the_people_are_a_split():
    rows, _ = ids_from_paths([PurePath("train/S1.edf"), PurePath("test/S2.edf")])
    assert [(row.split, row.session) for row in rows] == [("train", ""), ("test", "")]


def ids_of(starter):
    return [(row["subject"], row["session"], row["run"]) for row in starter.rows]


def read_only_links(folder, target):
    """A folder of links to the recordings, which no test may write beside."""
    shutil.copytree(folder, target, copy_function=lambda source, link: Path(link).symlink_to(source))
    target.chmod(0o555)
    return target


@pytest.mark.parametrize(
    ("name", "ids", "events"),
    [
        (
            "ssvep-exo",
            [(s, n, "1") for s in ("01", "02", "04", "05", "06") for n in "12"],
            ["1", "2", "3", "4"],
        ),
        ("muse-p300", [("1", session, run) for session in "123" for run in "123"], ["1", "2"]),
        (
            "eegmmidb",
            [(f"S{n:03}", "1", r) for n in range(1, 11) for r in ("04", "08", "12")],
            ["T0", "T1", "T2"],
        ),
        ("eegmat", [(f"{n:02}", "1", run) for n in range(24) for run in "12"], []),
    ],
)
def test_real_folders(tmp_path, monkeypatch, real_data, name, ids, events):
    monkeypatch.chdir(tmp_path)
    starter = bench.describe(read_only_links(real_data / name, tmp_path / "data" / name))
    assert (ids_of(starter), list(starter.events)) == (ids, events)
    assert starter.manifest == Path(f"{name}-manifest.csv")


@pytest.fixture
def study(tmp_path, monkeypatch):
    for seed, name in enumerate(["sub1_run1.edf", "sub1_run2.edf", "=sub2_run1.edf"]):
        save(make_raw(seed), tmp_path / "study" / name)
    (tmp_path / "study" / "participants.csv").write_text("subject,age\n1,20\n")
    monkeypatch.chdir(tmp_path)
    return Path("study")


def test_the_command_writes_a_manifest_that_loads_and_says_what_it_found(study):
    shown = CliRunner().invoke(app, ["data", "study"])
    assert shown.exit_code == 0, shown.output
    for text in ("3 recordings, 2 subjects", "Wrote study/manifest.csv", "left", "What to check", "--events"):
        assert text in shown.output
    with (study / "manifest.csv").open() as file:
        assert [row["path"] for row in csv.DictReader(file)] == [
            "sub1_run1.edf",
            "sub1_run2.edf",
            "./=sub2_run1.edf",
        ]
    assert bench.load(study).description.subjects == {"1": 8, "2": 4}
    again = json.loads(CliRunner().invoke(app, ["data", "study", "--json"]).output)
    assert (again["is_new"], again["events"]["left"]) == (False, {"times": 6, "recordings": 3})


def test_ids_are_never_guessed_for_a_run(study):
    with pytest.raises(bench.InputError, match="Run `bench data study`"):
        bench.load(study)


def test_a_users_manifest_is_read_and_any_other_file_of_that_name_is_left_alone(study):
    for text, written in [
        ("path,subject\nsub1_run1.edf,ann\n", []),
        ("box,weight\n1,2\n", ["manifest-2.csv"]),
    ]:
        (study / "manifest.csv").write_text(text)
        result = bench.describe(study)
        assert (study / "manifest.csv").read_text() == text
        assert [path.name for path in study.glob("manifest-*")] == written
        assert len(result.rows) == 3 if written else result.subjects == {"ann": 4}


def test_a_read_only_folder_gets_its_manifest_in_the_current_one(study):
    study.chmod(0o555)
    summary = bench.describe(study, window=1)
    assert (summary.windows, summary.source) == (12, "study-manifest.csv")
    assert not (study / "manifest.csv").exists()


def test_labels_tables_copies_and_unreadable_files(tmp_path):
    for name in ("ann_rest.edf", "ann_rest_raw.fif", "ann_task.edf"):
        save(make_raw(events=()), tmp_path / name)
    starter = bench.describe(tmp_path)
    assert [row["label"] for row in starter.rows] == ["rest", "task"]
    assert any("another format: ann_rest_raw.fif" in check for check in starter.checks)

    starter.manifest.unlink()
    (tmp_path / "ann_task_events.tsv").write_text("onset\ttrial_type\n1\teasy\n6\thard\n")
    (tmp_path / "bob_task.edf").touch()
    starter = bench.describe(tmp_path)
    assert [row["events"] for row in starter.rows] == ["", "ann_task_events.tsv", ""]
    assert list(starter.events) == ["easy", "hard"]
    assert any("bob_task.edf: it is empty" in check for check in starter.checks)


def test_linked_folders_are_followed_once(study, tmp_path):
    save(make_raw(), tmp_path / "elsewhere" / "sub3_run1.edf")
    (study / "more").symlink_to(tmp_path / "elsewhere")
    (study / "loop").symlink_to(tmp_path / "study")
    assert [row["subject"] for row in bench.describe(study).rows] == ["1", "1", "2", "3"]


def test_a_folder_without_recordings_is_explained(tmp_path):
    with pytest.raises(bench.InputError, match="holds no recording"):
        bench.describe(tmp_path)
