import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold, KFold, LeaveOneGroupOut, train_test_split

import bench
from bench import Fold, InputError, Protocol
from bench.data.metadata import Metadata
from bench.protocols.folds import subjects_of
from bench.protocols.organiser import split_subjects
from bench.protocols.registry import PROTOCOLS, check_folds, get_protocol, make_folds, shares_training_data


def cohort(subjects=4, sessions=("1", "2", "10"), hop=1.0, seed=0):
    """1 s windows every `hop` seconds, in blocks of ten of a class, stored in random row order."""
    subject, session, index = np.array(
        [(f"P{n + 1}", name, i) for n in range(subjects) for name in sessions for i in range(60)]
    )[np.random.default_rng(seed).permutation(subjects * len(sessions) * 60)].T
    none = np.full(len(index), "")
    return Metadata(
        ("a", "b"),
        index.astype(int) // 10 % 2,
        subject,
        session,
        none,
        none,
        none,
        index.astype(int) * hop,
        1.0,
    )


def folds_of(name, metadata, seed=0):
    folds = make_folds(get_protocol(name), metadata, seed)
    check_folds(folds, metadata)
    return folds


def share_a_sample(metadata, first, second):
    together = metadata.recording[first, None] == metadata.recording[second]
    return (together & (np.abs(metadata.onset[first, None] - metadata.onset[second]) < 1)).any()


@pytest.mark.parametrize("name", PROTOCOLS)
@given(hop=st.sampled_from([0.25, 0.5, 1.0, 3.0]), seed=st.integers(0, 3))
def test_no_sample_is_on_both_sides_of_any_split(name, hop, seed):
    metadata = cohort(3, ("1", "2"), hop, seed)
    for fold in folds_of(name, metadata, seed):
        assert not share_a_sample(metadata, fold.development, fold.test)
        assert not share_a_sample(metadata, fold.train, fold.validation)
        for train, held in fold.selection:
            assert not set(metadata.subject[train]) & set(metadata.subject[held])


def test_loso_holds_back_a_stratified_tenth():
    metadata = cohort()
    folds = folds_of("loso", metadata)
    assert [subjects_of(metadata, fold.test) for fold in folds] == [["P1"], ["P2"], ["P3"], ["P4"]]
    assert np.bincount(metadata.label[folds[0].validation]).tolist() == [27, 27]
    assert len(folds[0].train) == 486


def test_the_competitions_split():
    train, validation, test = split_subjects([f"P{n:02}" for n in range(1, 11)])
    assert (sorted(validation), sorted(test), len(train)) == (["P05", "P08"], ["P04", "P09"], 6)


@given(st.integers(3, 60))
def test_the_split_is_scikit_learns_for_any_cohort(count):
    subjects = list(map(str, range(count)))
    rest, test = train_test_split(subjects, test_size=0.2, random_state=33)
    assert split_subjects(subjects) == (*train_test_split(rest, test_size=0.25, random_state=33), test)


def test_organiser_keeps_the_sources_own_split():
    metadata = cohort(3)
    split = np.array(["test", "train", "validation"])[np.unique(metadata.subject, return_inverse=True)[1]]
    metadata = Metadata(**vars(metadata) | {"split": split})
    [fold] = folds_of("Organizer", metadata)
    assert [subjects_of(metadata, rows) for rows in (fold.test, fold.train, fold.validation)] == [
        ["P1"],
        ["P2"],
        ["P3"],
    ]


def listed(*sessions):
    """One subject whose sessions are stored in this order."""
    metadata = cohort(1, sessions)
    return metadata.select(np.argsort([sessions.index(name) for name in metadata.session], kind="stable"))


@pytest.mark.parametrize(
    ("stored", "recorded", "severity"),
    [
        ("10 1 2", "1 2 10", "note"),
        ("day10 Day2", "Day2 day10", "note"),
        ("pre post", "pre post", "note"),
        ("post pre", "pre post", "note"),
        ("followup posttest pretest", "pretest posttest followup", "note"),
        ("sham active", "sham active", "note"),
        ("active sham", "active sham", "warning"),
        ("2weeks 6months 1year", "2weeks 6months 1year", "note"),
        ("2024-02-01 2023-12-24", "2023-12-24 2024-02-01", "note"),
        ("03.01.2024 24.12.2023", "24.12.2023 03.01.2024", "note"),
        ("03012024 24122023", "24122023 03012024", "note"),
        ("2-April-2024 9-Mar-2024", "9-Mar-2024 2-April-2024", "note"),
        ("02/03/2024 01/04/2024", "02/03/2024 01/04/2024", "note"),  # either day or month comes first
    ],
)
def test_cross_session_goes_forward_and_says_which_way(stored, recorded, severity):
    metadata, recorded = listed(*stored.split()), recorded.split()
    folds = folds_of("cross-session", metadata)
    sides = [(set(metadata.session[fold.development]), set(metadata.session[fold.test])) for fold in folds]
    assert sides == [(set(recorded[:place]), {recorded[place]}) for place in range(1, len(recorded))]
    [finding] = get_protocol("cross-session").findings(metadata, folds)
    assert " → ".join(recorded) in finding.sentence
    assert finding.severity == severity


def test_leave_one_session_out_is_scikit_learns_within_each_subject():
    metadata = cohort(1)
    expected = LeaveOneGroupOut().split(metadata.label, groups=metadata.session.astype(int))
    for fold, (train, test) in zip(folds_of("leave-one-session-out", metadata), expected, strict=True):
        assert (fold.development.tolist(), fold.test.tolist()) == (train.tolist(), test.tolist())


def test_within_session_tests_every_window_from_its_own_session():
    metadata = cohort(2)
    folds = folds_of("within-session", metadata)
    assert len(folds) == 2 * 3 * 5
    assert sum(len(fold.test) for fold in folds) == len(metadata)
    for fold in folds:
        assert len(set(metadata.stream[np.r_[fold.development, fold.test]])) == 1


@pytest.mark.parametrize("given", [GroupKFold(2), "sklearn.model_selection:LeaveOneGroupOut"])
def test_a_splitters_groups_are_the_subjects(given):
    metadata = cohort()
    splitter = LeaveOneGroupOut() if isinstance(given, str) else given
    expected = [test.tolist() for _, test in splitter.split(metadata.label, groups=metadata.subject)]
    folds = folds_of(given, metadata)
    assert [fold.test.tolist() for fold in folds] == expected
    assert all(len(fold.validation) for fold in folds)


def test_a_splitter_without_a_seed_gets_the_runs():
    first, again, other = (folds_of(KFold(shuffle=True), cohort(), seed)[0].test for seed in (0, 0, 1))
    assert first.tolist() == again.tolist() != other.tolist()


def loso(metadata, seed):
    """Named like ours, and nothing like it."""
    return [(metadata.session == "1", metadata.session == "2")]


@pytest.mark.parametrize(
    ("protocol", "warned"),
    [
        (loso, True),
        (Protocol(loso, separates="session"), True),
        (KFold(2, shuffle=True), True),
        (GroupKFold(2), False),
        ("within-subject", False),
    ],
)
def test_a_users_protocol_that_trains_on_test_subjects_is_reported(protocol, warned, tmp_path):
    result = bench.run("chance", protocol, "simulated:subjects=2,trials=10,channels=2", out=tmp_path, jobs=1)
    assert ("shared-subjects" in result.finding_codes) == warned
    assert result.protocol != "loso"


@pytest.mark.parametrize("name", PROTOCOLS)
def test_only_protocols_that_train_on_other_test_subjects_are_widened(name):
    assert shares_training_data(folds_of(name, cohort()), cohort()) == (
        name in ("loso", "nested", "few-shot")
    )


@pytest.mark.parametrize(
    ("split", "cause"),
    [
        (lambda m, seed: [Fold(train=np.arange(100), test=np.arange(99, 120))], "both training and test"),
        (lambda m, seed: [(m.subject != "P1", m.subject == "P1")] * 2, "several folds"),
        (lambda m, seed: [(m.label == 0, m.label == 1)], "'b' is missing from the training"),
        (lambda m, seed: [], "at least one fold"),
        (lambda m, seed: [([0, 1], [10**6])], "IndexError"),
    ],
)
def test_unsound_folds_are_refused(split, cause):
    with pytest.raises(InputError, match=cause):
        folds_of(Protocol(split), cohort())
