import hashlib
import json
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from recording_files import make_raw, save

import bench
from bench.data.sources.datasets import download, proteus
from bench.data.sources.datasets.download import downloaded


@pytest.fixture
def host(tmp_path, monkeypatch):
    """A loopback server of `host.files`, which breaks off in the middle of those in `host.broken`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            if server.refusals.get(self.path):
                status, retry_after = server.refusals[self.path].pop(0)
                self.send_response(status)
                if retry_after:
                    self.send_header("Retry-After", retry_after)
                return self.end_headers()
            if self.path not in server.files:
                return self.send_error(404)
            content = server.files[self.path]
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content[: len(content) // 2] if self.path in server.broken else content)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.files, server.broken, server.asked = {}, set(), []
    server.refusals = {}  # by path, the status and the Retry-After of its next answers
    server.waits = []
    monkeypatch.setattr(download, "sleep", server.waits.append)
    server.url = f"http://127.0.0.1:{server.server_port}"
    for name, value in {
        "BENCH_EEGMAT_URL": server.url,
        "BENCH_PROTEUS_URL": server.url,
        "no_proxy": "127.0.0.1",
    }.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path / "cache"))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def eegmat_host(host, tmp_path):
    for number, name in enumerate(["Subject00_1.edf", "Subject00_2.edf"]):
        host.files[f"/{name}"] = save(make_raw(number, seconds=8, events=()), tmp_path / name).read_bytes()
    sums = [f"{hashlib.sha256(content).hexdigest()} {path[1:]}\n" for path, content in host.files.items()]
    host.files["/SHA256SUMS.txt"] = "".join([*sums, f"{'0' * 64} README.txt\n"]).encode()
    return host


def test_eegmat_downloads_once(eegmat_host, capsys):
    assert bench.load("eegmat").description.classes == {"rest": 2, "arithmetic": 2}
    assert "Downloading 2 files" in capsys.readouterr().err
    eegmat_host.asked.clear()
    assert len(bench.load("eegmat", window=2)) == 8
    assert eegmat_host.asked == []


def test_an_interrupted_download_leaves_nothing_that_looks_whole_and_resumes(eegmat_host, tmp_path):
    eegmat_host.broken.add("/Subject00_2.edf")
    with pytest.raises(bench.InputError, match=r"Cannot download eegmat.*again to resume"):
        bench.load("eegmat")
    downloads = tmp_path / "cache" / "downloads"
    assert [path.name for path in downloads.rglob("*.edf")] == ["Subject00_1.edf"]
    assert not (downloads / "eegmat").exists()
    eegmat_host.broken.clear()
    eegmat_host.asked.clear()
    assert len(bench.load("eegmat")) == 4
    assert eegmat_host.asked == ["/SHA256SUMS.txt", "/Subject00_2.edf"]


def test_a_damaged_download_is_fetched_again_and_no_other(eegmat_host, tmp_path):
    sound = bench.load("eegmat").description.sha256
    with (tmp_path / "cache/downloads/eegmat/Subject00_2.edf").open("r+b") as file:
        file.seek(-500, 2)
        file.write(bytes(500))
    eegmat_host.asked.clear()
    assert bench.load("eegmat").description.sha256 == sound
    assert eegmat_host.asked == ["/SHA256SUMS.txt", "/Subject00_2.edf"]


def test_clearing_downloads_spares_a_dataset_that_holds_a_users_file(eegmat_host, tmp_path):
    bench.load("eegmat")
    notes = tmp_path / "cache/downloads/eegmat/notes.txt"
    notes.write_text("mine")
    bench.cache(clear=True, downloads=True)
    assert notes.exists()
    notes.unlink()
    bench.cache(clear=True, downloads=True)
    assert not notes.parent.exists()


def test_a_wrong_checksum_is_refused(eegmat_host, tmp_path):
    eegmat_host.files["/Subject00_1.edf"] = eegmat_host.files["/Subject00_2.edf"]
    with pytest.raises(bench.InputError, match=r"Subject00_1.edf does not match its published checksum"):
        bench.load("eegmat")
    assert not list((tmp_path / "cache").rglob("*.edf"))


def test_a_busy_server_is_given_ever_more_time_or_what_it_asks_for(eegmat_host):
    eegmat_host.refusals = {
        "/SHA256SUMS.txt": [(503, ""), (503, ""), (502, "soon")],
        "/Subject00_1.edf": [(429, "17"), (503, formatdate(time.time() + 200, usegmt=True))],
    }
    assert len(bench.load("eegmat")) == 4
    assert eegmat_host.waits[:4] == [1, 2, 4, 17]
    assert 100 < eegmat_host.waits[4] <= 200


@pytest.mark.parametrize(("refusal", "message"), [((404, ""), "404"), ((429, "7200"), "wait 120 minutes")])
def test_a_refusal_that_waiting_cannot_mend_ends_the_download_at_once(eegmat_host, refusal, message):
    eegmat_host.refusals = {"/Subject00_1.edf": [refusal]}
    with pytest.raises(bench.InputError, match=message):
        bench.load("eegmat")
    assert eegmat_host.waits == []


def serve_nemar(host, files):
    """NEMAR's index and manifest: signals carry a SHA-256, and text files their Git hash."""
    entries = []
    for path, content in files.items():
        host.files[f"/nm000290/v1.0.0/{path}"] = content
        git = hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
        algorithm, checksum = (
            ("sha256", hashlib.sha256(content).hexdigest()) if path.endswith(".edf") else ("git", git)
        )
        url = f"{host.url}/nm000290/v1.0.0/{path}"
        entries.append(
            {
                "path": path,
                "size": len(content),
                "url": url,
                "checksum_algorithm": algorithm,
                "checksum": checksum,
            }
        )
    versions = [
        {"version": version, "manifest_url": f"/nm000290/{version}/manifest.json"}
        for version in ("v1.1.0", "v1.0.0")
    ]
    host.files["/nm000290/"] = json.dumps(
        {"dataset_id": "nm000290", "latest": "v1.1.0", "versions": versions}
    ).encode()
    host.files["/nm000290/v1.0.0/manifest.json"] = json.dumps(entries).encode()


def test_proteus_downloads_its_pinned_version_without_the_baselines(host, tmp_path):
    signal = save(make_raw(seconds=36, rate=250.0, events=()), tmp_path / "run.edf").read_bytes()
    stem = "sub-P01/ses-1/eeg/sub-P01_ses-1_task-"
    events = b"onset\tduration\ttrial_type\n2\t8\tmi\n14\t8\tword\n"
    run = {f"{stem}AcquisitionBH_run-1_eeg.edf": signal, f"{stem}AcquisitionBH_run-1_events.tsv": events}
    serve_nemar(host, run | {f"{stem}BaselineOE_run-0_eeg.edf": signal})
    assert bench.load("proteus").description.classes == {"mi": 1, "word": 1}
    assert not any("Baseline" in path for path in host.asked)


def test_a_listed_path_cannot_leave_the_dataset(host, tmp_path):
    serve_nemar(host, {"sub-P01/../../escaped.tsv": b"text"})
    with pytest.raises(bench.InputError, match="outside the dataset"):
        downloaded("proteus", proteus._listing)
    assert not list(tmp_path.rglob("escaped.tsv"))
