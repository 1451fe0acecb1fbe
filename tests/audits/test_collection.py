"""Profiles, cores, and inputs that must not stop or swell the auditor."""

import threading
import tracemalloc
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import bench
from bench.audits.probes import signals
from bench.audits.profile import COMPETITION, parse_geometry
from bench.audits.result import AuditResult
from bench.audits.running import preparation
from bench.audits.schedule import Cores, SharedValues
from bench.submission.task import Task
from tests.audits.corpus import ANSWER, FAULTY, SOUND, Case, model

pytestmark = pytest.mark.usefixtures("launcher")

SHORT = COMPETITION.model_copy(update={"geometry": "6x120@120", "channels": [], "windows": 600})


def verdicts(folder):
    audit = AuditResult.model_validate_json((folder / "audit.json").read_bytes())
    return [
        (check.id, check.status, check.summary if check.id != "resources" else "") for check in audit.checks
    ]


def test_verdicts_do_not_depend_on_the_number_of_cores(tmp_path):
    cases = {"carries": FAULTY["1% in a class attribute"], "adapts": SOUND["running mean"]}
    files = [case.write(tmp_path / f"{name}.zip") for name, case in cases.items()]
    for jobs in (1, 5):
        bench.audit(files, profile=SHORT, jobs=jobs, out=tmp_path / str(jobs))
    for name in cases:
        assert verdicts(tmp_path / "1" / name) == verdicts(tmp_path / "5" / name)


def test_tasks_share_the_cores_and_each_value():
    cores = Cores(2)
    shared = SharedValues(cores)
    computed = []
    both_running = threading.Barrier(2, timeout=60)

    def slow_value():
        computed.append(both_running.wait())  # it ends only if a task that waits for it gave up its core
        return "value"

    tasks = [cores.start(lambda: shared.get("name", slow_value)) for _ in range(4)]
    cores.start(both_running.wait)
    assert [task.result() for task in tasks] == ["value"] * 4 and len(computed) == 1


def test_odd_files_never_stop_a_folder(tmp_path, monkeypatch):
    (tmp_path / "zips").mkdir()
    odd = {"deep": "a/" * 1100 + "x", "long": "x" * 5000, "clash": "submission.py/x", "trips": "trip"}
    for name, member in odd.items():
        with zipfile.ZipFile(tmp_path / "zips" / f"{name}.zip", "w") as archive:
            archive.writestr("submission.py", "")
            archive.writestr(member, "x")
    (tmp_path / "zips" / "numbers.pkl").write_bytes(b"\x80\x02K\x01.")
    Case().write(tmp_path / "zips" / "sound.zip")
    read_manifest = preparation.read_manifest
    monkeypatch.setattr(
        preparation, "read_manifest", lambda at: 1 / 0 if (at / "trip").exists() else read_manifest(at)
    )

    table = bench.audit(tmp_path / "zips", profile=SHORT, out=tmp_path / "out")
    entries = {entry.name: entry for entry in table.entries}
    assert [name for name, entry in entries.items() if entry.verdict != "fail"] == ["sound"]
    assert [entries[name].failed for name in ("deep", "long", "clash")] == [["package"]] * 3
    assert "is no model" in entries["numbers"].notes[0] and "ZeroDivisionError" in entries["trips"].notes[0]
    assert not bench.gate(tmp_path / "out" / "trips", "rules-only").passed


@pytest.mark.parametrize("geometry", ["256x4000@1000", "512x2@1", "1x1048576@1000"])
def test_probes_of_any_geometry_take_bounded_memory(geometry):
    task = Task.of(parse_geometry(geometry), 2)
    tracemalloc.start()
    try:
        signals.wide(task, 128, np.random.default_rng(0))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 400 * 2**20


def test_another_organiser_states_their_own_task(tmp_path):
    profile = 'geometry = "6x120@100"\nclasses = 3\nwindows = 600\nseconds = 0.001\nreserved_names = ["Ours"]'
    (tmp_path / "cup.toml").write_text(profile)
    entry = replace(Case(), attributes='name = "EEGNet"').write(tmp_path / "entry.zip")
    result = bench.audit(entry, profile=tmp_path / "cup.toml", out=tmp_path / "out")
    assert result.passed and result.settings["profile"]["name"] == "cup"
    assert result.settings["task"]["sfreq"] == 100
    assert "Extrapolated to 600 windows" in result.check("resources").summary


def test_a_model_that_waits_for_a_core_is_not_slow(tmp_path):
    """A pause of 10 ms is what a busy machine gives. By the clock, 600 windows would take 6 s."""
    waits = Case(model("self.n += 1", "time.sleep(0.01 * (200 < self.n < 256))", ANSWER))
    profile = SHORT.model_copy(update={"seconds": 2.0, "windows": 600})
    resources = bench.audit(waits.write(tmp_path / "entry.zip"), profile=profile, out=tmp_path).check(
        "resources"
    )
    assert resources.status == "pass" and resources.evidence["latency_p99_ms"] < 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"geometry": "22x512"}, "CHANNELSxSAMPLES@HZ"),
        ({"geometry": "0x512@128"}, "CHANNELSxSAMPLES@HZ"),
        ({"geometry": "600x512@128"}, "512 channels"),
        ({"classes": 1}, "from 2"),
        ({"jobs": 0}, "1 or more"),
        ({"profile": "nowhere.toml"}, "does not exist"),
        ({"profile": "general"}, "Nothing states its task"),
        ({"geometry": "6x120@120", "data": "simulated:subjects=2"}, "Leave one out"),
    ],
)
def test_unusable_arguments(options, message, tmp_path):
    with pytest.raises(bench.InputError, match=message):
        bench.audit(Case().write(tmp_path / "entry.zip"), out=tmp_path / "out", **options)


@pytest.mark.parametrize(
    ("python", "message"), [("nowhere", "no Python at"), ("true", "does not run as Python")]
)
def test_an_unusable_python_is_refused(python, message, tmp_path, monkeypatch):
    monkeypatch.undo()
    with pytest.raises(bench.InputError, match=message):
        bench.audit(Case().write(tmp_path / "entry.zip"), python=python, trusted=True, out=tmp_path / "out")
