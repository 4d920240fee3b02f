"""Accuracy and time on the tasks of tasks.toml, for our models and for the peers, on the same cells.

    python benchmarks/accuracy.py DATA [--tasks A,B] [--models auto,seasonal-naive,lightgbm,chronos-2,ets]

DATA is a folder of Parquet files, named as in tasks.toml. The peers need `pip install ".[peers]"`.
Seconds cover fitting and forecasting in this process, with the data read and libraries loaded.
"""

import argparse
import time
import tomllib
from pathlib import Path

import numpy as np
import peers

import trafficast as tc


def case_of(task, folder):
    flows = tc.read(folder / f"{task['data']}.parquet", country=task.get("country"))
    first, end = flows.grid.row(task["start"]), flows.grid.row(task["end"])
    origins = np.arange(first, end - task["horizon"] + 1, task["step"])
    columns = np.arange(len(origins) * task["sample"]).reshape(len(origins), -1) % len(flows.ids)
    return peers.Case(flows, origins, task["horizon"], columns, task.get("refit"))


def ours(model, task, case):
    """Our models forecast every series, not only the scored ones."""
    options = {name: task.get(name) for name in ("horizon", "start", "end", "step", "refit")}
    (run,) = tc.backtest(case.flows, model, **options).runs
    cells = np.concatenate([np.stack([part.median, *part.interval(80)]) for part in run.forecasts], 1)
    return np.take_along_axis(cells, case.columns[None, :, None], 3)


def scores(task, case, cells):
    """WAPE, interval score and coverage, in percent, for the series that began before the test."""
    actual = case.flows.at(case.origins[:, None] + np.arange(case.horizon))
    actual[..., np.isnan(case.flows.values[: case.origins[0]]).all(0)] = np.nan
    actual = np.take_along_axis(actual, case.columns[:, None], 2)
    seen = ~np.isnan(actual)
    y, (median, low, high) = actual[seen], np.maximum(cells[:, seen], 0)
    groups = np.broadcast_to(case.columns[:, None], seen.shape)[seen] * task.get("per_series", 0)
    miss = np.maximum(low - y, 0) + np.maximum(y - high, 0)
    wape, interval = (
        np.mean(np.bincount(groups, loss) / np.bincount(groups, y))
        for loss in (abs(y - median), high - low + 10 * miss)
    )
    return 100 * wape, 100 * interval, 100 * np.mean(miss[y > 0] == 0) + 0 * interval


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tasks")
    parser.add_argument("--models", default="auto,seasonal-naive")
    arguments = parser.parse_args()
    tasks = tomllib.loads(Path(__file__).with_name("tasks.toml").read_text())
    models = arguments.models.split(",")
    if "chronos-2" in models:
        peers.chronos_pipeline()
    if "lightgbm" in models:
        import lightgbm  # noqa: F401
        import mlforecast  # noqa: F401

    print(f"{'task':18}{'model':16}{'wape':>7}{'interval':>10}{'coverage':>10}{'seconds':>9}")
    for name in arguments.tasks.split(",") if arguments.tasks else tasks:
        case = case_of(tasks[name], arguments.data)
        for model in models:
            peer = peers.PEERS.get(model)
            if peers.suits(peer, case):
                began = time.perf_counter()
                cells = peer(case) if peer else ours(model, tasks[name], case)
                seconds = time.perf_counter() - began
                wape, interval, coverage = scores(tasks[name], case, cells)
                print(f"{name:18}{model:16}{wape:7.2f}{interval:10.2f}{coverage:10.1f}{seconds:9.2f}", flush=True)


if __name__ == "__main__":
    main()
