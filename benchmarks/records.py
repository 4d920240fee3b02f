"""Time `count taps` and `count ais` against Polars reading the same columns, and measure their memory.

    python benchmarks/records.py FOLDER [--rows 10000000] [--days 30] [--kinds taps ais]

The CSV files are generated in FOLDER and kept for the next run. Each measurement is a process of its own.
Start-up (imports, and Numba loading its cache) is timed apart, by doing the same job on a hundred rows first.
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

COLUMNS = {"taps": ["time", "card_no", "station", "direction"], "ais": ["MMSI", "BaseDateTime", "LAT", "LON"]}
AREA = {"type": "Polygon", "coordinates": [[[-74.1, 40.5], [-73.9, 40.5], [-73.9, 40.7], [-74.1, 40.7], [-74.1, 40.5]]]}
OPTIONS = {"taps": {}, "ais": {"gate": "-74.2,40.6,-73.8,40.62", "area": AREA}}
FIRST_DAY = date(2024, 3, 1)


def stamps(seconds):
    return pl.Series((seconds * 1000).astype("timedelta64[ms]")) + datetime(*FIRST_DAY.timetuple()[:3])


def taps(rows, random):
    """300 stations from 05:00 to midnight, in no order."""
    return pl.DataFrame(
        {
            "time": stamps(random.integers(5 * 3600, 24 * 3600, rows)),
            "card_no": random.integers(10**9, 10**9 + 3_000_000, rows),
            "station": pl.Series([f"Station {at}" for at in range(300)]).gather(random.integers(0, 300, rows)),
            "direction": pl.Series(["entry", "exit"]).gather(random.integers(0, 2, rows)),
            "fare": random.integers(0, 900, rows),
        }
    )


def ais(rows, random):
    """10,000 vessels that each circle once a day. As in NOAA's files, rows are only roughly in order of time."""
    seconds = random.integers(0, 24 * 3600, rows)
    seconds = seconds[np.argsort(seconds + random.integers(0, 600, rows))]
    vessel = random.integers(0, 10_000, rows)
    lon, lat, phase = random.uniform((-75, 40, 0), (-73, 41.2, 7), (10_000, 3))[vessel].T
    turn = 2 * np.pi * seconds / 86400 + phase
    return pl.DataFrame(
        {
            "MMSI": 366_000_000 + vessel,
            "BaseDateTime": stamps(seconds),
            "LAT": (lat + 0.2 * np.sin(turn)).round(5),
            "LON": (lon + 0.2 * np.cos(turn)).round(5),
            "SOG": random.uniform(0, 20, rows).round(1),
            "COG": random.uniform(0, 360, rows).round(1),
            "VesselType": 30 + vessel % 60,
        }
    )


def generate(kind, rows, files):
    day = {"taps": taps, "ais": ais}[kind](rows, np.random.default_rng(0))
    for at, path in enumerate(files):
        if not path.exists():
            later = day.with_columns(pl.col(pl.Datetime) + timedelta(days=at))
            later.write_csv(path, datetime_format="%Y-%m-%dT%H:%M:%S")


def measure(job, kind, files):
    def work(source):
        if job == "polars":
            return pl.read_csv(source[0], columns=COLUMNS[kind])
        import trafficast as tc

        return tc.count(kind, source, "15m", **OPTIONS[kind]).to_polars()

    small = Path(files[0]).with_name(f"{kind}_small.csv")
    with Path(files[0]).open() as file:
        small.write_text("".join(file.readline() for _ in range(101)))
    began = time.perf_counter()
    work([small])
    wall, cpu = time.perf_counter(), time.process_time()
    work(files)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(json.dumps([time.perf_counter() - wall, time.process_time() - cpu, peak, wall - began]))


def apart(*arguments):
    command = [sys.executable, __file__, "--child", *map(str, arguments)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout or "null")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--kinds", nargs="+", default=list(COLUMNS), choices=list(COLUMNS))
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    print("| Records | Job | Seconds | CPU seconds | x Polars | x Polars (CPU) | Peak GB | Start-up |")
    print("|---" * 8 + "|")
    for kind in given.kinds:
        files = [given.folder / f"{kind}_{given.rows}_{day:03}.csv" for day in range(given.days)]
        if not all(path.exists() for path in files):
            apart("generate", kind, given.rows, *files)
        base, one = (min(apart(job, kind, files[0]) for _ in range(3)) for job in ("polars", "count"))
        jobs = {"Polars, one file": (base, 1), "count, one file": (one, 1)}
        if given.days > 1:
            jobs[f"count, {given.days} files"] = apart("count", kind, *files), given.days
        for job, ((wall, cpu, peak, start), days) in jobs.items():
            ratios = f"{wall / days / base[0]:.2f} | {cpu / days / base[1]:.2f}"
            print(f"| {kind} | {job} | {wall:.2f} | {cpu:.2f} | {ratios} | {peak:.2f} | {start:.2f} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:3] == ["--child", "generate"]:
        generate(sys.argv[3], int(sys.argv[4]), list(map(Path, sys.argv[5:])))
    elif sys.argv[1:2] == ["--child"]:
        measure(sys.argv[2], sys.argv[3], sys.argv[4:])
    else:
        main()
