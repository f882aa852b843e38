"""The jobs that learn from a table itself: `fill`, `outliers` and `synthesize`."""

from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from aitools_viz.commands.files import Done, Output, opened_model, reader_options, source_of
from aitools_viz.core.data.reading.files import TableFile, open_table
from aitools_viz.core.data.writing.imitation import file_like
from aitools_viz.core.data.writing.rewriting import fillable, filled_file
from aitools_viz.core.file_filling import filled_table, known_notations
from aitools_viz.core.filling.imputer import Imputer
from aitools_viz.core.generative.density_forest import DensityForest
from aitools_viz.core.questions.applying import odd_cells
from aitools_viz.core.questions.density import DensityModel, schema_of
from aitools_viz.core.reporting import notify
from aitools_viz.core.synthetic.rules import Rule, broken_rules
from aitools_viz.core.synthetic.telling import share_in
from aitools_viz.core.wording import counted, listing, stated, time_text

_ROWS_TO_FIND_RULES, _LEAST_OBEYING = 2000, 0.02


def _model_and_file(options: Namespace, kinds: Any = None, wanted: str = "") -> tuple[Any, TableFile]:
    model = None if options.model is None else opened_model(options.model, kinds, wanted)
    known = None if model is None else known_notations(model)
    return model, open_table(source_of(options), reader_options(options), known)


def fill(options: Namespace, output: Output) -> Done:
    model, file = _model_and_file(options, Imputer | DensityModel, "an Imputer or a density model")
    table = filled_table(model, file.table, options.seed)
    is_new = file.table.isna() & table.notna()
    if output.keeps(file):
        content, is_new = filled_file(file, table), fillable(file, is_new)
    else:
        content = output.converted(file, table)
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
    return output.extended(file, added, {}), f"Judged {counted(len(table), 'row')}.{oddest * pd.notna(column)}"


def _text(value: Any) -> str:
    return stated(value, 7) if types.is_float(value) and np.isfinite(value) else time_text(value)


def synthesize(options: Namespace, output: Output) -> Done:
    table = (file := _model_and_file(options)[1]).table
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
