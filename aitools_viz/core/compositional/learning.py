"""One call that learns a compositional model by the best method for the table's size."""

from collections.abc import Hashable, Iterable
from typing import Any

from aitools_viz.core.checks import choice
from aitools_viz.core.compositional import exact
from aitools_viz.core.compositional.cells import Bins
from aitools_viz.core.compositional.completion import scored_cells
from aitools_viz.core.compositional.constraints import Constraints
from aitools_viz.core.compositional.estimation import PSEUDO_COUNT, check_pseudo_count
from aitools_viz.core.compositional.model import CompositionalModel, ModelState, model_of
from aitools_viz.core.compositional.stepwise import stepwise_search


def learn_compositional(
    table: Any,
    criterion: str = "bic",
    method: str = "auto",
    *,
    required: Any = None,
    forbidden: Any = None,
    max_set_size: int | None = None,
    counts: Hashable | None = None,
    bins: Bins = None,
    missing: str = "observed",
    categorical: Iterable[Hashable] | None = None,
    pseudo_count: float = PSEUDO_COUNT,
) -> CompositionalModel:
    """The decomposable model of lowest "bic" or "aic" that can be found. The options are those of `greedy_search`.

    `method` is "exact" for up to 14 variables and "stepwise" beyond. The model's `method` and `is_optimal` say which
    it was, and whether the model is proven best among the decomposable models within the constraints.

    >>> import aitools_viz as av
    >>> model = av.learn_compositional(av.load_dataset("asia"))
    >>> str(model), model.method, model.is_optimal
    ('(A)(B,D,E)(B,E,L)(B,L,S)(E,L,T)(E,X)', 'exact', True)
    """
    choice("criterion", criterion, ("bic", "aic"))
    choice("method", method, ("auto", "exact", "stepwise"))
    pseudo_count = check_pseudo_count(pseudo_count)
    cells = scored_cells(table, counts=counts, bins=bins, missing=missing, categorical=categorical)
    if method == "stepwise" or (method == "auto" and len(cells.schema) > exact.MOST_VARIABLES):
        limits = {"required": required, "forbidden": forbidden, "max_set_size": max_set_size}
        return stepwise_search(cells, criterion, pseudo_count=pseudo_count, **limits).best
    sets = exact.best_structure(
        cells, criterion, Constraints.read(cells.schema.names, required, forbidden, max_set_size)
    )
    return model_of(ModelState(cells.schema, sets, cells, (), pseudo_count, "exact", is_optimal=True))
