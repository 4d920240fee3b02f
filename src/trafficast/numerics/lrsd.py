"""Low-rank plus sparse decomposition (LRSD), and completion of a matrix through its two parts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trafficast.numerics import bpmf
from trafficast.numerics.arrays import Floats

_MOST_ROUNDS = 1000
_TOLERANCE = 1e-7


@dataclass(frozen=True)
class Parts:
    """`low_rank + sparse` is the matrix."""

    low_rank: Floats
    sparse: Floats
    rank: int

    @property
    def sparse_share(self) -> float:
        return float(np.mean(self.sparse[~np.isnan(self.sparse)] != 0))


def shrink(values: Floats, weight: float, p: float) -> Floats:
    """For each value v, the s that minimises (s - v)^2 / 2 + weight |s|^p."""
    size = np.abs(values)
    if p == 1:
        return np.asarray(np.sign(values) * np.maximum(size - weight, 0))
    least = (2 * weight * (1 - p)) ** (1 / (2 - p))
    large = size > least + weight * p * least ** (p - 1)
    shrunk = start = size[large]
    for _ in range(10):
        shrunk = start - weight * p / shrunk ** (1 - p)
    result = np.zeros(size.shape)
    result[large] = np.copysign(shrunk, values[large])
    return result


def decompose(matrix: Floats, p: float = 0.5, weight: float | None = None) -> Parts:
    """Minimise nuclear_norm(L) + weight * sum |S|^p with L + S = matrix, by the inexact augmented Lagrangian method.

    `weight` is 1 / sqrt(the longer side) unless given. With p = 1 this is robust PCA.
    """
    matrix = np.asarray(matrix, float)
    if matrix.ndim != 2 or not np.isfinite(matrix).all():
        raise ValueError("LRSD needs a matrix without gaps. `complete` takes one with gaps.")
    if not 0 < p <= 1:
        raise ValueError(f"p lies above 0 and up to 1, not at {p}.")
    if not matrix.any():
        return Parts(np.zeros(matrix.shape), np.zeros(matrix.shape), 0)
    unit = np.sqrt(np.mean(matrix**2))  # with p < 1 the split depends on the scale
    whole = matrix / unit
    low_rank: Floats = np.zeros(matrix.shape)
    weight = weight or 1 / np.sqrt(max(matrix.shape))
    largest = float(np.linalg.norm(whole, 2))
    multiplier = whole / max(largest, np.abs(whole).max() / weight)
    for turn in range(_MOST_ROUNDS):
        mu = 1.25 / largest * min(1.5**turn, 1e7)
        aim = whole + multiplier / mu
        sparse = shrink(aim - low_rank, weight / mu, p)
        low_rank, rank = _shrink_singular_values(aim - sparse, 1 / mu)
        rest = whole - low_rank - sparse
        if np.linalg.norm(rest) < _TOLERANCE * np.sqrt(whole.size):
            break
        multiplier += mu * rest
    return Parts(low_rank * unit, sparse * unit, rank)


def split(matrix: Floats, guess: Floats, p: float = 0.5) -> Parts:
    """The parts of a matrix with gaps, which keep those gaps.

    `guess` stands in for the gaps meanwhile, since masking them biases the low-rank part low.
    Wholly missing rows say nothing, and are left out.
    """
    hidden = np.isnan(matrix)
    rows = ~hidden.all(1)
    parts = decompose(np.where(hidden, guess, matrix)[rows], p)
    both = np.empty((2, *matrix.shape))
    both[:, rows] = parts.low_rank, parts.sparse
    both[:, hidden] = np.nan
    return Parts(both[0], both[1], parts.rank)


def complete(
    matrix: Floats,
    rank: int = 3,
    lags: Sequence[int] = (),
    p: float = 0.5,
    burn_in: int = 200,
    sweeps: int = 200,
    seed: int | np.random.Generator = 0,
) -> Floats:
    """LRSD-BPMF: decompose, estimate each part by BPMF, and add. The arguments are those of `bpmf.complete`.

    The sum is not clipped at zero.
    """
    matrix, rng = np.asarray(matrix, float), np.random.default_rng(seed)
    guess = bpmf.complete(matrix, rank, (), burn_in, sweeps, rng)
    parts = split(matrix, guess, p)
    low_rank, sparse = (
        bpmf.complete(part, rank, lags, burn_in, sweeps, rng) for part in (parts.low_rank, parts.sparse)
    )
    return low_rank + sparse


def _shrink_singular_values(matrix: Floats, amount: float) -> tuple[Floats, int]:
    """Through the eigenvectors of the smaller Gram matrix, which is several times faster than an SVD."""
    if len(matrix) > matrix.shape[1]:
        shrunk, rank = _shrink_singular_values(matrix.T, amount)
        return shrunk.T, rank
    vectors = np.linalg.eigh(matrix @ matrix.T)[1]
    rotated = vectors.T @ matrix
    singular = np.sqrt(np.einsum("ij,ij->i", rotated, rotated))  # more exact than the eigenvalues' roots
    kept = singular > amount
    return (vectors[:, kept] * (1 - amount / singular[kept])) @ rotated[kept], int(kept.sum())
