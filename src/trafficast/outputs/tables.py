"""Tables as CSV or Parquet."""

from pathlib import Path
from typing import IO

import polars as pl

from trafficast.outputs.files import Destination, check_destination, replacing

SUFFIXES = (".csv", ".parquet")
_RUNNABLE = r"^'*[=+\-@\t\r]"
_NUMBER = r"^[+-]?\d+(\.\d+)?$"


def write_table(table: pl.DataFrame, path: Destination) -> None:
    """Write a table in the format that the name's ending says."""
    check_destination(path, SUFFIXES)
    with replacing(path) as temporary, temporary.open("wb") as file:
        if Path(path).suffix.lower() == ".parquet":
            table.write_parquet(file)
        else:
            write_csv(table, file)


def write_csv(table: pl.DataFrame, file: IO[bytes]) -> None:
    """CSV in which text that a spreadsheet would run has a leading apostrophe. Our reader removes it."""
    text = pl.col(pl.String)
    runnable = text.str.contains(_RUNNABLE) & ~text.str.contains(_NUMBER)
    zoned = pl.selectors.datetime(time_zone="*")
    table.with_columns(
        pl.when(runnable).then(text.str.replace("^", "'")).otherwise(text),
        zoned.dt.strftime("%Y-%m-%d %H:%M:%S%:z"),
    ).write_csv(file, datetime_format="%Y-%m-%d %H:%M:%S")
