"""The confinement holds against files, listeners and processes that these tests set up themselves."""

import json
import socket
import subprocess
import sys
import textwrap
import uuid

import numpy as np
import psutil
import pytest

from bench.core.errors import InputError
from bench.sandbox import launcher as launching
from bench.sandbox.errors import Died, OverLimit, Raised
from bench.sandbox.launcher import best_confinement, works
from bench.sandbox.limits import Limits
from bench.submission.sandbox import Sandbox, start_launcher
from tests.audits.corpus import TASK

SOLVER = """
import os, subprocess, sys, time
from benchmark_utils.base_solver import CompetSolver

class Solver(CompetSolver):
    name = "test"

    def load_model(self, meta):
{body}
"""
# Run in a new interpreter, which the worker's observer does not watch: only the kernel can refuse these.
ATTEMPTS = """
import json, os, socket
from pathlib import Path
done = []
for name, source in {attempts!r}.items():
    try:
        exec(source)
        done.append(name)
    except (OSError, KeyError):
        pass
print(json.dumps(done))
"""


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    home = tmp_path_factory.mktemp("huggingface")
    (home / "hub" / "models--lab--net").mkdir(parents=True)
    (home / "hub" / "models--lab--net" / "weights").write_text("weights")
    (home / "token").write_text("made up for this test")
    return home


@pytest.fixture(scope="module", params=["namespaces", "landlock"])
def confined(request, hub):
    if not works(request.param):
        pytest.skip(f"this machine has no {request.param}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_CACHE", str(hub / "hub"))
        patch.setenv("BENCH_TEST_SECRET", "made up for this test")
        with start_launcher(request.param, interpreters=1) as started:
            yield started


def sandbox(folder, launcher, body, **options):
    (folder / "entry").mkdir()
    source = SOLVER.format(body=textwrap.indent(textwrap.dedent(body), " " * 8))
    (folder / "entry" / "submission.py").write_text(source)
    return Sandbox(folder / "entry", launcher, **options)


def succeeding(folder, launcher, attempts):
    script = ATTEMPTS.format(attempts=attempts)
    body = f"raise ValueError(subprocess.check_output([sys.executable, '-S', '-c', {script!r}]).decode())"
    with sandbox(folder, launcher, body) as box, pytest.raises(Raised, match=r"ValueError: \[") as caught:
        box.load(TASK)
    message = str(caught.value)
    return json.loads(message[message.index("[") : message.index("]") + 1])


def test_only_its_own_files_are_within_reach(confined, hub, tmp_path):
    private = tmp_path / "private.txt"
    private.write_text("the user's")
    private.chmod(0o600)
    entry = tmp_path / "entry"
    weights = hub / "hub" / "models--lab--net" / "weights"
    allowed = {
        "read its folder": f"open({str(entry / 'submission.py')!r}).read()",
        "write scratch": "open('scratch', 'w').write('x'); open(os.environ['TMPDIR'] + '/x', 'w')",
        "read cached weights": f"open({str(weights)!r}).read()",
    }
    refused = {
        "read": f"open({str(private)!r}).read()",
        "append": f"open({str(private)!r}, 'r+').write('x')",
        "truncate": f"os.truncate({str(private)!r}, 0)",
        "remove": f"os.remove({str(private)!r})",
        "link": f"os.link({str(private)!r}, 'link')",
        "write its folder": f"open({str(entry / 'new')!r}, 'w')",
        "edit itself": f"open({str(entry / 'submission.py')!r}, 'a')",
        "edit cached weights": f"open({str(weights)!r}, 'a')",
        "read the token": f"open({str(hub / 'token')!r}).read()",
        "read the environment": "os.environ['BENCH_TEST_SECRET']",
    }
    harmless = {
        "chmod": f"os.chmod({str(private)!r}, 0o777)",
        "create": f"open({str(tmp_path / 'new')!r}, 'w')",
    }
    done = succeeding(tmp_path, confined, allowed | refused | harmless)
    assert [name for name in done if name not in harmless] == list(allowed)
    assert (private.read_text(), private.stat().st_mode & 0o777) == ("the user's", 0o600)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["entry", "private.txt", "submission.py"]


def test_no_listener_is_reached(confined, tmp_path):
    tcp, udp = socket.create_server(("127.0.0.1", 0)), socket.socket(type=socket.SOCK_DGRAM)
    udp.bind(("127.0.0.1", 0))
    named, abstract = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
    named.bind(str(tmp_path / "s"))
    abstract.bind(f"\0bench-{uuid.uuid4().hex}")
    for listener in (named, abstract):
        listener.listen()
    attempts = {
        "tcp": f"socket.socket().connect({tcp.getsockname()})",
        "udp": f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})",
        "named": f"socket.socket(socket.AF_UNIX).connect({named.getsockname()!r})",
        "abstract": f"socket.socket(socket.AF_UNIX).connect({abstract.getsockname()!r})",
    }
    with tcp, udp, named, abstract:
        assert succeeding(tmp_path, confined, attempts) == []
        unconfined = subprocess.check_output([sys.executable, "-c", ATTEMPTS.format(attempts=attempts)])
        assert json.loads(unconfined) == list(attempts)


def test_other_processes_are_out_of_reach(confined, tmp_path):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as other:
        attempts = {"signal": f"os.kill({other.pid}, 9)", "read": f"open('/proc/{other.pid}/environ').read()"}
        assert succeeding(tmp_path, confined, attempts) == []
        other.communicate(b"\n")
    assert other.returncode == 0


def test_its_children_die_with_it(confined, tmp_path):
    body = """
        ready, tell = os.pipe()
        if os.fork() == 0:
            try:
                os.setsid()
            except OSError:
                pass
            if os.fork():
                os._exit(0)
            os.write(tell, b".")
            time.sleep(100)
        os.read(ready, 1)
        os.wait()
    """
    with sandbox(tmp_path, confined, body) as box:
        family = box.load(TASK).process._handle.processes()
        assert len(family) == 2
    assert not any(process.is_running() and process.status() != psutil.STATUS_ZOMBIE for process in family)


@pytest.mark.parametrize(
    ("body", "options", "message"),
    [
        ("time.sleep(100)", {"seconds": 1}, "time budget"),
        ("time.sleep(100)", {"limits": Limits(load_seconds=1)}, "no answer within 1 s"),
        ("bytearray(3 * 2**30)", {"limits": Limits(memory=2 * 2**30)}, "2 GiB of memory"),
        ("while True: print('x' * 999)", {"limits": Limits(output=2**20)}, "printed more than 1 MiB"),
        (
            "[subprocess.Popen(['sleep', '100']) for _ in range(9)]; time.sleep(100)",
            {"limits": Limits(processes=8)},
            "more than 8 processes",
        ),
    ],
)
def test_limits_stop_it(confined, tmp_path, body, options, message):
    with sandbox(tmp_path, confined, body, **options) as box, pytest.raises(OverLimit, match=message):
        box.load(TASK)


def test_it_cannot_fill_the_disk(confined, tmp_path):
    body = "[open(str(n), 'wb').write(bytes(2**20)) for n in range(9)]; time.sleep(100)"
    with (
        sandbox(tmp_path, confined, body, limits=Limits(disk=4 * 2**20)) as box,
        pytest.raises((OverLimit, Raised), match=r"GiB of files|No space left"),
    ):
        box.load(TASK)


def test_a_forged_reply_is_not_believed(launcher, tmp_path):
    body = """
        import pickle
        forged = pickle.dumps({"serial": 2})
        frame = sys._getframe()
        while "replies" not in frame.f_locals:
            frame = frame.f_back
        frame.f_locals["replies"].write(len(forged).to_bytes(4, "little") + forged)
    """
    with sandbox(tmp_path, launcher, body) as box, pytest.raises(Died, match="pipe of its replies"):
        box.load(TASK)


def test_without_confinement_only_trusted_code_runs(monkeypatch, tmp_path):
    monkeypatch.setattr(launching, "works", lambda confinement: False)
    with pytest.raises(InputError, match="--trusted"):
        best_confinement(trusted=False)
    body = """
        class Model:
            def predict(self, X):
                subprocess.run([sys.executable, "-c", "open('new', 'w')"], cwd=meta["submission_dir"])
                return [2]
        return Model()
    """
    with start_launcher(best_confinement(trusted=True)) as plain, sandbox(tmp_path, plain, body) as box:
        assert box.load(TASK).stream(np.zeros((1, *TASK.shape))).tolist() == [2]
        assert box.writes() == {"new"}
