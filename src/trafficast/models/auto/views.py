"""For daily and coarser data: a plain forecast, moved by a learned mix of other views of the level."""

from dataclasses import dataclass

import numpy as np

from trafficast.numerics.arrays import Floats, Ints
from trafficast.numerics.regression import pooled_median_regression


@dataclass(frozen=True)
class Views:
    """Arrays are origin x step x series. `others` has a last axis of views, each a difference from `base`."""

    base: Floats
    others: Floats
    noise: Floats

    @classmethod
    def of(cls, base: Floats, others: list[Floats], noise: Floats, steps: Ints) -> "Views":
        """Each view appears twice, so that its weight can differ between near and far steps."""
        shape = (len(base), len(steps), base.shape[-1])
        stacked = np.nan_to_num(np.stack([np.broadcast_to(view, shape) for view in others], -1))
        both = np.concatenate([stacked, stacked * (1 / np.sqrt(1 + steps[:, None, None]) - 0.5)], -1)
        return cls(np.broadcast_to(base, shape), both, np.broadcast_to(noise, shape))

    def mixed(self, weights: Floats) -> Floats:
        return np.asarray(self.base + (self.others * weights).sum(-1))

    def weights(
        self, actual: Floats, importance: Floats, prior: list[float], firmness: float, pooling: float
    ) -> Floats:
        """Series x view: the mix of least absolute error. `prior` counts for `firmness` rows."""
        start = np.concatenate([prior, np.zeros(len(prior))])
        series = self.base.shape[-1]
        inputs = (self.others / self.noise[..., None]).reshape(-1, series, len(start)).transpose(1, 2, 0).copy()
        miss, weights = (
            part.reshape(-1, series).T for part in ((actual - self.mixed(start)) / self.noise, importance * self.noise)
        )
        return np.asarray(start + pooled_median_regression(inputs, miss, weights, pooling=pooling, ridge=firmness))
