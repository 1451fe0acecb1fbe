"""What a user would otherwise write: python peer.py TOOL FILE.npz MODELS PROTOCOL EPOCHS OUT.json

scikit-learn, MNE, pyRiemann and braindecode at bench's settings, with folds on every core. TOOL is `plain`
or `moabb`. Each model imports only what it needs, as a script of its own would.
"""

import json
import sys
import warnings
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy import signal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

BAND_EDGES = [4, 8, 12, 16, 22, 30, 40]


def band_powers(x, sfreq):
    x = np.nan_to_num(x.astype(float)).clip(-500, 500)
    tapered = (x - x.mean(-1, keepdims=True)) * signal.windows.hann(x.shape[-1])
    power = np.abs(np.fft.rfft(tapered)) ** 2
    hertz = np.fft.rfftfreq(x.shape[-1], 1 / sfreq)
    bands = np.log1p(
        [power[..., (hertz >= low) & (hertz < high)].mean(-1) for low, high in pairwise(BAND_EDGES)]
    )
    return np.hstack([*bands, *(bands - bands.mean(axis=2, keepdims=True))])


def band_passed(x, sfreq):
    return signal.sosfiltfilt(signal.butter(4, [8, 30], "bandpass", fs=sfreq, output="sos"), x)


def demeaned(x, sfreq):
    return (x - x.mean(-1, keepdims=True)).clip(-500, 500).astype(np.float32)


def standardised(x, sfreq):
    x = demeaned(x, sfreq)
    return x / x.std()


def in_double_precision(x, sfreq):
    return x.astype(float)


def classical(name, classes, channels):
    logistic = LogisticRegression(class_weight="balanced", max_iter=1000)
    if name == "spectral":
        return band_powers, make_pipeline(StandardScaler(), logistic.set_params(C=0.005))
    if name == "csp":
        import mne

        mne.set_log_level("ERROR")
        lda = LinearDiscriminantAnalysis(priors=np.full(classes, 1 / classes))
        return band_passed, make_pipeline(mne.decoding.CSP(8, reg="oas", log=True), lda)
    from pyriemann.classification import MDM
    from pyriemann.estimation import Covariances, XdawnCovariances
    from pyriemann.tangentspace import TangentSpace

    if name == "xdawn":
        # pyRiemann is quickest with its default, the plain covariance; its OAS goes window by window.
        estimator = "scm" if channels >= 4 * classes else "oas"  # with more filters, it would be singular
        steps = [XdawnCovariances(4, estimator=estimator), TangentSpace(), logistic.set_params(C=0.1)]
        return in_double_precision, make_pipeline(*steps)
    steps = [MDM()] if name == "mdm" else [TangentSpace(), logistic]
    return band_passed, make_pipeline(Covariances("oas"), *steps)


def network(architecture, shape, classes, epochs, validation_share, **arguments):
    import torch
    from braindecode import EEGClassifier, models
    from skorch.callbacks import EarlyStopping
    from skorch.dataset import ValidSplit

    arguments |= {"n_chans": shape[1], "n_outputs": classes, "n_times": shape[2]}
    return EEGClassifier(
        getattr(models, architecture),
        criterion=torch.nn.CrossEntropyLoss,
        optimizer=torch.optim.Adam,
        lr=1e-3,
        batch_size=64,
        iterator_train__drop_last=False,  # so that it trains on as many windows as bench does
        max_epochs=epochs,
        train_split=ValidSplit(validation_share, stratified=True),
        callbacks=[EarlyStopping(patience=epochs + 1, load_best=True)],  # only keeps the best epoch
        classes=list(range(classes)),
        verbose=0,
        **{f"module__{name}": value for name, value in arguments.items()},
    )


def model(name, data, classes, epochs):
    """The preprocessing, and the estimator that follows it, for a model under bench's name for it."""
    location, _, own_name = name.rpartition(":")
    if location == "braindecode":
        return standardised, network(own_name, data["X"].shape, classes, epochs, 1 / 8)
    if location:
        import pipelines

        return in_double_precision, getattr(pipelines, own_name)(float(data["sfreq"]))
    if name == "eegnet":
        return demeaned, network("EEGNet", data["X"].shape, classes, epochs, 0.1, batch_norm_momentum=0.1)
    return classical(name, classes, data["X"].shape[1])


def plain(data, label, prepare, pipeline, protocol):
    """The mean balanced accuracy of the sessions."""
    x = prepare(data["X"], float(data["sfreq"]))
    subject = data["subject"]
    options = {"groups": subject, "cv": LeaveOneGroupOut(), "n_jobs": -1}
    if protocol == "nested":
        grid = {"logisticregression__C": [0.005, 0.05, 0.5, 5]}
        pipeline = GridSearchCV(pipeline, grid, cv=GroupKFold(3), scoring="balanced_accuracy")
        options["params"] = {"groups": subject}
    if protocol.endswith("halves"):
        options["groups"] = np.isin(subject, np.unique(subject)[::2])
    predicted = cross_val_predict(pipeline, x, label, **options)
    session = np.char.add(np.char.add(subject, "/"), data.get("session", ""))
    each_session = [session == name for name in np.unique(session)]
    return np.mean([balanced_accuracy_score(label[rows], predicted[rows]) for rows in each_session])


def with_moabb(data, label, models, folder):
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
        for name, (prepare, pipeline) in models.items()
    }
    scores = evaluation.process(steps).groupby("pipeline", observed=True)["score"]
    return scores.mean().astype(float).to_dict()


def main(tool, path, names, protocol, epochs, out):
    warnings.simplefilter("ignore")
    data = dict(np.load(path))
    classes, label = np.unique(data["y"], return_inverse=True)
    models = {name: model(name, data, len(classes), int(epochs)) for name in names.split(",")}
    if tool == "moabb":
        scores = with_moabb(data, label, models, Path(out).parent)
    else:
        scores = {name: plain(data, label, *parts, protocol) for name, parts in models.items()}
    Path(out).write_text(json.dumps(scores))


if __name__ == "__main__":
    main(*sys.argv[1:])
