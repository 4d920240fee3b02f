"""Real exports, which are not part of the project, against answers worked out apart from it."""

import numpy as np
import pytest
from made import SAMPLES

import trafficast as tc

pytestmark = pytest.mark.skipif(not SAMPLES.is_dir(), reason="the real samples are absent")


@pytest.mark.parametrize(
    ("name", "series", "step", "first", "cells", "total"),
    [
        ("webtris_daily_report.csv", 1, "15m", "2018-01-01 00:00", 2_976, 735_502),
        ("scats_wide.csv", 17, "15m", "2006-10-01 00:00", 499 * 96, 6_225_792),
        ("pems_report_lanes.csv", 1, "5m", "2017-09-18 00:00", 2_016, 199_484),
    ],
)
def test_road_counts(name, series, step, first, cells, total):
    flows = tc.read(SAMPLES / name)
    assert (len(flows.ids), str(flows.step), flows.grid.label(0)) == (series, step, first)
    assert (np.isfinite(flows.values).sum(), np.nansum(flows.values)) == (cells, total)


@pytest.mark.parametrize("value", [None, "公路客运量", "公路客运量_当期值", "公路客运量_累计值"])
def test_nbs_december_comes_from_the_year_to_date(value):
    flows = tc.read(SAMPLES / "nbs_transport_wide.csv", value=value)
    road = flows.values[:, flows.column("公路客运量")]
    assert (road[flows.grid.row("2012-01")], road[flows.grid.row("2012-12")]) == (299_292, 300_971)


def test_nbs_download():
    flows = tc.read(SAMPLES / "nbs_gbk_title_rows.csv")
    assert (len(flows), flows.grid.label(0), flows.additive) == (258, "1999-12", False)
    assert flows.values[-1, flows.column("货币和准货币(M2)供应量期末值(亿元)")] == 2_275_538.07
