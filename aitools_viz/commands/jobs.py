"""The four jobs. Each gives the file to write, and says what it did."""

import sys
from argparse import Namespace
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from aitools_viz.commands.arguments import READER_OPTIONS
from aitools_viz.commands.output import Output
from aitools_viz.core.data.names import respelled
from aitools_viz.core.data.notation import Notations
from aitools_viz.core.data.reading.files import TableFile, open_table
from aitools_viz.core.data.reading.options import Options
from aitools_viz.core.data.writing.imitation import file_like
from aitools_viz.core.data.writing.rewriting import extended_file, fillable, filled_file
from aitools_viz.core.file_filling import filled_table, known_notations
from aitools_viz.core.filling.imputer import Imputer
from aitools_viz.core.generative.density_forest import DensityForest
from aitools_viz.core.memory import hand_back
from aitools_viz.core.questions.applying import answers, odd_cells, target_of, variables_of
from aitools_viz.core.questions.density import DensityModel, schema_of
from aitools_viz.core.reporting import collecting, notify, track
from aitools_viz.core.storage.files import load
from aitools_viz.core.synthetic.rules import Rule, broken_rules
from aitools_viz.core.synthetic.telling import share_in
from aitools_viz.core.trees.estimators import Predictor
from aitools_viz.core.wording import counted, listing, stated, time_text

_CELLS_A_BLOCK = 300_000
_ROWS_TO_FIND_RULES, _LEAST_OBEYING = 2000, 0.02
Done = tuple[bytes, str]


def source_of(options: Namespace) -> Any:
    return sys.stdin.buffer if options.table == "-" else options.table


def _read(options: Namespace, known: Notations | None = None) -> TableFile:
    given = {name: value for name in READER_OPTIONS if (value := getattr(options, name)) is not None}
    file = open_table(source_of(options), Options.of(given), known)
    _release_memory()
    return file


def _release_memory() -> None:
    pa.default_memory_pool().release_unused()
    hand_back()


def _model_and_file(options: Namespace, kinds: Any, wanted: str) -> tuple[Any, TableFile]:
    if options.model is None:
        return None, _read(options)
    if not isinstance(model := load(options.model), kinds):
        way = " To fill holes with it, run aitools-viz fill TABLE --model FILE." * isinstance(model, Imputer)
        raise ValueError(f"{options.model} holds a model of the kind {type(model).__name__}. Give {wanted}.{way}")
    return model, _read(options, known_notations(model))


def _anew(output: Output, file: TableFile, table: pd.DataFrame) -> bytes:
    notify("The output has another format than the input, so it holds only the table, as it was read.")
    return output.anew(file, table)


def _extended(output: Output, file: TableFile, added: pd.DataFrame, like: dict[Hashable, Hashable]) -> bytes:
    if output.keeps(file):
        return extended_file(file, added, like)
    return _anew(output, file, pd.concat([file.table, added], axis="columns"))


def fill(options: Namespace, output: Output) -> Done:
    model, file = _model_and_file(options, Imputer | DensityModel, "an Imputer or a density model")
    table = filled_table(model, file.table, options.seed)
    is_new = file.table.isna() & table.notna()
    if output.keeps(file):
        content, is_new = filled_file(file, table), fillable(file, is_new)
    else:
        content = _anew(output, file, table)
    counts, holes = is_new.sum(), int(file.table.isna().sum().sum())
    if not holes:
        return content, f"The table has no holes in its {counted(len(table), 'row')}."
    left = f", and left {holes - counts.sum():,}" * bool(holes - counts.sum())
    where = f"{counted((counts > 0).sum(), 'column')} and {counted(is_new.any(axis=1).sum(), 'row')} of {len(table):,}"
    return content, f"Filled {counted(counts.sum(), 'hole')} in {where}{left}."


def outliers(options: Namespace, output: Output) -> Done:
    model, file = _model_and_file(options, DensityModel, "a density model")
    table = file.table
    added = odd_cells(DensityForest(random_state=options.seed).fit(table) if model is None else model, table)
    score, column, value, expected, _, _ = added.iloc[row := int(added.iloc[:, 0].argmax())]
    place = f"row {row + 1}" if file.layout is None else file.layout.place(row)
    oddest = f" The oddest, at {score:.1f}, is {place}: {column} is {_text(value)}, and {_text(expected)} was expected."
    if file.format == "parquet":  # whose columns cannot mix labels and numbers
        added = added.apply(lambda own: own.map(str, na_action="ignore") if own.dtype == object else own)
    return _extended(output, file, added, {}), f"Judged {counted(len(table), 'row')}.{oddest * pd.notna(column)}"


def _text(value: Any) -> str:
    return stated(value, 7) if types.is_float(value) and np.isfinite(value) else time_text(value)


def synthesize(options: Namespace, output: Output) -> Done:
    table = (file := _read(options)).table
    model, rng = DensityForest(random_state=options.seed).fit(table), np.random.default_rng(options.seed)
    schema, count = schema_of(model), len(table) if options.rows is None else options.rows
    real = schema.encode(table)
    rules = () if options.no_rules else _rules_to_keep(model, real, rng)
    drawn = model.sample(count, random_state=rng, where=rules)
    kept = f", keeping {listing(map(str, rules), 3)}" * bool(rules)
    copies = round(count * share_in(schema.encode(drawn), real)) if count else 0
    is_text = file.format == "csv" and output.keeps(file)
    return file_like(file, drawn) if is_text else output.anew(file, drawn), (
        f"Drew {counted(count, 'row')} like the table's {len(table):,}{kept}. "
        f"Equal to a real row: {copies:,}. That is no proof of privacy."
    )


def _rules_to_keep(model: DensityModel, real: np.ndarray, rng: np.random.Generator) -> tuple[Rule, ...]:
    """Those that every real row obeys, as far as enough drawn rows obey them all."""
    schema, trial = schema_of(model), model.sample(_ROWS_TO_FIND_RULES, random_state=rng)
    rules = broken_rules(schema, real, schema.encode(trial))
    if rules and np.all([rule(trial) for rule in rules], axis=0).mean() < _LEAST_OBEYING:
        notify(f"Too few drawn rows obey all of {listing(map(str, rules), 3)} to keep only those, so some break them.")
        return ()
    return rules


def predict(options: Namespace, output: Output) -> Done:
    model, file = _model_and_file(options, Predictor | DensityModel, "a tree, a forest or a density model")
    schema, table, target = variables_of(model), file.table, target_of(model)
    if options.target is not None:
        named = {str(name): name for name in schema.names}.get(options.target, options.target)
        if (chosen := schema[schema.position(named)].name) != target and not isinstance(model, DensityModel):
            raise ValueError(f"A {type(model).__name__} predicts only {target!r}. Leave --target out.")
        target = chosen
    size, parts, notices = _CELLS_A_BLOCK // (len(schema) + int(schema.sizes.max())) + 1, [], []
    for start in track(starts := range(0, len(table), size), "Predicting", len(starts)):
        with collecting() as own:
            parts.append(answers(model, table.iloc[start : start + size], target))
        notices.append(own)
    _notify_once(notices, size, len(table))
    added, own_name = pd.concat(parts), respelled([target], table.columns).get(target, target)
    del model, parts
    _release_memory()
    content = _extended(output, file, added, {name: own_name for name, own in added.items() if own.dtype.kind != "f"})
    return content, f"Predicted {target} for {counted(len(table), 'row')}, in {listing(added.columns, 4)}."


def _notify_once(notices: list[list[str]], size: int, rows: int) -> None:
    """Each block of rows has its own counts and labels, so of notices that start alike only the first is passed on."""
    kinds: dict[str, list[tuple[int, str]]] = {}
    for index, own in enumerate(notices):
        for notice in own:
            kinds.setdefault(notice if len(notices) == 1 else notice[:24], []).append((index * size, notice))
    for (start, first), *later in kinds.values():
        if all(first in own for own in notices):
            notify(first)
        else:
            more = " Later rows have more of this." * bool(later)
            notify(f"In rows {start + 1:,} to {min(start + size, rows):,}: {first}{more}")
