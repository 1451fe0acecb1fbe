import json
import shutil
from importlib import util
from pathlib import Path

import edfio
import mne
import mne_bids
import numpy as np
import pandas as pd
import pytest

import bench

SECONDS = 36  # of each run, which is longer than the filter; Graz's third window overruns it


@pytest.fixture(scope="module")
def folder(tmp_path_factory, real_data):
    """The real layout and sidecars around generated signals, for each session's first run and a few more."""
    sidecars, folder = real_data / "proteus-sidecars", tmp_path_factory.mktemp("Dreyer2026Proteus")
    root = folder / "Dreyer2026Proteus" / "download" / "nm000290"
    root.mkdir(parents=True)
    for name in ("dataset_description.json", "participants.tsv", "participants.json"):
        shutil.copy(sidecars / name, root)
    channels = next(sidecars.rglob("*_channels.tsv"))
    names = pd.read_csv(channels, sep="\t")["name"]
    for seed, line in enumerate((sidecars / "EDF_LISTING.txt").read_text().split()):
        if not any(
            kept in line
            for kept in (
                "run-1",
                "P01_ses-1_task-Acq",
                "P01_ses-1_task-BaselineCE",
                "P04_ses-3_task-OnlineRawBH_run-3",
            )
        ):
            continue
        stem, kind = (
            str(root / line).removesuffix("eeg.edf"),
            next(k for k in ("Baseline", "Graz", "BH") if k in line),
        )
        (root / line).parent.mkdir(parents=True, exist_ok=True)
        random = np.random.default_rng(seed)
        data = random.normal(random.normal(0, 3000, (41, 1)), 20, (41, 500 * SECONDS))
        data += 30 * np.sin(2 * np.pi * 50 * np.arange(500 * SECONDS) / 500)
        signals = [
            edfio.EdfSignal(x, 500, label=name, physical_dimension="uV")
            for x, name in zip(data, names, strict=True)
        ]
        edfio.Edf(signals, annotations=[edfio.EdfAnnotation(SECONDS - 0.4, 0.4, "BAD_ACQ_SKIP")]).write(
            root / line
        )
        events = pd.read_csv(next(sidecars.rglob(f"*{kind}*_events.tsv")), sep="\t")
        events[events.onset < SECONDS - 1].to_csv(stem + "events.tsv", sep="\t", index=False)
        shutil.copy(channels, stem + "channels.tsv")
        header = json.loads(next(sidecars.rglob("*_eeg.json")).read_text(encoding="utf-8"))
        Path(stem + "eeg.json").write_text(json.dumps(header))
    return root.parents[1]


@pytest.fixture(scope="module")
def windows(folder):
    return bench.load(f"proteus:{folder}")


def test_shape_labels_cells_run_order_and_split(windows):
    metadata = windows.metadata
    assert windows.signal("eeg").shape == (16 * 3, 41, 480)
    assert (metadata.classes, windows.description.sessions) == (("mi", "sub", "word"), 14)
    assert windows.geometry["eeg"].channels[:3] == ("C2", "CP2", "P2")
    assert metadata.context[:6].tolist() == ["Graz"] * 3 + ["BrainHero"] * 3  # file names sort the other way
    assert metadata.run[:6].tolist() == ["1"] * 3 + ["2"] * 3
    assert set(metadata.subject[metadata.split == "test"]) == {"P04", "P09"}
    assert set(metadata.subject[metadata.split == "validation"]) == {"P05", "P08"}
    assert (windows.description.dropped, windows.description.lookahead_seconds) == ([], 19.8)
    assert not windows.signal("eeg")[2, :, -60:].any()


def test_the_written_split_is_the_organisers_algorithm():
    from bench.data.sources.datasets.proteus import SPLIT
    from bench.protocols.organiser import split_subjects

    for name, subjects in zip(("train", "validation", "test"), split_subjects(sorted(SPLIT)), strict=True):
        assert {SPLIT[subject] for subject in subjects} == {name}


@pytest.mark.parametrize(("task", "run"), [("AcquisitionGraz", "1"), ("AcquisitionBH", "2")])
def test_windows_equal_the_recipe_in_plain_mne(folder, windows, task, run):
    path = mne_bids.BIDSPath("P01", "1", task, run=run, datatype="eeg", root=folder / "download" / "nm000290")
    with mne.use_log_level("ERROR"):
        raw = mne_bids.read_raw_bids(path).load_data()
        raw.notch_filter([50, 100, 150, 200, 60, 120, 180, 240], picks="all", phase="zero")
        raw.filter(0.1, 75.0, picks="all", skip_by_annotation=("edge", "bad_acq_skip")).resample(120.0)
    data = np.pad(raw.get_data().astype(np.float32), ((0, 0), (0, 480)))
    cues = [each for each in raw.annotations if each["description"] in ("mi", "sub", "word")]
    expected = [
        data[:, (first := round((cue["onset"] + 1) * 120)) : first + 480] * np.float32(1e6) for cue in cues
    ]
    rows = (windows.metadata.subject == "P01") & (windows.metadata.run == run)
    np.testing.assert_array_equal(windows.signal("eeg")[rows], expected)
    assert [windows.metadata.classes[code] for code in windows.metadata.label[rows]] == [
        cue["description"] for cue in cues
    ]


@pytest.mark.skipif(
    not util.find_spec("neuralbench"), reason="neuralbench, which needs Python 3.12, is not installed"
)
def test_windows_labels_and_split_equal_neuralbenchs(folder, windows, monkeypatch):
    import neuralset
    import yaml
    from neuralfetch.studies.dreyer2026proteus import Dreyer2026Proteus
    from neuralset.events.transforms import SklearnSplit

    def configured(path):
        """A `data` section of neuralbench's own configuration, without running its Python tags."""
        text = (Path(util.find_spec("neuralbench").origin).parent / path).read_text()
        return yaml.safe_load(text.split("\nbrain_model")[0])["data"]

    monkeypatch.setattr(Dreyer2026Proteus, "_info", None)  # or it insists on all 112 runs
    task = configured("tasks/eeg/_motor_imagery_stream/config.yaml")
    settings = configured("defaults/eeg/config.yaml")["neuro"] | task["neuro"]
    extractor = neuralset.extractors.EegExtractor(**settings)
    events = SklearnSplit(**task["study"]["split"])(Dreyer2026Proteus(path=folder).run())
    segmenter = neuralset.dataloader.Segmenter(
        start=task["start"],
        duration=task["duration"],
        trigger_query="type == 'Stimulus'",
        extractors={"neuro": extractor},
    )
    dataset = segmenter.apply(events)
    dataset.prepare()
    np.testing.assert_array_equal(windows.signal("eeg"), dataset.load_all().data["neuro"].numpy())
    cues = events[events.type == "Stimulus"]
    assert windows.metadata.label.tolist() == cues.code.tolist()
    assert windows.metadata.split.tolist() == cues.split.replace("val", "validation").tolist()


def test_a_cued_run_of_another_task_is_refused(folder, tmp_path):
    shutil.copytree(folder / "download" / "nm000290" / "sub-P02", tmp_path / "sub-P02")
    for path in list(tmp_path.rglob("*task-*")):
        path.rename(path.with_name(path.name.replace("Acquisition", "Practice")))
    with pytest.raises(bench.InputError, match=r"Practice.* has cues, but its task is none of"):
        bench.load(f"proteus:{tmp_path}")


@pytest.mark.parametrize("step", [{"band": "8,30"}, {"reference": "average"}, {"start": 0.5}, {"rate": 100}])
def test_packaging_refuses_a_step_that_the_server_would_not_apply(step, folder, tmp_path):
    with pytest.raises(bench.InputError, match=f"would not apply .*--{next(iter(step))}"):
        bench.package("spectral", f"proteus:{folder}", subjects="P02,P03", out=tmp_path / "a.zip", **step)


def test_a_packaged_decoder_gives_one_raw_file_the_organisers_filters(folder, tmp_path):
    windows = bench.load(f"proteus:{folder}", subjects="P02,P03")
    made = bench.package("spectral", windows, out=tmp_path / "a.zip", jobs=1)
    path = next(folder.rglob("sub-P02_ses-1_task-[AO]*_run-1_eeg.edf"))
    events = path.with_name(path.name.replace("eeg.edf", "events.tsv"))
    (tmp_path / "one.csv").write_text(f"path,events,subject\n{path},{events},x\n")
    model = bench.load_model(made.path)
    answers = bench.predict(made.path, tmp_path / "one.csv", trusted=True)
    np.testing.assert_allclose(answers.probability, model.predict_proba(windows.signal("eeg")[:3]), atol=1e-9)
    with pytest.raises(bench.InputError, match="A live stream cannot be"):
        model.follow(windows.geometry["eeg"].channels, 500)
