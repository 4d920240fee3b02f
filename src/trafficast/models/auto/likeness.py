"""How much one day says about another, by the calendar alone. Matrices are target day x reference day."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from trafficast.flows.calendar import FRIDAY, MONDAY, SATURDAY, SUNDAY, WEDNESDAY, WORKDAY_WORD, Days
from trafficast.numerics.arrays import Floats, Ints, Mask

WORK, FIRST_REST, LAST_REST, HOLIDAY = GROUPS = range(4)
_YEAR = 365.2425
_WEEK = np.arange(7)[:, None]
_ALIKE = np.array(
    [
        [1, 0.002, 0.002, 0.002],
        [0.002, 1, 0.15, 0.03],
        [0.002, 0.15, 1, 0.1],
        [0.002, 0.3, 1, 1],
    ],
    np.float32,
)


@dataclass(frozen=True)
class Likeness:
    """`days` must run a week past the last target, so that each target's surroundings are known."""

    days: Days

    @cached_property
    def group(self) -> Ints:
        """WORK, FIRST_REST (Saturday), LAST_REST (Sunday) or HOLIDAY."""
        days = self.days
        rest = np.where(days.weekday == SUNDAY, LAST_REST, FIRST_REST)
        return np.where(days.holiday, HOLIDAY, np.where(days.workday, WORK, rest))

    @cached_property
    def rests_next(self) -> Mask:
        return ~np.append(self.days.workday[1:], True)

    @cached_property
    def rested_last(self) -> Mask:
        return ~np.append(self.days.weekday[0] != MONDAY, self.days.workday[:-1])

    @cached_property
    def role(self) -> Ints:
        """The weekday that each day acts as: the eve of a holiday is a Friday, the day after it a Monday."""
        weekday = self.days.weekday
        midweek = np.where((weekday > MONDAY) & (weekday < FRIDAY), weekday, WEDNESDAY)
        working = np.where(self.rests_next, FRIDAY, np.where(self.rested_last, MONDAY, midweek))
        return np.where(self.days.workday, working, np.where(self.rests_next, SATURDAY, SUNDAY))

    @cached_property
    def occasion(self) -> NDArray[np.str_]:
        """What sets a day apart: its name, or its place beside a holiday. Empty for an ordinary day."""
        days = self.days
        names = np.strings.partition(days.names, " (")[0].astype(object)  # "X (observed)" is X
        occasions = np.where(names == WORKDAY_WORD, "", names)
        for offset in (1, -1, 2, -2, 3, -3, 4, -4):
            near = np.flatnonzero(days.holiday) + offset
            near = near[(near >= 0) & (near < len(names))]
            near = near[occasions[near] == ""]
            occasions[near] = names[near - offset] + f"{offset:+}"
        return np.asarray(occasions.astype(str))

    def same_type(self, targets: Ints, age: Ints, fading: float = 28) -> Floats:
        """Days of the same group. `age` is how old each reference is in days, or 0 if it may not be used."""
        count = age.shape[1]
        eventful = (self.days.names[:count] != "") & ~self.days.holiday[:count]
        alike = _ALIKE[:, self.group[:count]] * np.where(eventful, np.float32(0.2), 1)
        return np.asarray(faded(age, fading) * alike[self.group[targets]])

    def same_role(self, targets: Ints, age: Ints) -> Floats:
        weights = self.same_type(targets, age, 56)
        weights *= np.where(self.role[: age.shape[1]] == _WEEK, np.float32(12), 1)[self.role[targets]]
        return weights

    def same_weekday(self, targets: Ints, age: Ints) -> Floats:
        """As if there were no holidays, which some flows and some holidays hardly notice."""
        weekday, count = self.days.weekday, age.shape[1]
        alike = ((weekday[:count] == _WEEK) + 1e-4) * np.where(self.days.holiday[:count], 0.1, 1)
        return np.asarray(faded(age, 40) * alike.astype(np.float32)[weekday[targets]])

    def same_season(self, targets: Ints, age: Ints, lead: int) -> Floats:
        """Ordinary days of this type at this time of earlier years."""
        count, apart = age.shape[1], np.arange(age.max(initial=0) + 1) + lead
        off = np.abs((apart + _YEAR / 2) % _YEAR - _YEAR / 2)
        near = np.maximum(1 - off / 10, 0) * (apart > max(300, lead))
        resting = self.group != WORK
        plain = ~self.days.holiday[:count] * np.where(self.occasion[:count] == "", 1, 0.3)
        alike = np.stack([plain * ~resting[:count], plain * resting[:count]], dtype=np.float32)
        return np.asarray(near.astype(np.float32).take(age) * alike[resting[targets].astype(int)])

    def same_occasion(self, targets: Ints, age: Ints) -> Floats:
        """Earlier days with this day's occasion; for a holiday, other holidays a little too."""
        weights, count = np.zeros(age.shape, np.float32), age.shape[1]
        special = np.flatnonzero(self.occasion[targets] != "")
        days = targets[special, None]
        _, code = np.unique(self.occasion, return_inverse=True)
        same = (code[days] == code[:count]) * np.where(self.days.workday[days] == self.days.workday[:count], 1, 0.1)
        holidays = self.days.holiday[days] & self.days.holiday[:count]
        weights[special] = (same + 0.02 * holidays) * ((age[special] > 0) & (days > np.arange(count)))
        return weights


def faded(age: Ints, days: float) -> Floats:
    """Exponential decay with a thin long tail, so that after a long gap old days still serve."""
    ages = np.arange(1, age.max(initial=0) + 1)
    return np.append(0, np.exp(-np.minimum(ages / days, 30)) + 1e-5 / ages**2).astype(np.float32).take(age)
