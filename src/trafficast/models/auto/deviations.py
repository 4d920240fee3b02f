"""How the flows have lately departed from their profiles: a series' own, its neighbours' and the network's.

Arrays are series x time. A residual is in units of its slot's usual noise, and is zero where nothing was seen.
"""

import numpy as np

from trafficast.numerics.arrays import Floats, Ints

SPANS = (1, 3, 12)  # slots over which neighbours are compared
OTHERS = 2 * len(SPANS) + 1  # the last rows of `signals` come from other series
THRESH = 2.0


def windows(per_day: int) -> list[int]:
    return sorted({2, 3, 4, 6, 12, 24, per_day // 4, per_day // 2, per_day, 2 * per_day} & set(range(2, 2 * per_day + 1)))


class Deviations:
    def __init__(self, residuals: Floats, weights: Floats, per_day: int) -> None:
        """`weights` say how much each residual tells of the level: little at night, nothing in a gap."""
        self.residuals, self._per_day = residuals, per_day
        self._weight, self._total = _running(weights), _running(residuals * weights)
        self._size = _running(np.abs(residuals) * weights)

    def mean(self, ends: Ints, span: int) -> Floats:
        """The weighted mean residual of the `span` slots before each end."""
        return _window(self._total, ends, span) / (_window(self._weight, ends, span) + 0.2)

    def signals(self, origins: Ints, links: list[Floats], edges: Ints) -> Floats:
        """Series x signal x origin. The origins between two `edges` use their own entry of `links`."""
        last = np.where(origins > 0, self.residuals[:, np.maximum(origins - 1, 0)], 0)
        means = {1: last} | {span: self.mean(origins, span) for span in {*windows(self._per_day), *SPANS[1:]}}
        rows = [means[span] for span in (1, *windows(self._per_day))]
        rows.append(np.broadcast_to(self.mean(origins, self._per_day).mean(0), last.shape))
        for at, span in enumerate(SPANS):
            parts = zip(links, np.split(means[span], edges[1:-1], 1), strict=True)
            rows.append(np.concatenate([link[at] @ part for link, part in parts], 1))
            rows.append(np.broadcast_to(means[span].mean(0), last.shape))
        return np.stack(rows, 1, dtype=np.float32)

    def unrest(self, origins: Ints) -> Floats:
        """Series x 4 x origin: the size of recent residuals and how much was seen, shortly and over a day."""
        rows = []
        for span in (4, max(self._per_day, 24)):
            weight = _window(self._weight, origins, span)
            rows += [np.log((_window(self._size, origins, span) + 0.8) / (weight + 1)) * 2, np.sqrt(weight / span) - 1]
        return np.stack(rows, 1, dtype=np.float32)

    def links(self, origins: Ints, edges: Ints) -> list[Floats]:
        """Span x series x series: whose residuals foretell what a series' own do not.

        One set is learned without each fold, so that chance links earn no trust; the last is from all.
        """
        series, rows = self.residuals.shape
        folds = len(edges) - 1
        links = np.zeros((folds + 1, len(SPANS), series, series), np.float32)
        for at, span in enumerate(SPANS if series > 1 else ()):
            past = self.mean(origins, span)
            coming = self.mean(np.minimum(origins + span, rows), span)
            coming -= past * ((past * coming).sum(1) / ((past**2).sum(1) + 1e-9))[:, None]
            past = past - past.mean(0)
            past, coming = (part / (np.sqrt((part**2).sum(1)) + 1e-9)[:, None] for part in (past, coming))
            pieces = [c @ p.T for c, p in zip(*(np.split(part, edges[1:-1], 1) for part in (coming, past)), strict=True)]
            whole = sum(pieces)
            chance = np.sqrt(max(span / 1.5, rows / len(origins), 1) / rows)
            for fit, left_out in enumerate([*pieces, 0]):
                strength = np.maximum(whole - left_out - THRESH * chance, 0) ** 2
                np.fill_diagonal(strength, 0)
                links[fit, at] = strength / (strength.sum(1, keepdims=True) + chance**2)
        return list(links)


def _running(values: Floats) -> Floats:
    total = np.zeros((len(values), values.shape[1] + 1))
    np.cumsum(values, 1, out=total[:, 1:])
    return total


def _window(total: Floats, ends: Ints, span: int) -> Floats:
    return (total.take(ends, 1) - total.take(np.maximum(ends - span, 0), 1)).astype(np.float32)
