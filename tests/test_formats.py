"""What a released version wrote, in tests/stored/, must open whole in every later one. Never remake it."""

import json
import zipfile
from pathlib import Path

import jsonschema
import pytest
from schemas import FOLDER, FORMATS, schema

import bench

STORED = Path(__file__).parent / "stored" / "1"


def stored_json(name):
    if name == "bench":
        with zipfile.ZipFile(STORED / "entry.zip") as archive:
            return archive.read("bench.json")
    return (STORED / f"{name}.json").read_bytes()


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    return (
        len(whole) == len(part) and all(map(holds, whole, part)) if isinstance(part, list) else whole == part
    )


@pytest.mark.parametrize("name", FORMATS)
def test_stored_json_opens_whole_and_fits_the_published_schema(name):
    published = json.loads((FOLDER / f"{name}.schema.json").read_bytes())
    assert published == schema(name), "run python tests/schemas.py"
    stored = json.loads(stored_json(name))
    jsonschema.validate(stored, published)
    assert holds(FORMATS[name].model_validate_json(stored_json(name)).model_dump(mode="json"), stored)


def test_stored_predictions_and_windows_give_the_stored_scores(tmp_path):
    expected = {name: model["score"] for name, model in json.loads(stored_json("result"))["models"].items()}
    scored = bench.score(STORED / "predictions.csv", out=tmp_path / "score")
    rerun = bench.run(list(expected), "loso", STORED / "windows.npz", out=tmp_path / "run")
    for result in (scored, rerun):
        assert {name: model.score for name, model in result.models.items()} == pytest.approx(expected)
    assert bench.gate(tmp_path / "run/result.json", baseline=STORED / "result.json").passed


def test_stored_audits_and_zips_still_pass(tmp_path):
    assert bench.gate(STORED / "audit.json", zip=STORED / "entry.zip").passed
    assert bench.gate(STORED / "leakage.json").passed
    assert bench.audit(STORED / "entry.zip", trusted=True, out=tmp_path).passed
