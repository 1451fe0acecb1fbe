"""Folds to predictions: the feature cache, selection, workers and saved folds."""
