"""The gate against a baseline fails closed: unlike or incomplete runs never pass."""

import json

import pytest
from prediction_tables import first_right, predictions

import bench
from bench.protocols.folds import Fold
from bench.results.spreadsheet import write_predictions

DATA = "simulated:subjects=4,trials=10,channels=4,optodes=0,effect=3"


class Crashes:
    def fit(self, x, y):
        raise RuntimeError("no")

    def predict(self, x):
        raise RuntimeError("no")


@pytest.fixture
def run(tmp_path):
    def make(name, model="mdm", protocol="loso", **flags):
        return bench.run(model, protocol, DATA, out=tmp_path / name, jobs=1, **flags).folder

    return make


def reasons(result, baseline):
    verdict = bench.gate(result, baseline=baseline)
    assert not verdict.passed
    return " ".join(verdict.reasons)


def test_like_runs_pass_whatever_their_seeds(run):
    assert bench.gate(run("new", seed=1), baseline=run("old")).passed
    within = {"protocol": "within-subject"}
    assert bench.gate(run("new", seed=1, **within), baseline=run("old", **within)).passed


def test_a_survivor_does_not_stand_in_for_a_model_that_crashed(run):
    whole = run("whole", {"mine": "mdm"})
    broken = run("broken", {"mine": Crashes(), "other": "mdm"})
    assert "mine" in reasons(broken, baseline=whole)
    assert "mine" in reasons(whole, baseline=broken)
    assert "mine" in reasons(broken, baseline=run("other", {"other": "mdm"}))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"protocol": "within-subject"}, "within-subject, loso"),
        ({"order": "shuffled"}, "shuffled, recorded"),
        ({"metric": "auc"}, "auc, balanced-accuracy"),
    ],
)
def test_a_run_that_was_made_otherwise_fails(flags, words, run):
    assert words in reasons(run("new", **flags), baseline=run("old"))


def test_a_scored_file_keeps_the_delivery_order_of_its_run(run, tmp_path):
    scored = bench.score(run("new", order="shuffled"), out=tmp_path / "scored")
    assert "shuffled" in reasons(scored.folder, baseline=run("old"))


def test_a_protocol_that_kept_its_name_but_trains_on_other_windows_fails(run):
    def protocol_training_on(subjects):
        def mine(metadata, seed):
            first, *others = metadata.subjects
            rows = {name: (metadata.subject == name).nonzero()[0] for name in metadata.subjects}
            return [Fold(train=[row for name in others[:subjects] for row in rows[name]], test=rows[first])]

        return mine

    new, old = run("new", protocol=protocol_training_on(3)), run("old", protocol=protocol_training_on(2))
    assert "folds" in reasons(new, baseline=old)


def test_what_cannot_be_checked_of_a_foreign_file_is_said(run, tmp_path):
    old = run("old")
    (tmp_path / "foreign.csv").write_bytes((old / "predictions.csv").read_bytes())
    verdict = bench.gate(bench.score(tmp_path / "foreign.csv", out=tmp_path / "new").folder, baseline=old)
    assert verdict.passed
    assert "loso" in " ".join(verdict.notes)


def test_a_damaged_description_of_the_data_is_not_taken_for_none(run, tmp_path):
    old = run("old")
    saved = json.loads((old / "result.json").read_bytes())
    del saved["data"]["sha256"]
    (tmp_path / "damaged.json").write_text(json.dumps(saved))
    with pytest.raises(bench.InputError, match="not a valid result"):
        bench.gate(tmp_path / "damaged.json", baseline=old)


@pytest.mark.parametrize(("counts", "passed"), [([50, 56], False), ([88, 91], True)])
def test_two_subjects_are_too_few_for_an_interval_but_not_to_see_a_collapse(counts, passed, tmp_path):
    def scored(name, counts):
        table = predictions(first_right(counts, 100))
        write_predictions(tmp_path / f"{name}.csv", table.classes, {"m": table})
        return bench.score(tmp_path / f"{name}.csv", out=tmp_path / name).folder

    assert bench.gate(scored("new", counts), baseline=scored("old", [90, 90])).passed == passed
