"""A file or frame as a Polars table."""

from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from trafficast.errors import InputError


def load_table(source: Any) -> pl.DataFrame:
    """A CSV or Parquet file, or a Polars or pandas frame. CSV cells stay text, so ids are never merged."""
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.lazy().collect()
    if not isinstance(source, str | PathLike):
        return pl.from_pandas(source)
    path = Path(source)
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    try:
        return pl.read_parquet(path) if path.suffix == ".parquet" else pl.read_csv(path, infer_schema=False)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{path} cannot be read as a table: {str(error).splitlines()[0]}") from None


def times(column: pl.Series) -> pl.Series:
    try:
        return (
            column.str.to_datetime()
            if column.dtype == pl.String
            else column.cast(pl.Datetime("us"))
            if column.dtype == pl.Date
            else column
        )
    except pl.exceptions.PolarsError:
        raise InputError(f"The column {column.name} does not hold times such as 2024-03-25 08:00.") from None


def numbers(column: pl.Series) -> pl.Series:
    try:
        return column.cast(pl.Float64).fill_nan(None)
    except pl.exceptions.PolarsError:
        raise InputError(f"The column {column.name} holds something other than numbers.") from None
