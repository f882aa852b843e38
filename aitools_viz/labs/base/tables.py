"""The table that the labs of one browser tab share: the file that it came from, and the user's choices about it."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from aitools_viz.core.data.datasets import DATASETS, load_dataset
from aitools_viz.core.data.identifiers import id_like_columns
from aitools_viz.core.data.notation import Notations
from aitools_viz.core.data.preparation import Choices, columns_in_use, prepare, usual_class
from aitools_viz.core.data.profile import kind_of
from aitools_viz.core.data.reading.files import TableFile, open_table
from aitools_viz.core.data.reading.options import Notice, Options, TableError
from aitools_viz.core.reporting import collecting
from aitools_viz.core.wording import keywords

_OF_ONE_SHEET = ("skip_rows", "skip_footer", "header", "names", "text", "numeric")


@dataclass(frozen=True, eq=False)
class Reading:
    """A file's bytes and what the reader made of them, or a built-in table, which has no `content`.

    A file that cannot be read with these options has a `problem`, and an empty table.
    """

    path: str
    table: pd.DataFrame
    content: bytes | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    notices: tuple[str, ...] = ()
    problem: Notice | None = None
    known: Notations = field(default_factory=dict)
    """How the columns were written in the table of the model that this one is for."""
    format: str = ""

    @classmethod
    def of(cls, path: str, content: bytes, options: Mapping[str, Any], known: Notations | None = None) -> "Reading":
        unread = cls(path, pd.DataFrame(), content, options, known=known or {})
        try:
            with collecting() as heard:
                file = open_table(BytesIO(content), Options.of(options), known)
        except TableError as error:
            return replace(unread, problem=error.notice)
        return replace(unread, table=file.table, notices=tuple(heard), format=file.format)

    def again(self, changes: Mapping[str, Any]) -> "Reading":
        """The same file under changed options. None takes an option away, as does another sheet those of the last."""
        if self.content is None:
            raise ValueError("A built-in table has no file to read again.")
        if changes.get("sheet", self.options.get("sheet")) != self.options.get("sheet"):
            changes = {**dict.fromkeys(_OF_ONE_SHEET), **changes}
        options = {name: value for name, value in {**self.options, **changes}.items() if value is not None}
        return Reading.of(self.path, self.content, options, self.known)

    def file(self) -> TableFile:
        """Read anew, since the places of all its cells are too large to keep for the sake of a download."""
        with collecting():
            return open_table(BytesIO(self.content or b""), Options.of(self.options), self.known)

    @property
    def name(self) -> str:
        return Path(self.path).name

    @cached_property
    def ids(self) -> list[Hashable]:
        """The ID-like columns, unless there is no other."""
        found = [] if self.content is None else id_like_columns(self.table)
        return found if len(found) < self.table.shape[1] else []

    @cached_property
    def empty(self) -> list[Hashable]:
        """The columns without a value, unless there is no other to use."""
        found = self.table.columns[self.table.isna().all().to_numpy()].tolist()
        return found if len(found) + len(self.ids) < self.table.shape[1] else []

    @cached_property
    def usual_choices(self) -> Choices:
        if self.content is None:
            return Choices(DATASETS[self.path].target)
        choices = Choices(None, frozenset(self.ids + self.empty))
        return replace(choices, target=usual_class(self.table, choices))

    def code(self) -> str:
        if self.content is None:
            return f"table = av.load_dataset({self.path!r})"
        return f"table = av.read_table({', '.join(filter(None, [repr(self.path), keywords(self.options)]))})"


@dataclass(frozen=True, eq=False)
class Data:
    """Never changed in place, since the states of a history share it, and so do tabs if it is built in.

    Every column of `table` already has the type that gives it its kind. `loading` is Python that makes `table`.
    `builtin` is the name of the built-in table that this is, if it is one and unaltered. `target` is a class, a number
    to predict, or None, and `task` says which.
    """

    name: str
    table: pd.DataFrame
    target: Hashable
    loading: str
    test_share: float = 0.25
    builtin: str | None = None
    meanings: Mapping[Hashable, str] = field(default_factory=dict)
    reading: Reading | None = None
    choices: Choices | None = None
    sampled_from: int | None = None
    """The number of rows of the table that this is a sample of."""

    @classmethod
    def of(cls, reading: Reading, choices: Choices | None = None) -> "Data":
        """Prepare a table, by default with its ID-like and empty columns left out and its usual class."""
        if reading.problem is not None:
            raise ValueError(reading.problem)
        choices = choices or reading.usual_choices
        table, lines = prepare(reading.table, choices)
        is_builtin, is_usual = reading.content is None, choices == reading.usual_choices
        if is_builtin and is_usual and reading.path in _builtins:
            return _builtins[reading.path]
        data = cls(
            f"{reading.name}, altered" if is_builtin and not is_usual else reading.name,
            table,
            choices.target,
            "\n".join([reading.code(), *lines]),
            choices.test_share,
            reading.path if is_builtin and is_usual else None,
            DATASETS[reading.path].meanings if is_builtin else {},
            reading,
            choices,
        )
        return data if data.builtin is None else _builtins.setdefault(data.builtin, data)

    @classmethod
    def of_builtin(cls, name: str) -> "Data":
        """The same object for every tab, so that they can share what is learned from it."""
        return _builtins.get(name) or cls.of(Reading(name, load_dataset(name)))

    def is_version_of(self, other: object) -> bool:
        """Whether both are the same file or built-in table, whatever was chosen about it."""
        if not isinstance(other, Data) or self.reading is None or other.reading is None:
            return other is self
        return self.reading.path == other.reading.path and self.reading.content is other.reading.content

    def title_of(self, column: Hashable) -> str:
        return f"{column}: {self.meanings[column]}" if column in self.meanings else str(column)

    def sizes(self) -> dict[int, int]:
        """The bytes of its large parts by their ids, since versions of a table share some."""
        return {id(part): size for part, size in self._parts}

    @cached_property
    def _parts(self) -> list[tuple[object, int]]:
        if self.builtin is not None or self.reading is None:
            return []
        content, tables = self.reading.content or b"", (self.table, self.reading.table)
        return [(content, len(content)), *((table, int(table.memory_usage().sum())) for table in tables)]

    @property
    def has_doubts(self) -> bool:
        """Whether the user should see the Data page before any other."""
        reading = self.reading
        if reading is None or reading.content is None:
            return False
        usual = reading.usual_choices
        return bool(reading.notices or usual.left_out or usual.target != columns_in_use(reading.table, usual)[-1])

    @cached_property
    def task(self) -> Literal["class", "number", "density"]:
        """What trees are grown for: to tell classes apart, to predict a number, or without a target for the density."""
        if self.target is None:
            return "density"
        return "class" if kind_of(self.table[self.target]) == "categorical" else "number"

    @cached_property
    def test(self) -> pd.DataFrame:
        return self.table.sample(frac=self.test_share, random_state=0)

    @cached_property
    def train(self) -> pd.DataFrame:
        return self.table.drop(index=self.test.index)

    def at_most(self, rows: int | None) -> "Data":
        """This table, or a sample of it if it has more rows. The sample is the same object each time."""
        if rows is None or len(self.table) <= rows:
            return self
        if rows not in self._samples:
            loading = f"{self.loading}\ntable = table.sample(n={rows}, random_state=0)"
            sample = self.table.sample(n=rows, random_state=0)
            self._samples[rows] = replace(self, table=sample, loading=loading, sampled_from=len(self.table))
        return self._samples[rows]

    @cached_property
    def _samples(self) -> dict[int, "Data"]:
        return {}

    def split(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
        """Features and target."""
        if self.target is None:
            raise ValueError(f"{self.name} has no class. On the Data page, choose a column to predict.")
        return rows.drop(columns=[self.target]), rows[self.target]

    def code(self, *, held_out: bool = True, labelled: bool = False) -> str:
        """Python that makes `table`; with `held_out` also `train` and `test`; and with `labelled` also `X` and `y`.

        A table without a target has neither of the last two.
        """
        lines = ["import aitools_viz as av", *["import pandas as pd"] * ("= pd." in self.loading), "", self.loading]
        lines += ["# The page's row n is table.loc[n - 1]; Python counts from 0"] * labelled
        if held_out:
            lines += [
                f"test = table.sample(frac={self.test_share!r}, random_state=0)",
                "train = table.drop(index=test.index)",
            ]
        if labelled and self.target is not None:
            lines += [f"X, y = train.drop(columns=[{self.target!r}]), train[{self.target!r}]"]
        return "\n".join(lines) + "\n"


_builtins: dict[str, Data] = {}
