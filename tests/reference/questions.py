"""Shapley values, information and the likeliest row by their definitions, from a model's `query` and likelihoods."""

import math
from functools import cache
from itertools import permutations, product

import numpy as np
import pandas as pd

from aitools_viz.core.questions.density import schema_of


def answer(model, target, evidence):
    """Each label's probability, or a number's mean. That of a binned number is the mean of its bins' means."""
    found = model.query(target, evidence)
    if not isinstance(found, pd.Series):
        return pd.Series({"mean": found.mean})
    means = next(getattr(variable, "means", None) for variable in schema_of(model) if variable.name == target)
    return found if means is None else pd.Series({"mean": found.to_numpy() @ means})


def shapley(model, target, evidence):
    """The mean, over every order of the cells, of what each adds to the answer."""

    @cache
    def given(names):
        return answer(model, target, {name: evidence[name] for name in names}).to_numpy()

    totals = dict.fromkeys(evidence, 0.0)
    for order in permutations(evidence):
        for at, name in enumerate(order):
            totals[name] = totals[name] + given(frozenset(order[: at + 1])) - given(frozenset(order[:at]))
    return np.array(list(totals.values())) / math.factorial(len(evidence))


def information(joint, weights=1.0):
    """In bits, from a table of probabilities, or of densities at points that stand for `weights` of the second axis."""
    masses = joint * weights / (joint * weights).sum()
    apart = masses.sum(axis=1, keepdims=True) * masses.sum(axis=0)
    return sum(p * math.log2(p / q) for p, q in zip(masses.ravel(), apart.ravel(), strict=True) if p > 0)


def all_rows(model, values):
    """Every combination of the columns' values, with its log-likelihood."""
    rows = pd.DataFrame(list(product(*values.values())), columns=list(values))
    return rows, model.log_likelihood(rows)
