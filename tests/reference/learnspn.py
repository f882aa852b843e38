"""The tests of independence, the groups and the clusters of Algorithm 7, by SciPy and in plain Python."""

import numpy as np
from scipy import stats
from scipy.sparse.csgraph import connected_components


def pair_test(x, y, x_is_categorical, y_is_categorical):
    if x_is_categorical and y_is_categorical:
        return "chi-square", stats.chi2_contingency(stats.contingency.crosstab(x, y).count, correction=False)
    if x_is_categorical or y_is_categorical:
        labels, values = (x, y) if x_is_categorical else (y, x)
        return "Kruskal–Wallis", stats.kruskal(*(values[labels == label] for label in np.unique(labels)))
    return "Kendall's τ", stats.kendalltau(x, y, method="asymptotic")


def groups(is_joined):
    return connected_components(is_joined)[1]


def lloyd_step(rows, sizes, weights, labels):
    """Each row's nearest centre, among those of the clusters given. Holes count in no centre and no distance."""
    distances = np.zeros((len(rows), labels.max() + 1))
    for column, size in zip(rows.T, sizes, strict=True):
        seen = ~np.isnan(column)
        values, own = column[seen], weights[seen]
        mean = np.average(values, weights=own)
        scores = (values - mean) / np.sqrt(np.average((values - mean) ** 2, weights=own))
        points = np.eye(size)[values.astype(int)] if size else scores[:, None]
        for cluster in range(labels.max() + 1):
            centre = np.average(points, axis=0, weights=own * (labels[seen] == cluster))
            distances[seen, cluster] += ((points - centre) ** 2).sum(axis=1)
    return distances.argmin(axis=1)
