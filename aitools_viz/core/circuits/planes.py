"""The joint distribution of two variables and the class, on a grid of cells, exactly.

Followed down from the root, the variables part at products. From there on they are independent, so the distribution is
a weighted sum of outer products of their marginals. In a generative forest there is one such term for each leaf.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import logsumexp

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.arrays import runs
from aitools_viz.core.circuits.circuit import Circuit
from aitools_viz.core.data.evidence import Evidence
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.reporting import track

_BLOCK = 256
_MOST_KEPT = 16


class Cells(NamedTuple):
    """A variable's cells: [low, high) between ascending `edges`, or without those a cell for each label."""

    position: int
    edges: np.ndarray | None = None


class Plane:
    """p(x, y, class | evidence). Without a `target` all is of one class."""

    def __init__(self, circuit: Circuit, x: Cells, y: Cells, target: int | None, evidence: Evidence) -> None:
        self._engine = engine = circuit._engine
        self.arrays, self.schema, self.evidence, self.target = engine.arrays, engine.schema, evidence, target
        self._cells = [x, y] if target in (None, x.position, y.position) else [x, y, Cells(target)]
        self._row, self._box = engine.locate(evidence)
        nodes, edges, shares = engine.arrivals(evidence)
        self._flows = np.bincount(edges[1:], shares[1:], len(self.arrays.children))
        self._reach = np.bincount(nodes, shares, len(self.arrays))
        is_wanted = np.isin(self.arrays.variable[nodes], [cells.position for cells in self._cells])
        is_kept = (is_wanted | kinds.IS_INNER[self.arrays.kind[nodes]]) & ~engine.program.guard[edges] & (edges >= 0)
        parents, children = self.arrays.edge_start.searchsorted(edges[is_kept], "right") - 1, nodes[is_kept]
        self._down = sparse.coo_array(
            (shares[is_kept] / self._reach[parents], (parents, children)), shape=(len(self.arrays),) * 2
        )
        self._towards = [self._edges_towards(cells.position) for cells in self._cells]
        self._kept: dict[int, np.ndarray] = {}

    def masses(self, trees: int | None = None) -> np.ndarray:
        """Classes by x by y: each cell's probability. Of a forest, `trees` takes the mean of only the first so many.

        Sums over runs of terms are kept, so that another number of trees costs one run at most.
        """
        roots, _, weights = self._terms
        end = len(roots) if trees is None else int(roots.searchsorted(trees))
        size, found = max(_BLOCK, -(-len(roots) // _MOST_KEPT)), self._sum(0, 0)
        for start in track(range(0, end, size), "Adding up the density", -(-end // size)):
            if trees is None or start + size > end:
                found += self._sum(start, min(start + size, end))
                continue
            if start not in self._kept:
                self._kept[start] = self._sum(start, start + size)
            found += self._kept[start]
        found /= weights[:end].sum() or 1
        for side, cells in enumerate(self._cells[:2]):
            if cells.position == self.target:
                found = found * np.expand_dims(np.eye(found.shape[1 + side]), 2 - side)
        return found

    def marginals(self, side: int, nodes: np.ndarray) -> np.ndarray:
        """Nodes by cells: the distribution of x (0) or y (1) below each node, or zeros where it has none."""
        position, edges = self._cells[side]
        width = self.schema[position].size if edges is None else len(edges) - 1
        if not np.isnan(value := self._row[position]):
            cell = value if edges is None else edges.searchsorted(value, "right") - 1
            return np.tile((np.arange(width) == cell).astype(float), (len(nodes), 1))
        if (kinds.IS_LEAF[self.arrays.kind[nodes]] & (self.arrays.variable[nodes] == position)).all():
            return self._leaf_masses(self._cells[side], nodes)
        reached = front = sparse.csr_array(
            (np.ones(len(nodes)), nodes, np.arange(len(nodes) + 1)), shape=(len(nodes), len(self.arrays))
        )
        while (front := front @ self._towards[side]).nnz:
            reached = reached + front
        leaves, found = np.unique(reached.indices), np.zeros((len(nodes), width))
        leaves = leaves[kinds.IS_LEAF[self.arrays.kind[leaves]] & (self.arrays.variable[leaves] == position)]
        weights = reached[:, leaves].tocsc()
        for start in range(0, len(leaves), _BLOCK):
            block = slice(start, start + _BLOCK)
            found += weights[:, block] @ self._leaf_masses(self._cells[side], leaves[block])
        return found

    def weights(self, edges: np.ndarray) -> np.ndarray:
        """The shares of some edges among themselves, given the evidence. A draw must take at most one of them."""
        return self._flows[edges] / (self._flows[edges].sum() or 1)

    def terms_at(self, point: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """What each of such edges adds to their mixture's `likelihood`."""
        if not (likelihood := self.likelihood(point)) or (both := self._with(point)) is None:
            return np.zeros(len(edges))
        _, taken, shares = self._engine.arrivals(both)
        flows = np.bincount(taken[1:], shares[1:], len(self._flows))
        return likelihood * flows[edges] / (self._flows[edges].sum() or 1)

    def likelihood(self, point: np.ndarray) -> float:
        """Of the encoded point (x, y), given the evidence."""
        both = self._with(point)
        return 0.0 if both is None else float(np.exp(self._log_value(both) - self._log_evidence))

    def bears_on(self, node: int) -> bool:
        """Whether the evidence reaches an inner node, and leaves of x or y lie below it."""
        return any(towards.indptr[node] < towards.indptr[node + 1] for towards in self._towards[:2])

    def is_certain(self, node: int) -> bool:
        """Whether every draw passes through a node."""
        return bool(self._reach[node] > 1 - 1e-12)

    def _with(self, point: np.ndarray) -> Evidence | None:
        low, high, allowed = self.evidence.low.copy(), self.evidence.high.copy(), list(self.evidence.allowed)
        for (j, _), value in zip(self._cells, point, strict=False):
            if not low[j] <= value <= high[j] or ((mask := allowed[j]) is not None and not mask[int(value)]):
                return None
            if self.schema.is_number[j]:
                low[j] = high[j] = value
            else:
                allowed[j] = np.arange(self.schema[j].size) == value
        return Evidence(low, high, tuple(allowed))

    @cached_property
    def _log_evidence(self) -> float:
        return self._log_value(self.evidence)

    def _log_value(self, evidence: Evidence) -> float:
        row, box = self._engine.locate(evidence)
        return float(logsumexp(self._engine.log_terms(row[None], box, self._engine.workspace())))

    def _edges_towards(self, position: int) -> sparse.csr_array:
        """The chances of the edges that lead to a variable's leaves. A product has at most one."""
        parents, children = self._down.coords
        has = kinds.IS_LEAF[self.arrays.kind] & (self.arrays.variable == position)
        waiting = np.arange(len(children))
        while (is_reached := has[children[waiting]]).any():
            has[parents[waiting[is_reached]]] = True
            waiting = waiting[~is_reached]
        own = has[children]
        return sparse.csr_array((self._down.data[own], (parents[own], children[own])), shape=self._down.shape)

    @cached_property
    def _terms(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each term, by its tree: that tree, the node that each variable has to itself, and the weight."""
        down, tops = self._down.tocsr(), self._engine.roots
        has_shared_nodes = (
            np.bincount(down.indices[kinds.IS_INNER[self.arrays.kind[down.indices]]], minlength=1).max() > 1
        )
        roots = np.flatnonzero(self._reach[tops])
        # A variable that is given needs no node, and gets a number that equals no other.
        nodes = [np.where(np.isnan(self._row[j]), tops[roots], -1 - k) for k, (j, _) in enumerate(self._cells)]
        terms, weights, done = np.column_stack([*nodes, roots]), self._reach[tops[roots]], []
        while len(terms):
            at = terms[:, :-1]
            shared = np.where(at == np.roll(at, 1, axis=1), at, -1).max(axis=1)
            done.append((terms[shared < 0], weights[shared < 0]))
            is_sum = kinds.IS_SUM[self.arrays.kind[shared]]
            counts = np.where(is_sum, down.indptr[shared + 1] - down.indptr[shared], 1) * (shared >= 0)
            edges = runs(down.indptr[shared], counts)
            terms, weights, shared, is_sum = (own.repeat(counts, axis=0) for own in (terms, weights, shared, is_sum))
            weights[is_sum] *= down.data[edges[is_sum]]
            for k, towards in enumerate(self._towards):
                moves = terms[:, k] == shared
                terms[moves & is_sum, k] = down.indices[edges[moves & is_sum]]
                terms[moves & ~is_sum, k] = towards.indices[towards.indptr[shared[moves & ~is_sum]]]
            if has_shared_nodes:
                terms, same = np.unique(terms, axis=0, return_inverse=True)
                weights = np.bincount(same.ravel(), weights)
        terms, weights = map(np.concatenate, zip(*done, strict=True))
        order = np.argsort(terms[:, -1], kind="stable")
        return terms[order, -1], terms[order, :-1], weights[order]

    def _sum(self, start: int, stop: int) -> np.ndarray:
        _, nodes, weights = self._terms

        def block(own: slice) -> np.ndarray:
            across, up, *classes = (self.marginals(k, nodes[own, k]) for k in range(len(self._cells)))
            shares = weights[own, None] * (classes[0] if classes else 1)
            # A leaf covers few cells. A dense product would also leave BLAS's threads spinning beside the browser.
            covered = sparse.csr_array(across.T)
            return np.array([covered @ (share[:, None] * up) for share in shares.T])

        found = block(slice(start, min(start + _BLOCK, stop)))
        for first in range(start + _BLOCK, stop, _BLOCK):
            found += block(slice(first, min(first + _BLOCK, stop)))
        return found

    def _leaf_masses(self, cells: Cells, leaves: np.ndarray) -> np.ndarray:
        variable = self.schema[cells.position]
        if not isinstance(variable, ContinuousVariable):
            return self._engine.label_probabilities(leaves, cells.position, self._box)
        assert cells.edges is not None
        pieces = self._engine.pieces(leaves).within(*self._box.ends[cells.position])
        cuts, found = variable.scale.edges(cells.edges)[0], np.zeros((len(leaves), len(cells.edges) - 1))
        first = cuts[1:].searchsorted(pieces.low, "right")
        counts = np.maximum(cuts[:-1].searchsorted(pieces.high) - first, 0)
        leaf, cell = np.repeat(np.arange(len(leaves)), counts), runs(first, counts)
        inside = pieces.take(leaf).within(cuts[cell], cuts[cell + 1])
        found[leaf, cell] = np.exp(inside.log_mass() - pieces.log_mass()[leaf])
        # Products of far tails would be denormal numbers, which are many times slower.
        return np.where(found < 1e-100, 0, found)
