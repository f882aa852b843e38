"""A compositional model without its table, which may itself be that table under another name."""

from contextlib import suppress
from dataclasses import replace
from typing import NoReturn

from aitools_viz.core.compositional.cells import Cells
from aitools_viz.core.compositional.disclosure import readable_records
from aitools_viz.core.compositional.marginals import Marginals
from aitools_viz.core.compositional.model import (
    CompositionalModel,
    ascending_sets,
    model_of,
    state_of,
    state_without_rows,
)
from aitools_viz.core.compositional.structure import Set
from aitools_viz.labs.base.sharing.sealing import SealedError, Sealer


class _Unlisted(Marginals):
    def marginal(self, members: Set) -> NoReturn:
        raise SealedError


def discreet(model: CompositionalModel, sealer: Sealer) -> CompositionalModel:
    """If a record can be read off its tables, it lists none. If `save` would refuse it, it only has its scores."""
    state = state_of(model)
    if not isinstance(cells := state.source, Cells):
        return model
    with suppress(ValueError):
        saved = model_of(state_without_rows(model))
        if readable_records(cells, ascending_sets(model)) and isinstance(own := state_of(saved).source, Marginals):
            unlisted = model_of(
                replace(state_of(saved), source=_Unlisted(own.schema, own.levels, own.tables, own.fits))
            )
            vars(unlisted).update(_tree=saved._tree, _solver=saved._solver)
            return unlisted
        return saved
    return model_of(replace(state, source=sealer.copy(cells), known_scores=model._scores))
