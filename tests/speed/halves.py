"""A protocol of two folds, one for each core, so that a slow network's benchmark stays short."""

import numpy as np

import bench


def halves(metadata, seed):
    """Each half of the subjects is tested once. Of the other half, every eighth window validates."""
    in_first = np.isin(metadata.subject, metadata.subjects[::2])
    folds = []
    for test in (in_first, ~in_first):
        development = np.flatnonzero(~test)
        validation = development[::8]
        train = np.setdiff1d(development, validation)
        folds.append(bench.Fold(train=train, validation=validation, test=np.flatnonzero(test)))
    return folds
