"""A robust split of the years before each origin into season, level and noise. Arrays are time x origin x series."""

from dataclasses import dataclass

import numpy as np

from trafficast.numerics import gaps
from trafficast.numerics.arrays import Floats, Mask

_RECENT_YEARS = 3
_FADING = 0.7  # a year
_JUMP = 8.0  # times the noise
_LARGE = 0.4  # a change of the log that is a jump at far less
_MOST_GROWTH = 0.25  # of the log, in a year


@dataclass(frozen=True)
class Decomposition:
    """The three seasons are changes from slot to slot, beginning with the change into the origin's slot."""

    season: Floats
    drift: Floats  # the part of `season` that follows the latest years
    long_run: Floats  # what all years would add to `season`
    latest: Floats  # the last value without its season; NaN if the window is empty
    behind: Floats  # latest first: how far the level lay from the latest, jumps left out
    seen: Mask  # latest first
    noise: Floats

    @classmethod
    def of(cls, window: Floats, period: int) -> "Decomposition":
        """`window` holds logs: whole cycles, and one slot before them."""
        cycles, year = (len(window) - 1) // period, max(period, 4)

        def adjusted(season: Floats) -> Floats:
            return np.asarray(window - np.concatenate([0 * season[:1], np.tile(season.cumsum(0), (cycles, 1, 1))]))

        def moves(season: Floats) -> Floats:
            """Cycle x slot: changes that the season does not explain."""
            return np.diff(_bridged(adjusted(season), period), axis=0).reshape(cycles, *season.shape)

        season: Floats = np.zeros((period, *window.shape[1:]))
        own = gaps.median(moves(season)[-_RECENT_YEARS:])
        season = _centred(np.where(np.isnan(own), gaps.median(own, 2)[..., None], own))  # a new series borrows
        if np.isnan(window).any():  # gaps are bridged better once the season is roughly known
            season += _centred(gaps.median(moves(season)[-_RECENT_YEARS:]))
        irregular = moves(season)

        surprises = np.abs(np.diff(irregular, axis=0)).reshape((cycles - 1) * period, *window.shape[1:])[-3 * year :]
        count = (~np.isnan(surprises)).sum(0)
        guessed = 3 * (count < 2 * year)  # few changes cannot show that a series is calm
        noise = (1.05 * gaps.zero_filled(gaps.median(surprises)) * count + 0.1 * guessed) / (count + guessed) + 1e-9

        # A jump is a new level or an outlier: it is no season, no growth, and does not set the past apart from today.
        jump = np.minimum(_JUMP * noise + 0.03, np.maximum(_LARGE, 3 * noise))
        fading = _FADING ** np.arange(cycles)[::-1, None, None, None] * (np.abs(irregular) <= np.maximum(jump, _LARGE))
        capped = gaps.zero_filled(np.clip(irregular, -2 * noise, 2 * noise))
        drift = _centred(gaps.ratio((capped * fading).sum(0), fading.sum(0), 0))
        season += drift

        irregular = moves(season)
        steady = np.where(np.abs(irregular) <= jump, irregular, 0).reshape(window[1:].shape)
        behind = -gaps.running_total(steady[::-1])
        latest = gaps.carried_forward(adjusted(season))[-1]
        return cls(season, drift, _centred(gaps.median(irregular)), latest, behind, ~np.isnan(window[::-1]), noise)


def _centred(changes: Floats) -> Floats:
    """Seasonal changes add up to nothing over a cycle. With any unknown, there is no season.

    What they add up to is growth, spread over all slots; but more than growth could be is a jump, in one slot.
    """
    total = changes.sum(0)
    largest = np.arange(len(changes))[:, None, None] == (changes * np.sign(total)).argmax(0)
    jump = np.where(np.abs(total) > _MOST_GROWTH, changes - gaps.median(changes), 0) * largest
    changes = changes - np.clip(jump, np.minimum(total, 0), np.maximum(total, 0))
    return gaps.zero_filled(changes - changes.mean(0))


def _bridged(values: Floats, longest: int) -> Floats:
    """Gaps shorter than `longest`, as straight lines."""
    seen = ~np.isnan(values)
    if seen.all():
        return values
    left, right = gaps.last_true(seen), len(values) - 1 - gaps.last_true(seen[::-1])[::-1]
    inside = (left >= 0) & (right < len(values)) & (right - left <= max(longest, 3))
    low, high = (np.take_along_axis(values, np.where(inside, end, 0), 0) for end in (left, right))
    share = (np.arange(len(values))[:, None, None] - left) / np.maximum(right - left, 1)
    return np.where(inside, low + share * (high - low), np.nan)
