"""How the flows have lately departed from their profiles: a series' own, its neighbours' and the network's.

Arrays are series x time. A residual is in units of its slot's usual noise, and is zero where nothing was seen.
"""

from itertools import pairwise

import numpy as np

from trafficast.models.auto.subdaily.scene import Expected
from trafficast.numerics import gaps
from trafficast.numerics.arrays import Floats, Ints

CLIP = 20.0
_SPANS = (1, 3, 12)  # slots over which neighbours are compared
FROM_OTHERS = 2 * len(_SPANS) + 1  # the last signals, which come from other series
_SURE = 2.0  # standard errors that a link must clear


def reach(per_day: int) -> int:
    """How many rows before an origin the signals look at."""
    return max(2 * per_day, 24)


class Deviations:
    """Origins and ends are counted from the first row of `values`."""

    def __init__(self, values: Floats, expected: Expected, size: Floats, per_day: int) -> None:
        residuals = np.clip((values - expected.centre) / expected.spread, -CLIP, CLIP)
        # A residual tells little of the level at night, and nothing in a gap.
        weights = np.where(np.isnan(residuals), 0, expected.spread / size[:, None])
        self.residuals, self.centre, self._per_day = gaps.zero_filled(residuals), expected.centre, per_day
        self._weight = gaps.running_total(weights, 1)
        self._total = gaps.running_total(self.residuals * weights, 1)
        self._size = gaps.running_total(np.abs(self.residuals) * weights, 1)

    def signals(self, origins: Ints, links: Floats, edges: Ints) -> Floats:
        """Series x signal x origin. The origins between two `edges` use their own entry of `links`."""
        day = self._per_day
        windows = sorted(
            {span for span in (2, 3, 4, 6, 12, 24, day // 4, day // 2, day, 2 * day) if 1 < span <= 2 * day}
        )
        means = {span: self._mean(origins, span) for span in {*windows, *_SPANS[1:]}}
        means[1] = self.residuals.take(origins - 1, 1)
        rows = [means[span] for span in (1, *windows)] + [means[day].mean(0)]
        for at, span in enumerate(_SPANS):
            folds = [link[at] @ means[span][:, a:b] for link, (a, b) in zip(links, pairwise(edges), strict=False)]
            rows += [np.concatenate(folds, 1), means[span].mean(0)]
        return np.stack(np.broadcast_arrays(*rows), 1, dtype=np.float32)

    def unrest(self, origins: Ints) -> Floats:
        """Series x feature x origin: the size of recent residuals and how much was seen, shortly and over a day."""
        rows = []
        for span in (4, max(self._per_day, 24)):
            weight = _window(self._weight, origins, span)
            rows += [2 * np.log((_window(self._size, origins, span) + 0.8) / (weight + 1)), np.sqrt(weight / span) - 1]
        return np.stack(rows, 1, dtype=np.float32)

    def links(self, origins: Ints, edges: Ints) -> Floats:
        """Fit x span x series x series: whose residuals foretell what a series' own do not.

        One fit is made without each fold, so that chance links earn no trust; the last is from all.
        Residuals are compared, not counts, because all counts share the rush hour.
        """
        series, rows = self.residuals.shape
        links = np.zeros((len(edges), len(_SPANS), series, series), np.float32)
        for at, span in enumerate(_SPANS if series > 1 else ()):
            past, coming = self._mean(origins, span), self._mean(np.minimum(origins + span, rows), span)
            own = _unit(past)
            coming = _unit(coming - own * (own * coming).sum(1, keepdims=True))
            past = _unit(past - past.mean(0))
            folds = [coming[:, a:b] @ past[:, a:b].T for a, b in pairwise(edges)]
            chance = float(np.sqrt(max(span / 1.5, rows / len(origins), 1) / rows))
            margin = np.sum(folds, 0) - _SURE * chance
            for fit, left_out in enumerate([*folds, np.float32(0)]):
                strength = np.maximum(margin - left_out, 0) ** 2
                np.fill_diagonal(strength, 0)
                links[fit, at] = strength / (strength.sum(1, keepdims=True) + chance**2)
        return links

    def _mean(self, ends: Ints, span: int) -> Floats:
        return _window(self._total, ends, span) / (_window(self._weight, ends, span) + 0.2)


def _unit(values: Floats) -> Floats:
    return np.asarray(values / (np.linalg.norm(values, axis=1, keepdims=True) + 1e-9))


def _window(total: Floats, ends: Ints, span: int) -> Floats:
    return (total.take(ends, 1) - total.take(np.maximum(ends - span, 0), 1)).astype(np.float32)
