import base64
import csv
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

import bench
from bench.api.study import study
from bench.audits.result import REQUIRED, AuditResult, CheckResult
from bench.audits.standings import Standing, Standings
from bench.report.render.html import write_report

SMALL = "simulated:subjects=4,trials=12,channels=4,optodes=1"
MARKUP, FORMULA = "<script>alert(1)</script>[b]$\\x$", '=HYPERLINK("x")'


class Report(HTMLParser):
    def __init__(self, folder):
        super().__init__()
        self.tags, self.addresses, self.downloads, self.words = set(), [], {}, []
        self.feed((folder / "report.html").read_text(encoding="utf-8"))
        self.text = " ".join(" ".join(self.words).split())

    def handle_starttag(self, tag, attributes):
        named = dict(attributes)
        self.tags.add(tag)
        self.addresses += [named[key] for key in ("href", "src") if key in named]
        if "download" in named:
            self.downloads[named["download"]] = base64.b64decode(named["href"].partition(",")[2])

    def handle_data(self, data):
        self.words.append(data)


def inert(folder):
    """The page, once it and its exports are seen to run nothing and to need no other file."""
    report = Report(folder)
    assert not report.tags & {"script", "link", "iframe", "object"}
    assert all(address.startswith(("data:", "#", "./")) for address in report.addresses)
    assert report.downloads == {path.name: path.read_bytes() for path in (folder / "exports").iterdir()}
    for name, content in report.downloads.items():
        if name.endswith(".svg"):
            assert not any("script" in node.tag for node in ElementTree.fromstring(content).iter())
        elif name.endswith(".csv"):
            assert not any(
                cell.startswith("=") for row in csv.reader(content.decode().splitlines()) for cell in row
            )
        elif name.endswith(".pdf"):
            assert content.startswith(b"%PDF-")
        else:
            assert b"<script" not in content
    return report


@pytest.fixture(scope="module")
def awkward():
    random, label = np.random.default_rng(0), np.tile([0, 1], 24)
    x = 10 * random.standard_normal((48, 4, 240)) * (1 + label[:, None, None] * np.eye(4)[0][:, None])
    subject = np.repeat([MARKUP, FORMULA, "a|b"], 16)
    names = ["C3", "C4", "Cz", "Pz"]
    return bench.from_arrays(
        X=x, y=np.array([MARKUP, FORMULA])[label], subject=subject, sfreq=120, ch_names=names
    )


def test_a_run_page_has_each_part_and_calls_simulated_data_simulated(tmp_path):
    settings = {"cnn.epochs": 2, "csp.align": True}
    result = bench.run("csp,cnn", data=SMALL, set=settings, out=tmp_path, jobs=1)
    report = inert(tmp_path)
    best = max(model.score for model in result.models.values())
    assert report.text.index(f"{best:.3f}") < report.text.index("Calibration")
    for phrase in (
        "chance 0.50",
        "csp, shuffled",
        "csp, reversed-blocks",
        "4 folds",
        "cnn trained for 2 epochs",
    ):
        assert phrase in report.text
    kinds = {name.partition("-")[0].partition(".")[0] for name in report.downloads}
    assert kinds >= {"scores", "subjects", "confusion", "recall", "calibration", "curves", "time", "orders"}
    texts = {name: text for name, text in report.downloads.items() if not name.endswith(".pdf")}
    assert {name.replace(".svg", ".pdf") for name in texts} <= report.downloads.keys()
    assert all(b"imulated" in text for name, text in texts.items() if name != "time.svg")
    rows = {
        row["Decoder"]: row for row in csv.DictReader(report.downloads["scores.csv"].decode().splitlines())
    }
    assert float(rows["cnn"]["95% low"]) == pytest.approx(result.models["cnn"].ci95[0], abs=5e-4)


def test_a_streamed_a_failed_and_a_within_subject_run_say_so(tmp_path):
    result = bench.run("csp", "within-subject", SMALL, out=tmp_path, jobs=1)
    result.models["csp"].streamed, result.failed = True, {"mine": "failed in fold 1: <b>"}
    write_report(result, tmp_path)
    text = inert(tmp_path).text
    for phrase in ("csp (streamed)", "no score for mine", "fold 1: <b>", "do not hold for new people"):
        assert phrase in text


def test_methods_name_the_metric_of_a_grid_and_the_units_of_one_person(tmp_path):
    flags = {"protocol": "within-subject", "subjects": "S01", "metric": "auc", "jobs": 1}
    made = study(data=SMALL, model="csp,chance", grid={"csp.filters": [2, 4]}, out=tmp_path / "a", **flags)
    run = tmp_path / "a" / made.runs[0].folder
    bench.compare(run, out=tmp_path / "b")
    for folder in (run, tmp_path / "a"):
        assert (
            "selected by AUC, without the test windows: filters of csp among 2 and 4" in Report(folder).text
        )
    assert "that person's runs or blocks" in Report(tmp_path / "a").text
    assert "Standard errors were widened" in Report(tmp_path / "b").text


def test_a_guesser_is_not_said_to_beat_chance(tmp_path):
    bench.run("chance", data=SMALL, out=tmp_path, jobs=1)
    assert "not shown to be above chance" in Report(tmp_path).text


def test_a_new_report_removes_the_old_ones_exports_and_nothing_else(tmp_path):
    bench.run("csp,mdm", data=SMALL, out=tmp_path, jobs=1)
    (tmp_path / "exports" / "mine.svg").write_text("kept")
    bench.run("csp", data=SMALL, out=tmp_path, jobs=1)
    assert {path.name for path in (tmp_path / "exports").iterdir()} == {
        "mine.svg",
        *Report(tmp_path).downloads,
    }


def test_names_stay_text_on_every_page(awkward, tmp_path):
    run = bench.run({MARKUP: "csp", FORMULA: "mdm"}, data=awkward, out=tmp_path / "run", jobs=1)
    bench.compare(run, out=tmp_path / "compare")
    scored = bench.score(tmp_path / "run" / "predictions.csv", out=tmp_path / "score")
    assert scored.models[FORMULA].subjects == run.models[FORMULA].subjects
    bench.explain("mdm", awkward, out=tmp_path / "explain", jobs=1)
    study("spectral-entry", awkward, model="csp", out=tmp_path / "study", jobs=1)
    for command in ("run", "compare", "score", "explain", "study"):
        text = inert(tmp_path / command).text
        assert MARKUP in text
        assert FORMULA in text


@pytest.mark.parametrize(
    ("status", "verdict"),
    [("pass", "Passed."), ("warn", "Passed, with"), ("fail", "Failed: "), ("skip", "Failed: ")],
)
@pytest.mark.parametrize("kind", ["submission", "leakage"])
def test_an_audit_page_leads_with_its_verdict(kind, status, verdict, tmp_path):
    first, *others = REQUIRED[kind]
    said = {"summary": FORMULA, "advice": MARKUP, "reproducer": MARKUP, "evidence": {"traceback": MARKUP}}
    checks = [CheckResult(id=first, status=status, **said)]
    checks += [CheckResult(id=name, status="pass", summary="Fine.") for name in others]
    write_report(AuditResult.of(kind, checks, seed=0, name=MARKUP), tmp_path)
    text = inert(tmp_path).text
    assert text.index(verdict) < text.index("Fine.")
    assert f"traceback: {MARKUP}" in text


def test_standings_link_to_each_audit(tmp_path):
    entries = [
        Standing(
            name="a",
            zip_sha256="1",
            verdict="pass",
            failed=[],
            score=0.7,
            ci95=(0.6, 0.8),
            rank=1,
            rank_ci95=(1, 1),
        ),
        Standing(name="b c", zip_sha256="2", verdict="fail", failed=["contract"], near_identical=["a"]),
    ]
    data = bench.load(SMALL).description.model_dump()
    write_report(Standings(format=1, passed=False, seed=0, data=data, entries=entries), tmp_path)
    report = inert(tmp_path)
    assert "1 of 2 submissions passed the audit; a ranks first on simulated data." in report.text
    assert "./b%20c/report.html" in report.addresses


def test_pages_and_the_regression_gate_import_no_heavy_library():
    code = (
        "import sys, bench.report.pages.run, bench.report.pages.audit, bench.audits.regression;"
        "print({'pandas', 'matplotlib', 'sklearn', 'scipy.stats', 'torch', 'mne'} & sys.modules.keys())"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
