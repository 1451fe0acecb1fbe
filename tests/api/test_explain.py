"""In the simulated cohort, class k acts on the k-th EEG channel and the k-th pair of optodes."""

import json

import pytest
from typer.testing import CliRunner

import bench
from bench.cli import app
from bench.report.render import scalp

COHORT = "simulated:subjects=8,trials=16,channels=8,optodes=4,effect=2,shift=0.5"
PLANTED = {"eeg": {"C3", "C4"}, "fnirs": {"S1_D1 hbo", "S2_D2 hbo"}}
QUICK = {"epochs": 12, "learning_rate": 1e-3}
SMALL_EPECT = QUICK | {"blocks": 2, "width": 32, "heads": 2, "feed_forward": 32}


@pytest.fixture
def explained(tmp_path, monkeypatch):
    # Scalp maps take longer than the rest.
    monkeypatch.setattr("bench.report.files.write_report", lambda *_: None)

    def explain(model, planted="eeg", settings=None, protocol="organiser", **flags):
        data = f"{COHORT},planted={planted}"
        return bench.explain(
            model, data, set={model: settings or {}}, protocol=protocol, out=tmp_path, jobs=1, **flags
        )

    return explain


@pytest.mark.parametrize("planted", ["eeg", "fnirs"])
@pytest.mark.parametrize(
    ("model", "settings"),
    [("epect-symmetric", SMALL_EPECT), ("cnn-lstm", QUICK), ("svm", {"C": 1})],
    ids=["symmetric", "cnn-lstm", "svm"],
)
def test_the_planted_modality_and_channels_rank_first(model, settings, planted, explained):
    found = explained(model, planted, settings).attribution
    assert next(iter(found.modalities)) == planted
    assert {share.name for share in found.channels[:2]} == PLANTED[planted]
    if model != "svm":
        assert found.completeness.gap < 0.1
        for shares in (found.channels, found.features):
            assert sum(share.value for share in shares) == pytest.approx(sum(found.frames), rel=1e-4)


def test_epects_attributions_are_not_rescaled(explained):
    found = explained("epect", settings=SMALL_EPECT).attribution
    assert {share.name for share in found.channels[:2]} == PLANTED["eeg"]
    assert found.completeness.gap > 1e-5  # rescaling would leave only rounding


# Not ShallowFBCSPNet: its logarithm is singular at the baseline, so its gap varies from 0.01 to 0.2 by seed.
@pytest.mark.parametrize("model", ["eegnet", "braindecode:EEGNet"])
def test_networks_of_raw_eeg_are_attributed_over_time(model, explained):
    found = explained(model, settings=QUICK | {"epochs": 2}, max_windows=10).attribution
    assert found.method == "integrated-gradients"
    assert found.frame_starts == [0.5 * step for step in range(8)]
    assert found.completeness.gap < 0.1


@pytest.mark.parametrize("model", ["spectral", "csp", "fbcsp", "riemann"])
def test_linear_and_csp_decoders_get_patterns_that_point_at_the_sources(model, explained):
    result = explained(model)
    assert {share.name for share in result.attribution.channels[:2]} == PLANTED["eeg"]
    alpha = next(pattern.values for pattern in result.patterns if pattern.name == "task2, 8-12 Hz")
    assert (max(alpha, key=alpha.get), min(alpha, key=alpha.get)) == ("C3", "C4")
    if model == "spectral":
        assert result.attribution.completeness.gap < 1e-9
        assert result.attribution.features[0].name.startswith("8-12 Hz")
    if "csp" in model:
        peaks = {max(p.values, key=p.values.get) for p in result.patterns if p.kind == "csp"}
        assert peaks >= PLANTED["eeg"]


def test_it_explains_the_runs_own_models_on_their_held_out_subjects(explained, tmp_path):
    result = explained("csp", settings={"align": True})
    run = bench.run(
        "csp", "organiser", f"{COHORT},planted=eeg", set={"csp.align": True}, out=tmp_path / "run"
    )
    assert result.subjects == run.models["csp"].folds[0].test == sorted(set(result.embedding.subjects))
    assert result.score == run.models["csp"].score


def test_the_perturbation_moves_a_decoder_but_not_a_guesser(explained):
    moved, unmoved = (explained(model).perturbation for model in ("spectral", "chance"))
    assert moved.with_spikes != moved.noise_alone
    assert moved.with_spikes.probability_change > 0 == unmoved.with_spikes.probability_change
    raised = {name for name, value in moved.perturbed.items() if value - moved.maps["task1"][name] > 5}
    assert raised == set(moved.channels)


def test_a_sample_of_windows_covers_every_subject(explained):
    result = explained("mdm", protocol="loso", max_windows=32)
    assert (result.windows, len(result.subjects), len(result.embedding.points)) == (32, 8, 32)
    assert "32 of the 256" in result.findings[-1]


def test_what_cannot_be_explained_is_refused(explained):
    with pytest.raises(bench.InputError, match="trains on those that it tests"):
        explained("csp", protocol="within-subject")
    with pytest.raises(bench.InputError, match="only one"):
        explained("csp", subjects="S01", sessions="1")
    with pytest.raises(bench.InputError, match="one --model"):
        bench.explain("csp,mdm", COHORT)


def test_the_command_writes_a_page_for_fnirs_alone(tmp_path):
    data = "simulated:subjects=3,trials=8,channels=0"
    done = CliRunner().invoke(
        app, ["explain", "--model", "cnn", "--set", "cnn.epochs=2", "--data", data, "--out", str(tmp_path)]
    )
    assert "simulated data" in done.output
    saved = json.loads((tmp_path / "explanation.json").read_text(encoding="utf-8"))
    assert (saved["format"], saved["perturbation"]["modality"]) == (1, "fnirs")
    assert "t-SNE of the pooled representation" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_scalp_maps_take_old_names_and_leave_out_unknown_ones():
    assert list(scalp.placed(dict.fromkeys(["T3", "cz", "EEG Fp1", "O2", "E65"], 1.0))) == [
        "T7",
        "Cz",
        "Fp1",
        "O2",
    ]
    assert scalp.placed({"C3": 1.0, "E1": 1.0}) == {}


def test_a_numbered_cap_gets_no_scalp_map_from_the_names_that_look_like_sites():
    assert scalp.placed({f"{bank}{number}": 1.0 for bank in "ABCD" for number in range(1, 33)}) == {}


@pytest.mark.parametrize("names", ["C3 C4 Fz Pz", "Fz Cz Pz Oz", "Fp1 Fp2 T7 T8 O1 O2", "TP9 AF7 AF8 TP10"])
def test_electrodes_on_one_circle_or_line_can_be_mapped(names):
    values = {name: float(number) for number, name in enumerate(names.split())}
    assert "a $&lt;b&gt;$" in scalp.ScalpMap("a $<b>$", values, (-5, 5)).svg()
