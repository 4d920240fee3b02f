"""Unbroken runs of slots."""

import numpy as np

from trafficast.numerics.arrays import Ints, Mask


def runs(mask: Mask) -> tuple[Ints, Ints, Ints]:
    """The series, first row and end row (exclusive) of each run in a time x series mask, series by series."""
    series, rows = np.nonzero(np.diff(mask.T, axis=1, prepend=False, append=False))
    return series[::2], rows[::2], rows[1::2]
