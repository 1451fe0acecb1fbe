"""`--out` loses no file of the user's, and keeps none of an earlier result."""

import json
import shutil

import pytest

import bench

SMALL = "simulated:subjects=3,trials=8,channels=4,optodes=0"
STUDY = f'name = "s"\nmodels = ["mdm"]\nseeds = SEEDS\n\n[datasets]\nsmall = "{SMALL}"\n'


def run(out, model="mdm"):
    return bench.run(model, "loso", SMALL, out=out, jobs=1)


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


@pytest.fixture(scope="module")
def saved_run(tmp_path_factory):
    return run(tmp_path_factory.mktemp("run"), "mdm,csp").folder


@pytest.fixture(params=["listed", "without hidden files"])
def earlier(request, saved_run, tmp_path):
    """A run's folder, as we write it or as version 0.1 did."""
    ignore = None if request.param == "listed" else shutil.ignore_patterns(".*")
    return shutil.copytree(saved_run, tmp_path / "earlier", ignore=ignore)


COMMANDS = {
    "run": lambda out, saved: run(out),
    "score": lambda out, saved: bench.score(saved, out=out),
    "compare": lambda out, saved: bench.compare(saved, out=out),
    "explain": lambda out, saved: bench.explain("mdm", data=SMALL, out=out, jobs=1),
    "leakage": lambda out, saved: bench.leakage(SMALL, out=out, jobs=1),
}


@pytest.mark.parametrize(
    ("command", "name"),
    [
        *((command, "report.html") for command in COMMANDS),
        ("run", "predictions.csv"),
        ("run", "result.json"),
        ("leakage", "junit.xml"),
    ],
)
def test_a_users_file_is_not_replaced(command, name, saved_run, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(bench.InputError, match=f"{name} was not written by bench"):
        COMMANDS[command](tmp_path, saved_run)
    assert files(tmp_path) == {name: b"mine"}


def test_a_users_file_among_ours_is_not_replaced(earlier):
    (earlier / "predictions.csv").write_text("subject,label,predicted\n1,a,a\n")
    before = files(earlier)
    with pytest.raises(bench.InputError, match="would be lost"):
        run(earlier)
    assert files(earlier) == before


def test_an_export_that_the_user_edited_is_not_replaced(tmp_path):
    run(tmp_path)
    with next(tmp_path.glob("exports/*.csv")).open("a") as file:
        file.write("my note\n")
    with pytest.raises(bench.InputError, match="has changed since bench wrote it"):
        run(tmp_path)


def test_a_new_result_displaces_all_of_the_earlier_one_and_nothing_else(earlier, saved_run, tmp_path):
    mine = {"notes.txt", "exports/mine.svg"}
    for name in mine:
        (earlier / name).write_text("mine")
    bench.compare(saved_run, out=earlier)
    bench.compare(saved_run, out=tmp_path / "fresh")
    assert files(earlier).keys() == files(tmp_path / "fresh").keys() | mine


def test_a_command_that_fails_leaves_the_earlier_result(earlier):
    class Broken:
        def fit(self, X, y):
            raise RuntimeError("no")

        predict = fit

    before = files(earlier)
    with pytest.raises(bench.InputError, match="RuntimeError"):
        run(earlier, Broken())
    assert files(earlier) == before


@pytest.mark.parametrize("command", ["score", "compare"])
def test_a_command_does_not_displace_its_own_input(command, earlier):
    before = files(earlier)
    with pytest.raises(bench.InputError, match="would be lost"):
        COMMANDS[command](earlier, earlier)
    assert files(earlier) == before


@pytest.mark.parametrize("keep_list", [True, False])
def test_a_users_predictions_can_be_scored_into_their_own_folder(keep_list, saved_run, tmp_path):
    mine = shutil.copy(saved_run / "predictions.csv", tmp_path)
    bench.score(mine, out=tmp_path)
    if not keep_list:
        (tmp_path / ".bench-files.json").unlink(missing_ok=True)
    bench.score(mine, out=tmp_path)
    assert files(tmp_path)["predictions.csv"] == files(saved_run)["predictions.csv"]


@pytest.mark.parametrize("keep_list", [True, False])
def test_a_smaller_study_leaves_no_run_of_the_larger_one(keep_list, tmp_path):
    out = tmp_path / "out"
    for seeds in ([0, 1], [0]):
        (tmp_path / "study.toml").write_text(STUDY.replace("SEEDS", json.dumps(seeds)))
        result = bench.study(tmp_path / "study.toml", out=out, jobs=1)
        assert set(out.glob("*/*seed*")) == {out / run.folder for run in result.runs}
        for hidden in [] if keep_list else out.rglob(".*"):
            hidden.unlink()
