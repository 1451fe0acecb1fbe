"""Decoders: per-window features followed by an estimator."""
