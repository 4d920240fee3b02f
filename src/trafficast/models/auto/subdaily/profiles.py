"""What a day usually looks like: weighted averages of reference days, slot by slot.

Arrays are series x day x slot, in units of each series' mean. A forecast made on one day for a day
`lead` days later draws only on the complete days before the first.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from trafficast.models.auto.likeness import GROUPS, Likeness, faded
from trafficast.numerics import gaps
from trafficast.numerics.arrays import Floats, Ints

# The views of a day that the blend weighs, each with the weight that it has until the data say otherwise.
PRIOR = {
    "smoothed": 0.2, "smoothed widely": 0, "level drift": 0.2,
    "role": 0.4, "role smoothed": 0.2, "role level": 0, "role of the network": 0,
    "recent": 0, "recent smoothed": 0, "recent level": 0.15, "recent of the network": 0,
    "holiday as its weekday": 0.15, "bridge day as its weekday": 0.15, "season": 0.2, "occasion": 0.4,
    "median": 0,
}  # fmt: skip
SLOW = [at for at, name in enumerate(PRIOR) if "level" in name or "network" in name]  # a day tests these but once
_SHIFT = 4.5  # a change of level this many times the usual one is taken at face value
YOUNG = 21  # days


@dataclass(frozen=True)
class Profiles:
    base: Floats  # the average of days of the same type; NaN where there are none
    views: Floats  # series x view x ...: those of PRIOR, then one for each covariate, as differences from `base`
    scatter: Floats  # how far the reference days lie from `base`

    def at(self, places: Ints) -> "Profiles":
        """With day x slot flattened, and these places taken from it."""
        index = slice(places[0], places[-1] + 1) if (np.diff(places) == 1).all() else places
        return Profiles(*(part.reshape(*part.shape[:-2], -1)[..., index] for part in vars(self).values()))


@dataclass(frozen=True)
class Norms:
    """What a fit knows of each series' days."""

    typical: Floats  # series x day group x slot, against which a day's level is measured
    noise: Floats  # the usual change of that level from one day to the next
    lookback: int  # days


class References:
    def __init__(self, values: Floats, covariates: list[Floats], likeness: Likeness, norms: Norms | None) -> None:
        """`covariates` are standardised, and run on to the last target day. `norms` are learned if not given."""
        self._values, self._covariates, self._likeness = values, covariates, likeness
        missing = np.isnan(values)
        self._seen, self._filled = (~missing).astype(np.float32), np.where(missing, np.float32(0), values)
        self._own_profiles: dict[int, Floats] = {}  # by day, as analogues come to need them
        self._days, self._slots = values.shape[1:]
        self._typical = norms.typical if norms else self._typical_days()
        self.norms = norms or Norms(self._typical, self._level_noise(), min(self._days + 28, 4 * 366))

    def profiles(self, targets: Ints, lead: int, in_training: bool = False) -> Profiles:
        like, age = self._likeness, self._age(targets, lead, in_training)
        now = self._level_before(targets - lead)
        weights = like.same_type(targets, age)
        plain, square, cube = self._averages(weights, *self._powers)
        base, drift = self._levelled(weights, now, plain)
        known, present = gaps.zero_filled(base), ~np.isnan(base)
        narrow, wide, broad = (
            _Smoother(present, width) for width in (0.7, max(self._slots / 100, 1.5), self._slots / 12)
        )

        def other(weights: Floats) -> Floats:
            return gaps.zero_filled(self._levelled(weights, now)[0] - base)

        views: list[Floats] = [narrow(known) - known, wide(known) - known, known * drift]
        for view in (other(like.same_role(targets, age)), other(like.same_type(targets, age, 2.5))):
            network = view.sum(0) / (known.sum(0) + 0.05 * len(known))
            views += [view, wide(view), broad(view), known * _smoothed(network, 0.7)]
        holiday = like.days.holiday[targets, None]
        weekday = other(like.same_weekday(targets, age)) - views[3]
        views += [weekday * holiday, weekday * ~holiday]
        for analogues in (like.same_season(targets, age, lead), like.same_occasion(targets, age)):
            views.append(known * self._echo(analogues))
        variance = np.maximum(gaps.zero_filled(square - plain**2), 0)
        third = gaps.zero_filled(cube - 3 * plain * variance - plain**3)
        skew = third / (variance + 2e-4) ** 1.5
        views.append(-np.sqrt(variance) * skew / (6 + skew**2))  # from the mean of the reference days to their median
        for covariate in self._covariates:
            past = covariate[:, : self._days]
            usual = gaps.ratio(weights @ gaps.zero_filled(past), weights @ ~np.isnan(past), 0)
            views.append(known * gaps.zero_filled(covariate[:, targets] - usual))
        return Profiles(base, np.stack(views, 1, dtype=np.float32), narrow(np.sqrt(variance)))

    def any_day(self, targets: Ints, lead: int) -> Floats:
        """The profile of recent days of every type."""
        return self._averages(faded(self._age(targets, lead), 28), self._filled)[0]

    @cached_property
    def _powers(self) -> tuple[Floats, ...]:
        squares = self._filled**2
        return self._filled, squares, squares * self._filled

    @cached_property
    def _levels(self) -> Floats:
        """Series x day: the log of each day's flow against a typical one of its type; NaN if little was seen."""
        group = self._likeness.group[: self._days]
        expected = np.take_along_axis(self._seen @ self._typical.mT, group[None, :, None], 2)[..., 0]
        enough = expected > 0.3 * self._typical.sum(2)[:, group]
        flow = self._filled @ np.ones(self._slots, np.float32)
        return np.asarray(np.log(gaps.ratio(flow, expected * enough) + 0.02))

    def _typical_days(self) -> Floats:
        members = (self._likeness.group[: self._days] == np.array(GROUPS)[:, None]) + np.float32(1e-6)
        return gaps.ratio(members @ self._filled, members @ self._seen, 0)

    def _level_noise(self) -> Floats:
        changes = np.abs(np.diff(self._levels, axis=1, prepend=np.float32("nan")))
        count = (~np.isnan(changes)).sum(1, dtype=np.float32)
        return np.asarray((gaps.zero_filled(gaps.median(changes, 1)) * count + 0.15) / (count + 1))

    def _age(self, targets: Ints, lead: int, in_training: bool = False) -> Ints:
        """Target x reference: days of age as seen from the origin's day, or 0 if the day may not be used.

        In training, the history's first weeks also draw on one another, or they would have no references.
        The next two days stay out: their forecasts read this day's residuals, which would give them away.
        """
        days = np.arange(self._days)
        age = targets[:, None] - lead - days
        age *= (age > 0) & (age <= self.norms.lookback)
        if in_training:
            young = days[: YOUNG + 1]
            np.copyto(age[:, : YOUNG + 1], young, where=young > targets[:, None] + 2)
        return age

    def _averages(self, weights: Floats, *values: Floats) -> list[Floats]:
        """Adjacent slots count a little, so that they stand in where a slot has no like reference."""
        share = gaps.ratio(1, _smoothed(weights @ self._seen, 0.35))
        return [_smoothed(weights @ part, 0.35) * share for part in values]

    def _levelled(self, weights: Floats, now: Floats, average: Floats | None = None) -> tuple[Floats, Floats]:
        """An average of days at today's level, and the drift of level that was too slight to act on."""
        shift, drift = self._shift(weights, now)
        profile = (self._averages(weights, self._filled)[0] if average is None else average) * shift
        lacking = 1 - gaps.ratio(self._coverage @ weights.T, 0.05 * self._coverage.max(0) @ weights.T, 1)
        if len(series := np.flatnonzero((lacking > 0).any(1))):
            gap = gaps.zero_filled(self._borrowed(weights, series) - profile[series])
            profile[series] += np.maximum(lacking[series, :, None], 0) * gap
        return profile, drift

    def _borrowed(self, weights: Floats, series: Ints) -> Floats:
        """For series that have not seen such days: the network's profile, at the size that they have shown."""
        network, seen = self._network
        own, theirs = (part.sum(2) @ weights.T for part in (self._filled[series], self._seen[series] * network))
        return gaps.ratio(own, theirs)[..., None] * gaps.ratio(weights @ network, weights @ seen)

    @cached_property
    def _network(self) -> tuple[Floats, Floats]:
        """Day x slot: the mean over the series, and whether any was seen."""
        return gaps.ratio(self._filled.sum(0), self._seen.sum(0), 0), self._seen.max(0)

    @cached_property
    def _coverage(self) -> Floats:
        """Series x day: how many slots were seen."""
        return np.asarray(self._seen @ np.ones(self._slots, np.float32))

    def _level_before(self, days: Ints) -> Floats:
        """Series x day: the median level of the three ordinary days before each."""
        ordinary = np.flatnonzero(~self._likeness.days.holiday[: self._days])
        padded = np.pad(self._levels[:, ordinary], ((0, 0), (3, 0)), constant_values=np.nan)
        levels = padded[:, np.searchsorted(ordinary, days)[:, None] + np.arange(3)]
        return np.where((~np.isnan(levels)).sum(2) >= 2, gaps.median(levels, 2), np.nan)

    def _shift(self, weights: Floats, now: Floats) -> tuple[Floats, Floats]:
        """The factor that moves an average of days to today's level if that has plainly shifted; and what is left."""
        levels, total = self._levels, ~np.isnan(self._levels) @ weights.T
        then, mean, square = (
            gaps.ratio(gaps.zero_filled(x) @ weights.T, total) for x in (np.exp(levels), levels, levels**2)
        )
        change = gaps.zero_filled(now - np.log(then))[..., None]
        apart = gaps.zero_filled(now**2 - 2 * now * mean + square)[..., None]
        evidence = (apart / (_SHIFT * self.norms.noise[:, None, None] + 0.03) ** 2) ** 2
        return np.exp(change * evidence / (1 + evidence)), change / (1 + evidence)

    def _echo(self, analogues: Floats) -> Floats | float:
        """By what share the analogous days departed from their own profiles."""
        days = np.flatnonzero(analogues.any(0))
        if not len(days):
            return 0.0
        if new := [day for day in days.tolist() if day not in self._own_profiles]:
            fresh = np.array(new)
            found = self._levelled(self._likeness.same_type(fresh, self._age(fresh, 0)), self._level_before(fresh))[0]
            self._own_profiles.update(zip(new, found.swapaxes(0, 1), strict=True))
        expected = np.stack([self._own_profiles[day] for day in days.tolist()], 1)
        surprise, analogues = self._values[:, days] - expected, analogues[:, days]
        seen = ~np.isnan(surprise)
        excess, usual = analogues @ gaps.zero_filled(surprise), analogues @ np.where(seen, expected + 0.05, 0)
        share = gaps.ratio(_smoothed(excess, 0.7), _smoothed(usual, 0.7), 0)
        trust = analogues @ seen
        return np.clip(share * trust / (trust + 0.3), -1, 3)


class _Smoother:
    """Smooths along the slots that are present."""

    def __init__(self, present: Floats, width: float) -> None:
        self._width = width
        self._share = (
            None if present.all() else present / np.maximum(_smoothed(present.astype(np.float32), width), 1e-3)
        )

    def __call__(self, values: Floats) -> Floats:
        smoothed = _smoothed(values, self._width)
        return smoothed if self._share is None else smoothed * self._share


def _smoothed(values: Floats, width: float) -> Floats:
    slots = values.shape[-1]
    return (values.reshape(-1, slots) @ _kernel(slots, width)).reshape(values.shape)


@cache
def _kernel(slots: int, width: float) -> Floats:
    apart = np.subtract.outer(np.arange(slots), np.arange(slots)) / max(width, 0.1)
    kernel = np.where(np.abs(apart) < 4, np.exp(-0.5 * apart**2), 0)
    return np.asarray(kernel / kernel.sum(0), np.float32)
