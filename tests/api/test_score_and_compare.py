"""`bench score`, `bench compare` and the baseline gate, on predictions whose statistics SciPy can check."""

import json

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import balanced_accuracy_score
from typer.testing import CliRunner

import bench
from bench.cli import app

SMALL = "simulated:subjects=4,trials=12,channels=4,optodes=0"
CLEAN = "subject,label,predicted\n1,left,left\n1,right,left\n1,right,right\n2,left,left\n2,right,right\n"


@pytest.fixture
def scored(tmp_path):
    def write(text, name="own", **flags):
        (tmp_path / f"{name}.csv").write_text(text, encoding="utf-8", newline="")
        return bench.score(tmp_path / f"{name}.csv", out=tmp_path / name, **flags)

    return write


def table(accuracies, subjects=12, seed=0, first_row=0, spread=0.0):
    """Predictions of models, by name, that are right about this often, give or take `spread` by subject."""
    random, lines = np.random.default_rng(seed), ["model,row,subject,label,predicted"]
    for name, usual in accuracies.items():
        by_subject = usual + spread * random.permutation(np.linspace(-1, 1, subjects)) if spread else None
        for row in range(100 * subjects):
            accuracy = by_subject[row // 100] if spread else usual
            lines.append(
                f"{name},{first_row + row},S{row // 100},{row % 2},{(row + (random.random() > accuracy)) % 2}"
            )
    return "\n".join(lines)


@pytest.mark.parametrize("protocol", ["loso", "organiser"])
def test_scoring_a_runs_predictions_gives_the_runs_statistics(protocol, tmp_path):
    run = bench.run("csp,spectral", protocol, SMALL.replace("=4,t", "=6,t"), out=tmp_path / "run", jobs=1)
    again = bench.score(tmp_path / "run" / "predictions.csv", out=tmp_path / "score")
    made_by_running = {"method", "searched", "parameters", "modalities", "folds", "seconds"}
    for name, model in run.models.items():
        assert again.models[name].model_dump(exclude=made_by_running) == model.model_dump(
            exclude=made_by_running
        )
    assert again.differences == run.differences
    assert again.data.simulated
    with pytest.raises(bench.InputError, match="would be lost"):
        bench.score(tmp_path / "run" / "predictions.csv", out=tmp_path / "run")


def test_a_foreign_file_is_scored_as_scikit_learn_and_scipy_do(scored):
    text = table({"m": 0.7}, spread=0.15)
    rows = np.array([line.split(",") for line in text.splitlines()[1:]])
    each = [balanced_accuracy_score(*part[:, 3:].T) for part in np.split(rows, 12)]
    fixed, unknown = scored(text, refitted=False).models["m"], scored(text).models["m"]
    assert fixed.score == pytest.approx(np.mean(each))
    assert fixed.ci95 == pytest.approx(stats.ttest_1samp(each, 0.5).confidence_interval())
    assert unknown.ci95[0] < fixed.ci95[0]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace("\n", "\r\n"),
        "\ufeffMy results\n\nParticipant, y_true, Y_PRED\n" + CLEAN.partition("\n")[2] + ",,\n",
        CLEAN.replace("1,right,right", "1,Right,RIGHT"),
        "subject,label,predicted\n1,0,0.0\n1,1,0.0\n1,1,1.0\n2,0,0.0\n2,1,1.0\n",
        "subject;label;p_b;p_a\n1;a;0,2;0,8\n1;b;0,2;0,8\n1;b;0,9;0,1\n2;a;0;1\n2;b;1;0\n",
        CLEAN.replace("\n", ",0.03\n").replace("predicted,0.03", "predicted,p_value"),
    ],
)
def test_files_as_people_save_them_give_the_clean_result(text, scored):
    assert scored(text).models["own"].subjects == {"1": 0.75, "2": 1.0}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("subject,label\n1,a\n1,b\n", "no column `predicted`"),
        ("label,predicted\na,a\n", "no column `subject`"),
        ("subject,label,predicted\n", "no predictions"),
        ("subject,label,predicted\n1,a,0\n1,b,1\n", "same class names"),
        ("subject,label,predicted\n1,a,a\n1,a,a\n", "only the label a"),
        ("subject,label,predicted\nS1,a,a\ns1,b,b\n", "'S1' and 's1'"),
        (CLEAN + "2,left,\n", "line 7: `predicted` is empty"),
        (CLEAN + "2,left,NaN\n", "line 7: `predicted` is 'NaN'"),
        ("subject,label,predicted,p_a\n1,a,a,1\n1,b,b,0\n", "no column p_b"),
        ("subject,label,p_a,p_b\n1,a,0.5,0.5\n1,b,20,80\n", "line 3: the p_ columns"),
        ("row,subject,label,predicted\n1,1,a,a\n1,1,b,b\n", "row 1 twice"),
        ("model,subject,label,predicted\nx,1,a,a\nx,1,b,b\ny,1,a,a\n", "cannot be paired"),
        ("subject,label,predicted\n" + "".join(f"1,{n % 2},0.{n}1\n" for n in range(300)), "not scores"),
    ],
    ids=lambda value: value[-24:],
)
def test_unusable_files_are_refused_with_the_cause(text, message, scored):
    with pytest.raises(bench.InputError, match=message):
        scored(text)


def test_scoring_into_the_files_own_folder_leaves_the_file_alone(tmp_path):
    (tmp_path / "predictions.csv").write_text(table({"m": 0.7}, 2))
    bench.score(tmp_path / "predictions.csv", out=tmp_path)
    assert (tmp_path / "predictions.csv").read_text() == table({"m": 0.7}, 2)


def test_compare_is_the_paired_t_test_with_holms_correction(scored, tmp_path):
    runs = [
        scored(table({"a": 0.8, "b": 0.72}, spread=0.15), "x", refitted=False),
        scored(table({"c": 0.71}, seed=1, spread=0.15), "y", refitted=False),
    ]
    result = bench.compare(tmp_path / "x", tmp_path / "y" / "result.json", out=tmp_path / "out")
    scores = {name: np.array([*m.subjects.values()]) for run in runs for name, m in run.models.items()}
    for pair in result.differences:
        gaps = scores[pair.first] - scores[pair.second]
        test = stats.ttest_1samp(gaps, 0)
        assert [pair.p, *pair.ci95] == pytest.approx([test.pvalue, *test.confidence_interval()])
        assert [*pair.subjects.values()] == pytest.approx(gaps)
        assert pair.effect_size == pytest.approx(gaps.mean() / gaps.std(ddof=1))
        power = stats.nct.sf(stats.t.ppf(0.975, 11), 11, pair.detectable / stats.sem(gaps))
        assert power == pytest.approx(0.8, abs=0.01)
    least = min(result.differences, key=lambda pair: pair.p)
    assert least.p_holm == pytest.approx(3 * least.p)
    assert json.loads((tmp_path / "out" / "comparison.json").read_text())["format"] == 1
    only = bench.compare(runs, against="a", out=tmp_path / "out")
    assert [(pair.first, pair.second) for pair in only.differences] == [("b", "a"), ("c", "a")]


def test_identical_runs_differ_by_nothing_whatever_their_class_order(scored, tmp_path):
    flipped = "subject,label,predicted,p_right,p_left\n" + "".join(
        f"{line},,\n" for line in CLEAN.split()[1:]
    )
    runs = [scored(CLEAN, "x"), scored(flipped, "y")]
    assert runs[0].classes == runs[1].classes[::-1]
    (pair,) = bench.compare(runs, out=tmp_path / "out").differences
    assert (pair.difference, pair.p, pair.ci95) == (0, 1, (0, 0))


def test_runs_on_other_windows_are_refused(scored, tmp_path):
    def run(name, data, protocol="loso"):
        return bench.run("chance", protocol, data, out=tmp_path / name, jobs=1)

    base = run("base", SMALL)
    pairs = {
        "only one tests subject": (base, run("split", SMALL, "organiser")),
        "numbers of windows": (base, run("fewer", SMALL.replace("12", "10"))),
        "signals or labels": (base, run("null", f"{SMALL},effect=0")),
        "other rows": (scored(table({"a": 0.7}, 2), "x"), scored(table({"b": 0.7}, 2, first_row=5), "y")),
        "needs two decoders": (base,),
        "does not exist": (base, tmp_path / "absent"),
    }
    for message, runs in pairs.items():
        with pytest.raises(bench.InputError, match=message):
            bench.compare(*runs, out=tmp_path / "out")
    with pytest.raises(bench.InputError, match="signals or labels"):
        bench.gate(tmp_path / "null", baseline=tmp_path / "base")


@pytest.mark.parametrize(
    ("models", "subjects", "margin", "passed", "said"),
    [
        ({"a": 0.8, "b": 0.8}, 12, None, True, "neither shown nor ruled out"),
        ({"a": 0.9, "b": 0.8, "new": 0.5}, 12, None, True, "new has no baseline"),
        ({"a": 0.8, "b": 0.65}, 12, None, False, "b changed by -0.1"),
        ({"a": 0.8, "b": 0.65}, 12, 0.05, False, "beyond the margin of 0.05"),
        ({"a": 0.8, "b": 0.65}, 12, 0.3, True, "no regression"),
        ({"a": 0.8}, 12, None, False, "b is in the baseline"),
        ({"a": 0.5, "b": 0.5}, 1, 0.05, False, "one subject"),
    ],
)
def test_the_gate_fails_a_regression_beyond_the_margin(models, subjects, margin, passed, said, scored):
    baseline = scored(table({"a": 0.8, "b": 0.8}, subjects), "old")
    result = scored(table(models, subjects, seed=1), "new")
    verdict = bench.gate(result.folder / "result.json", baseline=baseline.folder, margin=margin)
    assert verdict.passed == passed
    assert said in " ".join(verdict.notes if passed else verdict.reasons)


def test_the_gate_refuses_a_damaged_result_and_a_margin_in_percent(scored, tmp_path):
    folder = scored(CLEAN).folder
    saved = json.loads((folder / "result.json").read_text())
    saved["models"]["own"]["cells"][0]["correct"] = [9, 9]
    for text in ("{", "[]", json.dumps(saved)):
        (tmp_path / "bad.json").write_text(text)
        with pytest.raises(bench.InputError, match="not a valid result"):
            bench.gate(tmp_path / "bad.json", baseline=folder)
    for margin in (2, -0.1, float("nan")):
        with pytest.raises(bench.InputError, match="margin"):
            bench.gate(folder, baseline=folder, margin=margin)


def test_the_commands_print_names_as_they_are(tmp_path):
    (tmp_path / "p.csv").write_text(table({"[bold]a": 0.9, "b": 0.6}))
    scoring = CliRunner().invoke(app, ["score", str(tmp_path / "p.csv"), "--out", str(tmp_path / "s")])
    comparing = CliRunner().invoke(app, ["compare", str(tmp_path / "s"), "--out", str(tmp_path / "c")])
    assert "[bold]a" in scoring.output
    assert comparing.output.startswith("[bold]a is better than b.")
