"""Find the grid that a column of stamps lies on."""

from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import polars as pl

from trafficast.errors import InputError
from trafficast.flows.grid import Grid
from trafficast.flows.step import DAY, HOUR, Step
from trafficast.numerics.arrays import Ints

# One zone for each common rule of clock changes, to recognise a repeated hour when no zone is given.
_CLOCK_RULES = (
    "Europe/London", "Europe/Paris", "Europe/Athens", "America/New_York", "Australia/Sydney",
    "Pacific/Auckland", "America/Santiago", "Asia/Jerusalem", "Africa/Cairo",
)  # fmt: skip


def localised(table: pl.DataFrame, timezone: str | None) -> tuple[pl.DataFrame, bool]:
    """The table with `ds` in the local zone, if it has one; and whether that zone is known by name."""
    if timezone:
        try:
            ZoneInfo(timezone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise InputError(f"Unknown time zone {timezone!r}. Give a name such as Europe/London.") from None
    if getattr(table["ds"].dtype, "time_zone", None):
        return (table.with_columns(pl.col("ds").dt.convert_time_zone(timezone)) if timezone else table), True
    zone = timezone or _zone_that_explains_repeats(table)
    if not zone:
        return table, True
    stamps = table["ds"].unique()
    if len(stamps) > 1 and np.diff(np.sort(stamps.dt.epoch("s").to_numpy())).min() > HOUR:
        return table, True  # coarse slots follow the wall clock
    twice = pl.col("ds").is_in(_repeated(stamps, zone).implode())
    row = pl.int_range(pl.len())
    second = table.select("unique_id", "ds", row=row).filter(twice).filter(row.over("unique_id", "ds") % 2 == 1)
    which = table.select(
        pl.when(row.is_in(second["row"].implode())).then(pl.lit("latest")).otherwise(pl.lit("earliest"))
    )
    local = table["ds"].dt.replace_time_zone(zone, ambiguous=which.to_series(), non_existent="null")
    skipped = table.filter(local.is_null() & (table["y"].fill_null(0) != 0))
    if len(skipped):
        raise InputError(
            f"{skipped['ds'][0]} has a count, but clocks in {zone} skipped that time. "
            "If the stamps ignore clock changes, leave --timezone out."
        )
    return table.with_columns(ds=local).drop_nulls("ds"), bool(timezone)


def grid_of(stamps: pl.Series, zone_known: bool = True, usual: Step | None = None) -> Grid:
    """The grid of some distinct stamps. `usual` is the step to assume when they are too few to tell."""
    zone = getattr(stamps.dtype, "time_zone", None)
    wall = np.unique(stamps.dt.replace_time_zone(None).dt.epoch("s").to_numpy())
    elapsed = np.unique(stamps.dt.epoch("s").to_numpy())
    if len(elapsed) < 2 and not usual:
        raise InputError(f"There is only one time, {stamps[0]}, so the step is unknown. Give more rows.")
    days = wall.astype("datetime64[s]")
    months = days.astype("datetime64[M]")
    if _is_monthly(wall, months.astype(np.int64), usual):
        size = usual.months if usual and len(wall) < 3 else int(np.gcd.reduce(np.diff(months.astype(np.int64))))
        return Grid(months[0].astype("datetime64[s]"), Step(months=size))

    seconds = _spacing(elapsed, usual)
    if zone and seconds > HOUR and not ((wall - wall[0]) % _spacing(wall, usual)).any():
        zone, elapsed, seconds = None, wall, _spacing(wall, usual)
    if seconds < 60:
        raise InputError(
            f"The rows are {seconds} s apart, and the finest step is 1 minute. "
            "Aggregate them with --every, or with `trafficast count` if each row is one event."
        )
    phase = elapsed % seconds
    phases, counts = np.unique(phase, return_counts=True)
    if len(phases) > 1:
        stray = stamps.unique().sort()[int((phase != phases[counts.argmax()]).argmax())]
        raise InputError(
            f"Most rows are {Step(seconds)} apart, but {stray} falls between two slots. "
            "Correct it, or aggregate the rows with --every."
        )
    return Grid(np.datetime64(int(elapsed[0]), "s"), Step(seconds), zone, zone_known)


def _is_monthly(wall: Ints, months: Ints, usual: Step | None) -> bool:
    if len(wall) < 2:
        return bool(usual and usual.months)
    apart = np.diff(wall)
    return bool(
        np.diff(months).min() > 0 and apart.min() >= 28 * DAY - HOUR and (len(wall) < 3 or (apart % (28 * DAY)).any())
    )


def _spacing(seconds: Ints, usual: Step | None) -> int:
    """The commonest distance between stamps, or a finer one that they all share and often show."""
    apart = np.diff(seconds)
    if usual and usual.seconds and len(apart) < 3 and not (apart % usual.seconds).any():
        return usual.seconds
    sizes, counts = np.unique(apart, return_counts=True)
    shared = int(np.gcd.reduce(sizes))
    return (
        shared if (apart == shared).sum() > max(0.05 * len(apart), 2) or len(apart) < 4 else int(sizes[counts.argmax()])
    )


def _repeated(stamps: pl.Series, zone: str) -> pl.Series:
    """The stamps that the zone's clocks show twice."""
    first, only = (
        stamps.dt.replace_time_zone(zone, ambiguous=how, non_existent="null") for how in ("earliest", "null")
    )
    return stamps.filter(first.is_not_null() & only.is_null())


def _zone_that_explains_repeats(table: pl.DataFrame) -> str | None:
    """A zone whose autumn hour is the very one that the table holds twice."""
    night = pl.col("ds").dt.hour().is_in([0, 1, 2, 3, 23])
    stamps = table["ds"].unique().to_frame().filter(night, pl.col("ds").dt.weekday() >= 4)["ds"]
    for zone in _CLOCK_RULES:
        ambiguous = _repeated(stamps.filter(stamps.dt.month().is_in([3, 4, 10, 11])), zone)
        if not len(ambiguous):
            continue
        hour = table.filter(pl.col("ds").is_in(ambiguous.implode()))
        before = table.filter(pl.col("ds").is_in(ambiguous.dt.offset_by("-1h").implode()))
        doubled = [part.select("unique_id", "ds").is_duplicated().any() for part in (hour, before)]
        if doubled == [True, False]:
            skipped = stamps.filter(
                stamps.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null").is_null()
            )
            if table.filter(pl.col("ds").is_in(skipped.implode()), pl.col("y") != 0).is_empty():
                return zone
    return None
