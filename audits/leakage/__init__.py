"""Checks of whether a dataset, under a protocol, can give a score that means anything: one check a file.

`registry.py` lists them and `audit.py` runs them. Their cheap parts, which every run applies too, are in
`bench.engine`.
"""
