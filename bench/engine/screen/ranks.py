"""Places within groups."""

import numpy as np


def ranks_among_equals(codes: np.ndarray) -> np.ndarray:
    """For sorted codes, how many equal ones come before each: [4, 4, 4, 7, 7] gives [0, 1, 2, 0, 1]."""
    return np.arange(len(codes)) - np.searchsorted(codes, codes)
