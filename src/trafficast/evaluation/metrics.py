"""The error measures, each defined once."""

from collections.abc import Sequence

import polars as pl

from trafficast.errors import unknown

GROUPS = {
    "series": "unique_id",
    "step": "step",
    "day_type": "day_type",
    "peak": "peak",
    "hour": "hour",
    "origin": "origin",
}


def scores(cells: pl.DataFrame, by: str | Sequence[str] = (), level: float = 80) -> pl.DataFrame:
    """A row of measures for each model, and for each group named in `by`. `cells` come from `scored_cells`."""
    keys = group_columns([by] if isinstance(by, str) else by)
    measures = point_measures() | _naive_measures()
    if f"lo_{level:g}" in cells.columns:
        measures |= _interval_measures(level)
    table = cells.group_by("model", *keys, maintain_order=True).agg(**measures)
    table = table.with_columns(pl.when(pl.col(pl.Float64).is_finite()).then(pl.col(pl.Float64)))
    return table.sort(keys, maintain_order=True) if keys else table


def group_columns(names: Sequence[str]) -> list[str]:
    """The columns behind the names of groupings."""
    for name in names:
        if name not in GROUPS and name not in GROUPS.values():
            raise unknown("grouping", name, GROUPS)
    return [GROUPS.get(name, name) for name in names]


def point_measures() -> dict[str, pl.Expr]:
    """Measures of the columns `forecast` and `y`. WAPE, MAPE and bias are percentages."""
    y, error = pl.col("y"), pl.col("forecast") - pl.col("y")
    return {
        "cells": pl.len(),
        "wape": 100 * error.abs().sum() / y.abs().sum(),
        "mae": error.abs().mean(),
        "rmse": (error**2).mean().sqrt(),
        "mse": (error**2).mean(),
        "mape": 100 * (error / y).abs().filter(y != 0).mean(),
        "mape_skipped": (y == 0).sum(),
        "r2": pl.corr("forecast", "y") ** 2,
        "nse": 1 - (error**2).sum() / ((y - y.mean()) ** 2).sum(),
        "bias": 100 * error.sum() / y.abs().sum(),
    }


def _naive_measures() -> dict[str, pl.Expr]:
    error, naive_error = ((pl.col(name) - pl.col("y")).abs() for name in ("forecast", "naive"))
    return {
        "mase": (error / pl.col("scale")).mean(),
        "skill": 100 * (1 - error.filter(naive_error.is_not_null()).sum() / naive_error.sum()),
    }


def _interval_measures(level: float) -> dict[str, pl.Expr]:
    y, lo, hi = pl.col("y"), pl.col(f"lo_{level:g}"), pl.col(f"hi_{level:g}")
    miss = (lo - y).clip(0) + (y - hi).clip(0)
    idle = (y == 0) & (lo == 0) & (pl.col("forecast") <= 0.01 * y.mean())  # an empty night is no test of an interval
    return {
        "coverage": 100 * (miss == 0).filter(~idle).mean(),
        "interval_score": 100 * (hi - lo + miss * 200 / (100 - level)).sum() / y.abs().filter(lo.is_not_null()).sum(),
    }
