"""Algorithm 3: sample the rows for each tree, and grow the trees side by side."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from aitools_viz.core.checks import flag
from aitools_viz.core.threads import side_by_side
from aitools_viz.core.trees.growth import Growth
from aitools_viz.core.trees.kernels.records import Columns, Rules
from aitools_viz.core.trees.parameters import CRITERIA, count_or_share
from aitools_viz.core.trees.pruning import pruned_at
from aitools_viz.core.trees.targets import Target
from aitools_viz.core.trees.tree import Tree


@dataclass(frozen=True)
class Sampling:
    """How a tree's rows are drawn. The default is every row once."""

    share: float = 1.0
    replace: bool = False
    stratify: bool = False

    @classmethod
    def of(cls, forest: Any, rows: int) -> "Sampling":
        size = rows if forest.max_samples is None else count_or_share("max_samples", forest.max_samples, rows, round)
        if size > rows:
            raise ValueError(f"max_samples is {size:,}, but there are only {rows:,} rows. Lower it, or give a share.")
        return cls(size / rows, *(flag(name, getattr(forest, name, False)) for name in ("bootstrap", "stratify")))

    def draw(self, y: np.ndarray, weights: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
        """Each row's weight in one tree. A stratified sample has its share of every class, and at least one row.

        With replacement, the rows' own weights are their chances of being drawn. Weights that only multiplied would
        change little in a tree of pure leaves.
        """
        chances = weights if self.replace else None

        def drawn(stratum: Any) -> np.ndarray:
            rows = len(y[stratum])
            worth, p = rows, None
            if chances is not None:
                worth, p = chances[stratum].sum() / chances.mean(), chances[stratum] / chances[stratum].sum()
            chosen = rng.choice(rows, max(1, round(self.share * worth)), replace=self.replace, p=p, shuffle=False)
            return np.bincount(chosen, minlength=rows).astype(np.int64, copy=False)

        if self.stratify:
            times = np.zeros(len(y), dtype=np.int64)
            for stratum in filter(len, np.split(np.argsort(y, kind="stable"), np.cumsum(np.bincount(y))[:-1])):
                times[stratum] = drawn(stratum)
        else:
            times = drawn(slice(None))
        return times if weights is None or self.replace else times * weights


@dataclass(frozen=True, eq=False)
class Plan:
    """All that a model's trees depend on."""

    columns: Columns
    rules: Rules
    target: Target
    weights: np.ndarray | None
    sampling: Sampling
    seed: int
    ccp_alpha: float

    def plant(self, index: int) -> Growth:
        """The root of tree number `index`, whose randomness depends on nothing but that and the seed."""
        rng = np.random.default_rng([self.seed, index])
        root_seed = int(rng.integers(2**63))
        weights = self.sampling.draw(self.target.classes, self.weights, rng)
        return Growth(self.columns, self.rules, self.target, weights, root_seed)

    def pruned(self, tree: Tree) -> Tree:
        return pruned_at(tree, CRITERIA[self.rules.criterion], self.ccp_alpha, self.columns.about["levels"])

    def tree(self, index: int) -> Tree:
        return self.pruned(self.plant(index).whole())

    def trees(self, count: int, n_jobs: int | None) -> Iterator[Tree]:
        """The trees in order, each as soon as it is grown."""
        return side_by_side(self.tree, range(count), "Growing trees", n_jobs)
