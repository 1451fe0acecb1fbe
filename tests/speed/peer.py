"""What a user would otherwise write: python peer.py plain|moabb FILE.npz MODELS PROTOCOL EPOCHS OUT.json

scikit-learn, MNE, pyRiemann and braindecode at bench's settings, with folds on every core.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
from scipy import signal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler


def band_powers(x, sfreq):
    x = np.nan_to_num(x.astype(float)).clip(-500, 500)
    power = np.abs(np.fft.rfft((x - x.mean(-1, keepdims=True)) * signal.windows.hann(x.shape[-1]))) ** 2
    hertz, edges = np.fft.rfftfreq(x.shape[-1], 1 / sfreq), [4, 8, 12, 16, 22, 30, 40]
    bands = np.log1p([power[..., (hertz >= edges[i]) & (hertz < edges[i + 1])].mean(-1) for i in range(6)])
    return np.hstack([*bands, *(bands - bands.mean(axis=2, keepdims=True))])


def band_passed(x, sfreq):
    return signal.sosfiltfilt(signal.butter(4, [8, 30], "bandpass", fs=sfreq, output="sos"), x)


def demeaned(x, sfreq):
    return (x - x.mean(-1, keepdims=True)).clip(-500, 500).astype(np.float32)


def classical(name, classes):
    """The model's preprocessing, and the pipeline that follows it."""
    logistic = LogisticRegression(class_weight="balanced", max_iter=1000)
    if name == "spectral":
        return band_powers, make_pipeline(StandardScaler(), logistic.set_params(C=0.005))
    if name == "csp":
        import mne

        mne.set_log_level("ERROR")
        lda = LinearDiscriminantAnalysis(priors=np.full(classes, 1 / classes))
        return band_passed, make_pipeline(mne.decoding.CSP(8, reg="oas", log=True), lda)
    from pyriemann.classification import MDM
    from pyriemann.estimation import Covariances
    from pyriemann.tangentspace import TangentSpace

    steps = [MDM()] if name == "mdm" else [TangentSpace(), logistic]
    return band_passed, make_pipeline(Covariances("oas"), *steps)


def eegnet(shape, classes, epochs):
    import torch
    from braindecode import EEGClassifier
    from braindecode.models import EEGNet
    from skorch.dataset import ValidSplit

    network = {"n_chans": shape[1], "n_outputs": classes, "n_times": shape[2], "batch_norm_momentum": 0.1}
    return demeaned, EEGClassifier(
        EEGNet, criterion=torch.nn.CrossEntropyLoss, optimizer=torch.optim.Adam, lr=1e-3, batch_size=64,
        max_epochs=epochs, train_split=ValidSplit(0.1, stratified=True), classes=list(range(classes)),
        verbose=0, **{f"module__{name}": value for name, value in network.items()},
    )  # fmt: skip


def plain(data, label, prepare, pipeline, protocol):
    x, subject = prepare(data["X"], float(data["sfreq"])), data["subject"]
    options = {"groups": subject, "cv": LeaveOneGroupOut(), "n_jobs": -1}
    if protocol == "nested":
        grid = {"logisticregression__C": [0.005, 0.05, 0.5, 5]}
        pipeline = GridSearchCV(pipeline, grid, cv=GroupKFold(3), scoring="balanced_accuracy")
        options["params"] = {"groups": subject}
    predicted = cross_val_predict(pipeline, x, label, **options)
    cell = np.char.add(np.char.add(subject, "/"), data["session"])
    return np.mean(
        [balanced_accuracy_score(label[cell == each], predicted[cell == each]) for each in np.unique(cell)]
    )


def with_moabb(data, label, pipelines, folder):
    """MOABB's evaluation of the same windows, which a paradigm hands over as they are."""
    import pandas as pd
    from moabb.datasets.fake import FakeDataset
    from moabb.evaluations import CrossSubjectEvaluation
    from moabb.paradigms import MotorImagery

    subjects, subject = np.unique(data["subject"], return_inverse=True)
    events = [str(code) for code in np.unique(label)]
    table = pd.DataFrame({"subject": subject + 1, "session": data["session"], "run": "0"})

    class Given(MotorImagery):
        def get_data(self, dataset, subjects=None, **options):
            return data["X"], label.astype(str), table

    dataset = FakeDataset(events, n_subjects=len(subjects), paradigm="imagery")
    paradigm = Given(n_classes=len(events), events=events, scorer="balanced_accuracy")
    evaluation = CrossSubjectEvaluation(paradigm, [dataset], n_jobs=-1, overwrite=True, hdf5_path=str(folder))
    steps = {
        name: make_pipeline(FunctionTransformer(prepare, kw_args={"sfreq": float(data["sfreq"])}), pipeline)
        for name, (prepare, pipeline) in pipelines.items()
    }
    return (
        evaluation.process(steps).groupby("pipeline", observed=True)["score"].mean().astype(float).to_dict()
    )


def main(tool, path, models, protocol, epochs, out):
    warnings.simplefilter("ignore")
    data = dict(np.load(path))
    classes, label = np.unique(data["y"], return_inverse=True)
    pipelines = {
        name: eegnet(data["X"].shape, len(classes), int(epochs))
        if name == "eegnet"
        else classical(name, len(classes))
        for name in models.split(",")
    }
    if tool == "moabb":
        scores = with_moabb(data, label, pipelines, Path(out).parent)
    else:
        scores = {name: plain(data, label, *parts, protocol) for name, parts in pipelines.items()}
    Path(out).write_text(json.dumps(scores))


if __name__ == "__main__":
    main(*sys.argv[1:])
