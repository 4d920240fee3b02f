"""The spacing of a time grid, and spans of time counted in it."""

import re
from dataclasses import dataclass
from numbers import Integral

from trafficast.errors import InputError

HOUR = 3600
DAY = 24 * HOUR
WEEK = 7 * DAY
FIRST_MONDAY = 4 * DAY  # seconds from the start of 1970
MONTH = 2_629_746  # seconds in the mean Gregorian month

_SECONDS = {"w": WEEK, "d": DAY, "h": HOUR, "m": 60, "s": 1}
_MONTHS = {"y": 12, "q": 3, "mo": 1}
_WORDS = {
    "min": "m", "minute": "m", "hr": "h", "hour": "h", "day": "d", "week": "w",
    "month": "mo", "quarter": "q", "yr": "y", "year": "y",
}  # fmt: skip


@dataclass(frozen=True)
class Step:
    """A whole number of seconds, or of calendar months."""

    seconds: int = 0
    months: int = 0

    @classmethod
    def parse(cls, text: str) -> "Step":
        """Read a span such as `15m`, `1h`, `1d`, `1w`, `1mo`, `1q` or `1y`."""
        match = re.fullmatch(r"\s*(\d{0,9})\s*([a-z]+)\s*", str(text).lower())
        if match and (count := int(match[1] or 1)):
            unit = _WORDS.get(match[2].removesuffix("s"), match[2])
            if unit in _SECONDS:
                return cls(seconds=count * _SECONDS[unit])
            if unit in _MONTHS:
                return cls(months=count * _MONTHS[unit])
        raise InputError(f"{text!r} is not a span of time. Write it like 15m, 1h, 1d, 1w, 1mo or 1y.")

    def __str__(self) -> str:
        size, units = (self.months, _MONTHS) if self.months else (self.seconds, _SECONDS)
        return next(f"{size // length}{unit}" for unit, length in units.items() if size % length == 0)

    @property
    def mean_seconds(self) -> int:
        return self.seconds + self.months * MONTH

    @property
    def per_day(self) -> int:
        """Slots in a day, or 0 if a slot is longer than a day."""
        return -(-DAY // self.seconds) if 0 < self.seconds <= DAY else 0

    @property
    def season(self) -> int:
        """Slots in the main cycle: a week up to daily data, then a year; 1 if there is none."""
        if self.per_day:
            return 7 * self.per_day
        if self.seconds == WEEK:
            return 52
        return 12 // self.months if self.months and 12 % self.months == 0 else 1

    def covering(self, seconds: float) -> int:
        """The number of slots that comes closest to `seconds`, at least one."""
        return max(1, round(seconds / self.mean_seconds))

    def slots(self, span: int | str, name: str) -> int:
        """The slots in a span, given as a number of slots (`12`) or as a time (`1h`)."""
        if isinstance(span, Integral) or re.fullmatch(r"\s*-?\d+\s*", str(span)):
            if int(span) < 1:
                raise InputError(f"The {name} must be at least 1 slot, not {span}.")
            return int(span)
        length = Step.parse(str(span))
        if length.months and self.seconds:
            return self.covering(length.mean_seconds)
        count, rest = divmod(length.mean_seconds, self.mean_seconds)
        if rest:
            raise InputError(
                f"The {name} {span} is not a whole number of {self} slots. "
                "Give a number of slots, or a multiple of the step (m is minutes, mo is months)."
            )
        return count
