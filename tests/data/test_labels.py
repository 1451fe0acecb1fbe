"""Classes and ids follow the same rules in every kind of source."""

import mne
import numpy as np
import pytest
from recording_files import labels, make_raw, write_manifest

import bench


@pytest.fixture(params=["manifest", "windows file", "epochs"])
def load(request, tmp_path):
    """Loads one window for each label, of the subject beside it."""

    def loader(names, subjects=None, **options):
        subjects = subjects or ["1"] * len(names)
        x = np.random.default_rng(0).normal(0, 1e-5, (len(names), 1, 120))
        if request.param == "epochs":
            epochs = mne.EpochsArray(x, mne.create_info(["Cz"], 120, "eeg"), verbose="ERROR")
            return bench.from_epochs(epochs, y=names, subject=subjects, **options)
        if request.param == "windows file":
            np.savez(tmp_path / "windows.npz", X=x, sfreq=120, y=names, subject=subjects)
            return bench.load(tmp_path / "windows.npz", **options)
        events = {subject: [] for subject in subjects}
        for onset, (name, subject) in enumerate(zip(names, subjects, strict=True)):
            events[subject].append((onset, name))
        raws = [make_raw(names=["Cz"], seconds=len(names), events=each) for each in events.values()]
        return bench.load(write_manifest(tmp_path, raws, subject=list(events)), window=1, **options)

    return loader


def test_a_spellers_letters_and_spaced_numbers_stay_apart(load):
    names = ["a", "A", "key b", "key B", "1 12", "11 2"]
    windows = load(names)
    assert labels(windows) == names
    assert any("kept apart: A and a, key B and key b" in note for note in windows.description.notes)
    assert labels(load(names, events="a=small,key B=large")) == ["small", "large"]


def test_words_that_differ_in_case_are_merged_with_a_warning_unless_the_map_parts_them(load):
    names = ["go", "GO", "go", "stop"]
    windows = load(names)
    assert windows.description.classes == {"go": 3, "stop": 1}
    (warning,) = windows.description.warnings
    assert (warning.code, "GO (1) and go (2)" in warning.sentence) == ("classes-merged", True)
    assert len(load(names, events="Go=x").description.warnings) == 1
    apart = load(names, events="go,GO")
    assert (labels(apart), apart.description.warnings) == (["go", "GO", "go"], [])


def test_a_lone_letter_answers_to_either_case_where_that_is_clear(load):
    assert labels(load(["L", "R"], events="l=left,r=right")) == ["left", "right"]


@pytest.mark.parametrize("other", ["s1", "S01", "sub-S1", "S_1"])
def test_one_person_under_two_spellings_is_refused(load, other):
    with pytest.raises(bench.InputError, match=f"the subjects 'S1' and '{other}'"):
        load(["a", "b"], ["S1", other])


def test_ids_that_only_look_alike_are_different_people(load):
    subjects = ["S1", "S10", "P1", "1_11", "11_1", "susan", "san"]
    assert len(load(["a"] * 7, subjects).description.subjects) == 7


def test_one_session_under_two_spellings_is_refused(tmp_path):
    manifest = write_manifest(tmp_path, [make_raw(), make_raw(1)], subject=[1, 1], session=["1", "ses-01"])
    with pytest.raises(bench.InputError, match="the sessions '1' and 'ses-01' of subject 1"):
        bench.load(manifest)


@pytest.mark.parametrize(
    ("rare", "common", "is_slip"),
    [
        ("Target", "NonTarget", False),
        ("target", "non-target", False),
        ("incongruent", "congruent", False),
        ("atypical", "typical", False),
        ("left_hand", "left_hands_up", False),
        ("stimulus_L", "stimulus_R", False),
        ("ConditionA", "ConditionB", False),
        ("NonTraget", "NonTarget", True),
    ],
)
def test_only_a_likely_misspelling_is_called_a_slip(rare, common, is_slip):
    x = np.random.default_rng(0).normal(0, 10, (7, 1, 32))
    notes = bench.from_arrays(X=x, sfreq=32, y=[rare] + [common] * 6, subject=[1] * 7).description.notes
    assert any("may be a slip" in note for note in notes) == is_slip


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"events": "task1=a,task2=b,task1=b"}, "gives task1 twice, as a and as b"),
        ({"events": ["task1=a", "task 1=b"]}, "mapped to two classes"),
        ({"events": "task1=a,TASK1=b"}, "has no event 'TASK1'"),
        ({"rename": "C3=X,C3=Y"}, "gives C3 twice"),
        ({"rename": "C3=X,c3=Y"}, "gives c3 twice"),
    ],
)
def test_a_key_given_twice_is_refused(options, message):
    with pytest.raises(bench.InputError, match=message):
        bench.load("simulated:subjects=1,trials=2", **options)
