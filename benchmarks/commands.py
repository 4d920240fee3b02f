"""Whole-process times of every command, on two real networks. Each is the best of three runs.

python benchmarks/commands.py DATA_FOLDER
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import trafficast as tc

COMMANDS = {
    "fit": "fit {data} --horizon 1h --out m.tcast",
    "forecast --fitted": "forecast {data} --fitted m.tcast --out f.csv",
    "forecast": "forecast {data} --horizon 1h --out f.csv",
    "forecast, a day, with a report": "forecast {data} --horizon 1d --out f.csv --report r.html",
    "backtest": "backtest {data} --horizon 1h --out b.parquet",
    "score": "score b.parquet {data}",
    "check": "check {data} --out c.parquet",
    "alerts": "alerts {data} --out a.csv",
    "drivers": "drivers {data} --target {target} --out d.csv",
    "fill": "fill {data} --out filled.parquet",
}


def seconds(command, folder, **fields):
    words = [sys.executable, "-m", "trafficast", *(word.format(**fields) for word in command.split())]
    times = []
    for _ in range(3):
        began = time.perf_counter()
        subprocess.run(words, cwd=folder, check=True, capture_output=True)
        times.append(time.perf_counter() - began)
    return min(times)


def main():
    with tempfile.TemporaryDirectory() as folder:
        for command in ("--help", "demo"):
            print(f"{command:32}{seconds(command, folder):6.2f}", flush=True)
        for name in ("melbourne_signals_15min", "beijing_metro_15min"):
            data = Path(sys.argv[1], f"{name}.parquet").resolve()
            target = tc.read(data).ids[0]
            print(name)
            for label, command in COMMANDS.items():
                print(f"  {label:30}{seconds(command, folder, data=data, target=target):6.2f}", flush=True)


if __name__ == "__main__":
    main()
