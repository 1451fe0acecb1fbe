"""What a released version wrote, in tests/stored/, must open whole in every later one. Never remake it.

Each folder there is of one release. All of their signals are simulated.
"""

import json
import zipfile
from pathlib import Path

import jsonschema
import pytest
from schemas import FOLDER, FORMATS, schema

import bench

pytestmark = pytest.mark.parametrize(
    "stored", sorted(Path(__file__).with_name("stored").iterdir()), ids=lambda folder: folder.name
)


def stored_json(stored, name):
    if name == "bench":
        with zipfile.ZipFile(stored / "entry.zip") as archive:
            return archive.read("bench.json")
    return (stored / f"{name}.json").read_bytes()


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    return (
        len(whole) == len(part) and all(map(holds, whole, part)) if isinstance(part, list) else whole == part
    )


@pytest.mark.parametrize("name", FORMATS)
def test_stored_json_opens_whole_and_fits_the_published_schema(stored, name):
    published = json.loads((FOLDER / f"{name}.schema.json").read_bytes())
    assert published == schema(name), "run python tests/schemas.py"
    text = stored_json(stored, name)
    jsonschema.validate(json.loads(text), published)
    assert holds(FORMATS[name].model_validate_json(text).model_dump(mode="json"), json.loads(text))


def test_stored_predictions_and_windows_give_the_stored_scores(stored, tmp_path):
    result = FORMATS["result"].model_validate_json(stored_json(stored, "result"))
    expected = {name: model.score for name, model in result.models.items()}
    first = next(iter(result.models.values()))
    repeats = {"shots": list(first.shots) or None, "seeds": len(first.seeds) or None}
    scored = bench.score(stored / "predictions.csv", out=tmp_path / "score")
    rerun = bench.run(
        list(expected), result.protocol, stored / "windows.npz", out=tmp_path / "run", **repeats
    )
    for again in (scored, rerun):
        assert {name: model.score for name, model in again.models.items()} == pytest.approx(expected)
    assert bench.gate(tmp_path / "run/result.json", baseline=stored / "result.json").passed


def test_stored_audits_and_zips_still_pass(stored, tmp_path):
    assert bench.gate(stored / "audit.json", zip=stored / "entry.zip").passed
    assert bench.gate(stored / "leakage.json").passed
    assert bench.audit(stored / "entry.zip", trusted=True, out=tmp_path).passed
