"""What is known ahead about each slot, as regressors: the calendar of a week or month, and covariates."""

from itertools import pairwise

import numpy as np

from trafficast.flows.calendar import SATURDAY
from trafficast.flows.flows import Flows, rows_of
from trafficast.flows.step import DAY
from trafficast.numerics import gaps
from trafficast.numerics.arrays import Floats, Times
from trafficast.numerics.regression import pooled_median_regression

_AROUND = (-15, -7, 0, 5, 15, 25)  # days from a moving holiday: the phases of the Spring Festival's travel rush
_MARGIN = 30


def covariate_ranges(history: Flows) -> dict[str, list[float]]:
    """For each covariate that varies: the bounds that keep absurd readings out, its mean and its deviation."""
    ranges = {}
    for name, values in history.covariates.items():
        known = values[: len(history)]
        known = known[~np.isnan(known)]
        if len(known) and known.min() < known.max():
            distinct = np.unique(known)
            low, high = np.quantile(known if len(distinct) > 20 else distinct, [0.001, 0.999])
            clipped = np.clip(known, low, high)
            if clipped.std() > 0:
                ranges[name] = [float(low), float(high), float(clipped.mean()), float(clipped.std())]
    return ranges


def covariate_regressors(history: Flows, rows: int, ranges: dict[str, list[float]], unknown: float = 0) -> Floats:
    """Time x covariate x series, in tenths of a deviation from the mean."""
    regressors = np.empty((rows, len(ranges), len(history.ids)))
    for at, (name, (low, high, centre, size)) in enumerate(ranges.items()):
        values = rows_of(history.covariates[name], np.arange(rows))
        regressors[:, at] = np.nan_to_num((np.clip(values, low, high) - centre) / (10 * size), nan=unknown)
    return regressors


def covariate_effects(history: Flows, ranges: dict[str, list[float]]) -> Floats:
    """Series x covariate: effects on the log of daily or finer flows, from changes since a week before."""
    if not ranges:
        return np.zeros((len(history.ids), 0))
    rows, days = np.arange(len(history)), 7 if len(history) >= 3 * history.step.season else 1
    earlier = history.clock().earlier(rows, days)
    shares = gaps.ratio(history.values, gaps.mean(history.values))
    logs, inputs = np.log(shares + 0.02), covariate_regressors(history, len(history), ranges, unknown=np.nan)
    change, inputs = (values - rows_of(values, earlier) for values in (logs, inputs))
    weights = np.minimum(shares, rows_of(shares, earlier))
    return pooled_median_regression(inputs.T, change.T, weights.T, pooling=len(history) / 2, ridge=2)


def covariate_factor(history: Flows, rows: int, ranges: dict[str, list[float]], effects: Floats) -> Floats:
    """Time x series: what the covariates multiply flow by."""
    return np.asarray(np.exp(np.einsum("tkn,nk->tn", covariate_regressors(history, rows, ranges), effects).clip(-4, 4)))


def moving_holiday(history: Flows) -> str | None:
    """The longest yearly holiday that wanders by weeks, such as the Spring Festival or Easter, if there is one."""
    last = history.grid.wall(np.array([len(history)]))[0].astype("datetime64[Y]")
    days = history.calendar.days(last - 7, 8 * 365)
    dates, names = days.dates[days.holiday], days.names[days.holiday]
    lengths = {}
    for name in np.unique(names):
        firsts = _firsts(dates[names == name])
        day_of_year = (firsts - firsts.astype("datetime64[Y]")).astype(int)
        if len(firsts) >= 7 and min(np.ptp(day_of_year), np.ptp((day_of_year + 180) % 365)) >= 20:
            lengths[str(name)] = int((names == name).sum())
    return max(lengths, key=lambda name: lengths[name], default=None)


def calendar_regressors(history: Flows, rows: int, holiday: str | None) -> tuple[Floats, Floats]:
    """The log length of each slot; and time x regressor: shares of weekdays, days off and a moving holiday."""
    bounds = history.grid.wall(np.arange(rows + 1)).astype("datetime64[D]")
    places = (bounds - bounds[0]).astype(int) + _MARGIN
    days = history.calendar.days(bounds[0] - _MARGIN, int(places[-1]) + _MARGIN)
    weekday = days.weekday < SATURDAY
    marks = [weekday, days.weekday == SATURDAY, days.workday.astype(int) - weekday]
    if holiday:
        firsts = (_firsts(days.dates[days.names == holiday]) - days.dates[0]).astype(int)
        since = np.arange(len(days.dates))[:, None] - firsts
        marks += [((since >= first) & (since < end)).any(1) for first, end in pairwise(_AROUND)]
    lengths = np.maximum(np.diff(places), 1)
    shares = np.diff(gaps.running_total(np.column_stack(marks))[places], axis=0) / lengths[:, None]
    return np.log(lengths * DAY / history.step.mean_seconds) * history.additive, shares


def _firsts(dates: Times) -> Times:
    """The first day of each yearly occurrence."""
    return dates[np.diff(dates.astype(int), prepend=-(10**6)) > 100]
