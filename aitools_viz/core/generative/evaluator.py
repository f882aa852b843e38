"""Many rows through generative trees with factorised leaves, several times as fast as through their circuit.

Whatever is asked of a row, such as its class or a hole's mean, is in each tree a mean over the leaves that the row may
be in, each weighed by its mass and its density at the row's cells. The trees' answers are averaged.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from aitools_viz.core.circuits.arrays import starts
from aitools_viz.core.circuits.continuous import Pieces
from aitools_viz.core.circuits.values import summaries
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.generative import kernels
from aitools_viz.core.generative.joint import Joint
from aitools_viz.core.generative.kernels import Cells, Densities
from aitools_viz.core.threads import by_holes, in_blocks, in_threads, thread_count
from aitools_viz.core.trees.prediction import blank_shares, join
from aitools_viz.core.trees.tree import LEAF, node_predictions

_FEWEST_ROWS, _MOST_ROWS, _CELLS_A_BLOCK = 256, 8192, 2**17
_LARGE_FOREST = 2**14
"""In a forest of more leaves, a row may stop asking trees once it has met enough of them and of their leaves."""
_FEWEST_TREES = 8
_LEAVES_A_MEAN, _LEAVES_A_MIXTURE, _LEAVES_A_JUDGEMENT = 1024, 512, 2048
_NEGLIGIBLE = 1e-9


class Evaluator:
    def __init__(self, joint: Joint, n_jobs: int | None) -> None:
        self.joint, self.n_jobs, self._summaries = joint, n_jobs, dict[int, np.ndarray]()
        schema = joint.schema
        self._numbers = [(j, v.scale) for j, v in enumerate(schema) if isinstance(v, ContinuousVariable)]
        self._slot_start = starts(
            np.array([len(v.scale.atoms) if isinstance(v, ContinuousVariable) else v.size for v in schema])
        )
        self._leaf_start = starts(np.array([len(leaves.entry) for leaves in joint.leaves]))
        # By column, since that is how it is read.
        self._parameters = np.empty((joint.parameter_start[-1], self._leaf_start[-1]))
        for index, own in enumerate(
            in_threads(joint.parameters, range(len(joint.trees)), "Reading the leaves", n_jobs)
        ):
            self._parameters[:, self._leaf_start[index] : self._leaf_start[index + 1]] = own.T

    def parameters(self, j: int) -> np.ndarray:
        """A column for each leaf: its probabilities of a variable's labels, or μ, σ and the ends of a number."""
        return self._parameters[slice(*self.joint.parameter_start[j : j + 2])]

    def pieces(self, j: int) -> Pieces:
        """Every leaf's distribution of a numeric variable, on its scale."""
        return Pieces(*self.parameters(j)).on(dict(self._numbers)[j])

    def summaries(self, j: int) -> np.ndarray:
        """Every leaf's distribution of a variable, as `DensityModel._conditionals` has them."""
        variable = self.joint.schema[j]
        if not isinstance(variable, ContinuousVariable):
            return self.parameters(j).T
        if j not in self._summaries:
            pieces, found = self.pieces(j), np.empty((self._leaf_start[-1], 2 * len(variable.parts)))

            def job(block: slice) -> None:
                found[block] = summaries(variable, pieces.take(block))

            in_blocks(job, len(found), 2**15, "Averaging leaves", self.n_jobs)
            self._summaries[j] = found
        return self._summaries[j]

    @cached_property
    def predictions(self) -> np.ndarray:
        """For each leaf what its tree predicts there: shares of the classes without smoothing, or the target's mean."""
        return np.concatenate([node_predictions(tree)[tree.kind == LEAF] for tree in self.joint.trees])

    def means(
        self,
        rows: np.ndarray,
        values: np.ndarray,
        task: str,
        voters: np.ndarray | None = None,
        may_stop: bool = False,
        always: bool = False,
    ) -> np.ndarray:
        """For each row, the average of its trees' posterior means of `values`, which has a row for each leaf.

        `voters` is rows by trees. A tree that rules a row out has no say, unless `always`. Without any the row is NaN.
        """
        densities, values = self._densities, np.ascontiguousarray(values)

        def answer(own: np.ndarray, asked: np.ndarray) -> np.ndarray:
            cells, sums, votes = self._cells(own), np.zeros((len(own), values.shape[1])), np.zeros((len(own), 1))
            for found in self._reached(own, asked, _LEAVES_A_MEAN if may_stop else np.inf):
                kernels.weigh(densities, cells, found, always, values, sums, votes)
            return sums / np.where(votes > 0, votes, np.nan)

        return self._in_blocks(answer, rows, voters, values.shape[1], task)

    def means_without_each(
        self, rows: np.ndarray, blocks: list[np.ndarray], voters: np.ndarray | None
    ) -> list[np.ndarray]:
        """`means` of each variable's block of values, given all of a row's cells but that variable's.

        A number's block has its first two moments, and its answer the means of the trees' means and variances.
        """
        densities, values, widths = self._densities, np.hstack(blocks), np.array([own.shape[1] for own in blocks])
        values, place = np.ascontiguousarray(values), np.cumsum(self.joint.schema.is_number) - 1
        layout = np.where(self.joint.schema.is_number, place, -1), starts(widths)

        def answer(own: np.ndarray, asked: np.ndarray) -> np.ndarray:
            cells, sums, votes = self._cells(own, True), np.zeros((len(own), values.shape[1])), np.zeros(own.shape)
            for found in self._reached(own, asked, _LEAVES_A_JUDGEMENT, spares_one=True):
                kernels.weigh_without_each(densities, cells, found, layout, values, sums, votes)
            return sums / np.repeat(np.where(votes > 0, votes, np.nan), widths, axis=1)

        found = self._in_blocks(answer, rows, voters, values.shape[1], "Judging each cell")
        return np.split(found, layout[1][1:-1], axis=1)

    def weights(self, rows: np.ndarray, voters: np.ndarray | None) -> sparse.csr_array:
        """Rows by leaves: the weights of which `means` takes the mean. An impossible row has none."""
        cells, votes, none = self._cells(rows), np.zeros((len(rows), 1)), np.empty((len(rows), 0))
        parts = [(np.empty(0), np.empty(0, np.int32), np.empty(0, np.int32))]
        for found in self._reached(rows, self._everyone(rows, voters), _LEAVES_A_MIXTURE):
            weights = kernels.weigh(self._densities, cells, found, False, none, none, votes)
            kept = np.flatnonzero(weights > _NEGLIGIBLE)
            parts.append((weights[kept], found[kept, kernels.ROW], found[kept, kernels.LEAF_NUMBER]))
        weights, row, leaf = map(np.concatenate, zip(*parts, strict=True))
        weights /= np.bincount(row, weights)[row]
        return sparse.csr_array((weights, (row, leaf)), (len(rows), self._leaf_start[-1]))

    def _everyone(self, rows: np.ndarray, voters: np.ndarray | None) -> np.ndarray:
        return np.broadcast_to(True, (len(rows), len(self.joint.trees))) if voters is None else voters

    def _in_blocks(
        self, answer: Callable[..., np.ndarray], rows: np.ndarray, voters: np.ndarray | None, width: int, task: str
    ) -> np.ndarray:
        out, asked = blank_shares(len(rows), width), self._everyone(rows, voters)

        def job(block: Any) -> None:
            out[block] = answer(rows[block], asked[block])

        # The more rows go down a tree together, the more often each leaf is in the cache.
        size = min(-(-len(rows) // thread_count(self.n_jobs)), _MOST_ROWS, _CELLS_A_BLOCK // rows.shape[1])
        by_holes(job, rows, max(size, _FEWEST_ROWS), task, self.n_jobs)
        return out

    def _reached(
        self, rows: np.ndarray, voters: np.ndarray, enough: float, spares_one: bool = False
    ) -> Iterator[np.ndarray]:
        """For each tree in turn, what `kernels.reach` finds for the rows that ask it."""
        (structure, roots, leaf_numbers), features = self._trees, np.ascontiguousarray(rows[:, self.joint.columns])
        met, asked = np.zeros((2, len(rows)), np.int64)
        found = np.empty((8 * len(rows), 3), np.int32)
        enough = enough if self._leaf_start[-1] > _LARGE_FOREST else np.inf
        for tree in range(len(roots) - 1):
            is_asking = voters[:, tree] & (met < np.where(asked < _FEWEST_TREES, _FEWEST_TREES * enough, enough))
            if len(members := np.flatnonzero(is_asking)):
                span = int(roots[tree]), int(roots[tree + 1])
                found, count = kernels.reach(structure, span, leaf_numbers, features, members, spares_one, found, met)
                asked += is_asking
                yield found[:count]

    @property
    def _trees(self) -> tuple[tuple[np.ndarray, ...], np.ndarray, np.ndarray]:
        return self._prepared[0]

    @property
    def _densities(self) -> Densities:
        return self._prepared[1]

    @cached_property
    def _prepared(self) -> tuple[Any, Densities]:
        count, schema = self._leaf_start[-1], self.joint.schema
        normals, logs = np.empty((count, 3, len(self._numbers))), np.zeros((count, self._slot_start[-1] + 1))

        def job(block: slice) -> None:
            for k, (j, scale) in enumerate(self._numbers):
                pieces = Pieces(*self.parameters(j)[:, block]).on(scale)
                normals[block, :, k] = np.column_stack([pieces.location, 1 / pieces.scale, pieces.log_peak()])
                whole = pieces.log_mass() if len(scale.atoms) else 0
                for slot, ends in enumerate(zip(*scale.edges(scale.atoms), strict=True), self._slot_start[j]):
                    logs[block, slot] = pieces.within(*ends).log_mass() - whole
            for j in np.flatnonzero(schema.sizes).tolist():
                with np.errstate(divide="ignore"):
                    logs[block, slice(*self._slot_start[j : j + 2])] = np.log(self.parameters(j)[:, block]).T

        in_blocks(job, count, 2**13, "Preparing the leaves", self.n_jobs, 2**12)
        structure, totals, _, roots = join(self.joint.trees)
        is_leaf = structure[0] == LEAF
        return (structure[:5], roots, np.cumsum(is_leaf) - 1), Densities(np.log(totals[is_leaf]), normals, logs)

    def _cells(self, rows: np.ndarray, every_slot: bool = False) -> Cells:
        slots, scores = np.nan_to_num(rows, nan=-1), np.empty((len(rows), len(self._numbers)))
        for k, (j, scale) in enumerate(self._numbers):
            slots[:, j] = scale.atom_of(rows[:, j])
            scores[:, k] = np.where(slots[:, j] < 0, scale.edges(rows[:, j])[0], np.nan)
        slots = np.where(slots < 0, self._slot_start[-1], slots + self._slot_start[:-1])
        slots = np.ascontiguousarray(slots[:, (slots < self._slot_start[-1]).any(axis=0) | every_slot], np.uint32)
        seen = ~np.isnan(scores)
        return Cells(np.where(seen, scores, 0.0), seen.astype(float), slots)
