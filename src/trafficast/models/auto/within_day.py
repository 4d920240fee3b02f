"""Sub-daily data: profiles of reference days, a ridge on recent deviations, and a small net on top."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trafficast.flows.clock import Clock
from trafficast.flows.flows import Flows, rows_of
from trafficast.models.auto import deviations as dv
from trafficast.models.auto.deviations import Deviations
from trafficast.models.auto.likeness import HOLIDAY, Likeness
from trafficast.models.auto.profiles import References
from trafficast.models.model import Prediction, Rehearsal, State, spread_over
from trafficast.numerics import gaps, quantile_net
from trafficast.numerics.arrays import Floats, Ints
from trafficast.numerics.regression import pooled_ridge

FOLDS = 5
CELLS = 500_000
ROWS = 250_000
STEPS = 1200
HIDDEN = (64, 64)
BLEND_POOL, BLEND_RIDGE = 1500, 5
AR_POOL, AR_RIDGE = 1000, 10
POWER = 0.7
CLIP = 6.0
TCLIP = 3.0
ALPHA = None
LOG = {}


@dataclass(frozen=True)
class Expected:
    """Series x row."""

    centre: Floats
    spread: Floats
    parts: Floats
    scatter: Floats
    depth: Floats


class Scene:
    def __init__(self, history: Flows, horizon: int, state: State) -> None:
        self.history, self.state = history, state
        self.clock = clock = history.clock(horizon + 7 * history.step.per_day)
        self.rows = len(history)
        self.likeness = Likeness(clock.days)
        self.values = np.ascontiguousarray((history.values / state["scale"]).T, np.float32)
        self.cube = self._fold(self.values)
        if "typical" not in state:
            group = self.likeness.group[: self.cube.shape[1]]
            overall = gaps.zero_filled(gaps.mean(self.cube, 1))
            typical = np.stack([gaps.mean(self.cube[:, group == g], 1) for g in range(HOLIDAY + 1)], 1)
            state["typical"] = np.where(np.isnan(typical), overall[:, None], typical).astype(np.float32)
        covariates = []
        for name, (low, high, centre, size) in state["covariates"].items():
            values = rows_of(history.covariates[name], np.arange(len(clock.day)))
            covariates.append(self._fold(np.ascontiguousarray(((np.clip(values, low, high) - centre) / size).T, np.float32)))
        self.references = References(self.cube, self.likeness, state["typical"], covariates)
        if "noise" not in state:
            change = np.abs(np.diff(self.references.levels, axis=1, prepend=np.nan))
            state["noise"] = np.nan_to_num(gaps.median(change, 1), nan=0.1).astype(np.float32)

    def _fold(self, values: Floats) -> Floats:
        table = self.clock.table[: self.clock.day[: values.shape[1]].max() + 1]
        absent = (table < 0) | (table >= values.shape[1])
        cube = values.take(np.where(absent, 0, table), 1)
        cube[:, absent] = np.nan
        return cube

    def raw(self, rows: Ints, lead: int, training: bool = False):
        days, which = np.unique(self.clock.day[rows], return_inverse=True)
        found = self.references.profiles(days, lead, self.state["noise"], training)
        at = which * self.clock.per_day + self.clock.slot[rows]
        if (np.diff(at) == 1).all():
            at = slice(at[0], at[-1] + 1)
        base, parts, scatter = (a.reshape(*a.shape[:-2], -1)[..., at] for a in (found.base, found.parts, found.scatter))
        return base, parts, scatter, found.depth[which]

    def expected(self, raw, blends, edges) -> Expected:
        base, parts, scatter, depth = raw
        change = np.concatenate([(b.mT @ p)[:, 0] for b, p in zip(blends, np.split(parts, edges[1:-1], 2))], 1)
        centre = np.maximum(base + change, 0.3 * base)
        return Expected(centre, self.state["size"][:, None] * shape(base + parts[:, 0]), parts, scatter, depth)

    def deviations(self, rows: Ints, expected: Expected) -> Deviations:
        residuals = np.clip((self.values[:, rows[0] : rows[-1] + 1] - expected.centre) / expected.spread, -CLIP, CLIP)
        weights = np.where(np.isnan(residuals), 0, expected.spread / self.state["size"][:, None])
        return Deviations(gaps.zero_filled(residuals), weights, self.clock.per_day)

    @cached_property
    def calendar(self) -> Floats:
        clock, like = self.clock, self.likeness
        turn = 2 * np.pi * clock.slot / clock.per_day
        flags = [like.group == 1, like.group == 2, like.group == 3, like.rests_next, like.rested_last, like.occasion != ""]
        return np.column_stack([np.sin(turn), np.cos(turn), np.sin(2 * turn), np.cos(2 * turn), *(f[clock.day] for f in flags)]).astype(np.float32)

    def inputs(self, expected: Expected, at, signals, which, series, origin, step, linear, deviations, first) -> Floats:
        state = self.state
        rows = expected.centre.shape[1]
        cell = series * rows + at
        centre, spread = expected.centre.take(cell), expected.spread.take(cell)
        target = origin + step
        parts = expected.parts[series, :, at]
        inv = 1 / spread
        last = deviations.level.take(series * deviations.level.shape[1] + np.maximum(origin - 1 - first, 0))
        level = np.log(centre + 0.03)
        back = self.clock.earlier(target, (step + 1) // self.clock.per_day + 1)
        echo = np.where((back >= first) & (back < origin) & (back >= origin - self.clock.per_day - 1), deviations.residuals.take(series * deviations.residuals.shape[1] + np.clip(back - first, 0, deviations.residuals.shape[1] - 1)), 0)
        cols = [
            linear, np.log1p(step) / 2 - 0.5, step == 0, level / 1.5, np.clip(level - last, -2, 2) * 2,
            np.log(expected.scatter.take(cell) * inv + 0.2) * 2, np.log(expected.depth[at] + 0.3) - 1.5, echo / 2,
            np.log(spread / (centre + 0.03)) + 1.5,
        ]
        sig = signals.take(series * (len(signals) // len(state["size"])) + which, 0)
        out = np.concatenate([np.stack(cols, 1, dtype=np.float32), np.clip(parts * inv[:, None], -6, 6), sig, self.calendar.take(target, 0), state["traits"].take(series, 0)], 1)
        return np.nan_to_num(out, copy=False)


def shape(level: Floats) -> Floats:
    return (np.maximum(level, 0) + 0.03) ** POWER


def knots(horizon: int) -> Ints:
    return np.unique(np.round(np.geomspace(1, horizon, min(horizon, 8))).astype(int)) - 1


def between(horizon: int) -> Floats:
    k = knots(horizon)
    return np.stack([np.interp(np.log1p(np.arange(horizon)), np.log1p(k), row) for row in np.eye(len(k))]).astype(np.float32)


def linear_at(forecasts, horizon, series, which, step):
    k = knots(horizon)
    pos = np.interp(np.log1p(np.arange(horizon)), np.log1p(k), np.arange(len(k)))
    lo = pos.astype(int); fr = (pos - lo).astype(np.float32)
    hi = np.minimum(lo + 1, len(k) - 1)
    return forecasts[series, lo[step], which] * (1 - fr[step]) + forecasts[series, hi[step], which] * fr[step]


def table(signals, unrest):
    both = np.concatenate([signals, unrest], 1)
    return np.ascontiguousarray(both.transpose(0, 2, 1)).reshape(-1, both.shape[1])


def learn(history: Flows, horizon: int, seed: int, rehearse: Ints) -> tuple[State, Rehearsal | None]:
    rng = np.random.default_rng(seed)
    scale = gaps.mean(history.values)
    state: State = {"scale": np.where(scale > 0, scale, 1), "covariates": {}}
    for name, values in history.covariates.items():
        known = values[: len(history)]
        known = known[~np.isnan(known)]
        if len(known) and known.std() > 0:
            low, high = np.quantile(known, [0.001, 0.999])
            clipped = np.clip(known, low, high)
            if clipped.std() > 0:
                state["covariates"][name] = [low, high, clipped.mean(), 10 * clipped.std()]
    scene = Scene(history, horizon, state)
    clock, y = scene.clock, scene.values
    count, total = y.shape
    rows = np.arange(total)
    split = int(rehearse[0])
    edges = np.append(np.linspace(0, split, FOLDS).astype(int), total)

    raw = scene.raw(rows, 0, True)
    base, parts = raw[:2]
    form = shape(base + parts[:, 0])
    error = (y - base) / form
    size = np.nan_to_num(gaps.mean(np.abs(error) * form, 1) / gaps.mean(np.where(np.isnan(error), np.nan, form), 1), nan=0.1) * 1.25
    state["size"] = size = np.maximum(size, 1e-4).astype(np.float32)
    error /= size[:, None]
    pull = gaps.zero_filled(np.sqrt(form / np.maximum(np.abs(error), 1)))
    blends = pooled_ridge(parts * gaps.zero_filled(pull / (form * size[:, None]))[:, None], (gaps.zero_filled(error) * pull)[:, None], edges, BLEND_POOL, BLEND_RIDGE)
    state["blend"] = blends[-1]
    leads = _training_leads(horizon, clock.per_day)
    expected = {lead: scene.expected(raw if lead == 0 else scene.raw(rows, lead, True), blends[:-1], edges) for lead in leads}
    deviations = scene.deviations(rows, expected[0])
    deviations.level = np.log(expected[0].centre + 0.03)
    r = deviations.residuals
    auto = (r[:, 1:] * r[:, :-1]).sum(1) / ((r**2).sum(1) + 1e-9)
    rough = gaps.mean(np.abs(parts[:, 0]) / form, 1) / size
    state["traits"] = np.nan_to_num(np.column_stack([3 * auto - 0.5, 2 * rough - 0.5])).astype(np.float32)

    live = np.flatnonzero(~np.isnan(y).all(0))
    live = live[live > 0]
    origins = np.union1d(live[spread_over(0, len(live), CELLS // count)], rehearse)
    cuts = np.searchsorted(origins, edges)
    links = deviations.links(origins, cuts)
    state["links"] = links[-1]
    signals = deviations.signals(origins, links[:-1], cuts)
    lead_of = np.array(leads)

    def nearest(origin, target):
        return np.minimum(np.searchsorted(lead_of, clock.day[target] - clock.day[origin]), len(leads) - 1)

    outcomes = np.stack([(y - e.centre) / e.spread for e in expected.values()], 1)
    targets = origins + knots(horizon)[:, None]
    goal = outcomes.reshape(count, -1).take(nearest(origins, targets) * total + np.minimum(targets, total - 1), 1)
    goal = np.where(targets < total, np.clip(gaps.zero_filled(goal), -TCLIP, TCLIP), 0)
    ridges = pooled_ridge(signals, goal, cuts, AR_POOL, AR_RIDGE)
    state["ridge"] = ridges[-1]
    linear = np.concatenate([b.mT @ p for b, p in zip(ridges[:-1], np.split(signals, cuts[1:-1], 2))], 2)
    signals = table(signals, deviations.unrest(origins))

    def gather(series, which, step):
        origin = origins[which]
        target = np.minimum(origin + step, total - 1)
        lead = nearest(origin, target)
        line = linear_at(linear, horizon, series, which, step)
        out = None
        centre, spread = np.empty((2, len(series)), np.float32)
        for k, e in enumerate(expected.values()):
            m = np.flatnonzero(lead == k) if len(leads) > 1 else slice(None)
            x = scene.inputs(e, target[m], signals, which[m], series[m], origin[m], step[m], line[m], deviations, 0)
            out = np.empty((len(series), x.shape[1]), np.float32) if out is None else out
            out[m] = x
            centre[m], spread[m] = e.centre[series[m], target[m]], e.spread[series[m], target[m]]
        return out, centre, spread, line

    draws = min(2 * ROWS, 4 * count * len(origins) * horizon)
    series, which, step = (rng.integers(n, size=draws) for n in (count, len(origins), horizon))
    order = np.argsort(series * len(origins) + which)
    series, which, step = series[order], which[order], step[order]
    target = origins[which] + step
    inside = np.minimum(target, total - 1)
    importance = state["scale"] / state["scale"].mean()
    weight = gaps.zero_filled(expected[0].spread[series, inside] * np.clip(importance, 0.1, 10)[series] * (y[series, inside] * 0 + 1)) * (target < total)
    chance = np.sqrt(weight)
    keep = rng.random(draws) * (chance.mean() * draws / ROWS) < chance
    weight = (weight / np.minimum(chance / (chance.mean() * draws / ROWS) + 1e-12, 1))[keep]
    series, which, step, target = series[keep], which[keep], step[keep], target[keep]
    x, centre, spread, line = gather(series, which, step)
    goal = gaps.zero_filled((y[series, target] - centre) / spread - line)
    weight = (weight / weight.mean()).astype(np.float32)
    trainer = quantile_net.Trainer(x.shape[1], HIDDEN, rng)
    early, late = np.flatnonzero(target < split), np.flatnonzero(origins[which] >= split)
    steps = int(np.clip(min(len(x), count * len(live) * 2) * 4 / 512, 60, STEPS))
    trainer.train(x, goal, weight, early, int(steps * 0.6))
    layers = trainer.layers
    correction = quantile_net.outputs(layers, x[late])[0]
    shares = np.linspace(0, 1, 11)
    losses = [np.abs(goal[late] - share * correction) @ weight[late] for share in shares]
    state["share"] = float(shares[np.argmin(losses)]) if ALPHA is None else ALPHA
    LOG.update(share=state["share"], steps=steps, gain=round(float(min(losses) / (losses[0] + 1e-9)), 3))
    trainer.train(x, goal, weight, np.arange(len(x)), int(steps * 0.4))
    state["net"] = trainer.layers

    which, step, series = (a.ravel() for a in np.meshgrid(np.searchsorted(origins, rehearse), np.arange(horizon), np.arange(count), indexing="ij"))
    x, centre, spread, line = gather(series, which, step)
    cells = _finish(state, layers, x, centre, spread, line, series)
    return state, Rehearsal(rehearse, Prediction(*cells.reshape(4, len(rehearse), horizon, count)))


def _training_leads(horizon: int, per_day: int) -> list[int]:
    if horizon <= per_day / 4:
        return [0]
    most = -(-(horizon - 1) // per_day)
    return sorted({0, 1, (most + 1) // 2, most})


def _finish(state, layers, x, centre, spread, line, series):
    out = quantile_net.outputs(layers, x) * np.array([[state["share"]], [state["share"]], [1], [1]], np.float32)
    out[:2] += line
    out *= spread
    out[:2] += centre
    return out * (state["scale"] * (state["typical"].any((1, 2))))[series]


def predict(state: State, history: Flows, origins: Ints, horizon: int) -> Floats:
    scene = Scene(history, horizon, state)
    clock, count = scene.clock, len(history.ids)
    first = max(int(origins[0]) - max(2 * clock.per_day, 24) - 1, 0)
    rows = np.arange(first, len(history))
    whole = np.array([0, 0])
    past = scene.expected(scene.raw(rows, 0), [state["blend"]], whole)
    deviations = scene.deviations(rows, past)
    deviations.level = np.log(past.centre + 0.03)
    signals = deviations.signals(origins - first, [state["links"]], whole)
    linear = state["ridge"].mT @ signals
    signals = table(signals, deviations.unrest(origins - first))
    targets = origins[:, None] + np.arange(horizon)
    leads = np.maximum(clock.day[targets] - clock.day[origins, None], 0)
    cells = np.empty((4, len(origins), horizon, count))
    for lead in np.unique(leads):
        which, step = np.nonzero(leads == lead)
        wanted, at = np.unique(targets[which, step], return_inverse=True)
        expected = scene.expected(scene.raw(wanted, int(lead)), [state["blend"]], whole)
        series = np.tile(np.arange(count), len(at))
        w, s, a = which.repeat(count), step.repeat(count), at.repeat(count)
        line = linear_at(linear, horizon, series, w, s)
        x = scene.inputs(expected, a, signals, w, series, origins[w], s, line, deviations, first)
        cells[:, which, step] = _finish(state, state["net"], x, expected.centre[series, a], expected.spread[series, a], line, series).reshape(4, -1, count)
    return cells
