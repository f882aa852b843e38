"""A multivariate normal on rows with holes. It stands in for the cells that a column's own model would lack."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from aitools_viz.core.data.associations import correlations

_ROUNDS = 5
_NUMBERS_A_BLOCK = 2**20


@dataclass(frozen=True, eq=False)
class Normal:
    mean: np.ndarray
    covariance: np.ndarray

    @classmethod
    def of(cls, terms: np.ndarray) -> "Normal":
        """By expectation–maximisation from the pairs' correlations, with a few imagined rows of independent terms."""
        (rows, width), is_known = terms.shape, ~np.isnan(terms)
        counts = np.maximum(is_known.sum(axis=0), 1)
        centre = np.nansum(terms, axis=0) / counts
        unit = np.sqrt(np.nansum((terms - centre) ** 2, axis=0) / counts)
        unit[unit < 1e-6] = 1
        standard, imagined = (terms - centre) / unit, width / 8
        # Correlations from different rows need not fit together.
        sizes, axes = np.linalg.eigh(correlations(standard)[0])
        mean, covariance = np.zeros(width), (axes * np.maximum(sizes, 0.02)) @ axes.T
        for _ in range(1 if is_known.all() else _ROUNDS):
            filled, doubt = standard - mean, np.zeros(width * width)
            for which, places, precisions, pulls in _groups(filled, np.linalg.inv(covariance)):
                spreads = np.linalg.inv(precisions)
                filled[which[:, None], places] = -(spreads @ pulls)[..., 0]
                doubt += np.bincount((width * places[..., None] + places[:, None]).ravel(), spreads.ravel(), width**2)
            mean, filled = mean + filled.mean(axis=0), filled - filled.mean(axis=0)
            squares = filled.T @ filled + doubt.reshape(width, width)
            covariance = (squares + imagined * np.eye(width)) / (rows + imagined)
        return cls(centre + unit * mean, (covariance + covariance.T) / 2 * np.outer(unit, unit))

    def marginal(self, kept: np.ndarray) -> "Normal":
        return Normal(self.mean[kept], self.covariance[np.ix_(kept, kept)])

    def completed(self, terms: np.ndarray) -> np.ndarray:
        """The rows with each hole's conditional mean.

        >>> Normal(np.zeros(2), np.array([[1, 0.5], [0.5, 1]])).completed(np.array([[2, np.nan]])).round(9).tolist()
        [[2.0, 1.0]]
        """
        gaps = terms - self.mean
        for which, places, precisions, pulls in _groups(gaps, np.linalg.inv(self.covariance)):
            gaps[which[:, None], places] = -np.linalg.solve(precisions, pulls)[..., 0]
        return np.where(np.isnan(terms), self.mean + gaps, terms)


def _groups(gaps: np.ndarray, precision: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """Rows with equally many holes, those holes' places and precisions, and how the known cells pull on them."""
    is_hole = np.isnan(gaps)
    counts, pulls = is_hole.sum(axis=1), np.where(is_hole, 0, gaps) @ precision
    for count in np.unique(counts[counts > 0]).tolist():
        alike, size = np.flatnonzero(counts == count), _NUMBERS_A_BLOCK // count**2 + 1
        for which in np.split(alike, range(size, len(alike), size)):
            places = is_hole[which].nonzero()[1].reshape(len(which), count)
            yield which, places, precision[places[..., None], places[:, None]], pulls[which[:, None], places, None]
