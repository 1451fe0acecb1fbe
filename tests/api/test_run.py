import csv
import json
import subprocess
import sys

import numpy as np
import pytest

import bench
from bench.engine.delivery import delivery_order
from bench.models.registry import MODELS, get_decoder
from bench.protocols.registry import PROTOCOLS

SMALL = "simulated:subjects=4,trials=12,channels=6,effect=3"
COVARIANCE = ["csp", "fbcsp", "mdm", "riemann"]


def command(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "bench", *map(str, arguments)], capture_output=True, encoding="utf-8"
    )


def table(folder):
    with (folder / "predictions.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def small_arrays(**changes):
    windows = bench.load(SMALL)
    metadata = windows.metadata
    return {
        "X": windows.signal("eeg").copy(),
        "sfreq": 120,
        "y": metadata.label,
        "subject": metadata.subject,
    } | changes


def test_the_command_writes_the_published_formats(tmp_path):
    done = command("run", "--model", "CSP, chance", "--protocol", "loso", "--data", SMALL, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    assert "simulated" in done.stdout
    result, rows = json.loads((tmp_path / "result.json").read_text()), table(tmp_path)
    assert (result["format"], result["protocol"], result["seed"], result["data"]["windows"]) == (
        1,
        "loso",
        0,
        96,
    )
    csp = result["models"]["csp"]
    assert csp["ci95"][0] < csp["score"] <= csp["ci95"][1]
    assert csp["score"] > 0.8
    assert (csp["folds"][0]["test"], csp["folds"][0]["train"]) == (["S01"], ["S02", "S03", "S04"])
    assert csp["parameters"]["filters"] == 8
    assert result["differences"][0]["difference"] == pytest.approx(csp["score"] - 0.5)
    assert ",".join(rows[0]) == "model,row,subject,session,run,context,label,predicted,p_task1,p_task2"
    assert np.mean([row["label"] == row["predicted"] for row in rows[:96]]) == csp["accuracy"]
    assert (tmp_path / "report.html").exists()


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_every_protocol_runs_classical_decoders_and_networks(protocol, tmp_path):
    result = bench.run("spectral,eegnet", protocol, SMALL, out=tmp_path, set=["eegnet.epochs=1"], jobs=1)
    assert not result.failed
    assert result.models["spectral"].score > 0.7
    selects = protocol in ("organiser", "nested")
    assert [list(model.folds[0].selected) for model in result.models.values()] == [
        ["C"] * selects,
        ["learning_rate"] * selects,
    ]


def test_selection_gives_ties_to_the_smaller_c_and_spares_what_was_set(tmp_path):
    easy = "simulated:subjects=3,trials=12,channels=4,effect=20,shift=0"
    assert bench.run("spectral", "nested", easy, out=tmp_path).models["spectral"].folds[0].selected == {
        "C": 0.005
    }
    fixed = bench.run("spectral", "nested", easy, out=tmp_path, set={"spectral.C": 5}).models["spectral"]
    assert (fixed.parameters, fixed.folds[0].selected) == ({"C": 5}, {})


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"model": "cps"}, "Did you mean 'csp'"),
        ({"protocol": "losso"}, "Did you mean 'loso'"),
        ({"set": ["csp.filter=3"]}, "Did you mean 'filters'"),
        ({"set": ["csp.filters=many"]}, "csp.filters=many is not usable"),
        ({"set": ["mdm.low=3"]}, "model of this run"),
        ({"set": ["filters=3"]}, "MODEL.PARAM=VALUE"),
        ({"model": "epect", "set": ["epect.heads=7"]}, "multiple of heads"),
        ({"data": "simulated:subjects=1,sessions=1"}, "at least 2 subjects.*--protocol within-subject"),
        ({"data": "simulated:channels=0"}, "csp needs eeg"),
        ({"modality": "fnirs"}, "csp needs eeg"),
        ({"data": "simulated:optodes=0", "modality": "both"}, "needs fnirs"),
        ({"data": "simulated:sessions=1", "protocol": "cross-session"}, "two or more sessions"),
        ({"order": "backwards"}, "Unknown order"),
        ({"device": "abacus"}, "Device 'abacus'"),
        ({"jobs": 0}, "--jobs 0"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(arguments, cause, tmp_path):
    with pytest.raises(bench.InputError, match=cause):
        bench.run(**{"model": "csp", "data": SMALL, "out": tmp_path / "out"} | arguments)
    assert not (tmp_path / "out").exists()


def test_a_class_that_only_one_subject_has_is_refused(tmp_path):
    windows = bench.from_arrays(**small_arrays(y=np.r_[2, np.arange(95) % 2]))
    with pytest.raises(bench.InputError, match="'2' is missing from the training windows of fold S01"):
        bench.run("csp", "loso", windows, out=tmp_path)


def test_the_command_refuses_with_status_2_and_no_traceback():
    done = command("run", "--model", "cps")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)


def test_corrupt_windows_are_counted_and_crash_nothing(tmp_path):
    arrays = small_arrays()
    x = arrays["X"]
    x[0], x[30, 1, 5], x[50], x[70, 2] = np.nan, np.inf, 0, 3
    x[90] *= 1e30
    networks = {name: {"epochs": 1} for name in ("eegnet", "epect")}
    result = bench.run(
        ["spectral", *COVARIANCE, *networks], "loso", bench.from_arrays(**arrays), out=tmp_path, set=networks
    )
    assert not result.failed
    assert (result.data.non_finite_windows, result.data.flat_channel_windows) == (2, 2)
    assert all(result.models[name].score > 0.75 for name in ("spectral", *COVARIANCE))


def test_volts_and_microvolts_give_the_same_predictions(tmp_path):
    for unit in ("1", "1e-6"):
        windows = bench.from_arrays(**small_arrays(X=small_arrays()["X"] * np.float32(unit)))
        bench.run(["spectral", *COVARIANCE], "loso", windows, out=tmp_path / unit)
    assert [row["predicted"] for row in table(tmp_path / "1")] == [
        row["predicted"] for row in table(tmp_path / "1e-6")
    ]


def test_the_offsets_of_a_dc_coupled_amplifier_change_nothing(tmp_path):
    offsets = np.array([-9e3, 2e3, 0, 700, 3e4, -800])[:, None]
    clean, raw = (
        bench.run("spectral,riemann", "loso", bench.from_arrays(**small_arrays(X=x)), out=tmp_path).models
        for x in (small_arrays()["X"], small_arrays()["X"] + offsets)
    )
    assert [model.confusion for model in raw.values()] == [model.confusion for model in clean.values()]


@pytest.mark.parametrize("samples", [480, 16])
def test_covariance_decoders_run_on_rank_deficient_data(samples, tmp_path):
    windows = bench.load("simulated:subjects=3,trials=6,channels=24")
    x = windows.signal("eeg")[..., :samples]
    known = {"sfreq": 120, "y": windows.metadata.label, "subject": windows.metadata.subject}
    result = bench.run(
        COVARIANCE, "loso", bench.from_arrays(X=x - x.mean(axis=1, keepdims=True), **known), out=tmp_path
    )
    assert list(result.models) == COVARIANCE


def test_every_decoder_is_at_chance_on_null_cohorts(tmp_path):
    small = {"epochs": 3, "width": 16, "blocks": 1, "heads": 2}
    settings = {
        name: {k: v for k, v in small.items() if k in type(get_decoder(name)).model_fields} for name in MODELS
    }
    cohorts = [
        bench.load(
            f"simulated:subjects=3,sessions=1,trials=60,channels=4,optodes=1,effect=0,seed={seed}",
            frequencies="task1=8,task2=10",
        )
        for seed in range(5)
    ]
    results = [
        bench.run(list(MODELS), "loso", cohort, out=tmp_path, set=settings, jobs=1) for cohort in cohorts
    ]
    means = {name: np.mean([result.models[name].score for result in results]) for name in MODELS}
    assert means == pytest.approx(
        dict.fromkeys(MODELS, 0.5), abs=0.05
    )  # three standard errors of 900 windows


def test_orders():
    label = np.array([0, 0, 1, 1, 1, 0])
    assert delivery_order("reversed-blocks", label, 0).tolist() == [5, 2, 3, 4, 0, 1]
    assert sorted(delivery_order("shuffled", label, 0)) == list(range(6))


def test_order_changes_only_the_delivery(tmp_path):
    options = {"set": ["csp.align=true"], "out": tmp_path}
    recorded, shuffled = (
        bench.run("csp,mdm", "loso", SMALL, order=order, **options).models
        for order in ("recorded", "shuffled")
    )
    assert recorded["csp"].orders == shuffled["csp"].orders
    assert shuffled["csp"].score == recorded["csp"].orders["shuffled"].score
    assert recorded["csp"].auc != shuffled["csp"].auc
    assert (recorded["mdm"].auc, recorded["mdm"].orders) == (shuffled["mdm"].auc, {})


def test_epect_runs_on_real_fnirs(real_data, tmp_path):
    result = bench.run(
        "epect",
        "organiser",
        real_data / "tufts-nback.npz",
        out=tmp_path,
        set={"epect": {"epochs": 2, "learning_rate": 1e-3}},
    )
    assert (result.models["epect"].modalities, result.models["epect"].windows) == (["fnirs"], 256)


def test_list_shows_every_name_and_light_commands_import_nothing_heavy():
    heavy = {"torch", "scipy", "sklearn", "mne", "pandas"}
    code = f"import sys, bench.cli, bench; bench.list(); print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
    listed = command("list").stdout
    assert all(
        f"  {name} " in listed for name in [*MODELS, *PROTOCOLS, "eegmat", "future-leakage", "duplicates"]
    )
