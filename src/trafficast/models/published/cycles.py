"""A series' place in its cycles, and what stands in for a value that is missing or not yet known."""

from dataclasses import dataclass

import numpy as np

from trafficast.flows.calendar import KINDS
from trafficast.flows.flows import Flows
from trafficast.flows.step import FIRST_MONDAY, WEEK
from trafficast.models.per_series import Series
from trafficast.numerics import gaps
from trafficast.numerics.arrays import Floats, Ints

_PROFILE_CYCLES = 10


def places(flows: Flows, ahead: int = 0) -> tuple[Ints, Ints, int]:
    """Each row's cycle, counted from the first, and its slot in that; and the slots in a cycle.

    The cycle is the day, the week for daily data, and the year for coarser data.
    """
    step = flows.step
    if step.per_day > 1:
        clock = flows.clock(ahead)
        return clock.day, clock.slot, clock.per_day
    wall = flows.grid.wall(np.arange(len(flows) + ahead))
    if step.months:
        index = wall.astype("datetime64[M]").astype(np.int64) // step.months
    else:
        index = (wall.astype(np.int64) - FIRST_MONDAY + WEEK) // step.seconds
    cycle, slot = np.divmod(index, step.season)
    return cycle - cycle[0], slot, step.season


def end_of(flows: Flows) -> int:
    """The moment at which the flows end, for a state that later rows will carry on."""
    return int(flows.grid.instants(np.array([len(flows)]))[0].astype(np.int64))


def row_at(flows: Flows, moment: int) -> int:
    return int(np.searchsorted(flows.grid.instants(np.arange(len(flows))).astype(np.int64), moment))


@dataclass(frozen=True)
class Profile:
    """A series' usual value by kind of day and slot, and the share of a departure from it that lasts a slot."""

    usual: Floats
    persistence: float

    @classmethod
    def learn(cls, series: Series, seasonal: bool = True) -> "Profile":
        step = series.flows.step
        kind, slot, shape = _kinds_and_slots(series.flows, 0)
        season = step.season
        rows = np.flatnonzero(~np.isnan(series.y))[-_PROFILE_CYCLES * season :]
        y = series.y[rows]
        # Against the mean of the cycle round each value, so that a trend is not taken for a season.
        ends = np.minimum(np.maximum(rows + season // 2 + 1, rows[0] + season), rows[-1] + 1)
        swing = (y - gaps.trailing_mean(series.y, ends, season)) * seasonal
        total, count = np.zeros((2, *shape))
        np.add.at(total, (kind[rows], slot[rows]), swing)
        np.add.at(count, (kind[rows], slot[rows]), 1)
        any_day = gaps.ratio(total.sum(0), np.where(count.sum(0) > 1, count.sum(0), 0), 0)
        usual = y.mean() + np.where(count > 1, gaps.ratio(total, count), any_day)
        if step.mean_seconds >= WEEK:  # over months the level moves for good
            return cls(usual, 1)
        departure = y - usual[kind[rows], slot[rows]]
        return cls(usual, float(np.clip(gaps.ratio(departure[1:] @ departure[:-1], departure @ departure, 0), 0, 1)))

    def along(self, flows: Flows, ahead: int = 0) -> Floats:
        """The usual value of every row, and of `ahead` more."""
        kind, slot, _ = _kinds_and_slots(flows, ahead)
        return self.usual[kind, slot]

    def departures(self, y: Floats, usual: Floats) -> Floats:
        """`y - usual`. In a gap, the last departure before it fades."""
        last = gaps.last_true(~np.isnan(y))
        faded = (y - usual[: len(y)])[last] * self.persistence ** (np.arange(len(y)) - last)
        return np.where(last >= 0, faded, 0)

    def filled(self, series: Series) -> Floats:
        usual = self.along(series.flows)
        return np.where(np.isnan(series.y), usual + self.departures(series.y, usual), series.y)


def _kinds_and_slots(flows: Flows, ahead: int) -> tuple[Ints, Ints, tuple[int, int]]:
    if not flows.step.per_day:
        _, slot, slots = places(flows, ahead)
        return np.zeros_like(slot), slot, (1, slots)
    clock = flows.clock(ahead)
    if clock.per_day == 1:
        return clock.kind, clock.slot, (KINDS, 1)
    return clock.days.workday[clock.day].astype(int), clock.slot, (2, clock.per_day)
