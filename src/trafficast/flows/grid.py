"""A regular time grid: from row numbers to stamps and back."""

from dataclasses import dataclass, replace
from datetime import date, datetime
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from trafficast.errors import InputError
from trafficast.flows.step import DAY, Step
from trafficast.numerics.arrays import Ints, Times

Moment = str | date | datetime


@dataclass(frozen=True)
class Grid:
    """Row 0 begins at `start`, and each row one `step` later. A grid has no end.

    Without a `zone`, rows follow the wall clock. With one, `start` is in UTC and rows follow
    elapsed time, so the days on which clocks change have 23 or 25 hours.
    """

    start: np.datetime64
    step: Step
    zone: str | None = None
    zone_known: bool = True  # False if only the dates of the clock changes were recognised

    def instants(self, rows: Ints) -> Times:
        """When each row begins: in UTC on a zoned grid, else on the wall clock."""
        if self.step.months:
            months = self.start.astype("datetime64[M]") + np.asarray(rows) * self.step.months
            return np.asarray(months, "datetime64[s]")
        return np.asarray(self.start.astype("datetime64[s]") + np.asarray(rows) * self.step.seconds)

    def stamps(self, rows: Ints) -> pl.Series:
        """Each row's stamp, as tables show it."""
        stamps = pl.Series("ds", self.instants(rows).ravel().astype("datetime64[us]"))
        if not self.zone:
            return stamps
        stamps = stamps.dt.replace_time_zone("UTC").dt.convert_time_zone(self.zone)
        return stamps if self.zone_known else stamps.dt.replace_time_zone(None)

    def wall(self, rows: Ints) -> Times:
        """What the local clock shows as each row begins."""
        if not self.zone:
            return self.instants(rows)
        local = self.stamps(rows).dt.replace_time_zone(None).to_numpy()
        return local.astype("datetime64[s]").reshape(np.shape(rows))

    def label(self, row: int) -> str:
        """A row's local time in words fit for a message."""
        unit = "M" if self.step.months else "m" if self.step.seconds < DAY else "D"
        return str(self.wall(np.array([row]))[0].astype(f"datetime64[{unit}]")).replace("T", " ")

    def rows(self, stamps: pl.Series) -> Ints:
        """The row in which each stamp falls. Stamps without a zone are wall-clock time."""
        instants = self._instants_of(stamps)
        unit, size = ("M", self.step.months) if self.step.months else ("s", self.step.seconds)
        apart = instants.astype(f"datetime64[{unit}]") - self.start.astype(f"datetime64[{unit}]")
        return np.asarray(apart.astype(np.int64) // size)

    def row(self, moment: Moment) -> int:
        """The first row that begins at or after a moment."""
        when = _datetime(moment)
        if when.tzinfo and self.zone:
            stamp = pl.Series([when.astimezone(ZoneInfo("UTC"))])
        else:
            stamp = pl.Series([when.replace(tzinfo=None)])
        row = self.rows(stamp)
        return int((row + (self.instants(row) < self._instants_of(stamp)))[0])

    def shifted(self, rows: int) -> "Grid":
        """The same grid, beginning `rows` later."""
        return replace(self, start=self.instants(np.array([rows]))[0])

    def _instants_of(self, stamps: pl.Series) -> Times:
        stamps = stamps.cast(pl.Datetime("us")) if stamps.dtype == pl.Date else stamps
        if self.zone and not getattr(stamps.dtype, "time_zone", None):
            local = stamps.dt.replace_time_zone(self.zone, ambiguous="earliest", non_existent="null")
            later = stamps.dt.offset_by("1h").dt.replace_time_zone(self.zone, ambiguous="earliest", non_existent="null")
            stamps = local.fill_null(later)
        if self.zone:
            stamps = stamps.dt.convert_time_zone("UTC")
        return stamps.dt.replace_time_zone(None).to_numpy()


def _datetime(moment: Moment) -> datetime:
    if isinstance(moment, datetime):
        return moment
    text = str(moment).strip()
    try:
        return datetime.fromisoformat(text + {4: "-01-01", 7: "-01"}.get(len(text), ""))
    except ValueError:
        raise InputError(f"{text!r} is not a time. Write it like 2024-03, 2024-03-25 or 2024-03-25T08:00.") from None
