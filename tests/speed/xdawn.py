"""`xdawn` beside pyRiemann's pipeline, as whole processes with a cold cache: python tests/speed/xdawn.py

Both leave one subject out of 9,000 simulated windows of 8 x 102, with folds on every core. Run it on a quiet
machine.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from benchmark import timed

COHORT = "simulated:paradigm=erp,subjects=10,sessions=1,trials=900,channels=8"
REPEATS = 3


def peer(path, out):
    import numpy as np
    from pyriemann.estimation import XdawnCovariances
    from pyriemann.tangentspace import TangentSpace
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
    from sklearn.pipeline import make_pipeline

    data = np.load(path)
    logistic = LogisticRegression(C=0.1, class_weight="balanced", max_iter=1000)
    # pyRiemann is quickest with its default, the plain covariance; its OAS goes window by window.
    pipeline = make_pipeline(XdawnCovariances(4), TangentSpace(), logistic)
    folds = {"groups": data["subject"], "cv": LeaveOneGroupOut(), "n_jobs": -1}
    scores = cross_val_score(pipeline, data["X"].astype(float), data["y"], scoring="roc_auc", **folds)
    Path(out).write_text(json.dumps(scores.mean()))


def compare(folder):
    path = folder / "windows.npz"
    timed("-m", "bench", "data", COHORT, "--out", path, cache=folder / "making")
    run = ["-m", "bench", "run", "--model", "xdawn", "--protocol", "loso", "--metric", "auc", "--data", path]
    times = [timed(*run, "--out", folder / "run", cache=folder / f"cache{n}") for n in range(REPEATS)]
    ours = statistics.median(seconds.wall for seconds in times)
    theirs = timed(__file__, path, folder / "peer.json").wall
    score = json.loads((folder / "run" / "result.json").read_text())["models"]["xdawn"]["score"]
    gap = abs(score - json.loads((folder / "peer.json").read_text()))
    print(
        f"bench {ours:.1f} s, pyRiemann {theirs:.1f} s: {theirs / ours:.1f} times; AUCs differ by {gap:.4f}"
    )


if __name__ == "__main__":
    if sys.argv[1:]:
        peer(*sys.argv[1:])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            compare(Path(scratch))
