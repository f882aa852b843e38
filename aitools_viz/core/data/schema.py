"""The variables of a table, and the passage between a DataFrame and the float matrix that kernels work on."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from scipy import sparse

from aitools_viz.core.data.frames import to_pandas
from aitools_viz.core.data.identifiers import LeftOut, without_ids
from aitools_viz.core.data.inference import infer_variables
from aitools_viz.core.data.names import respelled
from aitools_viz.core.data.notation import Notation, Notations
from aitools_viz.core.data.rereading import reread
from aitools_viz.core.data.variables import UNSEEN, ContinuousVariable, Variable
from aitools_viz.core.reporting import notify
from aitools_viz.core.wording import counted, listing


def as_table(data: Any) -> pd.DataFrame:
    """A DataFrame as it is, another library's as one, or an array as one with the columns x0, x1, …"""
    if sparse.issparse(data):
        raise ValueError("Sparse input is not supported. Convert it with .toarray().")
    if isinstance(data := to_pandas(data), pd.DataFrame):
        if data.columns.has_duplicates:
            repeated = data.columns[data.columns.duplicated()].unique()
            raise ValueError(f"The column names {listing(repeated)} occur more than once. Rename them.")
        if any(not isinstance(name, str) and types.is_scalar(name) and pd.isna(name) for name in data.columns.tolist()):
            raise ValueError("A column's name is None or NaN. Give it a name.")
        return data
    array = np.asarray(data, dtype=object if isinstance(data, list | tuple) else None)
    if array.ndim != 2:
        raise ValueError(
            f"Expected a DataFrame or a 2D array, got {type(data).__name__} of shape {array.shape}. "
            "Reshape your data to a row per record and a column per variable."
        )
    return pd.DataFrame(array, columns=[f"x{position}" for position in range(array.shape[1])], copy=False)


def are_unnamed(names: Iterable[Hashable]) -> bool:
    """Whether these are the names that an array's columns get."""
    return all(name == f"x{position}" for position, name in enumerate(names))


@dataclass(frozen=True)
class Schema:
    """The variables of a model, in the order of the columns of its encoded rows."""

    variables: tuple[Variable, ...]
    left_out: LeftOut = ()
    """The identifying columns of the model's table, which later tables may have too."""

    @classmethod
    def infer(cls, table: pd.DataFrame, categorical: Iterable[Hashable] | None = None) -> "Schema":
        """Read the variables off a table. `categorical` holds names or positions of columns to take as labels."""
        return cls(infer_variables(table, categorical_names(table, categorical)))

    @classmethod
    def to_learn(cls, table: pd.DataFrame, categorical: Iterable[Hashable] | None, bounds: Any = None) -> "Schema":
        """As `infer`, without the columns that identify rows. One that either option names is meant as a variable."""
        forced, names = categorical_names(table, categorical), table.columns.tolist()
        bounded = {names[_locate(column, names)] for column in bounds} if isinstance(bounds, Mapping) else set()
        table, left_out = without_ids(table, forced | bounded)
        return replace(cls.infer(table, forced), left_out=left_out)

    def __len__(self) -> int:
        return len(self.variables)

    def __iter__(self) -> Iterator[Variable]:
        return iter(self.variables)

    def __getitem__(self, position: int) -> Variable:
        return self.variables[position]

    @cached_property
    def names(self) -> list[Hashable]:
        return [variable.name for variable in self.variables]

    @cached_property
    def columns(self) -> list[Hashable]:
        """The names of all the columns of the model's table."""
        names = list(self.names)
        for position, name in self.left_out:
            names.insert(position, name)
        return names

    @cached_property
    def ids(self) -> list[Hashable]:
        return [name for _, name in self.left_out]

    @cached_property
    def is_unnamed(self) -> bool:
        """Whether the variables are an array's columns, apart perhaps from one that came beside it, such as a class."""
        width = len(self.columns)
        return len({f"x{position}" for position in range(width)}.intersection(self.columns)) >= max(width - 1, 1)

    @cached_property
    def sizes(self) -> np.ndarray:
        """The number of labels of each variable, and 0 for a continuous one."""
        return np.array([variable.size for variable in self.variables], dtype=np.int32)

    @cached_property
    def is_number(self) -> np.ndarray:
        return np.array([isinstance(variable, ContinuousVariable) for variable in self.variables])

    @cached_property
    def bounds(self) -> np.ndarray:
        """The least and the greatest encoded value of each variable. Labels have none."""
        return np.array([(v.low, v.high) if isinstance(v, ContinuousVariable) else (-np.inf, np.inf) for v in self]).T

    @cached_property
    def notations(self) -> Notations:
        """How the columns were written in the file that the model learned from."""
        return {variable.name: variable.notation for variable in self if variable.notation != Notation()}

    def position(self, name: Hashable) -> int:
        """A variable's place, by its name in any letter case."""
        if name not in self.names and isinstance(name, str):
            name = respelled([name], self.columns).get(name, name)
        if name in self.ids:
            raise ValueError(
                f"{name!r} identifies rows, and was left out. Learn with categorical=[{name!r}] to keep it."
            )
        if name not in self.names:
            raise ValueError(f"There is no variable {name!r}. The variables are {listing(self.names)}.")
        return self.names.index(name)

    def notify_of_empty_columns(self) -> None:
        if empty := [v.name for v in self if (v.empty if isinstance(v, ContinuousVariable) else not v.size)]:
            notify(f"The columns {listing(empty)} are empty, so nothing is learned of them and their holes stay.")

    def with_target(self, target: Variable) -> "Schema":
        """These features and then their class or number, which is the only target whatever their table said."""
        features = (replace(v, is_target=False) for v in self)
        return replace(self, variables=(*features, replace(target, is_target=True)))

    def with_bounds(self, bounds: Mapping[Hashable, tuple[Any, Any]] | None) -> "Schema":
        """Set the domains of continuous variables, each as (low, high) with None for an open end."""
        if bounds is not None and not isinstance(bounds, Mapping):
            raise ValueError(f"bounds is a dict from columns to (low, high), not {bounds!r}.")
        variables = list(self.variables)
        for column, limits in (bounds or {}).items():
            position = self.position(self.columns[_locate(column, self.columns)])
            variable = variables[position]
            if not isinstance(variable, ContinuousVariable):
                raise ValueError(f"{variable.name!r} is categorical, so it takes no bounds.")
            low, high = encode_range(variable, limits)
            if low >= high:
                raise ValueError(f"The bounds {limits!r} of {variable.name!r} leave no room: low must be below high.")
            variables[position] = replace(variable, low=low, high=high)
        return replace(self, variables=tuple(variables))

    def align(self, data: Any, reserved: Iterable[Hashable] = ()) -> pd.DataFrame:
        """`data` as a DataFrame with the variables' names, read as the model's own table was.

        Columns are matched by name in any letter case, or by position if either side has no names. A column with a
        `reserved` name is never taken for another.
        """
        table = as_table(data := to_pandas(data))
        columns = table.columns.tolist()
        renamed = respelled(columns, [*self.columns, *reserved])
        names = [renamed.get(name, name) for name in columns]
        if not isinstance(data, pd.DataFrame) or set(self.names).isdisjoint(names):
            if isinstance(data, pd.DataFrame) and not (self.is_unnamed and len(columns) == len(self.columns)):
                raise ValueError(
                    f"The table has none of the model's columns, which are {listing(self.names)}. Rename its columns."
                )
            if len(columns) not in (len(self), len(self.columns)):
                raise ValueError(f"The array has {counted(len(columns), 'column')}, but the model has {len(self)}.")
            names = self.names if len(columns) == len(self) else self.columns
        learned = self.notations
        table = reread(table, {own: learned[name] for own, name in zip(columns, names, strict=True) if name in learned})
        return table if names == columns else table.set_axis(pd.Index(names, tupleize_cols=False), axis="columns")

    def encode(self, data: Any, keep_unseen: bool = False) -> np.ndarray:
        """A C-ordered float64 matrix with a column per variable. An absent column is all missing.

        Labels that a variable does not have are reported once. They become NaN, or `UNSEEN` with `keep_unseen`.
        """
        return np.ascontiguousarray(self.encode_by_column(data, keep_unseen))

    def encode_by_column(self, data: Any, keep_unseen: bool = False) -> np.ndarray:
        """The same matrix in Fortran order, as it is made."""
        table = self.align(data)
        columns = np.full((len(self), len(table)), np.nan)
        unseen: dict[str, list[str]] = {}
        for variable, encoded in zip(self.variables, columns, strict=True):
            if variable.name not in table.columns:
                continue
            encoded[:] = variable.encode(table[variable.name])
            if not isinstance(variable, ContinuousVariable) and (is_unseen := encoded == UNSEEN).any():
                labels = table[variable.name][is_unseen].unique().tolist()
                effect = "are unlikely" if variable.is_numeric else "have probability 0"
                where = f"{listing(labels, 5)} in {variable.name!r}"
                unseen.setdefault(effect if keep_unseen else "count as missing", []).append(where)
                if not keep_unseen:
                    encoded[is_unseen] = np.nan
        for effect, places in unseen.items():
            notify(f"Labels not seen in training {effect}: {'; '.join(places)}.")
        return columns.T

    def decode(self, rows: np.ndarray) -> pd.DataFrame:
        """Encoded rows with the user's own names and labels."""
        return pd.DataFrame({variable.name: variable.decode(rows[:, j]) for j, variable in enumerate(self.variables)})


def encode_range(variable: ContinuousVariable, limits: Any) -> tuple[float, float]:
    """The ends of (low, high) as floats, where None is an open end."""
    if not isinstance(limits, tuple | list) or len(limits) != 2:
        raise ValueError(f"A range of {variable.name!r} is (low, high), with None for an open end, not {limits!r}.")
    low, high = limits
    return -np.inf if low is None else variable.number(low), np.inf if high is None else variable.number(high)


def categorical_names(table: pd.DataFrame, categorical: Iterable[Hashable] | None) -> set[Hashable]:
    """The names of the columns that a `categorical` option gives by name or position."""
    if categorical is not None and not types.is_list_like(categorical):
        raise ValueError(f"categorical takes a list of columns: write categorical=[{categorical!r}].")
    names = table.columns.tolist()
    return set() if categorical is None else {names[_locate(column, names)] for column in categorical}


def _locate(column: Any, names: list[Hashable]) -> int:
    if not types.is_bool(column):
        if column in names:
            return names.index(column)
        if types.is_integer(column) and -len(names) <= column < len(names):
            return int(column) % len(names)
    raise ValueError(f"{column!r} is neither the name nor the position of a column. The columns are {listing(names)}.")
