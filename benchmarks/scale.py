"""Time and memory on a generated state-wide network, and how both grow.

    python benchmarks/scale.py [--series 8600] [--weeks 8]

Each `trafficast fit` runs as its own process, reading ten Parquet files of 15-minute counts.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import trafficast as tc
from trafficast.flows.grid import Grid
from trafficast.flows.step import Step

DAY = 96


def network(series, slots, first=0):
    """Poisson counts round two rush hours, with a level for each day, and 1% missing."""
    rng = np.random.default_rng(first)
    day, hour = np.arange(slots)[:, None] // DAY, np.arange(slots)[:, None] % DAY / 4
    rush = sum(np.exp(-((hour - at - rng.normal(0, 0.5, series)) ** 2) / 3) for at in (8, 17))
    shape = 0.05 + 0.5 * np.exp(-((hour - 13) ** 2) / 25) + rush * (day % 7 < 5)
    level = rng.lognormal(5, 0.7, series) * rng.lognormal(0, 0.05, (slots // DAY + 1, series))[day[:, 0]]
    values = np.where(rng.random(shape.shape) < 0.01, np.nan, rng.poisson(shape * level))
    ids = tuple(f"{first + at:06}" for at in range(series))
    return tc.Flows(values, ids, Grid(np.datetime64("2024-01-01T00:00:00"), Step.parse("15m")))


def measure(series, weeks):
    with tempfile.TemporaryDirectory() as name:
        folder, slots = Path(name), weeks * 7 * DAY
        for part in range(10):
            flows = network(series // 10, slots + 4, part * (series // 10))
            flows.before(slots).to_polars().write_parquet(folder / f"history{part}.parquet")
            flows.since(slots).to_polars().write_parquet(folder / f"new{part}.parquet")
        history, model = sorted(folder.glob("history*")), folder / "model.tcast"

        began = time.perf_counter()
        command = [sys.executable, "-m", "trafficast", "fit", *history, "--horizon", "1h", "--out", model]
        _, status, usage = os.wait4(subprocess.Popen(command, stderr=subprocess.DEVNULL).pid, 0)
        seconds = time.perf_counter() - began
        assert status == 0

        forecaster, new = tc.load(model), pl.read_parquet(folder / "new*.parquet")
        times = []
        for flows in (tc.read([*history, new]), tc.read(new)):
            began = time.perf_counter()
            forecaster.forecast(flows).to_polars()
            times.append(time.perf_counter() - began)
        print(
            f"{series:6,} series x {weeks:2} weeks: fit {seconds:5.1f} s, {usage.ru_maxrss / 2**20:.2f} GB; "
            f"file {model.stat().st_size / 1e6:.0f} MB; next hour {times[0]:.2f} s from the whole history, "
            f"{times[1]:.2f} s from the newest counts",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--series", type=int, default=8600)
    parser.add_argument("--weeks", type=int, default=8)
    arguments = parser.parse_args()
    measure(arguments.series // 10, arguments.weeks)
    measure(arguments.series // 10, arguments.weeks * 10)
    measure(arguments.series, arguments.weeks)
