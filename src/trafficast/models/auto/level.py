"""The level of daily flows, with their day-type factors taken out. Arrays are time x series."""

from collections.abc import Iterator

import numpy as np

from trafficast.flows.flows import rows_of
from trafficast.numerics import gaps
from trafficast.numerics.arrays import Floats, Ints

# Trackers by their window in days, each with its odds before any has been tested.
_MEANS = {28: 3, 200: 1, 60: 3, 14: 1.5, 7: 0.5, 3: 0.1}
_LINES = {60: 0.3, 28: 0.3, 14: 0.1}
_TESTED_AHEAD = 3  # days
_TESTED_OVER = (7, 28)
_KEENNESS = 0.2
_JUMP = 6.0  # times the usual error
_NOISE = {5: 0.25, 90: 0.75}  # windows in days, and their shares


class Level:
    """An `end` is the first day that an estimate may not see."""

    def __init__(self, y: Floats, factor: Floats) -> None:
        self._y, self._factor = y, factor
        self.mean = _Averages(y, factor)
        self.weekly = gaps.carried_forward(self.mean(np.arange(len(y) + 1), 7))
        self._miss = _Averages(np.abs(y - self.weekly[:-1] * factor), factor)

    def noise(self, ends: Ints) -> Floats:
        """The usual size of a day's error. Until there are errors to tell, it is taken as 15% of the level."""
        noise = np.full(self.weekly[ends].shape, 1e-9)
        for window, share in _NOISE.items():
            size, days = self._miss.sums(ends, window)
            guessed = days < min(window / 2, 14)
            noise += share * (size + 0.15 * self.weekly[ends] * guessed) / (days + guessed)
        return noise

    def calm_noise(self, ends: Ints) -> Floats:
        """The same up to a week before, and so untouched by a fresh break. NaN if there were no errors to tell."""
        return self._miss(ends - 7, 120)

    def tracked(self, ends: Ints) -> Floats:
        """Trackers averaged by their recent errors: slow ones lead in calm times, quick ones after a break."""
        first = max(int(ends.min(initial=len(self._y))) - max(_TESTED_OVER) - _TESTED_AHEAD, 0)
        days, ends = np.arange(first, len(self._y) + 1), ends - first
        actual = (self._y / self._factor)[first:]
        unit = 1.25 * self._miss(days[:-1], 120) + 1e-9
        total, odds_total, benchmark = np.zeros((3, len(ends), self._y.shape[1]))
        for at, (tracker, prior) in enumerate(self._trackers(days)):
            tracker = np.where(np.isnan(tracker), self.weekly[days], tracker)
            error = gaps.zero_filled(np.abs(actual - rows_of(tracker, np.arange(len(actual)) - _TESTED_AHEAD)) / unit)
            huber = np.where(error < 1.5, error**2 / 2, 1.5 * (error - 0.75)) * np.minimum(self._factor[first:], 1)
            running = gaps.running_total(huber)
            loss = np.sum([running[ends] - running[np.maximum(ends - span, 0)] for span in _TESTED_OVER], 0)
            benchmark = benchmark if at else loss
            odds = prior * np.exp(np.clip(_KEENNESS * (benchmark - loss), -200, 200))
            total += odds * tracker[ends]
            odds_total += odds
        return self._after_jump(total / odds_total, ends + first)

    def _after_jump(self, level: Floats, ends: Ints) -> Floats:
        """Two of three days far beyond the noise are a new level, sooner than any tracker can prove itself."""
        latest = np.median(rows_of(self._y / self._factor, ends - np.arange(1, 4)[:, None]), 0)
        before = self.mean(ends - 3, 14)
        apart = gaps.ratio(np.abs(latest - before), _JUMP * self.calm_noise(ends) + 0.03 * before)
        evidence = gaps.zero_filled(apart).clip(0, 100) ** 6
        return np.asarray(level + gaps.zero_filled(latest - level) * evidence / (1 + evidence))

    def _trackers(self, ends: Ints) -> Iterator[tuple[Floats, float]]:
        for days, prior in _MEANS.items():
            yield self.mean(ends, days), prior
        for days, prior in _LINES.items():
            half = days // 2
            near, far = self.mean(ends, half), self.mean(ends - half, half)
            yield (near + far) / 2 + 0.8 * (near - far) * (half + 2) / half, prior


class _Averages:
    """Sums of a quantity over sums of its weight, in any window."""

    def __init__(self, values: Floats, weights: Floats) -> None:
        self._total = gaps.running_total(gaps.zero_filled(values))
        self._weight = gaps.running_total(~np.isnan(values) * weights)

    def __call__(self, ends: Ints, days: int) -> Floats:
        total, weight = self.sums(ends, days)
        return gaps.ratio(total, weight * (weight > 0.05))

    def sums(self, ends: Ints, days: int) -> tuple[Floats, Floats]:
        starts, ends = (np.clip(rows, 0, len(self._total) - 1) for rows in (ends - days, ends))
        return self._total[ends] - self._total[starts], self._weight[ends] - self._weight[starts]
