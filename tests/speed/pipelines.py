"""Models as a user would write them. The benchmark gives each to bench and to the plain script."""

from pyriemann.estimation import Covariances, XdawnCovariances
from pyriemann.tangentspace import TangentSpace
from scipy import signal
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer


def tangent(sfreq):
    return make_pipeline(Covariances("oas"), TangentSpace(), LogisticRegression(max_iter=1000))


def filtered(sfreq):
    sections = signal.butter(4, [8, 30], "bandpass", fs=sfreq, output="sos")
    band_pass = FunctionTransformer(lambda x: signal.sosfiltfilt(sections, x))
    return make_pipeline(band_pass, Covariances("oas"), TangentSpace(), LogisticRegression(max_iter=1000))


def evoked(sfreq):
    logistic = LogisticRegression(class_weight="balanced", max_iter=1000)
    return make_pipeline(XdawnCovariances(2, estimator="oas"), TangentSpace(), logistic)
