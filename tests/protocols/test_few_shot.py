import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.core.errors import InputError
from bench.data.metadata import Metadata
from bench.protocols.few_shot import few_shot, few_shot_protocol, parse_shots
from bench.protocols.registry import check_folds


def design(label, onset=None, run="", session="", subjects=3, keep=None):
    """Every subject does the same, in windows of 1 s. By default they are 5 s apart."""
    label = np.asarray(label)
    onset = 5.0 * np.arange(len(label)) if onset is None else np.asarray(onset, float)

    def each(values):
        return np.tile(np.broadcast_to(values, len(label)), subjects)

    subject = np.repeat([f"P{number + 1}" for number in range(subjects)], len(label))
    ids = [each(np.asarray(values, str)) for values in (session, run, "", "")]
    metadata = Metadata(tuple("abc"[: label.max() + 1]), each(label), subject, *ids, each(onset), 1.0)
    return metadata if keep is None else metadata.select(np.flatnonzero(keep(metadata)))


def findings(metadata, shots):
    protocol = few_shot_protocol(shots)
    return {each.code: each.sentence for each in protocol.findings(metadata, protocol.split(metadata, 0))}


@given(st.permutations([0, 1, 2] * 12), st.integers(0, 99))
def test_budgets_are_the_first_trials_and_all_tests_follow_them(label, seed):
    metadata = design(label)
    metadata = metadata.select(np.random.default_rng(seed).permutation(len(metadata)))
    folds = few_shot(metadata, 0, [0, 1, 3])
    check_folds(folds, metadata)
    for fold in folds:
        assert fold.name not in metadata.subject[fold.development]
        for shots, rows in fold.calibration.items():
            assert set(metadata.subject[rows]) <= {fold.name}
            first = [np.flatnonzero(np.equal(label, code))[:shots] for code in range(3)]
            assert sorted(metadata.onset[rows] / 5) == sorted(np.concatenate(first))
        end = metadata.onset[fold.calibration[3]].max()
        for code in range(3):
            onsets = metadata.onset[fold.test[metadata.label[fold.test] == code]]
            assert onsets.min() > end or np.flatnonzero(np.equal(label, code)).max() * 5 <= end


def test_a_rare_class_sets_where_the_test_begins():
    label = np.arange(120) % 6 == 5
    fold = few_shot(design(label.astype(int), onset=0.25 * np.arange(120)), 0, [0, 2])[0]
    assert fold.calibration[2].tolist() == [0, 1, 5, 11]
    assert fold.test.tolist() == list(range(15, 120))  # 12 to 14 overlap the second target


@pytest.mark.parametrize("hop", [0.25, 1.0])
def test_windows_that_slide_within_a_trial_count_once(hop):
    trial = np.arange(48) // 4
    metadata = design(trial % 2, onset=10 * trial + hop * (np.arange(48) % 4))
    fold = few_shot(metadata, 0, [0, 2])[0]
    assert fold.calibration[2].tolist() == list(range(16))
    assert fold.test.tolist() == list(range(16, 48))
    assert "4 windows" in findings(metadata, [0, 2])["windows-per-shot"]


@pytest.mark.parametrize("label", [np.arange(20) % 2, np.arange(20) // 10])
def test_trials_with_no_pause_between_them_count_one_by_one(label):
    fold = few_shot(design(label, onset=np.arange(20)), 0, [0, 3])[0]
    assert len(fold.calibration[3]) == 6


@pytest.mark.parametrize(("hop", "windows"), [(1.0, 3), (0.5, 6)])
def test_a_recording_for_each_class_gives_a_curve_that_is_called_inflated(hop, windows):
    label = np.arange(40) // 20
    metadata = design(label, onset=hop * (np.arange(40) % 20), run=label)
    fold = few_shot(metadata, 0, [0, 3])[0]
    assert np.bincount(metadata.label[fold.calibration[3]]).tolist() == [windows, windows]
    assert not metadata.overlaps(fold.test, fold.calibration[3]).any()
    assert set(metadata.label[fold.test]) == {0, 1}
    assert "3 of 3 subjects" in findings(metadata, [0, 3])["inflated-curve"]


def test_only_classes_that_share_a_block_with_their_calibration_are_called_inflated():
    mixed = np.random.default_rng(0).permutation(np.arange(40) % 2)
    assert "inflated-curve" not in findings(design(mixed), [0, 5])
    assert "(c)" in findings(design([*[2] * 12, *mixed]), [0, 5])["inflated-curve"]
    # The first recording of each class is spent on calibration, so the test has recordings of its own.
    run = np.arange(20) // 5
    assert "inflated-curve" not in findings(design(run % 2, run=run), [0, 5])


def test_the_first_session_is_the_one_recorded_first():
    metadata = design(np.arange(16) % 2, session=np.repeat(["post", "pre"], 8))
    assert set(metadata.session[few_shot(metadata, 0, [0, 2])[0].calibration[2]]) == {"pre"}


def test_a_subject_with_too_few_trials_is_named_and_still_trains_the_others():
    metadata = design(np.arange(20) % 2, keep=lambda m: (m.subject != "P2") | (m.onset < 50))
    folds = few_shot(metadata, 0, [0, 5])
    assert [fold.name for fold in folds] == ["P1", "P3"]
    assert "P2" in metadata.subject[folds[0].train]
    assert findings(metadata, [0, 5])["unscored-subjects"].endswith("P2.")


def test_a_budget_that_nobody_can_give_is_refused_with_the_largest_that_works():
    metadata = design(np.arange(10) % 2)
    with pytest.raises(InputError, match="at most 4"):
        few_shot(metadata, 0, [0, 5])
    assert len(few_shot(metadata, 0, [0, 4])) == 3


@pytest.mark.parametrize(("trials", "shots"), [(40, [0, 2, 5, 10]), (15, [0, 2, 5]), (3, [0, 1])])
def test_the_usual_budgets_leave_half_the_trials_for_testing(trials, shots):
    assert list(few_shot(design(np.arange(2 * trials) % 2), 0)[0].calibration) == shots


@pytest.mark.parametrize("typed", ["5,2", " 0, 2 5,", "[2, 5]", [5, 2, 2], np.array([2, 5]), ("2", "5")])
def test_budgets_as_people_give_them(typed):
    assert parse_shots(typed) == (0, 2, 5)


@pytest.mark.parametrize("typed", ["-1", "2.5", "all", "", [], True, [1.5], range(40)])
def test_unusable_budgets(typed):
    with pytest.raises(InputError, match="--shots"):
        parse_shots(typed)
