"""What the user knows in advance: special days, covariates and planned closures."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from trafficast.errors import InputError, listed, unknown
from trafficast.flows.calendar import HOLIDAY_WORD, WORKDAY_WORD
from trafficast.flows.flows import Flows
from trafficast.inputs.tables import load_table, numbers, times
from trafficast.numerics.arrays import Floats

_MOST_LABELS = 20
_FURTHEST = 100_000  # slots: no horizon is longer
_YES, _NO = ["1", "1.0", "true", "yes", "y", "closed", "是"], ["", "0", "0.0", "false", "no", "n", "open", "否"]
_DAY_WORDS = {
    **dict.fromkeys(["workday", "work", "working", "weekday", "工作日", "调休", "补班", "上班"], WORKDAY_WORD),
    **dict.fromkeys(["", "holiday", "off", "rest", "节假日", "假日", "休息日", "放假"], HOLIDAY_WORD),
}


def special_days(source: Any) -> tuple[tuple[str, str], ...]:
    """Dates and their types, from a mapping or a table of date and type. A date alone is a holiday."""
    if source is None:
        return ()
    if isinstance(source, dict):
        source = pl.DataFrame({"date": list(map(str, source)), "type": list(source.values())})
    table = load_table(source)
    dates = times(table.to_series(0)).dt.strftime("%Y-%m-%d")
    kind = next((name for name in table.columns if name.lower() in ("type", "kind", "day_type")), table.columns[-1])
    words = table[kind].cast(pl.String).fill_null("").str.strip_chars() if table.width > 1 else [""] * len(dates)
    return tuple((day, _DAY_WORDS.get(word.lower(), word)) for day, word in zip(dates, words, strict=True) if day)


def covariate_columns(table: pl.DataFrame, names: list[str]) -> dict[str, pl.Series]:
    """Numbers as they are, and a column of labels as one 0-or-1 column for each, named `column=label`."""
    columns = {}
    for name in names:
        if name not in table.columns:
            raise unknown("covariate column", name, [c for c in table.columns if c not in ("unique_id", "ds", "y")])
        try:
            columns[name] = numbers(table[name])
        except InputError:
            text = table[name].cast(pl.String)
            labels = text.drop_nulls().unique().sort()
            if len(labels) > _MOST_LABELS:
                raise InputError(
                    f"The covariate {name} has {len(labels):,} different labels ({listed(labels, 3)}). "
                    f"Give numbers, or at most {_MOST_LABELS} labels."
                ) from None
            columns |= {f"{name}={label}": (text == label).cast(pl.Float64) for label in labels}
    return columns


def with_future(flows: Flows, source: Any) -> Flows:
    """The flows with the covariates and closures of a table of `ds`, optionally `unique_id`, and values."""
    table = load_table(source)
    named = {name.partition("=")[0] for name in flows.covariates}
    if "ds" not in table.columns or not (named | {"closed"}) & set(table.columns):
        raise InputError(
            f"The --future table has the columns {listed(table.columns, 12)}. It needs ds, and closed or a column "
            "named in --covariates; unique_id is optional."
        )
    table = table.with_columns(times(table["ds"])).drop_nulls("ds")
    rows = flows.grid.rows(table["ds"])
    near = (rows >= 0) & (rows < len(flows) + _FURTHEST)
    table, rows = table.filter(near), rows[near]
    ids = table["unique_id"].cast(pl.String) if "unique_id" in table.columns else pl.Series([None] * len(table))
    place = {name: flows.column(name) for name in ids.drop_nulls().unique()}
    columns = np.array([place.get(name, -1) for name in ids], int)

    def placed(values: pl.Series, known: Floats) -> Floats:
        array = np.pad(known, ((0, max(rows.max(initial=0) + 1 - len(known), 0)), (0, 0)), constant_values=np.nan)
        cells = values.cast(pl.Float64).to_numpy()
        shared, own = ~np.isnan(cells) & (columns < 0), ~np.isnan(cells) & (columns >= 0)
        array[rows[shared]] = cells[shared, None]
        array[rows[own], columns[own]] = cells[own]
        return array

    covariates = dict(flows.covariates)
    for name, known in flows.covariates.items():
        column, labelled, label = name.partition("=")
        if column in table.columns:
            values = table[column].cast(pl.String) == label if labelled else numbers(table[column])
            covariates[name] = placed(values, known)
    if "closed" not in table.columns:
        return replace(flows, covariates=covariates)
    closed = table["closed"].cast(pl.String).fill_null("").str.strip_chars().str.to_lowercase()
    if len(odd := closed.filter(~closed.is_in(_YES + _NO))):
        raise InputError(f"The column closed holds {odd[0]!r}. Write true or false, or 1 or 0.")
    return replace(flows, covariates=covariates, closures=placed(closed.is_in(_YES), flows.values[:0]) == 1)
