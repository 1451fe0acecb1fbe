"""`--grid` tunes any model on the training subjects alone."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneGroupOut
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import bench
from bench.engine.entries import grid_values

SMALL = "simulated:subjects=4,trials=12,channels=4,optodes=0"


def power(x):
    return np.log(x.var(axis=-1))


def of_power(estimator):
    return make_pipeline(FunctionTransformer(power), estimator)


@pytest.fixture
def run(tmp_path):
    def run(models, protocol="loso", data=SMALL, **options):
        return bench.run(models, protocol, data, out=tmp_path, jobs=1, **options)

    return run


@pytest.mark.parametrize("protocol", ["loso", "nested"])
def test_it_selects_what_scikit_learn_selects_by_subject(protocol, run):
    windows = bench.load(f"{SMALL},sessions=1,trials=30".replace("trials=12,", ""))
    x, label, subject = windows.signal("eeg").astype(float), windows.metadata.label, windows.metadata.subject
    grid = {"kneighborsclassifier__n_neighbors": [1, 5, 25]}
    model = of_power(KNeighborsClassifier())
    result = run({"knn": model}, protocol, windows, grid={"knn": grid}).models["knn"]
    for fold in result.folds:
        train = subject != fold.name
        search = GridSearchCV(model, grid, cv=LeaveOneGroupOut(), scoring="balanced_accuracy")
        search.fit(x[train], label[train], groups=subject[train])
        assert fold.selected == search.best_params_
        assert result.subjects[fold.name] == pytest.approx(search.score(x[~train], label[~train]))
    assert len({str(fold.selected) for fold in result.folds}) > 1


@pytest.mark.parametrize("protocol", ["loso", "within-session"])
def test_it_may_change_the_features_and_is_saved(protocol, run):
    data = "simulated:subjects=3,sessions=1,trials=30,channels=4,optodes=0,effect=4"
    options = {"grid": ["csp.low=35,8"], "set": ["csp.high=45"]}  # the classes differ below 30 Hz
    result = run("csp", protocol, data, **options).models["csp"]
    assert {fold.selected["low"] for fold in result.folds} == {8}
    assert result.parameters["grid"] == [{"low": 35}, {"low": 8}]
    assert "low" not in result.parameters
    assert all(fold.cached for fold in run("csp", protocol, data, **options).models["csp"].folds)


def test_nested_searches_a_decoders_own_grid_too_and_names_an_untuned_model(run):
    result = run({"csp": "csp", "mine": of_power(LogisticRegression())}, "nested", grid="csp.low=6,8")
    assert result.models["csp"].folds[0].selected.keys() == {"low", "filters"}
    assert result.models["csp"].searched == {"low": [6, 8], "filters": [4, 8, 12]}
    assert "not for mine" in result.findings[result.finding_codes.index("untuned")]


def test_a_baseline_that_could_have_been_tuned_is_named(run):
    models = {"mine": of_power(LogisticRegression()), "csp": "csp", "mdm": "mdm"}
    with pytest.raises(bench.InputError, match="Did you mean 'logisticregression__C'"):
        run(models, grid="mine.C=1,10")
    result = run(models, grid="mine.logisticregression__C=1,10")
    assert "for mine, but not for csp. " in result.findings[result.finding_codes.index("untuned")]
    assert result.models["mine"].method.endswith(", then LogisticRegression.")


def test_a_study_takes_a_grid_from_its_file_or_the_flag(tmp_path):
    study = f'models = ["csp", "mdm"]\ngrid.csp.filters = [2, 4]\nresume = true\nsource = "{SMALL}"\n'
    (tmp_path / "study.toml").write_text(study)
    result = bench.study(tmp_path / "study.toml", grid=["mdm.low=6,8"], out=tmp_path / "out", jobs=1)
    saved = (result.folder / result.runs[0].folder / "result.json").read_text()
    assert saved.count('"grid"') == 2
    assert result.changes == ["set mdm.low=6,8"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"grid": ["csp.filters=4"]}, "two or more values"),
        ({"grid": ["csp.filtres=2,4"]}, "Did you mean 'filters'"),
        ({"grid": ["csp.filters=2,many"]}, "csp.filters=many is not usable"),
        ({"grid": ["csp.filters=2,4"], "set": ["csp.filters=2"]}, "is given both"),
        ({"grid": {"csp": {"low": range(1, 40), "high": range(41, 80)}}}, "1,521 settings"),
    ],
)
def test_an_unusable_grid_is_refused(options, cause, run):
    with pytest.raises(bench.InputError, match=cause):
        run("csp", **options)


def test_values_may_be_lists():
    assert grid_values("net.sizes", "[8, 8], [16],auto") == ("[8, 8]", "[16]", "auto")


SEEN = []


class Spy(LogisticRegression):
    def fit(self, X, y):
        SEEN.append(len(X))
        return super().fit(X, y)


@pytest.mark.parametrize("where", ["around the pipeline", "within the pipeline", "on flattened windows"])
def test_a_users_search_gets_the_subjects_as_groups(where, run):
    def search(estimator, parameter):
        return GridSearchCV(estimator, {parameter: [0.1, 1]}, cv=GroupKFold(2))

    models = {
        "around the pipeline": search(of_power(Spy()), "spy__C"),
        "within the pipeline": of_power(search(Spy(), "C")),
        "on flattened windows": search(Spy(), "C"),
    }
    SEEN.clear()
    run({"tuned": models[where]})
    assert set(SEEN) == {24, 48, 72}  # one, two or three whole subjects


def test_a_decoders_own_parameter_is_searched_in_one_fit_and_selects_the_same(run, monkeypatch):
    from bench.models.classical import riemann

    strengths = [1e-4, 10.0]
    edges = [59.0, 59.5]  # both are cut to the same, short of the Nyquist frequency
    apart = run("riemann", grid={"riemann.C": strengths, "riemann.high": edges}).models["riemann"]
    means = []
    centre = riemann.riemannian_centre
    monkeypatch.setattr(riemann, "riemannian_centre", lambda *given: means.append(1) or centre(*given))
    together = run("riemann", grid={"riemann.C": strengths}, set={"riemann.high": 59.0}).models["riemann"]
    assert [fold.selected["C"] for fold in together.folds] == [fold.selected["C"] for fold in apart.folds]
    assert together.subjects == apart.subjects
    assert len(means) == 4 * (3 + 1)  # in each fold, the inner splits and the final fit


@pytest.mark.parametrize(("metric", "scoring"), [("auc", "roc_auc"), ("accuracy", "accuracy")])
def test_it_selects_by_the_runs_metric_and_reuses_no_fold_of_another(metric, scoring, run):
    windows = bench.load("simulated:paradigm=erp,subjects=4,sessions=1,trials=60,channels=4,interval=1")
    x, label, subject = windows.signal("eeg").astype(float), windows.metadata.label, windows.metadata.subject
    model = "sklearn.neighbors:KNeighborsClassifier"  # a library's class, whose folds are saved
    grid = {"n_neighbors": [1, 3, 21]}
    usual = run({"knn": model}, data=windows, grid={"knn": grid}, metric="balanced-accuracy").models["knn"]
    result = run({"knn": model}, data=windows, grid={"knn": grid}, metric=metric).models["knn"]
    for fold in result.folds:
        train = np.flatnonzero(subject != fold.name)
        search = GridSearchCV(KNeighborsClassifier(), grid, cv=LeaveOneGroupOut(), scoring=scoring)
        search.fit(x[train].reshape(len(train), -1), label[train], groups=subject[train])
        assert fold.selected == search.best_params_
    assert [fold.selected for fold in result.folds] != [fold.selected for fold in usual.folds]
