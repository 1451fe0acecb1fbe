"""Metrics, intervals and paired tests: pure functions of a predictions table."""
