"""Models as their owners keep them, audited with no wrapper."""

import pickle
import subprocess
import sys
import textwrap
from pathlib import Path

import joblib
import numpy as np
import pytest
import torch
from typer.testing import CliRunner

import bench
from bench.audits.probes import signals
from bench.audits.profile import TaskProfile
from bench.audits.reproduce import replay
from bench.cli import app
from tests.audits.corpus import TASK
from tests.audits.fixtures import EVERYTHING

pytestmark = pytest.mark.usefixtures("launcher")

SHORT = TaskProfile(windows=600)
GEOMETRY = "6x120@120"
NAMES = np.array(["Left", "Rest", "Right"])
X = signals.ordinary(TASK, 60, np.random.default_rng(0)).astype(float)
Y = X.var(axis=2)[:, :3].argmax(axis=1)
WEIGHTS = np.eye(6, 3, dtype=np.float32)


def audit(file, folder, *arguments, **options):
    return bench.audit(file, *arguments, out=folder / "out", jobs=1, **{"profile": SHORT} | options)


def statuses(result, *names):
    return [result.check(name).status for name in names]


def python_file(folder, source):
    (folder / "lab.py").write_text("import numpy as np\n" + textwrap.dedent(source))
    return f"{folder / 'lab.py'}:model"


def pipeline(faulty):
    from pyriemann.estimation import Covariances
    from pyriemann.tangentspace import TangentSpace
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    steps = Covariances(), TangentSpace(tsupdate=faulty), LogisticRegression()
    return make_pipeline(*steps).fit(X, NAMES[Y])


class Network(torch.nn.Module):
    """Logits that are the log power of three channels. The faulty one centres them over its batch."""

    def __init__(self, faulty):
        super().__init__()
        self.share = 0.5 * faulty
        self.register_buffer("weights", torch.tensor(WEIGHTS))

    def forward(self, x):
        power = x.nan_to_num(0.0, 0.0, 0.0).clamp(-500, 500).square().mean(-1).log1p()
        return (power - self.share * power.mean(0)) @ self.weights


def save_joblib(folder, faulty):
    joblib.dump(pipeline(faulty), folder / "model.joblib", compress=3)
    return folder / "model.joblib"


def save_pickle(folder, faulty):
    """Of a class that a module beside it defines, with text labels that it does not declare."""
    source = f"""
        class Loudest:
            def predict(self, X):
                power = np.log1p(np.nan_to_num(X).clip(-500, 500).var(2))[:, :3]
                return np.array(["Left", "Rest", "Right"])[(power - {0.5 * faulty} * power.mean(0)).argmax(1)]
    """
    python_file(folder, source)
    (folder / "model.sav").write_bytes(b"\x80\x02clab\nLoudest\n)\x81.")
    return folder / "model.sav"


def save_skops(folder, faulty):
    from skops import io

    io.dump(pipeline(faulty), folder / "model.skops")
    return folder / "model.skops"


def save_python(folder, faulty):
    """A function that gives probabilities, with weights beside it that it opens by a relative path."""
    np.save(folder / "weights.npy", WEIGHTS)
    source = f"""
        WEIGHTS = np.load("weights.npy")

        def model(windows):
            power = np.log1p(np.nan_to_num(windows).clip(-500, 500).var(2))
            odds = np.exp((power - {0.5 * faulty} * power.mean(0)) @ WEIGHTS)
            return odds / odds.sum(1, keepdims=True)
    """
    return python_file(folder, source)


def save_onnx(folder, faulty, batch="batch"):
    import onnx
    from onnx import parser

    graph = parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 13]>
        logits (float[{batch}, 6, 120] x) => (float[{batch}, 3] y)
        <float[6, 3] weights = {{{", ".join(map(str, WEIGHTS.ravel()))}}}, float share = {{{0.5 * faulty}}}>
        {{
            squares = Mul(x, x)
            power = ReduceMean <axes = [2], keepdims = 0> (squares)
            level = Log(power)
            mean = ReduceMean <axes = [0]> (level)
            offset = Mul(mean, share)
            centred = Sub(level, offset)
            y = MatMul(centred, weights)
        }}
    """)
    onnx.save(graph, folder / "model.onnx")
    return folder / "model.onnx"


def save_exported(folder, faulty):
    batch = {"x": {0: torch.export.Dim("batch")}}
    program = torch.export.export(Network(faulty), (torch.zeros(2, *TASK.shape),), dynamic_shapes=batch)
    torch.export.save(program, folder / "model.pt2")
    return folder / "model.pt2"


def save_torchscript(folder, faulty):
    torch.jit.save(torch.jit.trace(Network(faulty), torch.ones(2, *TASK.shape)), folder / "model.pt")
    return folder / "model.pt"


SAVERS = [save_joblib, save_pickle, save_python, save_onnx, save_torchscript]
if EVERYTHING:  # their libraries take many seconds to import
    SAVERS += [save_skops, save_exported]


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize("save", SAVERS)
def test_a_fault_across_the_batch_is_found_in_every_format(save, launcher, tmp_path):
    file = save(tmp_path, faulty=True)
    result = audit(file, tmp_path, geometry=GEOMETRY)
    assert statuses(result, "contract", "streaming") == ["pass", "fail"]
    streamed, batched = replay(file, tmp_path / "out/reproducers/streaming.npz", launcher=launcher)
    assert streamed != batched


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize("save", SAVERS)
def test_a_sound_model_passes_with_the_task_that_it_implies(save, tmp_path):
    result = audit(save(tmp_path, faulty=False), tmp_path)
    # The pyRiemann pipeline raises on NaN, and the ONNX graph answers NaN.
    expected = {save_joblib: "fail", save_skops: "fail", save_onnx: "warn"}.get(save, "pass")
    others = {check.id: check.summary for check in result.checks if check.status != "pass"}
    assert result.check("adversarial").status == expected
    assert others.keys() <= {"adversarial"}, others
    task = result.settings["task"]
    assert (result.settings["task_from"], task["n_classes"]) == ("model", 3)
    assert len(task["ch_names"]) == 6 or save is save_pickle  # which takes any number of channels
    assert result.settings["versions"]["numpy"] == np.__version__


def test_a_graph_for_one_batch_size_is_padded(tmp_path):
    result = audit(save_onnx(tmp_path, faulty=False, batch=8), tmp_path)
    assert result.passed and result.settings["task"]["n_times"] == 120
    assert bench.gate(tmp_path / "out", zip=tmp_path / "model.onnx").passed


def hybrid_data(folder):
    fnirs = np.random.default_rng(0).normal(0, 0.1, (len(X), 4, 10)) + (Y == 1)[:, None, None]
    np.savez(
        folder / "data.npz",
        X=X,
        y=np.char.lower(NAMES[Y]),
        subject=np.arange(len(X)) // 20,
        sfreq=120,
        X_fnirs=fnirs,
        sfreq_fnirs=10,
    )
    return folder / "data.npz"


@pytest.mark.parametrize(
    ("source", "modalities", "score"),
    [
        # Its classes are in another order and case than the data's.
        (
            "model = lambda X: np.array(['Left', 'Rest', 'Right'])[np.nan_to_num(X).var(2)[:, :3].argmax(1)]",
            1,
            1,
        ),
        ("model = lambda X: np.nan_to_num(X).var(2)[:, :3].argmax(1) + 1", 1, 1),
        ("model = lambda X: np.where(X['fnirs'].mean((1, 2)) > 0.5, 1, 0 * X['eeg'][:, 0, 0] > 0)", 2, 2 / 3),
        ("model = lambda eeg, fnirs: (fnirs.mean((1, 2)) > 0.5).astype(int)", 2, 2 / 3),
    ][: None if EVERYTHING else 3],
)
def test_labels_and_modalities_are_matched_to_the_data(source, modalities, score, tmp_path):
    result = audit(python_file(tmp_path, source), tmp_path, hybrid_data(tmp_path))
    assert 1 + ("fnirs" in result.settings["task"]) == modalities
    assert result.check("score").evidence["score"] == pytest.approx(score)


def test_a_model_of_fnirs_alone(tmp_path):
    file = python_file(tmp_path, "model = lambda X: np.nan_to_num(X).mean(2) @ [1.0, -1, 1, -1]  # a logit")
    result = audit(file, tmp_path, geometry="fnirs:4x10@10")
    assert result.passed and result.settings["task"]["modality"] == "fnirs"


def test_a_model_cannot_read_the_labels_beside_it(tmp_path):
    data = hybrid_data(tmp_path)
    result = audit(python_file(tmp_path, f"np.load({str(data)!r})\nmodel = len"), tmp_path, data)
    assert [check.id for check in result.failed] == ["contract"]
    assert "data.npz" in result.check("contract").summary


def test_a_link_beside_a_model_leads_nowhere(tmp_path):
    (tmp_path / "model").mkdir()
    np.save(tmp_path / "private.npy", 1)
    (tmp_path / "model" / "weights.npy").symlink_to(tmp_path / "private.npy")
    file = python_file(tmp_path / "model", "np.load('weights.npy')\nmodel = len")
    assert "FileNotFoundError" in audit(file, tmp_path, geometry=GEOMETRY).check("contract").summary


def test_a_pickle_is_opened_only_inside_the_sandbox(launcher, tmp_path):
    if launcher.confinement == "none":
        pytest.skip("this machine has no confinement")

    class Marks:
        def __reduce__(self):
            return Path.touch, (tmp_path / "elsewhere" / "opened",)

    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(Marks()))
    with pytest.raises(bench.InputError, match="is no model"):
        audit(tmp_path / "model.pkl", tmp_path)
    assert not (tmp_path / "elsewhere" / "opened").exists()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("notes.txt", b"hello", "is no model"),
        ("empty.joblib", b"", "cannot be opened"),
        ("text.onnx", b"hello", "cannot be opened"),
        ("settings.pkl", pickle.dumps({"C": 1}), "only weights or settings"),
        ("lab.py", b"model = 1", "as in"),
        ("lab.py:model", b"model = 1", "no `predict`"),
        ("lab.py:modle", b"model = len", "nothing called 'modle'"),
        ("lab.py:model", b"model = lambda X: X[0, 0, 0, 0, 0]", "--geometry"),
    ],
)
def test_a_file_that_is_no_model_is_a_usage_error(name, content, message, tmp_path):
    (tmp_path / name.partition(":")[0]).write_bytes(content)
    with pytest.raises(bench.InputError, match=message):
        audit(tmp_path / name, tmp_path)
    assert not (tmp_path / "out" / "audit.json").exists()


def test_a_model_of_other_classes_is_refused(tmp_path):
    file = python_file(tmp_path, "model = lambda X: np.where(X[:, 0, 0] > 0, 'feet', 'tongue')")
    with pytest.raises(bench.InputError, match="feet, tongue, but those of the data are left"):
        audit(file, tmp_path, hybrid_data(tmp_path))


def test_a_model_runs_in_its_own_environment(tmp_path, monkeypatch):
    """That environment has NumPy and one package of the lab's, but neither torch nor bench's dependencies."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    (packages,) = (tmp_path / "env").glob("lib/python*/site-packages")
    for name in ("numpy", "numpy.libs"):
        if (Path(np.__file__).parents[1] / name).exists():
            subprocess.run(["cp", "-R", Path(np.__file__).parents[1] / name, packages], check=True)
    (packages / "labkit.py").write_text("__version__ = '2.5'\nloudest = lambda X: X.var(2).argmax(1) % 3\n")
    (tmp_path / "model").mkdir()
    file = python_file(tmp_path / "model", "from labkit import loudest as model")
    (tmp_path / "short.toml").write_text("windows = 600")
    command = [
        "audit",
        file,
        "--geometry",
        GEOMETRY,
        "--classes",
        "3",
        "--profile",
        str(tmp_path / "short.toml"),
    ]

    here = CliRunner().invoke(app, [*command, "--out", str(tmp_path / "here")])
    assert here.exit_code == 1 and "--python" in here.output
    monkeypatch.undo()  # a launcher of its own
    there = CliRunner().invoke(
        app, [*command, "--python", str(tmp_path / "env"), "--out", str(tmp_path / "there")]
    )
    assert there.exit_code == 0, there.output
    settings = bench.audits.result.AuditResult.model_validate_json(
        (tmp_path / "there/audit.json").read_bytes()
    ).settings
    assert settings["versions"]["labkit"] == "2.5" and "torch" not in settings["versions"]
    assert settings["python"] == str(tmp_path / "env")
    assert sys.executable not in (tmp_path / "here/audit.json").read_text()
