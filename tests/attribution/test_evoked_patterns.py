"""Simulated responses to flashes lie under Oz, and the P300 under Pz, at about 380 ms."""

import pytest

import bench
from bench.api import explain as module

VISUAL = {"Oz", "O1", "O2", "POz"}


@pytest.fixture
def patterns(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "write_result", lambda *_: None)  # scalp maps take longer than the rest
    monkeypatch.setattr("bench.attribution.embedding.ITERATIONS", 251)

    def explain(model, settings):
        data = f"simulated:subjects=3,sessions=1,channels=11,effect=4,shift=0.3,{settings}"
        return bench.explain(model, data, protocol="organiser", out=tmp_path, jobs=1).patterns

    return explain


def peak(pattern):
    return max(pattern.values, key=lambda channel: abs(pattern.values[channel]))


def test_erp_lda_shows_the_p300_where_and_when_it_is(patterns):
    found = patterns("erp-lda", "paradigm=erp,trials=120")
    assert {pattern.kind for pattern in found} == {"amplitude"}
    most_positive = max(found, key=lambda pattern: max(pattern.values.values()))
    assert peak(most_positive) == "Pz"
    assert 300 < int(most_positive.name.split()[1]) < 460


def test_xdawn_shows_the_targets_source(patterns):
    found = {pattern.name: peak(pattern) for pattern in patterns("xdawn", "paradigm=erp,trials=120")}
    assert len(found) == 8
    assert "Pz" in (found["Target, filter 1"], found["Target, filter 2"])


def test_trca_shows_the_visual_cortex_for_each_class(patterns):
    found = patterns("trca", "paradigm=cvep,classes=3,trials=12")
    assert len(found) == 3
    assert {peak(pattern) for pattern in found} <= VISUAL


@pytest.mark.filterwarnings("error::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("model", ["cca", "adaptive"])
def test_decoders_without_fixed_filters_are_explained_without_patterns(patterns, model):
    assert patterns(model, "paradigm=ssvep,classes=3,trials=12,seconds=1") == []
