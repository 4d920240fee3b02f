"""A lagged input to a model: one series, scaled, with its gaps filled and its latest values denoised."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from trafficast.flows.flows import Flows
from trafficast.models.per_series import Series
from trafficast.models.published.cycles import Profile
from trafficast.numerics.arrays import Floats, Ints
from trafficast.numerics.wavelets import Denoiser

Scaling = Literal["symmetric", "headroom"]

_MOST_DENOISED_LAG = 32


@dataclass(frozen=True)
class Source:
    """The model sees (value - offset) / unit."""

    column: int
    lags: Ints
    offset: float
    unit: float
    window: int  # of the denoiser
    usual: Floats
    persistence: float

    @classmethod
    def learn(cls, series: Series, lags: tuple[int, ...], scaling: Scaling, window: int, rows: int) -> "Source":
        values = series.y[~np.isnan(series.y)]
        low, high = values[-rows:].min(), values[-rows:].max()
        span = high - low or abs(high) or 1
        offset, unit = ((low + high) / 2, span / 2) if scaling == "symmetric" else (low - span / 4, 1.75 * span)
        window = min(window, max(len(values) // 2, 8))
        return cls(series.column, np.array(lags), offset, unit, window, **vars(Profile.learn(series)))

    def scaled(self, values: Floats | float) -> Floats:
        return np.asarray((values - self.offset) / self.unit)


class Timeline:
    """A source as it looks from each of many origins.

    `future`, as origin x step, starts as the fading profile. A rolling model writes its forecasts there.
    """

    def __init__(self, source: Source, flows: Flows, origins: Ints, horizon: int, denoiser: Denoiser | None) -> None:
        profile, steps = Profile(source.usual, source.persistence), np.arange(horizon)
        usual = profile.along(flows, horizon)
        departures = profile.departures(flows.values[:, source.column], usual)
        self._lags, self._origins = source.lags, origins
        self._past = source.scaled(usual[: len(flows)] + departures)
        fading = departures[origins - 1, None] * source.persistence ** (steps + 1)
        self.future = source.scaled(usual[origins[:, None] + steps] + fading)
        self._denoised: Floats = np.empty((len(origins), 0))
        near = source.lags[source.lags <= min(source.window, _MOST_DENOISED_LAG)]
        if denoiser and len(near):
            self._denoised = denoiser.causal(self._past, origins, source.window, int(near.max()))

    def inputs(self, step: int = 0) -> Floats:
        """Origin x lag: the inputs for the forecast of this step."""
        offsets = step - self._lags
        inputs: Floats = self._past[np.clip(self._origins[:, None] + offsets, 0, len(self._past) - 1)]
        ahead = offsets >= 0
        near = ~ahead & (offsets >= -self._denoised.shape[1])
        inputs[:, ahead], inputs[:, near] = self.future[:, offsets[ahead]], self._denoised[:, offsets[near]]
        return inputs
