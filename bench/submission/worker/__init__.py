"""The process that runs a model. It reports what happened, and judges nothing.

With `--python` this runs in the model's own environment, which may be Python 3.10. So it imports only the
standard library and NumPy, and torch only if the model does.
"""

from pathlib import Path

KIT = Path(__file__).parents[1] / "kit"
