"""Linear regressions for many series that borrow strength from one another."""

import numpy as np

from trafficast.numerics.arrays import Floats, Ints


def pooled_ridge(inputs: Floats, targets: Floats, edges: Ints, pooling: float, ridge: float) -> Floats:
    """Coefficients for each series, drawn toward those of all series together.

    `inputs` is series x input x row and `targets` series x target x row. Each series is lent `pooling`
    rows of the average series, and `ridge` rows that say "no effect". `edges` cut the rows into folds.
    Returns fit x series x input x target: one fit without each fold, then one on all rows.
    """
    folds = [slice(first, end) for first, end in zip(edges[:-1], edges[1:], strict=True)]
    gram = np.stack([inputs[..., fold] @ inputs[..., fold].mT for fold in folds], dtype=np.float64)
    moment = np.stack([inputs[..., fold] @ targets[..., fold].mT for fold in folds], dtype=np.float64)
    gram, moment = (np.concatenate([part.sum(0) - part, part.sum(0)[None]]) for part in (gram, moment))
    lent = pooling / max(inputs.shape[-1], 1)
    shared = gram.mean(1, keepdims=True)
    size = np.diagonal(shared[-1, 0]) / max(inputs.shape[-1], 1)
    penalty = np.diag(ridge * (size + 0.01 * size.mean()) + 1e-6)
    moment += lent * moment.mean(1, keepdims=True)
    return np.linalg.solve(gram + lent * shared + penalty, moment).astype(np.float32)


def median_regression(inputs: Floats, target: Floats, weights: Floats, prior: Floats, strength: Floats | float) -> Floats:
    """Coefficients of least weighted absolute error, held near `prior` as if by `strength` rows.

    `inputs` is row x input. It is solved by reweighted least squares, with small errors treated as squared.
    """
    coefficients = prior
    size = np.average(inputs**2, 0, weights) if weights.sum() > 0 else np.zeros(len(prior))
    for _ in range(4 if size.any() else 0):
        error = np.abs(target - inputs @ coefficients)
        typical = np.average(error, weights=weights)
        if not typical > 1e-9:
            break
        pull = weights / weights.mean() * typical / np.maximum(error, 0.3 * typical)
        weighted = inputs.T * pull
        penalty = strength * size + 1e-9
        coefficients = np.linalg.solve(weighted @ inputs + np.diag(penalty), weighted @ target + penalty * prior)
    return coefficients
