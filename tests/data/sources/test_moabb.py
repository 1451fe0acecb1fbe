"""MOABB's loader classes on generated files. Nothing is downloaded."""

import socket

import mne
import numpy as np
import pytest
from recording_files import labels
from scipy.io import savemat

import bench
from bench.results.preprocessing import preprocessing_differences

datasets = pytest.importorskip("moabb.datasets")
paradigms = pytest.importorskip("moabb.paradigms")
pytestmark = pytest.mark.filterwarnings("ignore:Montage name")


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    """MOABB finds each file in tmp_path, under the last part of its URL."""

    def local_file(url, *_, **__):
        return str(tmp_path / url.rpartition("/")[2].partition("?")[0])

    def no_network(*_):
        raise AssertionError("MOABB tried to reach the network")

    monkeypatch.setenv("BENCH_CACHE", str(tmp_path / "cache"))  # the cache goes by a dataset's name
    monkeypatch.setenv("MNE_DATA", str(tmp_path))
    monkeypatch.setenv("_MNE_FAKE_HOME_DIR", str(tmp_path))  # MOABB writes to MNE's configuration
    monkeypatch.setenv("MOABB_DOWNLOAD_PROVIDER", "upstream")
    monkeypatch.setattr("moabb.datasets.download.data_dl", local_file)
    monkeypatch.setattr(socket, "getaddrinfo", no_network)


def noise(*shape):
    return np.random.default_rng(0).normal(0, 10, shape)


def write_alex(folder, subject=1, names=("C3", "Cz", "C4")):
    data = np.vstack([1e-6 * noise(len(names), 30 * 128), np.zeros(30 * 128)])
    data[-1, 128 * np.arange(1, 25, 4)] = [2, 3, 4, 1, 3, 2]  # 1 is no class
    info = mne.create_info([*names, "STI 014"], 128, ["eeg"] * len(names) + ["stim"])
    mne.io.RawArray(data, info, verbose="ERROR").save(folder / f"subject{subject}.raw.fif", verbose="ERROR")


def write_speller(folder):
    y, flashed = np.zeros((2, 20 * 256))
    for flash in range(60):
        lit = slice(256 + 64 * flash, 256 + 64 * flash + 32)
        y[lit], flashed[lit] = 1 + (flash % 6 == 0), 1 + flash % 12
    run = {
        "X": noise(len(y), 3),
        "y": y,
        "y_stim": flashed,
        "channels": np.array(["Fz", "Cz", "Pz"], object),
        "classes": np.array(["NonTarget", "Target"], object),
        "classes_stim": np.array([f"line{number}" for number in range(12)], object),
    }
    savemat(
        folder / "A01.mat", {"data": run | {"gender": "male", "age": "56", "ALSfrs": 13, "onsetALS": "x"}}
    )


def write_dong(folder):
    savemat(folder / "S1.mat", {"eegdata": noise(8, 1250, 40, 4)})


@pytest.mark.parametrize(
    ("name", "write", "rate", "paradigm", "trials"),
    [
        ("AlexMI", write_alex, 128, "imagery", 5),
        ("BNCI2014_008", write_speller, 256, "erp", 60),
        ("Dong2023", write_dong, 250, "ssvep", 160),
    ],
)
def test_windows_and_labels_equal_moabbs_own(tmp_path, monkeypatch, name, write, rate, paradigm, trials):
    write(tmp_path)
    windows = bench.load(f"moabb:{name}", subjects="1", rate=rate)

    dataset = getattr(datasets, name)()
    theirs = {
        "imagery": paradigms.MotorImagery,
        "erp": paradigms.P300,
        "ssvep": lambda: paradigms.SSVEP(n_classes=40),
    }[paradigm]()
    monkeypatch.setattr(mne.io.BaseRaw, "filter", lambda raw, *_, **__: raw)  # MOABB always filters
    x, y, _ = theirs.get_data(dataset, [1])
    assert len(windows) == trials
    assert labels(windows) == y.tolist()
    np.testing.assert_allclose(windows.signal("eeg"), x[..., :-1], atol=1e-4)  # theirs include the end

    description = windows.description
    assert (description.paradigm, description.window_start) == (paradigm, dataset.interval[0])
    frequencies = {name: float(name) for name in dataset.event_id} if paradigm == "ssvep" else {}
    assert description.frequencies == frequencies


def test_options_apply_and_frequencies_follow_their_classes(tmp_path):
    write_dong(tmp_path)
    windows = bench.load("moabb:dong2023", subjects="1", events="9=fast,8=slow", start=0.5, window=1)
    description = windows.description
    assert (description.classes, description.frequencies) == ({"fast": 4, "slow": 4}, {"fast": 9, "slow": 8})
    assert (windows.geometry["eeg"].samples, description.window_start) == (256, 1)
    assert description.paradigm_chose == {"rate": 256}


def test_a_packaged_decoder_has_the_dataset_cut_its_way(tmp_path):
    write_alex(tmp_path)
    windows = bench.load("moabb:AlexMI", subjects="1", band="8,30", start=0.5, window=1, channels="C4,C3")
    made = bench.package("mdm", windows, out=tmp_path / "model.zip", jobs=1)
    result = bench.predict(made.path, "moabb:AlexMI", subjects="1", trusted=True)
    expected = bench.load_model(made.path).predict_proba(windows.signal("eeg"))
    np.testing.assert_allclose(result.probability, expected)


def test_shared_keeps_the_channels_that_every_subject_has(tmp_path):
    write_alex(tmp_path, 1, ["C3", "Cz", "C4"])
    write_alex(tmp_path, 2, ["C4", "Pz", "C3"])
    windows = bench.load("moabb:AlexMI", subjects="1,2", channels="shared")
    assert (windows.geometry["eeg"].channels, len(windows)) == (("C3", "C4"), 10)
    with pytest.raises(bench.InputError, match=r"Subject 2 .* Cz, Pz.*--channels shared"):
        bench.load("moabb:AlexMI", subjects="1,2")
    assert len(bench.load("moabb:AlexMI", subjects="1,2", rename="Pz=Cz").geometry["eeg"].channels) == 3


def test_constructor_arguments_reach_the_dataset():
    settings = "n_subjects=1,n_sessions=1,n_runs=1,duration=40,n_events=6,seed=1"
    listed = bench.load(f"moabb:FakeDataset,{settings},paradigm=p300,event_list=['Target','NonTarget']")
    assert (listed.description.classes, listed.description.paradigm) == ({"NonTarget": 3, "Target": 3}, "erp")
    assert listed.description.simulated
    assert bench.load(f"moabb:FakeDataset({settings})", channels="C3", sfreq=100).description.sessions == 1


def test_a_licence_is_accepted_only_by_the_user(monkeypatch):
    def start_download(*_, **__):
        raise RuntimeError("the download began")

    monkeypatch.setattr("moabb.datasets.bbci_eeg_fnirs.retrieve", start_download)
    with pytest.raises(bench.InputError, match="moabb:Shin2017A,accept=true"):
        bench.load("moabb:Shin2017A", subjects="1")
    with pytest.raises(bench.InputError, match="the download began"):
        bench.load("moabb:Shin2017A,accept=true", subjects="1")


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("moabb:NoSuchDataset", {}, "Unknown MOABB dataset"),
        ("moabb:AlexMI", {"events": "tongue"}, "no event 'tongue'"),
        ("moabb:Shin2017A,acept=true", {}, "Did you mean 'accept'"),
        ("moabb:AlexMI", {"windw": 2}, "Did you mean 'window'"),
        ("moabb:Shin2017A,accept", {}, "Cannot read the arguments"),
        ("moabb:Shin2017A,accept=true,accept=false", {}, "Give each once"),
    ],
)
def test_mistakes_name_their_cause(source, options, message):
    with pytest.raises(bench.InputError, match=message):
        bench.load(source, **options)


def test_a_comparison_names_the_band_that_a_paradigm_chose(tmp_path):
    write_alex(tmp_path)
    plain = bench.load("moabb:AlexMI", subjects=[1])
    filtered = bench.load("moabb:AlexMI", subjects=[1], paradigm="imagery")
    differences = preprocessing_differences({"plain": plain.description, "filtered": filtered.description})
    assert differences == {"band": {"plain": "not set", "filtered": "8, 32"}}
