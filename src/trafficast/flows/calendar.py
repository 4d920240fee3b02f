"""Day types: workdays, weekends, public holidays, make-up workdays and the user's special days."""

import warnings
from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from trafficast.errors import DataWarning, InputError
from trafficast.numerics.arrays import Ints, Mask, Times

if TYPE_CHECKING:
    from holidays import HolidayBase

MONDAY, WEDNESDAY, FRIDAY, SATURDAY, SUNDAY, HOLIDAY = 0, 2, 4, 5, 6, 7
KINDS = 8
WORKDAY_WORD, HOLIDAY_WORD = "workday", "holiday"


@dataclass(frozen=True)
class Days:
    """What the calendar says of a run of dates."""

    dates: Times
    workday: Mask
    holiday: Mask
    names: NDArray[np.str_]  # of the holiday or event; empty on ordinary days

    @property
    def weekday(self) -> Ints:
        return (self.dates.astype(np.int64) + 3) % 7

    @property
    def kind(self) -> Ints:
        """The weekday, or HOLIDAY. A make-up workday counts as a Wednesday."""
        return np.where(self.holiday, HOLIDAY, np.where(self.names == WORKDAY_WORD, WEDNESDAY, self.weekday))

    @property
    def types(self) -> NDArray[np.str_]:
        """`workday`, `weekend` or `holiday`."""
        return np.where(self.holiday, "holiday", np.where(self.workday, "workday", "weekend"))


@dataclass(frozen=True)
class Calendar:
    """A country's days off, amended by the user.

    `special` pairs ISO dates with `workday`, `holiday` or the name of an event, which keeps the
    day's type. A service day begins `day_start` seconds after midnight; None leaves that to be inferred.
    """

    country: str | None = None
    special: tuple[tuple[str, str], ...] = ()
    day_start: int | None = None

    def __post_init__(self) -> None:
        if self.country:
            _official(self.country)

    def days(self, first: np.datetime64, count: int) -> Days:
        """The `count` days from `first` on."""
        dates = first.astype("datetime64[D]") + np.arange(count)
        weekend = list(_official(self.country).weekend) if self.country else [SATURDAY, SUNDAY]
        usual = ~np.isin((dates.astype(np.int64) + 3) % 7, weekend)
        workday, holiday, names = usual.copy(), np.zeros(count, bool), np.full(count, "", object)
        years = range(_year(dates[0]), _year(dates[-1]) + 1)
        official = [mark for year in years for mark in _marks(self.country, year)] if self.country else []
        own = [(np.datetime64(day), word, word) for day, word in self.special]
        for day, word, name in official + own:
            at = int((day - dates[0]).astype(np.int64))
            if not 0 <= at < count:
                continue
            if word in (WORKDAY_WORD, HOLIDAY_WORD):
                workday[at], holiday[at] = word == WORKDAY_WORD, word == HOLIDAY_WORD
            names[at] = "" if word == WORKDAY_WORD and usual[at] else name
        return Days(dates, workday, holiday, names.astype(str))

    def warn_if_unknown(self, last: np.datetime64) -> None:
        """Warn if the country moves workdays every year, and those up to `last` are not known."""
        known = _last_make_up_year(self.country) if self.country else None
        year = _year(last)
        supplied = any(day.startswith(str(year)) and word == WORKDAY_WORD for day, word in self.special)
        if known and year > known and not supplied:
            warnings.warn(
                f"Make-up workdays in {self.country} are not known after {known}. "
                "List them in a file of date,type rows (workday or holiday) and give it as --special-days.",
                DataWarning,
                stacklevel=2,
            )


def _year(day: np.datetime64) -> int:
    return int(day.astype("datetime64[Y]").astype(np.int64)) + 1970


@cache
def _official(code: str, year: int | None = None) -> "HolidayBase":
    import holidays

    country, _, region = code.upper().partition("-")
    try:
        return holidays.country_holidays(country, subdiv=region or None, years=year, language="en_US")
    except NotImplementedError:
        regions = holidays.list_supported_countries().get(country)
        hint = f"{country} has the regions {', '.join(regions)}" if regions else "Use an ISO code such as CN or US-CA"
        raise InputError(f"No calendar is known for {code!r}. {hint}.") from None


@cache
def _marks(code: str, year: int) -> list[tuple[np.datetime64, str, str]]:
    """A year's holidays and make-up workdays: date, type and name."""
    official = _official(code, year)
    made_up: list[date] = [day for day in official.weekend_workdays if day.year == year]
    marks = [(day, HOLIDAY_WORD, name) for day, name in official.items()]
    marks += [(day, WORKDAY_WORD, WORKDAY_WORD) for day in made_up]
    return [(np.datetime64(day), word, name) for day, word, name in marks]


@cache
def _last_make_up_year(code: str) -> int | None:
    """The last year with decreed make-up workdays, in a country that still decrees them."""
    official = _official(code)
    years = getattr(official, "special_public_holidays", {}) if official.has_substituted_holidays else {}
    return max(years) if sum(year >= 2020 for year in years) >= 5 else None
