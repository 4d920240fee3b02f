"""The rows that a net learns from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trafficast.numerics.arrays import Floats, Mask


@dataclass(frozen=True)
class Samples:
    """Rows in time order. A NaN target adds no error, but its row still moves a recurrent state."""

    inputs: Floats
    targets: Floats  # row x output
    breaks: Mask  # the rows that do not follow on from the one before; the first is one

    @classmethod
    def of(cls, inputs: Floats, targets: Floats) -> "Samples":
        """One unbroken series."""
        inputs, targets = (np.asarray(part, float).reshape(len(part), -1) for part in (inputs, targets))
        return cls(inputs, targets, np.arange(len(inputs)) == 0)

    @cached_property
    def seen(self) -> Mask:
        return ~np.isnan(self.targets)

    def tail(self, rows: int) -> "Samples":
        first = max(len(self.inputs) - rows, 0)
        breaks = self.breaks[first:].copy()
        breaks[0] = True
        return Samples(self.inputs[first:], self.targets[first:], breaks)

    def split(self, share: float, lead: int = 0) -> tuple["Samples", "Samples | None"]:
        """Training rows, and a validation tail with this share of the targets, if that is at least three.

        The tail opens with `lead` training rows, unscored, to settle a recurrent state.
        """
        scored = np.flatnonzero(self.seen.any(1))
        held = round(share * len(scored))
        if held < 3:
            return self, None
        cut = int(scored[-held])
        late = np.where(np.arange(len(self.inputs))[:, None] >= cut, self.targets, np.nan)
        validation = Samples(self.inputs, late, self.breaks).tail(len(late) - cut + lead)
        return Samples(self.inputs[:cut], self.targets[:cut], self.breaks[:cut]), validation
