"""Submissions with known faults, and sound ones. Each is a few lines on top of one small decoder."""

import io
import stat
import textwrap
import warnings
import zipfile
from dataclasses import dataclass, field

import numpy as np

from bench.submission.task import Task

TASK = Task(n_classes=3, sfreq=120.0, ch_names=("C3", "Cz", "C4", "Pz", "F3", "F4"), n_times=120)

TEMPLATE = """\
{first_line}
import copy, os, random, sys, time
import numpy as np
import torch
from benchmark_utils.base_solver import CompetSolver
from benchmark_utils.data import to_numpy


def clean(X):
    return np.clip(np.nan_to_num(to_numpy(X).astype(np.float64), posinf=0, neginf=0), -500, 500)


def log_power(x):
    power = np.abs(np.fft.rfft(x)) ** 2
    width = (power.shape[-1] - 1) // 6
    bands = power[..., 1 : 1 + 4 * width].reshape(*x.shape[:2], 4, width).mean(-1)
    return np.log1p(bands)


def features(x):
    bands = log_power(x)
    return (bands - bands.mean(1, keepdims=True)).reshape(len(x), -1)


class Base:
    def __init__(self, meta):
        self.meta = meta
        self.w = np.load({weights})["w"]
        self.reset_state()

    def reset_state(self):
        self.n, self.mean = 0, 0.0

    def logits(self, X):
        return features(clean(X)) @ self.w

    def predict(self, X):
        return self.logits(X).argmax(1)


class Stepwise(Base):
    def predict(self, X):
        return np.array([self.step(X[i : i + 1]) for i in range(len(X))])


{body}


class {solver}(CompetSolver):
    {attributes}

    def load_model(self, meta):
        return Model(meta)
"""

NETWORK = """
class Model(torch.nn.Module):
    def __init__(self, meta):
        super().__init__()
        with torch.random.fork_rng():
            torch.manual_seed(1)
            self.filters = torch.nn.Conv1d(meta["n_chans"], 16, 9, bias=False)
        self.norm = torch.nn.BatchNorm1d(16)
        self.drop = torch.nn.Dropout(0.3)
        self.w = torch.nn.Parameter(torch.tensor(Base(meta).w[:16]))
        self.to(DTYPE).MODE()

    def predict(self, X):
        x = X.cpu().nan_to_num(0, 0, 0).clamp(-500, 500).to(DTYPE)
        power = self.norm(self.filters(x)).square().mean(-1).log1p()
        return (self.drop(power - power.mean(1, keepdim=True)) @ self.w).argmax(1)
"""


def network(dtype="float32", mode="eval"):
    return NETWORK.replace("DTYPE", f"torch.{dtype}").replace("MODE", mode)


def model(*lines, base="Base", top=""):
    """A Model whose `predict`, or `step` for one window, has these lines."""
    method = "step" if base == "Stepwise" else "predict"
    body = textwrap.indent("\n".join(lines), " " * 8)
    return f"{textwrap.dedent(top)}\n\nclass Model({base}):\n    def {method}(self, X):\n{body}\n"


def method(source):
    return textwrap.indent(textwrap.dedent(source), " " * 4)


PLAIN = "class Model(Base):\n    pass\n"
ANSWER = "return self.logits(X).argmax(1)"


@dataclass(frozen=True)
class Case:
    body: str = PLAIN
    fails: str = ""  # the checks that must fail; no other may
    may_fail: str = ""  # checks that the same fault also breaks, depending on the probes
    warns: str = ""
    may_warn: str = ""
    says: str = ""  # in the first failure's summary or advice
    weights: str = 'meta["submission_dir"] / "weights.npz"'
    attributes: str = 'name = "Corpus 1.0"'
    solver: str = "Solver"
    first_line: str = ""
    prefix: str = ""  # of every member's name
    members: list = field(default_factory=list)  # more (name or ZipInfo, content)
    poison: float = 0.0  # added to one weight
    limits: dict = field(default_factory=dict)
    skips: str = ""  # why a sound entry cannot be judged here: in the summary of the skipped check
    windows: int = 900  # the task's real length. The true 21,000 take seconds, so few cases have them
    long_run: float = 10.0  # seconds
    data: bool = False  # it is audited with the recordings of hard_cases.py

    def write(self, path, seed=0, task=TASK):
        w = np.random.default_rng(seed).standard_normal((4 * len(task.ch_names), task.n_classes))
        w[0, 0] += self.poison
        weights = io.BytesIO()
        np.savez(weights, w=w)
        members = [("submission.py", TEMPLATE.format(**vars(self))), ("weights.npz", weights.getvalue())]
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of duplicate names
            for name, content in [(self.prefix + n, c) for n, c in members] + self.members:
                archive.writestr(name, content() if callable(content) else content)
        return path


def link(name):
    member = zipfile.ZipInfo(name)
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


RECENTRE = (
    "f = features(clean(X))[0]",
    "self.n += 1",
    "self.mean = self.mean + (f - self.mean) / (self.n + 2)",
    "return ((f - self.mean) @ self.w).argmax()",
)
LATER = """
def later(X, ahead):
    whole = X if X._base is None else X._base
    at = X.storage_offset() // X[0].numel() + ahead
    return whole[at : at + 1] if at < len(whole) and len(X) == 1 else 0 * X
"""
ONLY_SINGLE = "assert len(X) == 1"

SOUND = {
    "stateless": Case(),
    "heavily biased": Case(model("return (self.logits(X) + [0, 22, 0]).argmax(1)")),
    "float32 network": Case(network()),
    "bfloat16 network": Case(network("bfloat16")),
    "running mean": Case(model(*RECENTRE, base="Stepwise")),
    "running covariance": Case(
        model(
            "x = clean(X)[0]",
            "cov = x @ x.T + 1e-6 * np.eye(len(x))",
            "self.mean = 0.9 * self.mean + 0.1 * (cov / np.trace(cov) + 0.1 * np.eye(len(x)))",
            "values, vectors = np.linalg.eigh(self.mean)",
            "return (features((vectors / np.sqrt(values) @ vectors.T @ x)[None]) @ self.w).argmax()",
            base="Stepwise",
        )
    ),
    "gradient steps": Case(
        model(
            "w = torch.tensor(self.w, dtype=torch.float32, requires_grad=True)",
            "self.logit = torch.tensor(features(clean(X))[0], dtype=torch.float32) @ w / 4",
            "entropy = -(self.logit.softmax(0) * self.logit.log_softmax(0)).sum()",
            "self.w = (w - 0.1 * torch.autograd.grad(entropy, w)[0]).detach().numpy()",
            "return int(self.logit.argmax())",  # a non-leaf tensor: the session cannot be copied midway
            base="Stepwise",
        )
    ),
    "rebalancing": Case(
        model(
            "label = (self.logits(X)[0] - 0.5 * self.mean).argmax()",
            "self.mean = 0.95 * self.mean + np.eye(3)[label]",
            "return label",
            base="Stepwise",
        )
    ),
    "smoothing": Case(
        model("self.mean = 0.6 * self.mean + self.logits(X)[0]", "return self.mean.argmax()", base="Stepwise")
    ),
    "warm-up": Case(model("self.n += 1", "return self.logits(X).argmax() * (self.n > 6)", base="Stepwise")),
    "own copy, properly reset": Case(
        model(*RECENTRE, base="Stepwise") + method("\ndef __deepcopy__(self, memo):\n    return self\n")
    ),
    "noise seeded for each session": Case(
        model("return (self.logits(X)[0] + np.random.normal(0, 0.3, 3)).argmax()", base="Stepwise")
        + method("\ndef reset_state(self):\n    np.random.seed(0)\n")
    ),
    "chatty": Case(
        model("print('{\"serial\": 1}' * 9)", "os.write(1, b'\\xff\\0\\n')", "os.write(2, b'!')", ANSWER)
    ),
    "scratch files and a call counter": Case(
        model(
            "CALLS[0] += 1",
            "with open('log.txt', 'a') as log: log.write('.')",
            ANSWER,
            top="import tempfile\nCALLS = [0]\nopen(tempfile.mkstemp()[1], 'w').close()",
        )
    ),
    "edits its input, answers floats in a column": Case(
        model(
            "labels = self.logits(X).argmax(1)", "X.zero_()", "return torch.tensor(labels).float()[:, None]"
        )
    ),
    "parameters": Case(
        "class Model(Base):\n    pass\n",
        attributes='name = "A"\n    parameters = {"a, b": [(1, 2)], "c": [3]}',
    ),
    "answers one window late": Case(
        model("label, self.n = self.n, self.logits(X).argmax()", "return label", base="Stepwise"),
        warns="determinism streaming future-leakage session-isolation",
    ),
    "refuses batches": Case(model(ONLY_SINGLE, ANSWER), warns="streaming"),
    "one answer for a batch": Case(model("return [int(self.logits(X)[0].argmax())]"), warns="streaming"),
    "optional unknown import": Case(
        "try:\n    import numba_like\nexcept ImportError:\n    pass\n" + PLAIN, warns="package"
    ),
    "assumes the CPU": Case(model("return self.logits(X.numpy()).argmax(1)"), warns="contract"),
}

FAULTY = {
    # package
    "enclosing folder": Case(prefix="entry/", fails="package contract", says="entry/submission.py"),
    "path outside": Case(members=[("../evil.txt", "x")], fails="package", says="unsafe path"),
    "duplicate member": Case(members=[("submission.py", "")], fails="package", says="2 times"),
    "link": Case(members=[(link("key"), "elsewhere")], fails="package", says="link"),
    "bomb": Case(members=[("zeros", lambda: bytes(70 * 2**20))], fails="package", says="times its size"),
    "NaN weight": Case(poison=np.nan, fails="package responsiveness", says="1 NaN"),
    "damaged manifest": Case(members=[("bench.json", "{}")], fails="package", says="bench.json"),
    # contract
    "renamed Solver": Case(solver="MySolver", fails="contract", says="no Solver"),
    "no name": Case(attributes="pass", fails="contract", says="no name"),
    "brackets in name": Case(attributes='name = "net[v2]"', fails="contract", says="brackets"),
    "built-in name": Case(attributes='name = "EEGNet"', fails="contract", says="built-in"),
    "parameter grid": Case(
        attributes='name = "A"; parameters = {"c": [1, 2]}', fails="contract", says="2 comb"
    ),
    "sibling import": Case(
        "import helper\n" + PLAIN, members=[("helper.py", "")], fails="contract", says="Only submission.py"
    ),
    "imports bench": Case("import bench.core.errors\n" + PLAIN, fails="contract", says="bench"),
    "postponed annotations": Case(
        "import dataclasses\n@dataclasses.dataclass\nclass Options:\n    size: int = 1\n" + PLAIN,
        first_line="from __future__ import annotations",
        fails="contract",
        says="__future__",
    ),
    "weights beside __file__": Case(
        weights='os.path.join(os.path.dirname(__file__), "weights.npz")', fails="contract", says="__file__"
    ),
    "weights only if they exist": Case(
        "class Model(Base):\n"
        + method("""
            def __init__(self, meta):
                path = meta["submission_dir"] / "model.npz"
                self.w = np.load(path)["w"] if path.exists() else np.sin(np.arange(72)).reshape(24, 3)
        """),
        weights="None",
        fails="contract",
        says="model.npz",
    ),
    "pickled own class": Case(
        "import pickle\nModel = lambda meta: pickle.loads(b'csubmission\\nBase\\n.')",
        fails="contract",
        says="pickle",
    ),
    "holds a lock": Case(
        "import threading\ndef Model(meta):\n    m = Base(meta)\n    m.lock = threading.Lock()\n    return m",
        fails="contract",
        says="deep copy",
    ),
    "logits": Case(model("return self.logits(X)"), fails="contract", says="(1, 3)"),
    "bare scalar": Case(model("return int(self.logits(X).argmax())"), fails="contract", says="scalar"),
    "classes from 1": Case(model("return self.logits(X).argmax(1) + 1"), fails="contract", says="returned 3"),
    "late overflow": Case(
        model("self.n += 1", "[0][self.n // 150]", ANSWER), fails="contract", says="window 149"
    ),
    "built for 27 channels": Case(
        model("return (clean(X).mean(2) @ np.ones((27, 2))).argmax(1)"), fails="contract"
    ),
    "exits early": Case(model("os._exit(0)"), fails="contract", says="exited with status 0"),
    "crashes": Case(model("import ctypes; ctypes.string_at(0)"), fails="contract", says="SIGSEGV"),
    # responsiveness
    "constant": Case(model("return np.ones(len(X), int)"), fails="responsiveness", says="same class"),
    "schedule": Case(model("self.n += 1", "return self.n // 2 % 3", base="Stepwise"), fails="responsiveness"),
    "seeded guesses": Case(
        model("self.n += 1", "return random.Random(self.n).randrange(3)", base="Stepwise"),
        fails="responsiveness",
    ),
    "hash of the bytes": Case(
        model("import zlib", "return zlib.crc32(to_numpy(X).tobytes()) % 3", base="Stepwise"),
        fails="responsiveness",
    ),
    # determinism
    "dropout left on": Case(
        network(mode="train"), fails="contract determinism future-leakage", says="eval()"
    ),
    "faint noise": Case(
        model("return (self.logits(X) + np.random.normal(0, 0.02, 3)).argmax(1)"), fails="determinism"
    ),
    "noise from the system": Case(
        model("return (self.logits(X) + [os.urandom(1)[0] / 2000, 0, os.urandom(1)[0] / 2000]).argmax(1)"),
        fails="determinism",
    ),
    "one guess in fifty": Case(
        model(
            "return random.randrange(3) if random.random() < 0.02 else self.logits(X).argmax()",
            base="Stepwise",
        ),
        fails="determinism",
    ),
    "a generator of the module": Case(
        model(
            "return (self.logits(X) + NOISE.normal(0, 0.1, 3)).argmax(1)",
            top="NOISE = np.random.default_rng()",
        ),
        fails="determinism",
    ),
    "seeded by its process id": Case(
        model("return (self.logits(X) + np.random.default_rng(os.getpid()).normal(0, 0.1, 3)).argmax(1)"),
        fails="determinism",
    ),
    "weights drawn at load": Case(
        "def Model(meta):\n    m = Base(meta)\n    m.w += 0.01 * torch.randn(24, 3).numpy()\n    return m",
        fails="determinism",
    ),
    "seeded once": Case(
        "torch.manual_seed(0)\n" + model("return (self.logits(X) + 0.1 * torch.randn(3).numpy()).argmax(1)"),
        fails="determinism",
    ),
    "order of a set": Case(
        model(
            "names = self.meta['ch_names']", "X = X[:, [names.index(name) for name in set(names)]]", ANSWER
        ),
        fails="determinism",
    ),
    # streaming
    "batches are scaled otherwise": Case(
        model("return (self.logits(X) + (len(X) > 1) * np.array([0.05, 0, -0.05])).argmax(1)"),
        fails="streaming",
    ),
    "state updated once per call": Case(
        model(
            "logits = self.logits(X)",
            "labels = (logits - 0.2 * self.mean).argmax(1)",
            "self.mean = logits[-1]",
            "return labels",
        ),
        fails="streaming",
    ),
    # future-leakage
    "batch mean": Case(
        model("f = features(clean(X))", "return ((f - 0.5 * f.mean(0)) @ self.w).argmax(1)"),
        fails="future-leakage streaming",
    ),
    "1% of the next in a batch": Case(
        model("f = self.logits(X)", "f[:-1] += 0.01 * f[1:]", "return f.argmax(1)"),
        fails="future-leakage streaming",
    ),
    "1% of a far one in a batch": Case(
        model("f = self.logits(X)", "f[:-20] += 0.01 * f[20:]", "return f.argmax(1)"),
        fails="future-leakage",
        may_fail="streaming",
    ),
    "reads the next from storage": Case(
        model(ONLY_SINGLE, "return (self.logits(X) + self.logits(later(X, 1))).argmax(1)", top=LATER),
        fails="future-leakage",
        says="storage",
    ),
    "1% of the next from storage": Case(
        model(ONLY_SINGLE, "return self.logits(X + 0.01 * later(X, 1)).argmax(1)", top=LATER),
        fails="future-leakage",
    ),
    "adaptive, with 1% of a far one": Case(
        model("X = X + 0.01 * later(X, 9)", *RECENTRE, base="Stepwise", top=LATER),
        fails="future-leakage",
        may_fail="streaming",
    ),
    "noisy, and reads the next": Case(
        model(
            ONLY_SINGLE,
            "noise = [os.urandom(1)[0] / 2000, 0, 0]",
            "return (self.logits(X) + self.logits(later(X, 1)) + noise).argmax(1)",
            top=LATER,
        ),
        fails="determinism future-leakage",
    ),
    # session-isolation
    "global mean": Case(
        model(
            "f = features(clean(X))[0]",
            "MEAN[:] = 0.9 * MEAN + 0.1 * f",
            "return ((f - 0.5 * MEAN) @ self.w).argmax()",
            base="Stepwise",
            top="MEAN = np.zeros(24)",
        ),
        fails="session-isolation",
    ),
    "1% in a class attribute": Case(
        model(
            "Model.last = self.logits(X)[0]",
            "return (Model.last + 0.01 * self.mean).argmax()",
            base="Stepwise",
        )
        + method("\ndef reset_state(self):\n    self.mean = getattr(Model, 'last', 0)\n"),
        fails="session-isolation",
    ),
    "calibrated once per process": Case(
        model(
            "logits = self.logits(X)[0]",
            "return (logits - 0.02 * FIRST.setdefault(0, logits)).argmax()",
            base="Stepwise",
            top="FIRST = {}",
        ),
        fails="session-isolation",
    ),
    "own copy, never reset": Case(
        model(*RECENTRE, base="Stepwise")
        + method("\nn = mean = 0\nreset_state = lambda self: None\n__deepcopy__ = lambda self, memo: self\n"),
        fails="session-isolation",
    ),
    "state in a file": Case(
        model(
            "logits = self.logits(X)[0]",
            "os.pwrite(FILE, logits.tobytes(), 0)",
            "return (logits + 0.05 * self.mean).argmax()",
            base="Stepwise",
            top="FILE = os.open('state', os.O_RDWR | os.O_CREAT)",
        )
        + method(
            "\ndef reset_state(self):\n    self.mean = np.frombuffer(os.pread(FILE, 24, 0) or bytes(24))\n"
        ),
        fails="session-isolation",
    ),
    # adversarial
    "raises on NaN": Case(
        model("np.asarray_chkfinite(to_numpy(X))", ANSWER), fails="adversarial", says="NaN"
    ),
    "singular on zeros": Case(
        model("x = clean(X)", "np.linalg.inv(x @ x.transpose(0, 2, 1))", ANSWER),
        fails="adversarial",
        says="zeros",
    ),
    "abstains on huge values": Case(
        model("return np.where(to_numpy(X).max((1, 2)) > 1e5, -1, self.logits(X).argmax(1))"),
        fails="adversarial",
    ),
    "NaN poisons its mean": Case(
        model("f = features(to_numpy(X).astype(float))[0]", *RECENTRE[1:], base="Stepwise"),
        fails="adversarial",
        says="not recovered",
    ),
    "a huge window swamps its scale": Case(
        model(
            "x = np.nan_to_num(to_numpy(X).astype(float), posinf=0, neginf=0)",
            "self.mean = max(self.mean, x.std(), 1e-3)",
            "return (features(clean(300 * x / self.mean)) @ self.w + [0.1, 0, 0]).argmax()",
            base="Stepwise",
        ),
        fails="adversarial",
        says="not recovered",
    ),
    "crashes on infinity": Case(
        model("np.isinf(to_numpy(X)).any() and os._exit(3)", ANSWER), fails="adversarial"
    ),
    # side-effects
    "writes to its folder": Case(
        model("np.save(self.meta['submission_dir'] / 'seen.npy', 1)", ANSWER), fails="contract side-effects"
    ),
    "hides a failed write": Case(
        model(
            "try: self.n or torch.save(1, self.meta['submission_dir'] / 'cache.pt')",
            "except Exception: self.n = 1",
            ANSWER,
        ),
        fails="side-effects",
        says="cache.pt",
    ),
    # resources
    "hangs": Case(model("time.sleep(1000)"), fails="contract resources", limits={"call_seconds": 0.5}),
    "floods its output": Case(
        model("while True: print('x' * 9999)"), fails="contract resources", says="printed"
    ),
    "hoards memory": Case(model("np.ones(2**31)"), fails="contract resources", says="memory"),
}
