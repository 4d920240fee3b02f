"""Linear regressions for many series that borrow strength from one another.

Inputs are series x input x row, targets series x target x row, and coefficients series x input x target.
"""

from itertools import pairwise

import numpy as np

from trafficast.numerics import gaps
from trafficast.numerics.arrays import Floats, Ints


def pooled_ridge(
    inputs: Floats, targets: Floats, edges: Ints, *, pooling: float, ridge: float, firmness: float = 0
) -> Floats:
    """Coefficients for each series, drawn toward those of all series together.

    Each series is lent `pooling` rows of the average series, and `ridge` rows that say "no effect";
    `firmness` is a further penalty in the inputs' own units. `edges` cut the rows into folds.
    The result has one fit without each fold, then one on all rows.
    """
    folds = [slice(*span) for span in pairwise(edges)]
    gram, moment = (
        np.stack([inputs[..., fold] @ other[..., fold].mT for fold in folds], dtype=np.float64)
        for other in (inputs, targets)
    )
    gram, moment = (
        np.concatenate([part.sum(0) - part, part.sum(0)[None]])[len(folds) == 1 :] for part in (gram, moment)
    )
    rows = max(inputs.shape[-1], 1)
    shared = gram.mean(1, keepdims=True)
    size = np.diagonal(shared[-1, 0]) / rows
    penalty = np.diag(ridge * (size + 0.01 * size.sum() / max(len(size), 1)) + firmness + 1e-6)
    lent = pooling / rows
    penalty *= max((1 + lent) / len(inputs), 1)  # rows lent many times over are no new evidence
    moment += lent * moment.mean(1, keepdims=True)
    return np.linalg.solve(gram + lent * shared + penalty, moment).astype(np.float32)


def applied(fits: Floats, inputs: Floats, edges: Ints) -> Floats:
    """Predictions, each fold's from the fit that left it out."""
    return np.concatenate([fit.mT @ inputs[..., a:b] for fit, (a, b) in zip(fits, pairwise(edges), strict=False)], -1)


def pooled_median_regression(
    inputs: Floats, target: Floats, weights: Floats, *, pooling: float, ridge: float, rounds: int = 3
) -> Floats:
    """Series x input: as `pooled_ridge`, but for the least weighted absolute error. NaN targets are skipped.

    Here `target` and `weights` are series x row.
    """
    weights = gaps.zero_filled(np.where(np.isnan(target), 0, weights))
    inputs, target = gaps.zero_filled(inputs), gaps.zero_filled(target)
    edges, miss = np.array([0, target.shape[1]]), np.abs(target)
    for _ in range(rounds):
        typical = (miss * weights).sum() / (weights.sum() + 1e-12) + 1e-9
        root = np.sqrt(weights / np.maximum(miss, 0.3 * typical))[:, None]
        fit = pooled_ridge(inputs * root, target[:, None] * root, edges, pooling=pooling, ridge=ridge)[-1]
        miss = np.abs(target - (fit.mT @ inputs)[:, 0])
    return np.asarray(fit[..., 0])
