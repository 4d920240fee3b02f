"""A saved model that is given only the newest rows."""

from pathlib import Path

import polars as pl
import pytest
from made import road

import trafficast as tc

FIT = ("fit", "history.csv", "--model", "seasonal-naive", "--horizon", "1", "--out", "m.tcast")
FORECAST = ("forecast", "latest.csv", "--fitted", "m.tcast")


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y", "%y/%m/%d"])
def test_one_slot_is_read_in_the_order_that_the_history_showed(run, spelling):
    rows = road(16, series=1, start="2024-01-17").with_columns(pl.col("ds").dt.strftime(f"{spelling} %H:%M"))
    rows[:-24].write_csv("history.csv")
    rows[-24].write_csv("latest.csv")
    assert run(*FIT).status == 0
    assert pl.read_csv(run(*FORECAST).out.encode())["ds"].to_list() == ["2024-02-01 01:00:00"]
    assert tc.fit(tc.read("history.csv"), 1, "seasonal-naive").reading == tc.load("m.tcast").reading


def test_one_slot_ends_at_its_hour_if_the_historys_hours_ran_from_1_to_24(run):
    road(8, series=1).select(date=pl.col("ds").dt.date(), hour=pl.col("ds").dt.hour() + 1, y="y").write_csv(
        "history.csv"
    )
    Path("latest.csv").write_text("date,hour,y\n2024-01-09,1,20\n")
    assert run(*FIT).status == 0
    assert pl.read_csv(run(*FORECAST).out.encode())["ds"].to_list() == ["2024-01-09 01:00:00"]


def test_a_series_newer_than_the_model_prompts_a_refit(run):
    rows = road(9)
    rows.filter(pl.col("ds").dt.day() < 9, unique_id="s0").write_csv("history.csv")
    rows.filter(pl.col("ds").dt.day() == 9).write_csv("latest.csv")
    assert "fit again" not in run(*FIT).err
    assert "until you fit again: s1\n" in run(*FORECAST).err
