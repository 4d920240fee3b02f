"""What a day usually looks like: weighted averages of reference days, slot by slot.

Arrays are series x day x slot, in units of each series' mean. A forecast made on one day for a day
`lead` days later draws only on the complete days before the first.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from trafficast.models.auto.likeness import Likeness
from trafficast.numerics import gaps
from trafficast.numerics.arrays import Floats, Ints

LOOKBACK = 4 * 366
SHIFT = 3.0
MIRROR = True


@dataclass(frozen=True)
class Profiles:
    base: Floats  # the average of days of the same type; NaN where there are none
    parts: Floats  # series x part x day x slot: other views of the day, as differences from `base`
    scatter: Floats  # how far the reference days lie from `base`
    depth: Floats  # by day: how many reference days there are, in effect


@dataclass(frozen=True)
class References:
    values: Floats
    likeness: Likeness
    typical: Floats  # series x day group x slot, against which a day's level is measured
    covariates: list[Floats]  # standardised; these run on to the last target day

    @cached_property
    def seen(self) -> Floats:
        return (~np.isnan(self.values)).astype(np.float32)

    @cached_property
    def filled(self) -> Floats:
        return gaps.zero_filled(self.values)

    @cached_property
    def levels(self) -> Floats:
        """Series x day: the log of each day's flow against a typical one of its type; NaN if little was seen."""
        group = self.likeness.group[: self.values.shape[1]]
        expected = np.take_along_axis(self.seen @ self.typical.mT, group[None, :, None], 2)[..., 0]
        whole = self.typical.sum(2)[:, group]
        share = gaps.ratio(self.filled.sum(2), np.where(expected > 0.3 * whole, expected, 0))
        return np.log(share + 0.02)

    def profiles(self, targets: Ints, lead: int, noise: Floats, in_training: bool = False) -> Profiles:
        """Profiles of the target days. `noise` is each series' usual change of level from day to day."""
        age = self._age(targets, lead, in_training)
        weights = self.likeness.ordinary(targets, age)
        now = self._level_now(targets - lead)
        base, drift = self._levelled(weights["type"], now, noise)
        slots = base.shape[2]
        sharp, narrow, wide, broad = (_Smoother(slots, width) for width in (0, 0.7, max(slots / 100, 1.5), slots / 12))
        known = gaps.zero_filled(base)
        present = ~np.isnan(base)
        narrow, wide, broad = (smoother.over(present) for smoother in (narrow, wide, broad))
        parts = [narrow(known) - known, wide(known) - known, known * drift[..., None]]
        for name in ("weekday", "recent"):
            difference = gaps.zero_filled(self._levelled(weights[name], now, noise)[0] - base)
            parts += [difference, wide(difference), broad(difference)]
        for analogues in (self.likeness.same_season(targets, age), self.likeness.same_occasion(targets, age)):
            parts.append(known * self._echo(analogues, noise, narrow))
        for covariate in self.covariates:
            past = covariate[:, : age.shape[1]]
            usual = gaps.ratio(weights["type"] @ gaps.zero_filled(past), weights["type"] @ ~np.isnan(past), 0)
            parts.append(known * gaps.zero_filled(covariate[:, targets] - usual))
        total = weights["type"] @ self.seen
        square = gaps.ratio(weights["type"] @ self.filled**2, total, 0)
        scatter = np.sqrt(np.maximum(square - gaps.ratio(weights["type"] @ self.filled, total, 0) ** 2, 0))
        depth = gaps.ratio(weights["type"].sum(1), np.maximum(weights["type"].max(1), 0.3), 0)
        return Profiles(base, np.stack(parts, 1, dtype=np.float32), narrow(scatter), depth)

    def _age(self, targets: Ints, lead: int, in_training: bool) -> Floats:
        """Target x reference: days of age as seen from the origin's day, infinite if the day may not be used.

        In training, later days stand in for those missing before the history began. An early day then
        has as many references as a real forecast will.
        """
        days = np.arange(self.values.shape[1])
        age = targets[:, None] - lead - days
        later = np.where(days > targets[:, None], days, 0) if in_training and MIRROR else 0
        age = np.where(age > 0, age, later)
        return np.where((age > 0) & (age <= LOOKBACK), age, np.inf).astype(np.float32)

    def _level_now(self, days: Ints) -> Floats:
        """Series x day: the median level of the three ordinary days before each."""
        ordinary = np.flatnonzero(~self.likeness.days.holiday[: self.values.shape[1]])
        places = np.searchsorted(ordinary, days)[:, None] - np.arange(1, 4)
        if not len(ordinary):
            return np.full((len(self.values), len(days)), np.nan, np.float32)
        levels = np.where(places >= 0, self.levels[:, ordinary[np.maximum(places, 0)]], np.nan)
        return np.where((~np.isnan(levels)).sum(2) >= 2, gaps.median(levels, 2), np.nan)

    def _levelled(self, weights: Floats, now: Floats, noise: Floats) -> tuple[Floats, Floats]:
        """An average of days, moved to today's level if that has plainly shifted; and the drift left over."""
        profile = gaps.ratio(weights @ self.filled, weights @ self.seen)
        then = gaps.ratio(gaps.zero_filled(self.levels) @ weights.T, ~np.isnan(self.levels) @ weights.T)
        change = gaps.zero_filled(now - then)
        evidence = (change / (SHIFT * noise[:, None] + 0.03)) ** 4
        shift = change * evidence / (1 + evidence)
        profile *= np.exp(shift)[..., None]
        return profile, change - shift

    def _echo(self, analogues: Floats, noise: Floats, smooth: "_Smoother") -> Floats | float:
        """By what share the analogous days departed from their own profiles."""
        days = np.flatnonzero(analogues.any(0))
        if not len(days):
            return 0.0
        weights = self.likeness.ordinary(days, self._age(days, 0, False))["type"]
        expected = self._levelled(weights, self._level_now(days), noise)[0]
        surprise = self.values[:, days] - expected
        analogues = analogues[:, days]
        top = analogues @ gaps.zero_filled(surprise)
        bottom = analogues @ np.where(np.isnan(surprise), 0, expected + 0.05)
        trust = analogues @ ~np.isnan(surprise)
        return np.clip(gaps.ratio(top, bottom, 0) * trust / (trust + 0.3), -1, 3)


@dataclass(frozen=True)
class _Smoother:
    slots: int
    width: float
    share: Floats | None = None

    def over(self, present: Floats) -> "_Smoother":
        if present.all():
            return self
        return _Smoother(self.slots, self.width, present / np.maximum(self(present.astype(np.float32)), 1e-3))

    def __call__(self, values: Floats) -> Floats:
        smoothed = (values.reshape(-1, self.slots) @ _kernel(self.slots, self.width)).reshape(values.shape)
        return smoothed if self.share is None else smoothed * self.share


@cache
def _kernel(slots: int, width: float) -> Floats:
    apart = np.subtract.outer(np.arange(slots), np.arange(slots)) / max(width, 0.1)
    kernel = np.where(np.abs(apart) < 4, np.exp(-0.5 * apart**2), 0)
    return np.asarray(kernel / kernel.sum(0), np.float32)
