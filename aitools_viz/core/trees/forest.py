"""Algorithm 3: sample the rows for each tree, and grow the trees side by side."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from aitools_viz.core.checks import flag
from aitools_viz.core.threads import side_by_side
from aitools_viz.core.trees.growth import Growth
from aitools_viz.core.trees.kernels import Columns, Rules
from aitools_viz.core.trees.parameters import count_or_share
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
        return cls(size / rows, flag("bootstrap", forest.bootstrap), flag("stratify", forest.stratify))

    def draw(self, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """How often each row is drawn. A stratified sample has its share of every class, and at least one row."""
        weights = np.zeros(len(y), dtype=np.int64)
        strata: list[Any] = [slice(None)]
        if self.stratify:
            strata = np.split(np.argsort(y, kind="stable"), np.cumsum(np.bincount(y))[:-1])
        for stratum in strata:
            rows = len(y[stratum])
            drawn = rng.choice(rows, max(1, round(self.share * rows)), replace=self.replace, shuffle=False)
            weights[stratum] = np.bincount(drawn, minlength=rows)
        return weights


def plant(columns: Columns, rules: Rules, y: np.ndarray, sampling: Sampling, seed: int, index: int) -> Growth:
    """The root of a model's tree number `index`, whose randomness depends on nothing but that and the seed."""
    rng = np.random.default_rng([seed, index])
    root_seed = int(rng.integers(2**63))
    return Growth(columns, rules, y, sampling.draw(y, rng), int(y.max()) + 1, root_seed)


def _grow(*arguments: Any) -> Tree:
    return plant(*arguments).whole()


def grow_trees(
    columns: Columns, rules: Rules, y: np.ndarray, sampling: Sampling, seed: int, count: int, n_jobs: int | None
) -> Iterator[Tree]:
    """The trees in order, each as soon as it is grown."""
    job = partial(_grow, columns, rules, y, sampling, seed)
    return side_by_side(job, range(count), "Growing trees", n_jobs)
