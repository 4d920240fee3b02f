"""What the commands print. Results go to standard output; everything else goes to standard error."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trafficast.progress import shown_on

if TYPE_CHECKING:
    import polars as pl

    from trafficast.api.results import Result

_MOST_ROWS = 24


def say(*lines: str) -> None:
    for line in lines:
        print(line, file=sys.stderr)


def show(table: "pl.DataFrame", title: str = "", stderr: bool = False) -> None:
    """A readable table, cut short if it is long."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from trafficast.outputs.words import Words

    times = [column for column in table if getattr(column.dtype, "time_unit", None)]
    if all((column.dt.truncate("1d") == column).all() for column in times):
        table = table.with_columns(column.dt.date() for column in times)
    drawn = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for name, dtype in table.schema.items():
        drawn.add_column(Text(name), justify="right" if dtype.is_numeric() else "left", overflow="fold")
    for row in table.head(_MOST_ROWS).iter_rows():
        drawn.add_row(*(Text(Words().cell(value)) for value in row))
    console = Console(stderr=stderr, markup=False, highlight=False)
    if not console.is_terminal:
        console.width = 160
    console.print(f"\n{title}", style="bold")
    if len(table):
        console.print(drawn)
    if len(table) > _MOST_ROWS:
        console.print(f"and {len(table) - _MOST_ROWS:,} more rows")


def deliver(
    result: "Result", out: Path | None, summary: "dict[str, pl.DataFrame]", report: Path | None = None, lang: str = "en"
) -> None:
    """The table goes to `out`, or as CSV into a pipe. The titled summary goes wherever a person will see it."""
    from trafficast.outputs.tables import write_csv

    piped = out is None and not sys.stdout.isatty()
    if out:
        result.save(out, lang)
    if report:
        result.report(report, lang)
    for title, table in summary.items():
        show(table, title, stderr=piped)
    if piped:
        write_csv(result.to_polars(), sys.stdout.buffer)
    say(*(f"Wrote {path}" for path in (out, report) if path))


@contextmanager
def progress_bars() -> Iterator[None]:
    """Show the progress of long work, on a terminal only."""
    busy = False

    def display(items: Iterable[Any], label: str, total: int) -> Iterator[Any]:
        nonlocal busy
        if busy or not sys.stderr.isatty():
            yield from items
            return
        from rich.console import Console
        from rich.progress import track

        busy = True
        try:
            yield from track(items, label, total, console=Console(stderr=True), transient=True)
        finally:
            busy = False

    with shown_on(display):
        yield
