"""Where rows fall on the local clock and in the calendar."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trafficast.flows.calendar import Calendar, Days
from trafficast.flows.grid import Grid
from trafficast.flows.step import DAY
from trafficast.numerics.arrays import Floats, Ints


@dataclass(frozen=True)
class Clock:
    """The service day and slot of the day of each row. A slot longer than a day has its first day."""

    day: Ints  # index into `days`
    slot: Ints
    per_day: int
    days: Days

    @classmethod
    def of(cls, grid: Grid, calendar: Calendar, rows: int) -> "Clock":
        per_day = max(grid.step.per_day, 1)
        day_start = (calendar.day_start or 0) if per_day > 1 else 0
        seconds = grid.wall(np.arange(max(rows, 1))).astype(np.int64) - day_start
        day, since = np.divmod(seconds, DAY)
        first = int(day.min())
        days = calendar.days(np.datetime64(first, "D"), int(day.max()) - first + 1)
        return cls((day - first)[:rows], (since // grid.step.mean_seconds)[:rows], per_day, days)

    @cached_property
    def kind(self) -> Ints:
        """Each row's weekday, or HOLIDAY."""
        return self.days.kind[self.day]

    @cached_property
    def table(self) -> Ints:
        """Day x slot: the row there, or -1. Of an hour that the clock repeats, the first pass."""
        table = np.full((len(self.days.dates), self.per_day), -1)
        table[self.day[::-1], self.slot[::-1]] = np.arange(len(self.day))[::-1]
        return table

    def earlier(self, rows: Ints, days: int | Ints) -> Ints:
        """The rows at the same clock time `days` before, or -1."""
        day = self.day[rows] - days
        return np.where(day >= 0, self.table[np.maximum(day, 0), self.slot[rows]], -1)

    def fold(self, values: Floats, axis: int = 0) -> Floats:
        """`values` with its time axis cut into day x slot, NaN where it has no row."""
        rows = values.shape[axis]
        table = self.table[: self.day[:rows].max(initial=0) + 1]
        absent = (table < 0) | (table >= rows)
        folded = values.take(table, axis, mode="clip")
        np.moveaxis(folded, (axis, axis + 1), (0, 1))[absent] = np.nan
        return folded
