"""Checks of whether a dataset, under a protocol, can give a score that means anything.

`screen.py` holds the cheap ones that every run applies, and `registry.py` the full audit.
"""
