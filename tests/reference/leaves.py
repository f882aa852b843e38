"""Scales, the fit of a leaf, pools of small leaves and a tree's posterior, in plain Python on SciPy."""

import math
from bisect import bisect_right
from itertools import pairwise

import numpy as np
from scipy import integrate, stats

from aitools_viz.core.trees.tree import LEAF


def scores_of(scale, x):
    """The lowest and the highest score of one value, and the scale's slope there."""
    knots, scores = scale.knots, scale.scores
    if not knots or math.isinf(x):
        return x, x, 1.0
    if knots.count(x) > 1:
        own = [score for knot, score in zip(knots, scores, strict=True) if knot == x]
        return min(own), max(own), 0.0
    at = min(max(bisect_right(knots, x) - 1, 0), len(knots) - 2)
    slope = (scores[at + 1] - scores[at]) / (knots[at + 1] - knots[at])
    return scores[at] + slope * (x - knots[at]), scores[at] + slope * (x - knots[at]), slope


def between(a, b):
    """The mass, mean and variance of the standard normal distribution between a and b."""
    mass = stats.norm.cdf(b) - stats.norm.cdf(a) if a < 0 else stats.norm.sf(a) - stats.norm.sf(b)
    return mass, *map(float, stats.truncnorm.stats(a, b))


def in_values(scale, mean, std, low, high):
    """The mean and the deviation in values of a normal distribution on a scale, by quadrature."""
    leaf = stats.truncnorm((low - mean) / std, (high - mean) / std, mean, std)
    cuts = np.unique(np.clip([*scale.scores, -np.inf, np.inf], *leaf.ppf([1e-14, 1 - 1e-14])))

    def expected(function):
        return sum(
            integrate.fixed_quad(lambda z: function(scale.value(z)) * leaf.pdf(z), a, b, n=40)[0]
            for a, b in pairwise(cuts)
        )

    centre = expected(lambda x: x)
    return centre, math.sqrt(expected(lambda x: (x - centre) ** 2))


def used_rows(children, own, node, fewest):
    """The (value, copies) that a group is fitted to. Small children count only where there is no large one."""
    below = [used_rows(children, own, child, fewest) for child in children.get(node, ())]
    large = [rows for rows in below if len(rows) >= fewest]
    return own.get(node, []) + [row for rows in large or below for row in rows]


def fit(rows, above, shrinkage, alpha, fewest, floor=0.0, allowed=None):
    """One group's fit, given its parent's. A value is a label's code, or else its lowest and highest score."""
    k, weights = len(rows), np.array([copies for _, copies in rows])
    if k < fewest:
        return above
    if allowed is not None:
        prior = above * allowed / (above @ allowed)
        counts = (np.bincount([code for code, _ in rows], weights, len(above)) + alpha + shrinkage * prior) * allowed
        return counts / counts.sum()
    mean, std = above
    for _ in range(1 + 2 * int(math.log2(k))):
        known = {}
        for low, high in {value for value, _ in rows}:
            _, shift, variance = between((low - mean) / std, (high - mean) / std) if low < high else (0, 0, 0)
            known[low, high] = (mean + std * shift, variance * std**2) if low < high else (low, 0)
        means, variances = np.array([known[value] for value, _ in rows]).T
        before, mean = (mean, std), np.average(means, weights=weights)
        spread = np.average((means - mean) ** 2 + variances, weights=weights)
        std = max(math.sqrt((k * spread + shrinkage * above[1] ** 2) / (k + shrinkage)), floor)
        if max(abs(mean - before[0]), abs(std - before[1])) < 0.2 * std / math.sqrt(k):
            break
    return np.array([mean, std])


def pools(tree, fewest, node=0):
    """The pools below a node as (common ancestor, leaves), and the small leaves that are still without one."""

    def rows(leaves):
        return sum(tree.last[leaf] - tree.first[leaf] for leaf in leaves)

    if tree.kind[node] == LEAF:
        return [], [node] if 0 < rows([node]) < fewest else []
    (found, waiting), (more, others) = (pools(tree, fewest, tree.left[node] + side) for side in (0, 1))
    found, waiting, left_over = found + more, waiting + others, []
    for label in {tree.counts[leaf].argmax() for leaf in waiting}:
        alike = [leaf for leaf in waiting if tree.counts[leaf].argmax() == label]
        if rows(alike) >= fewest:
            found.append((node, frozenset(alike)))
        else:
            left_over += alike
    return found, left_over


def tree_posterior(trees, variable, row):
    """The average of some generative trees' own probabilities of a variable's labels, given a row's cells."""
    return np.mean([tree.query(variable, row.drop(variable, errors="ignore")) for tree in trees], axis=0)


def mixture_cdf(weights, pieces, z):
    """The distribution function of a mixture of truncated normals (μ, σ, low, high)."""
    terms = (stats.truncnorm.cdf(z, (a - m) / s, (b - m) / s, m, s) for m, s, a, b in zip(*pieces, strict=True))
    return sum(weight * term for weight, term in zip(weights, terms, strict=True))
