"""The process that runs a model. It reports what happened, and judges nothing.

With `--python` this runs in the model's own environment, which may be Python 3.10. So it imports only the
standard library and NumPy, and torch only if the model does.
"""

from pathlib import Path

KIT = Path(__file__).parents[1] / "kit"
# Of a window whose size a model or its manifest decides. An audit holds some hundreds of windows at once.
# This allows 256 channels for 4 s at 1 kHz.
MOST_CHANNELS = 512
MOST_WINDOW_VALUES = 2**20
