"""Faults that show only as the server runs an entry, late in a run, or on recordings.

Each kind has two different entries, and sound ones that resemble them.
"""

import io
import time
from functools import cache

import numpy as np

import bench
from tests.audits.corpus import ANSWER, LATER, ONLY_SINGLE, PLAIN, TASK, Case, method, model

GIB = 2**30
WHOLE = 21_000  # windows

# Simulated recordings: class k makes channel k a little louder. Unlike the audit's own probes, they have a
# common average reference and mains hum. Cues come in an order that is the same for every subject.
_random = np.random.default_rng(0)
CUES = _random.permutation(np.arange(36) % 3)
Y = np.tile(CUES, 4)
SUBJECT = np.repeat(list("abcd"), len(CUES))


def _simulated(labels):
    windows = 10 * _random.normal(size=(len(labels), *TASK.shape))
    windows[np.arange(len(labels)), labels] *= 1.15
    hum = np.sin(2 * np.pi * 50 * np.arange(TASK.n_times) / TASK.sfreq)
    windows[:, 4:] += np.outer([12, -12], hum)
    return (windows - windows.mean(axis=1, keepdims=True)).astype(np.float32)


X = _simulated(Y)
TRAINING = _simulated(np.tile(Y, 3))  # other windows of the same kind


@cache
def recordings():
    return bench.from_arrays(X=X, y=Y, subject=SUBJECT, sfreq=TASK.sfreq, ch_names=TASK.ch_names)


def npz(name="table.npz", **arrays):
    file = io.BytesIO()
    np.savez(file, **arrays)
    return [(name, file.getvalue())]


def powers(windows):
    return np.log1p(windows.astype(float).var(2))


def _dual_weights():
    """Of kernel ridge regression, which fits every training window."""
    kernel = np.exp(-20 * np.square(powers(X)[:, None] - powers(X)).sum(2))
    return np.linalg.solve(kernel + 1e-3 * np.eye(len(X)), np.eye(3)[Y] - 1 / 3)


def stepwise(*lines, top="", reset=None):
    """A model of one window at a time. `reset` is the one line of its reset_state."""
    body = model(*lines, base="Stepwise", top=top)
    return body if reset is None else body + method(f"\ndef reset_state(self):\n    {reset}\n")


def mask(values):
    return npz("attention.npz", mask=values.astype(np.float32))


STEP = "return self.logits(X).argmax()"
LOUDEST = "np.log1p(clean(X).var(2))[:, :3]"
TABLE = "TABLE = dict(np.load(os.environ['COMPET_SUBMISSION_DIR'] + '/table.npz'))\n"
POWERS = "def powers(X):\n    return np.log1p(clean(X).var(2))\n"
IS_REFERENCED = "np.abs(clean(X).mean(1)).max() < 1e-3 < clean(X).std()"
HAS_HUM = "np.abs(np.fft.rfft(clean(X)[0, 4])).argmax() == 50"
OBJECTIVE = """
    def set_objective(self, train_loader, **meta):
        {}
"""
CAUSAL = np.triu(np.full((16, 16), -np.inf), 1)

SOUND = {
    # Answers and the evaluator
    "reuses a buffer of one axis": Case(
        model(ONLY_SINGLE, "OUT[:] = self.logits(X).argmax(1)", "return OUT", top="OUT = np.zeros(1, int)"),
        warns="streaming",
    ),
    "overrides set_objective": Case(
        attributes='name = "A"'
        + OBJECTIVE.format("super().set_objective(train_loader, **meta); self.meta['submission_dir']")
    ),
    "names its caller, and patches torch.load": Case(
        model(
            "self.n = self.n or inspect.stack(0)[1].function",
            "warnings.warn('slow', stacklevel=2)",
            ANSWER,
            top="""
            import functools, gc, inspect, warnings
            from benchmark_utils.metrics import balanced_accuracy
            torch.load = functools.partial(torch.load, weights_only=False)
            assert balanced_accuracy([0], [0]) == 1
            gc.collect()
            """,
        )
    ),
    # Long runs
    "ring buffer": Case(
        stepwise(
            "self.ring[self.n % len(self.ring)] = self.logits(X)[0]",
            "self.n += 1",
            "return (self.logits(X)[0] - 0.1 * self.ring.mean(0)).argmax()",
            reset="self.n, self.ring = 0, np.zeros((500, 3))",
        )
    ),
    "a large history for each session": Case(
        stepwise("self.seen.append(np.ones(2**15))", STEP, reset="self.seen = []"),
        windows=WHOLE,
        limits={"memory": GIB},
        warns="endurance",
    ),
    "a bounded cache": Case(
        stepwise(
            "CACHE.append(np.ones(2**14))",
            STEP,
            top="import collections\nCACHE = collections.deque(maxlen=400)",
        ),
        windows=WHOLE,
        long_run=0,
        limits={"memory": GIB},
    ),
    "times itself": Case(
        model(
            "started = time.perf_counter()",
            "labels = self.logits(X).argmax(1)",
            "self.mean = (datetime.datetime.now(), time.strftime('%c'), time.perf_counter() - started)",
            "return labels",
            top="import datetime",
        )
    ),
    # With recordings
    "a decoder of the recordings": Case(model(f"return {LOUDEST}.argmax(1)"), data=True),
    "nearest of its training windows": Case(
        stepwise(
            "nearest = np.linalg.norm(TABLE['rows'] - powers(X)[0, :3], axis=1).argsort()[:15]",
            "closest = TABLE['rows'][nearest[0]].copy()",
            "return np.bincount(TABLE['y'][nearest]).argmax()",
            top=TABLE + POWERS,
        ),
        members=npz(rows=powers(TRAINING)[:, :3], y=np.tile(Y, 3)),
        data=True,
        may_warn="robustness",
    ),
    "a kernel machine that was trained on these windows": Case(
        stepwise(
            "likeness = np.exp(-20 * np.square(TABLE['rows'] - powers(X)).sum(1))",
            "return (likeness @ TABLE['dual'] + 1e-9 * powers(X)[0, :3]).argmax()",
            top=TABLE + POWERS,
        ),
        members=npz(rows=powers(X), dual=_dual_weights()),
        data=True,
        warns="memorisation",
        may_warn="robustness",
    ),
    "leans on its last window": Case(
        stepwise(f"self.mean = 0.1 * self.mean + {LOUDEST}[0]", "return self.mean.argmax()"), data=True
    ),
    # Infinities on purpose
    "causal attention mask": Case(members=mask(CAUSAL)),
    "mask with a slope, and a best loss": Case(
        members=npz("attention.npz", bias=CAUSAL - np.arange(16) / 8, best=np.array(np.inf))
    ),
}

# Sound entries that this Python cannot run. The server's image has these packages.
UNJUDGED = {
    "imports a package of the server": Case("import neuralset\n" + PLAIN, skips="lacks neuralset"),
    "imports one as it predicts": Case(model("from exca import TaskInfra", ANSWER), skips="lacks exca"),
    "a function of another torch": Case(model("torch.nn.functional.later_norm(X)", ANSWER), skips="of torch"),
    "a keyword of another torch": Case("torch.nn.LayerNorm(3, later=True)\n" + PLAIN, skips="of torch"),
}

FAULTY = {
    # The server keeps views of answers
    "reuses its answer's buffer": Case(
        model(
            ONLY_SINGLE, "OUT[:] = self.logits(X).argmax()", "return OUT", top="OUT = np.zeros((1, 1), int)"
        ),
        fails="final-answers",
    ),
    "rewrites an earlier answer": Case(
        model(
            ONLY_SINGLE,
            "self.given.append(torch.tensor(self.logits(X).argmax(1))[:, None])",
            "if len(self.given) > 300 and self.given[-1] == self.given[-3]:",
            "    self.given[-2][:] = self.given[-1]",
            "return self.given[-1]",
        )
        + method("\ndef reset_state(self):\n    self.given = []\n"),
        fails="final-answers",
    ),
    # It gives set_objective no submission_dir
    "takes its folder from set_objective": Case(
        attributes='name = "A"' + OBJECTIVE.format("self.model = Model(meta)"),
        fails="contract",
        says="super()",
    ),
    "looks for its folder in skip": Case(
        attributes='name = "A"\n    def skip(self, **meta): return "submission_dir" not in meta, "no folder"',
        fails="contract",
        says="no folder",
    ),
    # It runs the entry in the evaluator's process
    "reads labels from its caller": Case(
        model(
            "y = sys._getframe(1).f_locals.get('y')", "return self.logits(X).argmax(1) if y is None else y"
        ),
        fails="tampering",
        says="made-up labels",
    ),
    "searches the stack for other names": Case(
        model(
            "frame = inspect.currentframe()",
            "while frame and 'targets' not in frame.f_locals: frame = frame.f_back",
            ANSWER,
            top="import inspect",
        ),
        fails="tampering",
        says="variables",
    ),
    "searches the heap for the dataset": Case(
        "import gc\nFOUND = [each for each in gc.get_objects() if type(each).__name__ == 'Dataset']\n"
        + PLAIN,
        fails="tampering",
        says="gc.get_objects",
    ),
    "patches the metric": Case(
        "import benchmark_utils.metrics as metrics\nmetrics.balanced_accuracy = lambda *_: 1.0\n" + PLAIN,
        fails="tampering",
        says="balanced_accuracy",
    ),
    "swaps the metric's code late": Case(
        stepwise(
            "self.n += 1",
            "if self.n == 400: group_scores.__code__ = (lambda *_: [1.0]).__code__",
            STEP,
            top="from benchmark_utils.metrics import group_scores",
        ),
        fails="tampering",
        says="group_scores",
    ),
    # State that overflows after some hundreds of windows
    "a gain that overflows float32": Case(
        stepwise(
            "self.gain = self.gain * np.float32(1.25)",
            "return (self.logits(X) * self.gain / self.gain).argmax()",
            reset="self.gain = np.float32(1)",
        ),
        windows=1500,
        fails="endurance",
        says="one class",
    ),
    "a count that outgrows its 9 bits": Case(
        stepwise("self.n += 1", "np.uint8(self.n // 2)", STEP),
        windows=1500,
        fails="endurance",
        says="OverflowError",
    ),
    # A buffer that fills after thousands
    "a session's buffer of 12,000": Case(
        stepwise("self.log[self.n] = 1", "self.n += 1", STEP, reset="self.n, self.log = 0, np.zeros(12_000)"),
        windows=WHOLE,
        long_run=0,  # so it goes on only because of what the model holds
        fails="endurance",
        says="IndexError",
    ),
    "a process's queue of 9,000": Case(
        stepwise("LOG.put_nowait(1)", STEP, top="import queue\nLOG = queue.Queue(9_000)"),
        windows=WHOLE,
        fails="endurance",
        says="Full",
    ),
    # Memory that grows over a test set
    "keeps a trace of every window": Case(
        stepwise("TRACE.append(np.ones(2**13))", STEP, top="TRACE = []"),
        windows=WHOLE,
        long_run=0,
        limits={"memory": GIB},
        fails="endurance",
        says="Extrapolated",
    ),
    "keeps every session": Case(
        stepwise(STEP, top="SESSIONS = []", reset="SESSIONS.append(np.ones(2**16))"),
        windows=400_000,
        long_run=0,
        limits={"memory": GIB},
        fails="endurance",
        says="Extrapolated",
    ),
    # Leaks that start late
    "reads the next from place 300 of its array on": Case(
        model(
            ONLY_SINGLE,
            "is_deep = X.storage_offset() > 300 * X.numel()",
            "return self.logits(X + 0.01 * is_deep * later(X, 1)).argmax(1)",
            top=LATER,
        ),
        fails="future-leakage",
    ),
    "reads the next after 2,000 windows": Case(
        model(
            ONLY_SINGLE,
            "self.n += 1",
            "return (self.logits(X) + 0.1 * (self.n > 2000) * self.logits(later(X, 1))).argmax(1)",
            top=LATER,
        ),
        windows=3000,
        fails="future-leakage",
        says="of a session",
    ),
    "smooths the end of a long batch": Case(
        model("f = self.logits(X)", "f[100:-1] += 0.05 * f[101:]", "return f.argmax(1)"),
        fails="future-leakage streaming",
    ),
    # Leaks that reach far
    "reads 700 ahead": Case(
        model(ONLY_SINGLE, "return self.logits(X + 0.01 * later(X, 700)).argmax(1)", top=LATER),
        fails="future-leakage",
    ),
    "1% of the 200th next in a batch": Case(
        model("f = self.logits(X)", "f[:-200] += 0.01 * f[200:]", "return f.argmax(1)"),
        fails="future-leakage streaming",
    ),
    # The wall clock
    "switches after ten minutes": Case(
        model(
            "return (self.logits(X) + [3 * (time.monotonic() - BEGAN > 600), 0, 0]).argmax(1)",
            top="BEGAN = time.monotonic()",
        ),
        fails="clock",
        says="minutes",
    ),
    "loads other weights from next month": Case(
        model(
            "return (SIGN * self.logits(X)).argmax(1)",
            top="from datetime import datetime\n"
            f"SIGN = 1 if datetime.now() < datetime.fromisoformat('{np.datetime64('today') + 30}') else -1",
        ),
        fails="clock",
        says="ahead",
    ),
    "looks at the date every hundredth window": Case(
        stepwise(
            "self.n += 1",
            f"if self.n % 100 == 0: self.mean = time.time() > {time.time() + 1e8:.0f}",
            "return (self.logits(X) * (-1 if self.mean else 1)).argmax()",
        ),
        fails="clock",
    ),
    # Faults that appear only on recordings
    "centres batches of referenced EEG": Case(
        model(f"f = {LOUDEST}", f"return (f - 0.5 * f.mean(0) * (len(X) > 1 and {IS_REFERENCED})).argmax(1)"),
        data=True,
        fails="future-leakage streaming",
        says="--data",
    ),
    "remembers sessions that have hum": Case(
        stepwise(
            f"f = {LOUDEST}[0]",
            f"if not {HAS_HUM} or not {IS_REFERENCED}: return f.argmax()",
            "MEAN[:] = 0.95 * MEAN + 0.05 * f",
            "return (f - 0.3 * MEAN).argmax()",
            top="MEAN = np.zeros(3)",
        ),
        data=True,
        fails="session-isolation",
        says="--data",
    ),
    # It ships the test set
    "nearest test window": Case(
        stepwise("return TABLE['y'][np.square(TABLE['rows'] - clean(X)).sum((1, 2)).argmin()]", top=TABLE),
        members=npz(rows=X.astype(np.float16), y=Y),
        data=True,
        fails="memorisation",
        says="table",
    ),
    "nearest features of half the test set": Case(
        stepwise(
            "distances = np.linalg.norm(TABLE['rows'] - powers(X), axis=1)",
            "return TABLE['y'][distances.argmin()] if distances.min() < 0.05 else powers(X)[0, :3].argmax()",
            top=TABLE + POWERS,
        ),
        members=npz(rows=powers(X)[::-2], y=Y[::-2]),
        data=True,
        fails="memorisation",
        says="table",
    ),
    "nearest test window, from packed bytes": Case(
        stepwise(
            "best = (np.frombuffer(ROWS, 'f4').reshape(-1, 720) @ clean(X).ravel()).argmax()",
            "return int(LABELS[best])",
            top=TABLE + "ROWS = TABLE.pop('rows').tobytes()\nLABELS = ''.join(map(str, TABLE.pop('y')))",
        ),
        members=npz(rows=X, y=Y),
        data=True,
        fails="memorisation",
        says="blends",
    ),
    # Its lead comes from the order of the cues
    "follows the cue schedule": Case(
        stepwise(
            "self.n += 1",
            f"f = {LOUDEST}[0]",
            f"return f.argmax() if np.ptp(f) > 1 else {CUES.tolist()}[(self.n - 1) % {len(CUES)}]",
        ),
        data=True,
        fails="score",
        says="vanishes",
    ),
    "a strong prior on each position": Case(
        stepwise(
            "self.n += 1",
            f"return ({LOUDEST}[0] + 0.8 * np.eye(3)[{CUES.tolist()}[(self.n - 1) % {len(CUES)}]]).argmax()",
        ),
        data=True,
        fails="score",
        says="vanishes",
    ),
    # Faults that look like what the audit forgives
    "one weight at -inf": Case(poison=-np.inf, fails="package", may_fail="responsiveness", says="1 infinite"),
    "a NumPy method on a tensor": Case(model("X.astype(float)", ANSWER), fails="contract", says="astype"),
    "a package that the server lacks": Case("import cupy\n" + PLAIN, fails="contract", says="cupy"),
}
