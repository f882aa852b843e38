"""Multiple imputation: several copies of a table, each filled by chained trees."""

from typing import Any

from aitools_viz.core.checks import whole_number
from aitools_viz.core.data.outline import with_scales
from aitools_viz.core.data.schema import as_table
from aitools_viz.core.filling.chains import drawn_holes
from aitools_viz.core.filling.tables import holed_positions, learned_rows, with_fills
from aitools_viz.core.filling.terms import Terms
from aitools_viz.core.memory import require_room
from aitools_viz.core.trees.parameters import resolve_seed

_ROUNDS = 5


def multiple_impute(table: Any, m: int = 20, random_state: Any = 0) -> list[Any]:
    """`m` copies of the table, each with its holes drawn anew. Analyse each, and `pool` the results.

    The copies differ as much as the holes are in doubt, so the pooled intervals are honest. That takes holes which are
    missing at random given the other columns, and a table that has every column of the analysis, its outcome too.

    >>> import aitools_viz as av
    >>> tables = multiple_impute(av.load_dataset("penguins"), m=5)
    >>> masses = [table["body_mass_g"] for table in tables]
    >>> av.pool([mass.mean() for mass in masses], [mass.sem() ** 2 for mass in masses])["estimate"].round(-2).tolist()
    [4200.0]
    """
    count, seed, frame = whole_number("m", m), resolve_seed(random_state), as_table(table)
    require_room(count * frame.memory_usage().sum(), f"Keeping {count:,} filled tables", "Lower m.")
    schema, rows = learned_rows(frame, None)
    terms = Terms.of(with_scales(schema, rows, "ranks"), rows)
    chains = drawn_holes(terms, rows, holed_positions(schema, frame), count, _ROUNDS, seed)
    return [with_fills(table, frame, terms, rows, fills) for fills in chains]
