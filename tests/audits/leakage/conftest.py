import numpy as np
import pytest

import bench


@pytest.fixture
def arrays():
    """A clean simulated EEG cohort under the keys of a windows file, to plant leaks in: 24 rows a subject."""
    windows = bench.load("simulated:subjects=5,trials=12,channels=8,optodes=0")
    metadata = windows.metadata
    columns = {name: getattr(metadata, name).copy() for name in ("subject", "session", "run", "onset")}
    return {"X": np.array(windows.signal("eeg")), "sfreq": 120, "y": metadata.label.copy(), **columns}
