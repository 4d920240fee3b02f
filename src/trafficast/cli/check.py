"""check."""

from typing import TYPE_CHECKING, Any

import typer

import trafficast as tc
from trafficast.cli.forecasting import check_out
from trafficast.cli.options import Files, Lang, Out, Report, reads_counts
from trafficast.cli.terminal import say, show

if TYPE_CHECKING:
    import polars as pl

    from trafficast.api.check import Checked

commands = typer.Typer()


@commands.command()
@reads_counts
def check(files: Files, reading: dict[str, Any], out: Out = None, report: Report = None, lang: Lang = "en") -> None:
    """Say what was understood, and how healthy each series is."""
    check_out(out, files, reading, report, lang)
    checked = tc.check(files, **reading)
    print(*checked.flows.describe(), sep="\n")  # what was understood is this command's result
    for title, table in _summary(checked).items():
        show(table, title)
    for path, write in ((out, checked.save), (report, checked.report)):
        if path:
            write(path, lang)
            say(f"Wrote {path}")


def _summary(checked: "Checked") -> "dict[str, pl.DataFrame]":
    import polars as pl

    from trafficast.flows.health import FINDINGS

    series = checked.summary.drop("first", "last").sort(
        pl.col("status").cast(pl.Enum([*FINDINGS, "ok"])), "usable", "unique_id"
    )
    series = series if series["hours"].count() else series.drop("hours")
    tables = {"Series, least healthy first (usable is in percent)": series}
    if checked.findings.is_empty():
        return tables | {"No gaps, faults or shifts were found": checked.findings}
    findings = checked.findings.sort(pl.col("kind").cast(pl.Enum(FINDINGS)), -pl.col("cells"), maintain_order=True)
    kinds = findings.group_by("kind", maintain_order=True)
    return tables | {
        "Findings": kinds.agg(findings=pl.len(), series=pl.n_unique("unique_id"), cells=pl.sum("cells")),
        "The longest of each kind": kinds.head(max(20 // findings["kind"].n_unique(), 2)),
    }
