"""study: a paper's experiment, rerun on your data."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from trafficast.api.reading import read
from trafficast.api.result import Result
from trafficast.errors import InputError, check_seed, unknown
from trafficast.flows.grid import Moment
from trafficast.outputs.charts import Chart
from trafficast.outputs.files import Destination, check_destination
from trafficast.outputs.report.page import Page
from trafficast.outputs.tables import write_table

if TYPE_CHECKING:
    from trafficast.studies.running import Findings


@dataclass(frozen=True, repr=False)
class Study(Result):
    """A study's findings. As a table it is the scores, with a row for each variant."""

    findings: "Findings"

    @property
    def tables(self) -> Mapping[str, pl.DataFrame]:
        """`scores`, `rankings`, `forecasts`, `slots`, and any of the study's own."""
        return self.findings.tables

    @property
    def figures(self) -> Mapping[str, Chart]:
        return self.findings.figures

    @property
    def remarks(self) -> tuple[str, ...]:
        return (self.findings.setup, *self.findings.remarks, *self.findings.verdicts)

    def to_polars(self) -> pl.DataFrame:
        return self.tables["scores"]

    def page(self, lang: str = "en") -> Page:
        if lang != "en":
            raise InputError("A study's report is in English only. Leave the language out.")
        return self.findings.page()

    def plot(self, series: str | None = None, lang: str = "en") -> Chart:
        """The figure of this name; by default, forecast against actual."""
        if series is not None and series not in self.figures:
            raise unknown("figure", series, self.figures)
        return self.figures[series or "forecasts"]


def study(
    paper: str,
    data: Any,
    *,
    target: str | None = None,
    end: Moment | None = None,
    out: Destination | None = None,
    runs: int | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    **reading: Any,
) -> Study:
    """Rerun the `road`, `coach`, `vessel` or `metro` paper's experiment on the latest data before `end`.

    The `target` is the busiest series unless named. The folder `out` gets each table, each figure and report.html.
    """
    from trafficast.studies.running import paper_named, run_study

    chosen = paper_named(paper)
    check_seed(seed)
    if runs is not None and runs < 1:
        raise InputError(f"The runs are a whole number from 1, not {runs}.")
    if out is not None and Path(out).exists() and not Path(out).is_dir():
        raise InputError(f"{out} is a file. Name a folder to write.")
    flows = read(data, **reading)
    result = Study(run_study(chosen, flows if end is None else flows.before(end), target, runs, settings or {}, seed))
    if out is not None:
        _write(result, Path(out), [*(data if isinstance(data, list | tuple) else [data]), *reading.values()])
    return result


def _write(result: Study, folder: Path, inputs: list[object]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in result.tables:
        check_destination(folder / f"{name}.csv", inputs=inputs)
    for name, table in result.tables.items():
        write_table(table, folder / f"{name}.csv")
    for name, figure in result.figures.items():
        figure.save(folder / f"{name}.svg")
    result.report(folder / "report.html")
