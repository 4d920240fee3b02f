"""Weekly, monthly, quarterly and yearly data: calendar effects, a robust season, a level and damped growth.

All in logs. Arrays are time x series.
"""

import numpy as np

from trafficast.flows.flows import Flows, rows_of
from trafficast.models.auto.effects import calendar_regressors, covariate_ranges, covariate_regressors, moving_holiday
from trafficast.models.auto.season import Decomposition
from trafficast.models.auto.views import Views
from trafficast.models.baselines import seasonal_naive
from trafficast.models.model import State, spread_over
from trafficast.numerics import gaps
from trafficast.numerics.arrays import Floats, Ints
from trafficast.numerics.regression import pooled_ridge

# The views, in order, each with the weight that it has until the data say otherwise.
_PRIOR = {
    "latest value": 0.35, "half year's level": 0.15, "year's level": 0.1, "two years' level": 0.0,
    "recent growth": 0.15, "lasting growth": 0.45, "last year's irregularity": 0.15,
    "drifting season": 0.2, "long-run season": 0.1, "network's season": 0.0,
}  # fmt: skip
_DAMPING = 0.8  # a year
_YEARS = 7
_USUAL_NOISE = 0.04


def learn(history: Flows, horizon: int) -> State:
    scale, period = gaps.mean(history.values), history.step.season
    state: State = {
        "floor": 0.01 * np.where(scale > 0, scale, 1),
        "holiday": moving_holiday(history),
        "covariates": covariate_ranges(history),
    }
    logs = np.log(history.values / state["floor"] + 1)
    length, regressors = _regressors(state, history, len(history))
    state["varied"] = np.fmax.reduce(logs, 0) > np.fmin.reduce(logs, 0)
    state["effects"] = _effects(logs - length, regressors, period)
    logs -= _known(state, history, len(history))

    first = min(max(len(history) - 10 * max(period, 4), 2 * period + 1), len(history))
    origins = spread_over(first, len(history), max(8000 // len(history.ids), 12))
    steps = np.unique(np.linspace(0, horizon - 1, 5).astype(int))
    views = _views(logs, origins, steps, period)
    size = np.exp(views.base) * np.clip(gaps.ratio(scale, gaps.median(scale), 1), 0.1, 3)
    actual, importance = rows_of(logs, origins[:, None] + steps), np.sqrt(size / (views.noise + 1e-3))
    return state | {"weights": views.weights(actual, importance, list(_PRIOR.values()), 100 * len(steps), pooling=1e6)}


def predict(state: State, history: Flows, origins: Ints, horizon: int) -> Floats:
    """Median, mean, down and up, as origin x step x series."""
    known, steps = _known(state, history, len(history) + horizon), np.arange(horizon)
    logs = np.log(history.values / state["floor"] + 1) - known[: len(history)]
    views = _views(logs, origins, steps, history.step.season)
    level = np.exp(views.mixed(state["weights"]) + known[origins[:, None] + steps])
    # A calm past promises less, and a shaken one threatens less, than its noise alone would say.
    noise = _USUAL_NOISE * (views.noise / _USUAL_NOISE) ** 0.35 * (views.noise > 1e-6)
    width = 1.5 * noise * (1 + steps[:, None]) ** 0.3
    return np.asarray(
        np.stack([level - 1, level - 1, -level * np.expm1(-width), level * np.expm1(width)]) * state["floor"]
    )


def explain(state: State, history: Flows, horizon: int) -> tuple[Floats, Floats, Floats]:
    """Step x series: the same slot a year earlier, that under this year's calendar, and the forecast."""
    end, period = np.array([len(history)]), history.step.season
    known, steps = _known(state, history, len(history) + horizon), np.arange(horizon)
    usual = seasonal_naive(history, end, horizon)[0]
    change = gaps.zero_filled(known[end + steps] - rows_of(known, end - period + steps % period))
    return usual, usual * np.exp(change), predict(state, history, end, horizon)[0, 0]


def _regressors(state: State, history: Flows, rows: int) -> tuple[Floats, Floats]:
    length, calendar = calendar_regressors(history, rows, state["holiday"])
    shared = np.broadcast_to(calendar[..., None], (*calendar.shape, len(history.ids)))
    return length[:, None], np.concatenate([shared, covariate_regressors(history, rows, state["covariates"])], 1)


def _known(state: State, history: Flows, rows: int) -> Floats:
    """What the calendar and the covariates add to each slot. A series that never varied ignores them."""
    length, regressors = _regressors(state, history, rows)
    return np.asarray((length + np.einsum("tkn,nk->tn", regressors, state["effects"])) * state["varied"])


def _effects(logs: Floats, regressors: Floats, period: int) -> Floats:
    """Series x regressor, from changes that are free of level and season. Breaks and outliers count little."""

    def changes(values: Floats) -> Floats:
        steps = np.diff(values, axis=0)
        return steps[period:] - steps[:-period] if period > 1 else steps

    target, inputs = changes(logs).T, changes(regressors).T
    effects: Floats = np.zeros(inputs.shape[:2])
    rows = target.shape[1]
    recency = np.exp((np.arange(rows) - rows) / (10 * max(period, 4)))
    for _ in range(4 if rows >= 3 else 0):
        error = np.abs(target - (effects[:, None] @ inputs)[:, 0])
        noise = gaps.zero_filled(gaps.median(error, 1))[:, None] + 1e-6
        calm = np.median(noise) / np.maximum(noise, np.median(noise))
        root = gaps.zero_filled(np.sqrt(recency * calm / np.maximum(error / noise, 1)))[:, None]
        goal = gaps.zero_filled(target)[:, None] * root
        effects = pooled_ridge(inputs * root, goal, np.array([0, rows]), pooling=20, ridge=5)[-1, ..., 0]
    return effects


def _views(logs: Floats, origins: Ints, steps: Ints, period: int) -> Views:
    year = max(period, 4)  # slots that count as a year; for yearly data, four
    parts = Decomposition.of(rows_of(logs, origins + np.arange(-_YEARS * year - 1, 0)[:, None]), period)
    behind, quarter, phase = parts.behind, max(year // 4, 2), steps % period
    latest = np.where(np.isnan(parts.latest), gaps.last_value(logs, origins), parts.latest)
    level = behind[:quarter].mean(0)

    yearly = np.where(parts.seen[year:], behind[:-year] - behind[year:], np.nan)
    young = -behind[-1] * year / (parts.seen.sum(0) + 1) * (period == 1)  # before a full year can be compared
    recent, lasting = (
        np.where(np.isnan(g), young, g) for g in (gaps.mean(yearly[:quarter]), gaps.median(yearly[: 4 * year]))
    )
    years_ahead = (steps + (quarter + 1) / 2)[:, None, None] / period
    damped = (1 - _DAMPING**years_ahead) / (1 - _DAMPING) * period / year

    def averaged(slots: int) -> Floats:
        return np.asarray(behind[:slots].mean(0) - level + lasting * max(slots - year / 2, 0) / 2 / year)

    def seasonal(changes: Floats) -> Floats:
        index = changes.cumsum(0)
        return np.asarray(index[phase] - index[-quarter:].mean(0))

    then = period - 1 - phase
    around = np.stack([behind[max(at - quarter, 0) : at + quarter + 1].mean(0) for at in then])
    views = [-level, averaged(2 * quarter), averaged(year), averaged(2 * year), recent * damped, lasting * damped]
    views += [(behind[then] - around) * (period > 1), seasonal(parts.drift), seasonal(parts.long_run)]
    network = gaps.median(np.where(parts.seen[:quarter].any(0), parts.season, np.nan), -1)[..., None]
    views.append(seasonal(gaps.zero_filled(network - parts.season)))
    base = latest + level + parts.season.cumsum(0)[phase]
    by_origin = [np.broadcast_to(view, base.shape).swapaxes(0, 1) for view in (base, *views)]
    return Views.of(by_origin[0], by_origin[1:], parts.noise[:, None], steps)
