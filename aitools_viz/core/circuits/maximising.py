"""The most probable row of a circuit: Algorithm 4 with a maximum for each sum, and then back down the winning edges.

In a deterministic circuit each row comes from one branch alone, so the best branch has the best row. In any other,
a row gets something from many, and the pass gives only a start from which to climb.
"""

from functools import cached_property

import numpy as np

from aitools_viz.core.circuits import kernels, kinds
from aitools_viz.core.circuits.arrays import starts
from aitools_viz.core.circuits.engine import Engine, randomness
from aitools_viz.core.circuits.everywhere import node_values, settle_guards
from aitools_viz.core.circuits.layers import edges_below
from aitools_viz.core.circuits.modes import NumberLeaves, log_width
from aitools_viz.core.data.evidence import Evidence
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.reporting import track

_LEAVES_A_BLOCK = 2**16
_DRAWN_STARTS, _CLIMBS, _SWEEPS = 256, 3, 12
_NEGLIGIBLE = 1e-6


class MaxPass:
    """`values` has the log of each node's greatest value, and `cells` the encoded value at which a leaf has it."""

    def __init__(self, engine: Engine, levels: list[np.ndarray], evidence: Evidence) -> None:
        self._engine, self._evidence = engine, evidence
        self._given, self._box = engine.locate(evidence)
        self._masses, self.is_open = node_values(engine, evidence)
        has_values = engine.schema.is_number | (engine.schema.sizes > 0)
        self.positions = [
            j for j in np.flatnonzero(np.isnan(self._given)).tolist() if has_values[j] and len(self._leaves_of(j))
        ]
        self._free = {j for j in self.positions if not self._holds_a_value(j)}
        self._pass_up(levels)
        if self.values[-1] == -np.inf:
            # Only what lies between or beyond the columns' own values goes with this evidence.
            self._free = set(self.positions)
            self._pass_up(levels)

    def terms(self, edges: slice | np.ndarray) -> np.ndarray:
        """The log of what each edge brings to its parent."""
        program = self._engine.program
        logs = program.log_weights[edges] + np.where(program.guard[edges], 0, self.values[program.children[edges]])
        return np.where(self.is_open[edges], logs, -np.inf)

    @cached_property
    def way(self) -> tuple[list[int], list[int]]:
        """The nodes of the best branch from the root down, and the edge that leads to each: -1 for the root."""
        arrays, guard = self._engine.arrays, self._engine.program.guard
        reached: dict[int, int] = {}
        waiting = [-1]
        while waiting:
            node = int(arrays.children[edge]) if (edge := waiting.pop()) >= 0 else arrays.root
            if not guard[edge] and node not in reached:
                reached[node], edges = edge, arrays.edges_of(node)
                if kinds.IS_SUM[arrays.kind[node]]:
                    waiting.append(edges.start + int(self.terms(edges).argmax()))
                else:
                    waiting.extend(reversed(range(edges.start, edges.stop)))
        return list(reached), list(reached.values())

    @cached_property
    def row(self) -> np.ndarray:
        """The best branch's own best row."""
        arrays, row, nodes = self._engine.arrays, self._given.copy(), np.array(self.way[0])
        leaves = nodes[kinds.IS_LEAF[arrays.kind[nodes]]]
        row[arrays.variable[leaves]] = self.cells[leaves]
        return row

    def log_heights(self, rows: np.ndarray) -> np.ndarray:
        """The circuit's true value at each row, measured as `values` are."""
        logs = self._engine.log_values(rows)
        for j in self.positions:
            if isinstance(variable := self._engine.schema[j], ContinuousVariable):
                scale, x = variable.scale, rows[:, j]
                logs += np.where(scale.atom_of(x) < 0, log_width(variable) - scale.log_slope(x), 0)
        return logs

    def climbed(self) -> np.ndarray:
        """The best row that changing one cell at a time leads to, from the best rows of some likely branches."""
        rows = np.unique(np.vstack([self.row, self._drawn_starts()]), axis=0)
        best = rows[np.argsort(-self.log_heights(rows), kind="stable")[:_CLIMBS]]
        tops = np.array([self._climb(row) for row in track(best, "Climbing to the likeliest row", len(best))])
        return tops[self.log_heights(tops).argmax()]

    def _pass_up(self, levels: list[np.ndarray]) -> None:
        engine, arrays = self._engine, self._engine.arrays
        self.values, self.cells = self._masses.copy(), self._given[arrays.variable]
        for j in track(self.positions, "Finding the leaves' peaks", len(self.positions)):
            live = (own := self._leaves_of(j))[self._masses[own] > -np.inf]
            for leaves in np.split(live, range(_LEAVES_A_BLOCK, len(live), _LEAVES_A_BLOCK)):
                if engine.is_continuous[j]:
                    self.cells[leaves], self.values[leaves] = self._numbers(j, leaves).modes()
                else:
                    shares = engine.label_probabilities(leaves, j, self._box)
                    self.cells[leaves] = shares.argmax(axis=1)
                    self.values[leaves] += np.log(shares.max(axis=1))
        settle_guards(engine, self.values, self._evidence)
        for level in reversed(levels):
            edges, counts = edges_below(arrays, level)
            terms, first = self.terms(edges), starts(counts)[:-1]
            is_sum = kinds.IS_SUM[arrays.kind[level]]
            self.values[level] = np.where(is_sum, np.maximum.reduceat(terms, first), np.add.reduceat(terms, first))

    def _drawn_starts(self) -> np.ndarray:
        """Branches drawn by their posterior, with a fixed seed, each at its leaves' peaks."""
        engine, rng = self._engine, np.random.default_rng(0)
        roots = np.sort(rng.choice(engine.roots, _DRAWN_STARTS, p=engine.weigh_roots(self._evidence)))
        rows, seeds = np.tile(self._given, (len(roots), 1)), randomness(rng, len(roots), 0)[0]
        leaves = np.zeros(rows.shape, np.int32)
        kernels.draw_leaves(engine.program, roots, engine.lift(rows), self._box, engine.workspace(), seeds, leaves)
        leaves = leaves[:, self.positions]
        rows[:, self.positions] = self.cells[leaves]
        return rows[(self.values[leaves] > -np.inf).all(axis=1)]

    def _climb(self, row: np.ndarray) -> np.ndarray:
        engine, arrays = self._engine, self._engine.arrays
        lifted, work, unmoved = engine.lift(row[None])[0], engine.workspace(whole=True), 0
        for j in track(self.positions * _SWEEPS, "Changing a cell at a time"):
            lifted[kernels.VALUE, j] = np.nan
            nodes, edges, shares = engine.spread(lifted, self._box, work)
            own = (arrays.variable[nodes] == j) & kinds.IS_LEAF[arrays.kind[nodes]] & ~engine.program.guard[edges]
            leaves, shares, before = nodes[own], shares[own], row[j]
            if engine.is_continuous[j]:
                peaks = np.append(before, self.cells[leaves[self.values[leaves] > -np.inf]])
                # In a wide table the other cells mostly leave one leaf, and the cell is at its peak already.
                if shares[self.cells[leaves] != before].sum() > _NEGLIGIBLE:
                    row[j] = self._numbers(j, leaves).peak(np.log(shares) - self._masses[leaves], peaks)
                scale = engine.scales.get(j)
                lifted[kernels.LOWEST : kernels.HIGHEST + 1, j] = scale.edges(row[j]) if scale else row[j]
            else:
                labels = shares @ engine.label_probabilities(leaves, j, self._box)
                row[j] = labels.argmax() if labels.max() > labels[int(before)] * (1 + 1e-9) else before
            lifted[kernels.VALUE, j] = row[j]
            if (unmoved := 1 + unmoved * (row[j] == before)) == len(self.positions):
                break
        return row

    def _numbers(self, j: int, leaves: np.ndarray) -> NumberLeaves:
        variable = self._engine.schema[j]
        assert isinstance(variable, ContinuousVariable)
        return NumberLeaves(self._engine, variable, leaves, self._box.low[j], self._box.high[j], j in self._free)

    def _holds_a_value(self, j: int) -> bool:
        variable, low, high = self._engine.schema[j], self._box.low[j], self._box.high[j]
        if isinstance(variable, ContinuousVariable) and variable.possible is not None:
            return variable.possible.within(low, high) is not None
        return bool(np.ceil(low) <= np.floor(high))

    def _leaves_of(self, j: int) -> np.ndarray:
        """Those that weigh the variable. A threshold never does."""
        order, start = self._by_variable
        return order[start[j] : start[j + 1]]

    @cached_property
    def _by_variable(self) -> tuple[np.ndarray, np.ndarray]:
        arrays = self._engine.arrays
        leaves = np.flatnonzero((kinds.IS_LEAF & ~kinds.IS_THRESHOLD)[arrays.kind])
        variables = arrays.variable[leaves]
        return leaves[np.argsort(variables, kind="stable")], starts(np.bincount(variables, minlength=len(self._given)))
