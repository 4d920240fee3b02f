"""drivers, alerts, fill and score."""

from pathlib import Path
from typing import Annotated, Any, cast

import typer

import trafficast as tc
from trafficast.cli.forecasting import check_out
from trafficast.cli.options import Files, Lang, Out, Report, Seed, reads_counts
from trafficast.cli.terminal import deliver, say
from trafficast.errors import InputError

commands = typer.Typer()


@commands.command()
@reads_counts
def drivers(
    files: Files,
    reading: dict[str, Any],
    target: Annotated[str, typer.Option(metavar="ID", help="The series to explain.")],
    max_lag: Annotated[
        str | None, typer.Option(metavar="6|1h", help="The longest lead to look for.  [default: 1h, or 6 slots]")
    ] = None,
    method: Annotated[str, typer.Option(metavar="NAME", help="pearson, spearman, kendall or gamma.")] = "pearson",
    horizon: Annotated[
        str | None, typer.Option(metavar="12|1h", help="Also split auto's forecast this far ahead into its parts.")
    ] = None,
    fitted: Annotated[Path | None, typer.Option(metavar="FILE", help="Split this model file's forecast.")] = None,
    out: Out = None,
    parts: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the forecast's parts here.")] = None,
    seed: Seed = 0,
) -> None:
    """Show what leads a series and makes up its forecast."""
    from trafficast.outputs.tables import write_table

    for path in (out, parts):
        check_out(path, files, reading)
    if parts and not (horizon or fitted):
        raise InputError("--parts needs a forecast to split. Give --horizon or --fitted.")
    found = tc.drivers(
        files, target, max_lag=max_lag, method=cast(Any, method), horizon=horizon, fitted=fitted, seed=seed, **reading
    )
    say(*found.flows.describe())
    lead = "lead_minutes" if found.flows.step.per_day > 1 else "lead_slots"
    raw = found.table.sort(-abs(found.table["raw_same_slot"]), nulls_last=True)
    summary = {
        f"Against {target}, with the usual profile removed": found.table["unique_id", "relation", lead, "strength"],
        "Raw counts: in the same slot, then at the best lead": raw[
            "unique_id", "raw_same_slot", "raw_passes", f"raw_{lead}", "raw_strength"
        ],
        "Its own past": found.own,
    }
    summary = {title: table.head(12) for title, table in summary.items() if len(table)}
    if found.parts is not None:
        summary["What its forecast is made of"] = found.parts.drop("unique_id")
        if parts:
            write_table(found.parts, parts)
            say(f"Wrote {parts}")
    deliver(found, out, summary)


@commands.command()
@reads_counts
def alerts(
    files: Files,
    reading: dict[str, Any],
    false_alarms: Annotated[
        float | None,
        typer.Option(metavar="N", help="Per series per week.  [default: 0.5, but at most one in 50 slots]"),
    ] = None,
    start: Annotated[str | None, typer.Option(metavar="TIME", help="List episodes from this time on.")] = None,
    out: Out = None,
) -> None:
    """List unusual drops and rises, with their likely cause."""
    check_out(out, files, reading)
    found = tc.alerts(files, false_alarms=false_alarms, start=start, **reading)
    say(*found.flows.describe(), *found.remarks)
    latest = found.table.reverse().select("unique_id", "start", "end", "direction", "change", "cause")
    deliver(found, out, {"Episodes, latest first (change in percent)": latest} if len(latest) else {})


@commands.command()
@reads_counts
def fill(
    files: Files,
    reading: dict[str, Any],
    method: Annotated[str, typer.Option(metavar="NAME", help="auto, bpmf or lrsd-bpmf.")] = "auto",
    out: Out = None,
    seed: Seed = 0,
) -> None:
    """Estimate missing counts and mark them. No observed value changes."""
    check_out(out, files, reading)
    flows = tc.read(files, **reading)
    say(*flows.describe())
    found = tc.fill(flows, method, seed=seed)
    say(*found.remarks)
    table = found.to_polars().filter("filled")
    deliver(found, out, {"Filled cells": table.drop("filled")} if len(table) and not out else {})


@commands.command()
@reads_counts
def score(
    forecasts: Annotated[Path, typer.Argument(metavar="FORECASTS", help="A file, or a quoted pattern of several.")],
    actuals: Annotated[list[Path], typer.Argument(metavar="ACTUALS...", help="Counts, in one file or several.")],
    reading: dict[str, Any],
    by: Annotated[
        str | None, typer.Option(metavar="GROUP", help="Errors by series, step, day_type, peak, hour or origin.")
    ] = None,
    level: Annotated[
        float | None, typer.Option(metavar="PERCENT", help="Which of the forecasts' intervals to score.")
    ] = None,
    out: Out = None,
    report: Report = None,
    lang: Lang = "en",
) -> None:
    """Score forecasts issued earlier, and say whether to refit.

    They may be another tool's.
    """
    from trafficast.cli import summaries

    check_out(out, [forecasts, *actuals], reading, report, lang)
    card = tc.score(forecasts, actuals, level=level, **reading)
    say(*card.flows.describe(), *card.remarks)
    deliver(card, out, summaries.of_trial(card, by), report, lang)
