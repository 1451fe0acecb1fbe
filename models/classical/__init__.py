"""Decoders of band power, covariance and hand-made features."""
