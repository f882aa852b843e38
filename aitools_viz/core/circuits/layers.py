"""A circuit taken a layer at a time, so that NumPy can weigh it under thousands of variants of one piece of evidence.

This needs a circuit that can sum out every variable. Its guards then say nothing, and a sum-split is a plain sum.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.arrays import CircuitArrays, runs, starts
from aitools_viz.core.circuits.engine import Engine

NEVER = -1e300
"""Stands for the log of 0, so that it can be multiplied by 0."""


def levels_of(arrays: CircuitArrays) -> list[np.ndarray]:
    """The inner nodes in groups, from the root down. All of a node's parents are in earlier groups."""
    is_inner, levels = kinds.IS_INNER[arrays.kind], []
    waiting, level = np.bincount(arrays.children, minlength=len(arrays)), np.flatnonzero(is_inner[-1:]) + arrays.root
    while len(level):
        levels.append(level)
        children = arrays.children[edges_below(arrays, level)[0]]
        children, arrivals = np.unique(children[is_inner[children]], return_counts=True)
        waiting[children] -= arrivals
        level = children[waiting[children] == 0]
    return levels


def edges_below(arrays: CircuitArrays, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nodes' edges end to end, and how many each has."""
    counts = arrays.edge_start[nodes + 1] - arrays.edge_start[nodes]
    return runs(arrays.edge_start[nodes], counts), counts


class _Links(NamedTuple):
    """The edges between units that leave one level's sums, or its products."""

    parents: np.ndarray
    children: np.ndarray
    log_weights: np.ndarray | None
    """None for products."""
    counts: np.ndarray
    gather: sparse.csr_array
    """Parents by edges."""
    receivers: np.ndarray
    scatter: sparse.csr_array
    """The distinct children by edges."""


class Layers:
    """The *units* are the nodes that need a value of their own. A product's leaves are folded into it as its *terms*.

    The sums at the top are one mixture, whose components are the first units. In a forest those are all that there are.
    """

    def __init__(self, engine: Engine, levels: list[np.ndarray]) -> None:
        arrays, program = engine.arrays, engine.program
        is_sum, is_leaf = kinds.IS_SUM[arrays.kind], kinds.IS_LEAF[arrays.kind]
        priors, is_below = np.full(len(arrays), -np.inf), np.zeros(len(arrays), bool)
        priors[arrays.root] = 0.0
        for level in levels:
            edges, counts = edges_below(arrays, level)
            parents, children = np.repeat(level, counts), arrays.children[edges]
            mixed = is_sum[parents]
            np.logaddexp.at(priors, children[mixed], priors[parents[mixed]] + program.log_weights[edges[mixed]])
            is_unit = is_below[parents] | (~mixed & (priors[parents] > -np.inf))
            is_below[children[is_unit & (mixed | ~is_leaf[children])]] = True
        is_top = ~is_sum & (priors > -np.inf)
        units = np.concatenate([np.flatnonzero(is_top), np.flatnonzero(is_below & ~is_top)])
        self.size, self._priors = len(units), priors[is_top, None]
        slot = np.full(len(arrays), -1, np.int32)
        slot[units] = np.arange(len(units))
        products, alone = units[arrays.kind[units] == kinds.PRODUCT], units[is_leaf[units]]
        edges, counts = edges_below(arrays, products)
        is_term = is_leaf[arrays.children[edges]] & ~program.guard[edges]
        leaves = np.concatenate([arrays.children[edges[is_term]], alone])
        holders = slot[np.concatenate([np.repeat(products, counts)[is_term], alone])]
        variables = arrays.variable[leaves]
        # NumPy sorts small integers by radix.
        order = np.argsort(variables.astype(np.min_scalar_type(len(engine.schema))), kind="stable")
        self.leaves, self.holders = leaves[order], holders[order]
        self._term_start = starts(np.bincount(variables, minlength=len(engine.schema)))
        self._links = [
            links
            for level in levels
            for of_sums in (True, False)
            if (links := _links(engine, level[(slot[level] >= 0) & (is_sum[level] == of_sums)], slot, of_sums))
        ]

    @property
    def mixture_weights(self) -> np.ndarray | None:
        """The units' log weights, if the circuit is no more than their mixture."""
        return None if self._links or len(self._priors) < self.size else self._priors[:, 0]

    def terms(self, position: int) -> tuple[np.ndarray, np.ndarray]:
        """A variable's leaves, and the unit that holds each. No unit holds two."""
        own = slice(*self._term_start[position : position + 2])
        return self.leaves[own], self.holders[own]

    def flows(self, logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From units by variants, with the log of each unit's terms: each unit's posterior, and the root's log value.

        `logs` is used up.
        """
        shares: list[np.ndarray | float] = []
        for links in reversed(self._links):
            below = logs[links.children]
            if links.log_weights is None:
                logs[links.parents] += links.gather @ below
                shares.append(1.0)
                continue
            below += links.log_weights
            largest = np.maximum.reduceat(below, links.gather.indptr[:-1])
            below = np.exp(below - largest.repeat(links.counts, axis=0))
            totals = links.gather @ below
            logs[links.parents] = largest + np.log(totals)
            shares.append(below / totals.repeat(links.counts, axis=0))
        flows, tops = logs, logs[: len(self._priors)]
        tops += self._priors
        tops -= (largest := tops.max(axis=0))
        # Smaller shares would only slow the arithmetic down.
        np.exp(np.maximum(tops, -200.0, out=tops), out=tops)
        tops *= 1 / (totals := tops.sum(axis=0))
        flows[len(tops) :] = 0.0
        for links, share in zip(self._links, reversed(shares), strict=True):
            flows[links.receivers] += links.scatter @ (share * flows[links.parents].repeat(links.counts, axis=0))
        return flows, largest + np.log(totals)


def _links(engine: Engine, nodes: np.ndarray, slot: np.ndarray, of_sums: bool) -> _Links | None:
    arrays = engine.arrays
    edges, counts = edges_below(arrays, nodes)
    is_link = kinds.IS_INNER[arrays.kind[arrays.children[edges]]] | of_sums
    if not is_link.any():
        return None
    edges = edges[is_link]
    parents, counts = np.unique(np.repeat(nodes, counts)[is_link], return_counts=True)
    children, ones, places = slot[arrays.children[edges]], np.ones(len(edges)), np.arange(len(edges))
    receivers, receiver = np.unique(children, return_inverse=True)
    log_weights = np.maximum(engine.program.log_weights[edges, None], NEVER) if of_sums else None
    gather, scatter = sparse.csr_array((ones, places, starts(counts))), sparse.csr_array((ones, (receiver, places)))
    return _Links(slot[parents], children, log_weights, counts, gather, receivers, scatter)
