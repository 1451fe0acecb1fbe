"""A pipeline such as a user brings: covariances in the tangent space, then LDA."""

from pyriemann.estimation import Covariances
from pyriemann.tangentspace import TangentSpace
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline

pipeline = make_pipeline(
    Covariances("oas"), TangentSpace("logeuclid"), LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.5)
)
