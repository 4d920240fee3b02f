import made
import numpy as np
import polars as pl
import pytest

import trafficast as tc

PARTS = ["usual_profile", "day_type", "recent_deviation", "neighbours"]


def test_the_parts_of_a_forecast_add_up_to_it(run):
    counts = made.road(days=28, series=3)
    counts.write_csv("counts.csv")
    assert run("drivers", "counts.csv", "--target", "s1", "--horizon", 6, "--parts", "p.csv").status == 0
    parts, issued = pl.read_csv("p.csv"), tc.forecast(counts, 6).to_polars().filter(unique_id="s1")
    assert parts.columns[3:7] == PARTS
    np.testing.assert_allclose(parts.select(PARTS).sum_horizontal(), issued["forecast"], rtol=1e-3)
    assert parts["adjustment"].abs().max() == pytest.approx(0, abs=0.1)
