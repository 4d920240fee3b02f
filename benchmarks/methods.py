"""The published methods' hot loops, each beside a plain baseline; then the four studies, as whole commands.

Usage: python benchmarks/methods.py [DATA_FOLDER]    (the studies need the folder, and the GA's baseline PyTorch)
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pywt
import torch
from scipy import linalg, stats

from trafficast.numerics import bpmf, search
from trafficast.numerics.nets import Elman
from trafficast.numerics.samples import Samples
from trafficast.numerics.wavelets import Denoiser

STUDIES = {
    "road": ["pems_corridor_5min.parquet", "--country", "US-CA"],
    "coach": ["china_passengers_monthly.parquet", "--target", "highway", "--end", "2020", "--country", "CN"],
    "vessel": ["marseille_in_port_3h.parquet", "--country", "FR"],
    "metro": ["hangzhou_metro_10min.parquet", "--country", "CN"],
}


def timed(work, repeats=1):
    """The result, and the least wall and CPU seconds."""
    times = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        result = work()
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    return result, np.min(times, 0)


def report(name, ours, baseline):
    for clock, mine, theirs in zip(("wall", "CPU"), ours, baseline, strict=True):
        print(f"{name}, {clock}: {mine:.4f} s against {theirs:.4f} s, {theirs / mine:.1f} times faster", flush=True)


def genetic_search(rng):
    net, samples = Elman(19, 10), Samples.of(rng.uniform(-1, 1, (7776, 19)), rng.uniform(-1, 1, 7776))
    inputs, targets = (torch.tensor(part, dtype=torch.float32) for part in (samples.inputs, samples.targets))

    @torch.inference_mode()
    def batched(population):
        entry, loop, bias, exit_, offset = net.parts(torch.tensor(population, dtype=torch.float32))
        drive = torch.einsum("pij,tj->tpi", entry, inputs)[..., None] + bias
        state, states = torch.zeros_like(bias), []
        for row in drive:
            state = torch.baddbmm(row, loop, state).tanh_()
            states.append(state)
        outputs = torch.einsum("tpi,pi->tp", torch.stack(states)[..., 0], exit_[:, 0]) + offset[:, 0, 0]
        return ((outputs - targets) ** 2).mean(0).double().numpy()

    def ours(population):
        return net.errors(population, samples)

    def run(errors):
        return timed(lambda: search.genetic(lambda genes: errors(net.from_genes(genes)), net.size))[1]

    population = net.from_genes(rng.uniform(-1, 1, (30, net.size)))
    np.testing.assert_allclose(ours(population), batched(population), rtol=1e-3)
    report("GA, 30 nets x 300 generations x 7,776 rows", run(ours), run(batched))


def bpmf_sweep(rng, rank=30):
    matrix = rng.normal(size=(80, rank)) @ rng.normal(size=(rank, 2700)) / rank**0.5 + rng.normal(0, 0.3, (80, 2700))
    matrix[rng.random(matrix.shape) < 0.4] = np.nan
    values, seen = np.nan_to_num(matrix), 1.0 - np.isnan(matrix)
    rows, columns = (rng.normal(0, 0.1, (size, rank)) for size in matrix.shape)

    def row_by_row(own, other, values, seen):
        count, mean = len(own), own.mean(0)
        scatter = np.eye(rank) + (own - mean).T @ (own - mean) + count / (count + 1) * np.outer(mean, mean)
        precision = stats.wishart.rvs(rank + count, np.linalg.inv(scatter), random_state=rng)
        centre = rng.multivariate_normal(count * mean / (count + 1), np.linalg.inv((count + 1) * precision))
        outer = linalg.khatri_rao(other.T, other.T)
        precisions = (seen @ outer.T).reshape(count, rank, rank) + precision
        linear = values @ other + precision @ centre
        for at in range(count):
            upper = linalg.cholesky(precisions[at], check_finite=False)
            noise = linalg.solve_triangular(upper, rng.normal(size=rank), check_finite=False)
            own[at] = noise + linalg.cho_solve((upper, False), linear[at], check_finite=False)

    def plain():
        row_by_row(rows, columns, values, seen)
        row_by_row(columns, rows, values.T, seen.T)
        return rng.gamma(seen.sum() / 2, 2 / np.sum((values - rows @ columns.T * seen) ** 2))

    chain = bpmf.gibbs(matrix, rank, (), rng)
    report("BPMF sweep, 80 x 2,700, rank 30", timed(lambda: next(chain), 20)[1], timed(plain, 20)[1])


def causal_denoising(rng, window=256):
    series = rng.poisson(100 + 80 * np.sin(2 * np.pi * np.arange(8064) / 288)).astype(float)
    origins = np.arange(window, len(series) + 1)

    def one(values):
        coarse, *details = pywt.wavedec(values, "db4", "symmetric", 3)
        sigma, shrunk = np.median(np.abs(details[-1])) / 0.6745, []
        for detail in details:
            count, squares = len(detail), np.sort((detail / sigma) ** 2)
            limit, turn = np.sqrt(2 * np.log(count)), np.arange(1, count + 1)
            if squares.mean() - 1 >= np.log2(count) ** 1.5 / np.sqrt(count):
                limit = min(limit, squares[np.argmin(squares.cumsum() + (count - turn) * squares - 2 * turn)] ** 0.5)
            shrunk.append(pywt.threshold(detail, sigma * limit, "soft"))
        return pywt.waverec([coarse, *shrunk], "db4", "symmetric")[-5:]

    ours, our_time = timed(lambda: Denoiser().causal(series, origins, window, 5), 3)
    theirs, their_time = timed(lambda: [one(series[origin - window : origin]) for origin in origins], 3)
    np.testing.assert_allclose(ours, theirs, rtol=1e-9)
    report("Causal denoising at each origin of 8,064 points", our_time, their_time)


def studies(folder):
    for name, (file, *options) in STUDIES.items():
        with tempfile.TemporaryDirectory() as out:
            command = [sys.executable, "-m", "trafficast", "study", name, folder / file, *options, "--out", out]
            start = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            print(f"The {name} study, wall: {time.perf_counter() - start:.1f} s", flush=True)


if __name__ == "__main__":
    for benchmark in (causal_denoising, bpmf_sweep, genetic_search):
        benchmark(np.random.default_rng(0))
    if sys.argv[1:]:
        studies(Path(sys.argv[1]))
