"""What a fitted tree or forest holds, apart from its parameters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from aitools_viz.core.data.frames import to_pandas
from aitools_viz.core.data.schema import Schema, as_table
from aitools_viz.core.data.variables import Variable
from aitools_viz.core.reporting import notify
from aitools_viz.core.trees.prediction import Joined, join
from aitools_viz.core.trees.training import TrainingSet, encode_features
from aitools_viz.core.trees.tree import Tree, without_rows
from aitools_viz.core.wording import listing


@dataclass(frozen=True, eq=False)
class Fit:
    """`schema` has the features. A model that was loaded or converted may lack its training rows and its seed."""

    schema: Schema
    predicted: Variable | None
    """The class or the numeric target. A density forest has neither."""
    trees: tuple[Tree, ...] = ()
    training: TrainingSet | None = None
    seed: int | None = None

    @property
    def target(self) -> Variable:
        """`predicted`, of a model that is known to have it."""
        assert self.predicted is not None
        return self.predicted

    @property
    def classes(self) -> int:
        return 0 if self.predicted is None else self.predicted.size

    @property
    def tree(self) -> Tree:
        """The tree of a model that has just one."""
        (tree,) = self.trees
        return tree

    @cached_property
    def joined(self) -> Joined:
        return join(self.trees)

    def with_trees(self, trees: Sequence[Tree]) -> "Fit":
        return replace(self, trees=tuple(trees))

    def check_width(self, X: Any, model_name: str) -> None:
        """An array must have all the columns."""
        width, columns = as_table(X := to_pandas(X)).shape[1], self.schema.columns
        if not isinstance(X, pd.DataFrame) and width != len(columns):
            raise ValueError(
                f"X has {width} features, but {model_name} is expecting {len(columns)} features "
                f"as input: {listing(columns)}."
            )

    def read_rows(self, X: Any, model_name: str) -> np.ndarray:
        """The encoded rows, perhaps as a view. A DataFrame's columns are matched by name, where the model has any."""
        self.check_width(X := to_pandas(X), model_name)
        table = self.schema.align(X, [] if self.predicted is None else [self.predicted.name])
        given = set(table.columns.tolist())
        if absent := [name for name in self.schema.names if name not in given]:
            notify(f"Columns that X lacks count as missing: {listing(absent)}.")
        return encode_features(self.schema, table)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle, like a file, leaves the training rows behind."""
        return Fit, (self.schema, self.predicted, tuple(map(without_rows, self.trees)), None, self.seed)

    def __deepcopy__(self, _: Any) -> "Fit":
        return self
