"""Weekly, monthly, quarterly and yearly data: calendar effects, a robust season, a level and damped growth.

All in logs. Arrays are time x series.
"""

import numpy as np

from trafficast.flows.flows import Flows, rows_of
from trafficast.models.auto.effects import calendar_regressors, covariate_ranges, covariate_regressors, moving_holidays
from trafficast.models.model import State, spread_over
from trafficast.numerics import gaps
from trafficast.numerics.arrays import Floats, Ints
from trafficast.numerics.regression import median_regression, pooled_ridge

YEARS = 7
JUMP = 4.0
STRENGTH = 300.0
FADE = 0.8
EFF_POOL, EFF_RIDGE, EFF_FADE = 20, 3, 6
PRIOR = [0.3, 0.1, 0.1, 0.25, 0.4, 0.1, 0.5, 0.0]


def learn(history: Flows, horizon: int) -> State:
    scale = gaps.mean(history.values)
    state: State = {
        "floor": 0.01 * np.where(scale > 0, scale, 1),
        "holidays": moving_holidays(history),
        "covariates": covariate_ranges(history),
    }
    logs = np.log(history.values + state["floor"])
    period = history.step.season
    offset, regressors = _regressors(state, history, len(history))
    state["effects"] = _effects(logs - offset, regressors, period)
    adjusted = logs - offset - np.einsum("tkn,nk->tn", regressors, state["effects"])

    first = max(len(history) - 10 * max(period, 4), min(2 * period + 1, len(history)), 1)
    origins = spread_over(first, len(history), max(20_000 // len(history.ids) // min(horizon, 12), 12))
    prior = np.concatenate([PRIOR, np.zeros(len(PRIOR))])
    if not len(origins):
        return state | {"weights": prior}
    steps = np.unique(np.linspace(0, horizon - 1, 12).astype(int))
    base, views, noise = _views(adjusted, origins, steps, period)
    target = rows_of(adjusted, origins[:, None] + steps) - base
    usable = ~np.isnan(target)
    size = np.sqrt(np.exp(base) / np.where(scale > 0, scale, 1)) / np.sqrt(noise + 1e-3)
    size = size * np.clip(scale / np.nanmedian(np.where(scale > 0, scale, 1)), 0.1, 3) ** 0.5
    weights = median_regression(views[usable], target[usable], size[usable], prior, STRENGTH * len(steps) / 12)
    return state | {"weights": weights}


def predict(state: State, history: Flows, origins: Ints, horizon: int) -> Floats:
    offset, regressors = _regressors(state, history, len(history) + horizon)
    known = offset + np.einsum("tkn,nk->tn", regressors, state["effects"])
    adjusted = np.log(history.values + state["floor"]) - known[: len(history)]
    steps = np.arange(horizon)
    base, views, noise = _views(adjusted, origins, steps, history.step.season)
    level = np.exp(base + views @ state["weights"] + known[origins[:, None] + steps])
    median = level - state["floor"]
    spread = 1.5 * noise * (1 + steps[:, None]) ** 0.3 * level
    return np.stack([median, median, spread, spread])


def _regressors(state: State, history: Flows, rows: int) -> tuple[Floats, Floats]:
    offset, calendar = calendar_regressors(history, rows, state["holidays"])
    shared = np.broadcast_to(calendar[..., None], (*calendar.shape, len(history.ids)))
    return offset[:, None], np.concatenate([shared, covariate_regressors(history, rows, state["covariates"])], 1)


def _effects(logs: Floats, regressors: Floats, period: int) -> Floats:
    """Series x regressor, from changes that are free of level and season. Breaks and outliers count little."""

    def changes(values: Floats) -> Floats:
        steps = np.diff(values, axis=0)
        return steps[period:] - steps[:-period] if period > 1 else steps

    target, inputs = changes(logs).T, changes(regressors).T
    effects = np.zeros(inputs.shape[:2])
    if target.shape[1] < 3:
        return effects
    recency = np.exp(-np.arange(target.shape[1])[::-1] / (EFF_FADE * max(period, 4)))
    for _ in range(4):
        error = np.abs(target - (effects[:, None] @ inputs)[:, 0])
        noise = np.nan_to_num(gaps.median(error, 1))[:, None] + 1e-6
        pull = gaps.zero_filled(np.sqrt(recency / np.maximum(error / noise, 1)))
        pull *= np.sqrt(np.median(noise) / np.maximum(noise, np.median(noise)))
        edges = np.array([0, target.shape[1]])
        effects = pooled_ridge(inputs * pull[:, None], (gaps.zero_filled(target) * pull)[:, None], edges, EFF_POOL, EFF_RIDGE)[-1, ..., 0]
    return effects


def _completed(logs: Floats, period: int) -> Floats:
    """Each gap filled from what came before it: last year's value, and at first this year's growth too."""
    filled = np.concatenate([np.full((period + 1, logs.shape[1]), np.nan), logs])
    waited = np.arange(len(logs))[:, None] - gaps.last_true(~np.isnan(logs))
    for row in np.flatnonzero(np.isnan(logs).any(1)):
        now, last = filled[row + period + 1], filled[row + period]
        growth = gaps.zero_filled(last - filled[row]) * (waited[row] < period)
        guess = filled[row + 1] + growth
        np.copyto(now, np.where(np.isnan(guess), last, guess), where=np.isnan(now))
    return filled[period + 1 :]


def _views(logs: Floats, origins: Ints, steps: Ints, period: int) -> tuple[Floats, Floats, Floats]:
    """For origin x step x series: a plain forecast, other views as differences from it, and the recent noise."""
    year = max(period, 4)
    window = rows_of(_completed(logs, period), origins[:, None] + np.arange(-YEARS * year - 1, 0))
    count, _, series = window.shape
    changes = np.diff(window, axis=1)
    by_year = changes.reshape(count, -1, period, series)
    robust = gaps.median(by_year, 1)
    seasonal = ~np.isnan(robust).any(1, keepdims=True)
    robust = np.where(seasonal, robust - robust.mean(1, keepdims=True), 0)
    irregular = by_year - robust[:, None]
    noise = gaps.median(np.abs(irregular.reshape(changes.shape)[:, -3 * year :]), 1) * 1.48
    seen = (~np.isnan(changes)).sum(1)
    thin = np.where(seasonal[:, 0] & (period > 1), np.maximum(seen - period, 0), seen)
    noise = (gaps.zero_filled(noise) * thin + 0.1 * 3 * (thin < 2 * year)) / (thin + 3 * (thin < 2 * year)) + 1e-9

    limit = JUMP * noise[:, None, None]
    fade = FADE ** np.arange(by_year.shape[1])[::-1, None, None] * ~np.isnan(irregular)
    drift = gaps.ratio((gaps.zero_filled(np.clip(irregular, -limit / 2, limit / 2)) * fade).sum(1), fade.sum(1), 0)
    drift = np.where(seasonal, drift - drift.mean(1, keepdims=True), 0)
    season = robust + 0.5 * drift

    # A jump that is not undone is a new level: it leaves the past's distance from today's level, and is no growth.
    moves = gaps.zero_filled(by_year - season[:, None])
    moves = np.where(np.abs(moves) > limit, 0, moves).reshape(changes.shape)
    behind = np.concatenate([np.zeros((count, 1, series)), -moves[:, ::-1].cumsum(1)], 1)  # index 0 is the latest
    quarter = max(year // 4, 2)
    level = behind[:, :quarter].mean(1)
    yearly = np.where(np.isnan(window[:, ::-1][:, year:]), np.nan, behind[:, :-year] - behind[:, year:])
    early = gaps.ratio(moves.sum(1), seen + 2.0, 0) * year * ~(seasonal[:, 0] & (period > 1)) * (period == 1)
    recent, lasting = (np.where(np.isnan(g), early, g) for g in (gaps.mean(yearly[:, :quarter], 1), gaps.median(yearly[:, : 4 * year], 1)))

    phase = steps % period
    ahead = (steps[:, None] + 1 + (quarter - 1) / 2) / year
    damped = (1 - 0.85 ** (ahead * year / period)) / 0.15 * period / year if period == 1 else (1 - 0.8**ahead) / 0.2
    base = window[:, -1:] + level[:, None] + season.cumsum(1)[:, phase]
    then = period - 1 - phase
    around = np.stack([behind[:, max(at - quarter, 0) : at + quarter + 1].mean(1) for at in then], 1)
    views = [
        -level[:, None],
        (behind[:, : 2 * quarter].mean(1) - level)[:, None],
        (behind[:, :year].mean(1) - level + lasting * (year - quarter) / 2 / year)[:, None],
        recent[:, None] * damped,
        lasting[:, None] * damped,
        (behind[:, then] - around) * (period > 1),
        drift.cumsum(1)[:, phase] - drift.cumsum(1)[:, -quarter:].mean(1, keepdims=True),
        (behind[:, : 2 * year].mean(1) - level + lasting * (2 * year - quarter) / 2 / year)[:, None],
    ]
    stacked = np.stack(np.broadcast_arrays(base, *views)[1:], -1)
    nearness = 1 / np.sqrt(1 + steps[:, None, None]) - 0.45
    return base, np.concatenate([stacked, stacked * nearness], -1), np.broadcast_to(noise[:, None], base.shape)
