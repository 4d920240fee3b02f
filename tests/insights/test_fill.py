from dataclasses import replace
from datetime import datetime

import made
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import trafficast as tc

HANGZHOU = made.DATA_SETS / "hangzhou_metro_10min.parquet"


def hide(flows, hidden):
    return replace(flows, values=np.where(hidden, np.nan, flows.values))


def rmse(flows, hidden, method="auto"):
    return np.sqrt(np.mean((tc.fill(hide(flows, hidden), method).flows.values - flows.values)[hidden] ** 2))


@given(
    st.sampled_from(["15m", "1h", "1d", "1w", "1mo", "1y"]),
    st.integers(3, 120),
    st.floats(0.05, 0.9),
    st.integers(0, 99),
)
def test_observed_values_never_change_and_estimates_are_marked(every, rows, share, seed):
    rng = np.random.default_rng(seed)
    series = {name: rng.poisson(size, rows) * 0.1 for name, size in zip("abc", (0.3, 2, 500), strict=True)}
    flows = tc.read(made.table(made.stamps("2020-01-01", rows, every), **series))
    gappy = hide(flows, rng.random(flows.values.shape) < share)
    before, after = gappy.to_polars()["y"], tc.fill(gappy).to_polars()
    assert after.columns == ["unique_id", "ds", "y", "filled"]
    assert after["y"].filter(before.is_not_null()).equals(before.drop_nulls())
    assert after["filled"].equals(before.is_null() & after["y"].is_not_null())
    assert after["y"].is_between(0, 200).all()


def test_the_default_beats_both_factorisations_on_real_counts():
    flows = tc.example().before(24 * 56)
    hidden = (np.random.default_rng(0).random(flows.values.shape) < 0.3) & ~np.isnan(flows.values)
    auto, bpmf, lrsd = (rmse(flows, hidden, method) for method in ("auto", "bpmf", "lrsd-bpmf"))
    assert auto < min(bpmf, lrsd)
    assert max(bpmf, lrsd) < 0.5 * np.sqrt(np.nanvar(flows.values, 0).mean())


def test_estimates_come_near_the_noise_of_the_counts():
    flows = tc.read(made.road(every="15m"))
    hidden = np.random.default_rng(0).random(flows.values.shape) < 0.4
    assert rmse(flows, hidden) < 1.1 * np.sqrt(flows.values.mean())


def test_a_lost_day_follows_what_the_neighbours_saw():
    ds, weather = made.stamps("2024-01-01", 24 * 42), np.random.default_rng(0).uniform(0.7, 1.3, 42)
    weather[30] = 0.6
    flows = tc.read(made.table(ds, **{n: made.noisy(made.commute(ds) * weather.repeat(24), ord(n)) for n in "abcd"}))
    hidden = (np.arange(len(ds)) // 24 == 30)[:, None] & (np.arange(4) == 0)
    filled = tc.fill(hide(flows, hidden)).flows.values
    assert filled[hidden].sum() == pytest.approx(flows.values[hidden].sum(), rel=0.06)


def test_missing_decembers_follow_their_own_years_level():
    ds = made.stamps("2005-01-01", 180, "1mo")
    year, month = ds.dt.year().to_numpy(), ds.dt.month().to_numpy()
    level = 1000 * 1.1 ** (np.arange(180) / 12) * np.where(ds >= datetime(2014, 6, 1), 0.5, 1)
    flows = tc.read(made.table(ds, a=made.noisy(100 * level * np.where(month == 12, 1.15, 1))))
    hidden = ((month == 12) & (year >= 2008) & (year <= 2012))[:, None]
    np.testing.assert_allclose(tc.fill(hide(flows, hidden)).flows.values, flows.values, rtol=0.04)


@pytest.mark.parametrize("method", ["auto", "bpmf"])
def test_the_unit_does_not_matter(method):
    flows = tc.read(made.road(days=14))
    gappy = hide(flows, np.random.default_rng(0).random(flows.values.shape) < 0.2)
    small = tc.fill(replace(gappy, values=gappy.values / 1e6), method).flows.values
    np.testing.assert_allclose(small * 1e6, tc.fill(gappy, method).flows.values, rtol=1e-3)


def test_nothing_is_invented_where_nothing_is_recorded():
    ds = pl.col("ds")
    table = made.road(days=42).filter(ds.dt.hour() >= 6, ds.dt.weekday() <= 5, ds.dt.date() != datetime(2024, 1, 17))
    table = table.filter((pl.col("unique_id") == "s0") | (ds >= datetime(2024, 1, 29)))
    found = tc.fill(table)
    filled = found.to_polars().filter("filled")
    assert filled.select("unique_id", ds.dt.day()).rows() == [("s0", 17)] * 18
    assert "never recorded" in found.remarks[1]


def test_closed_slots_and_gaps_in_a_closure_get_zero():
    ds = made.stamps("2024-01-01", 24 * 35)
    night, road = np.where(ds.dt.hour() < 5, 0, made.noisy(made.commute(ds))), made.noisy(made.commute(ds))
    road[24 * 30 :] = 0
    night[24 * 20 + 2] = road[24 * 33 + 8] = np.nan
    assert tc.fill(made.table(ds, night=night, road=road)).to_polars().filter("filled")["y"].to_list() == [0, 0]


def test_a_faulty_count_stays_but_does_not_spread():
    flows = tc.read(made.road(series=1))
    values = flows.values.copy()
    values[392], values[393] = 99_999, np.nan
    filled = tc.fill(replace(flows, values=values)).flows.values
    assert filled[392] == 99_999
    assert filled[393] == pytest.approx(flows.values[393], rel=0.15)


@pytest.mark.skipif(not HANGZHOU.exists(), reason="needs the Hangzhou counts")
def test_hangzhou_entries_are_filled_well():
    flows = tc.read(HANGZHOU, country="CN")
    flows = flows.select([name for name in flows.ids if name.endswith(":in")])
    flows = hide(flows, flows.clock().slot[:, None] < 36)
    hidden = np.random.default_rng(7).random(flows.values.shape) < 0.4
    scored = hidden & (flows.values > 0)
    error = (tc.fill(hide(flows, hidden)).flows.values - flows.values)[scored]
    assert np.sqrt(np.mean(error**2)) <= 26
    assert np.mean(np.abs(error) / flows.values[scored]) <= 0.175


def test_the_command_writes_every_cell(run):
    made.road(days=14).filter(pl.col("ds") != datetime(2024, 1, 9, 8)).write_csv("counts.csv")
    ran = run("fill", "counts.csv", "--out", "filled.csv")
    assert (ran.status, "Filled 2 cells in 2 series" in ran.err) == (0, True)
    assert pl.read_csv("filled.csv")["filled"].value_counts(sort=True)["count"].to_list() == [670, 2]
    assert "Did you mean 'bpmf'" in run("fill", "counts.csv", "--method", "bmpf").err
    assert "is an input" in run("fill", "counts.csv", "--out", "counts.csv").err
