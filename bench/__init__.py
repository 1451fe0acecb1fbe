"""Leak-free benchmarks and submission audits for EEG and EEG+fNIRS decoders.

Each command is one function here. Names load on first use, so that `bench --help` stays instant.
"""

from pathlib import Path as _Path

import lazy_loader as _lazy_loader

__version__ = "0.2.0"

# Python run in a clone finds this folder before the installed one, with models/ and the rest beside it.
if not _Path(__file__).with_name("models").exists():
    __path__.append(str(_Path(__file__).parents[1]))

# __init__.pyi lists the public names, for editors and for this call alike.
__getattr__, __dir__, _public_names = _lazy_loader.attach_stub(__name__, __file__)

# `list` is left out so that a star import does not hide the built-in.
__all__ = [name for name in _public_names if name != "list"]
