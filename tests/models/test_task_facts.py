"""Users' models are told the facts of the task."""

from sklearn.dummy import DummyClassifier

import bench
from bench.engine.entries import make_entries
from bench.models.classical.chance import Chance

DATA = "simulated:paradigm=ssvep,subjects=3,sessions=1,classes=2,channels=2,seconds=1"
FREQUENCIES = {"8.0Hz": 8.0, "12.0Hz": 12.0}


def test_a_decoder_is_told_when_it_chooses_features_and_when_it_fits(tmp_path):
    told = []

    class Listening(Chance, frozen=True):
        def features(self, layout):
            told.append(layout.task)
            return super().features(layout)

        def fit(self, training):
            assert training.layout.task == told[0]
            return super().fit(training)

    result = bench.run({"mine": Listening()}, "organiser", DATA, out=tmp_path, jobs=1)
    assert result.models["mine"].score == 0.5
    task = told[0]
    assert (task.classes, task.frequencies) == (tuple(FREQUENCIES), FREQUENCIES)
    assert (task.paradigm, task.window_start) == ("ssvep", 0)
    assert list(task.positions) == ["Oz", "O1"]


def test_a_function_gets_the_facts_that_it_names_and_keeps_its_own_defaults():
    told = []

    def make(class_names, stimulus_frequencies, electrode_positions=None, window_start=0.5):
        told.append((class_names, stimulus_frequencies, list(electrode_positions), window_start))
        return DummyClassifier()

    make_entries({"mine": make}, None, bench.load(DATA))
    assert told[0] == (list(FREQUENCIES), FREQUENCIES, ["Oz", "O1"], 0.5)


def test_saved_folds_are_not_reused_under_other_facts():
    def identity(**options):
        [entry] = make_entries("adaptive", None, bench.load(DATA, **options))
        return entry.identity

    assert identity() == identity()
    assert identity() != identity(frequencies={"8.0Hz": 9})
