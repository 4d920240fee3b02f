"""Whether a model's errors have grown enough to refit it."""

from typing import Any

import numpy as np
import polars as pl

from trafficast.numerics import gaps
from trafficast.numerics.arrays import Floats

GROWTH = 20
"""Percent: errors that have grown by less are not worth a refit."""

_SURE = 4.0  # Student's t, set high because the moment of change is searched for
_BEFORE, _AFTER = 4, 2  # the fewest days, or longer slots, on each side of a change


def drift(cells: pl.DataFrame) -> pl.DataFrame:
    """For each model: `refit`, `since`, `growth` in percent, `wape_before` and `wape_since`. Null if too early to say.

    Each error is set against those of the same series, hour, day type and step ahead, so that a weekend or a
    run of short steps does not pass for a change. `cells` come from `scored_cells`.
    """
    error, day = (pl.col("forecast") - pl.col("y")).abs(), pl.col("ds").dt.truncate("1d")
    cells = cells.with_columns(error=error, usual=error.mean().over("model", "unique_id", "hour", "day_type"))
    if cells["origin"].n_unique() >= _BEFORE + _AFTER:  # with fewer, a later step and a later day are one thing
        cells = cells.with_columns(usual=pl.col("usual") * (pl.sum("error") / pl.sum("usual")).over("model", "step"))
    spells = cells.group_by("model", day.alias("day"), maintain_order=True).agg(
        pl.sum("error"), pl.col("usual").fill_nan(0).sum(), flow=pl.col("y").abs().sum()
    )
    rows: list[tuple[Any, ...]] = []
    for (model,), of_model in spells.group_by("model", maintain_order=True):
        days = of_model.filter(pl.col("usual") > 0).sort("day")
        if len(days) < _BEFORE + _AFTER:
            rows.append((model, None, None, None, None, None))
            continue
        ratios = (days["error"] / days["usual"]).to_numpy()
        at, sure = _change(np.log(ratios + 0.05))
        (before, wape_before), (since, wape_since) = (
            gaps.ratio(part["error"].sum(), np.array([part["usual"].sum(), part["flow"].sum() / 100]))
            for part in (days[:at], days[at:])
        )
        growth = float(100 * (gaps.ratio(since, before, np.inf) - 1))
        lasting = ratios[-_AFTER:].min() > before
        rows.append(
            (model, bool(sure and lasting and growth >= GROWTH), days["day"][at], growth, wape_before, wape_since)
        )
    schema: dict[str, Any] = {"model": pl.String, "refit": pl.Boolean, "since": cells["ds"].dtype}
    figures = dict.fromkeys(("growth", "wape_before", "wape_since"), pl.Float64)
    return pl.DataFrame(rows, schema | figures, orient="row").fill_nan(None)


def verdicts(table: pl.DataFrame) -> list[str]:
    """The rows of `drift`, in words."""
    lines = []
    for row in table.iter_rows(named=True):
        if row["refit"] is None:
            lines.append(
                f"Too early to say if {row['model']} needs a refit: that takes counts on {_BEFORE + _AFTER} dates"
            )
        elif row["refit"]:
            lines.append(
                f"Refit {row['model']}: its errors have grown by {row['growth']:.0f}% since {row['since']:%Y-%m-%d}"
            )
        else:
            lines.append(f"No need to refit {row['model']}: its errors show no lasting growth of {GROWTH}% or more")
    return lines


def _change(values: Floats) -> tuple[int, bool]:
    """Where the values most clearly step up, and whether that is beyond chance."""
    count, total = len(values), gaps.running_total(values - values.mean())
    splits = np.arange(_BEFORE, count - _AFTER + 1)
    rise = -total[splits] * np.sqrt(count / (splits * (count - splits)))
    at = int(splits[rise.argmax()])
    rest = values - np.where(np.arange(count) < at, values[:at].mean(), values[at:].mean())
    # Bad days come in runs, and a run is less evidence than as many separate days.
    memory = np.clip(gaps.ratio(rest[1:] @ rest[:-1], rest @ rest, 0), 0, 0.8)
    return at, bool(rise.max() > _SURE * np.sqrt(rest @ rest / (count - 2) * (1 + memory) / (1 - memory)))
