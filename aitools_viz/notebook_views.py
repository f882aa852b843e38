"""Telling IPython how to show the models. It goes by their names, so that the core imports nothing that draws."""

import sys
from typing import Any

_SHOWN = {
    "SingleTree": "trees.estimators",
    "Forest": "trees.estimators",
    "Grower": "trees.grower",
    "Circuit": "circuits.circuit",
    "CompositionalModel": "compositional.model",
    "Distribution": "compositional.distribution",
    "PairTable": "compositional.pairs",
    "Search": "compositional.search",
    "StructureComparison": "compositional.truth",
    "TableComparison": "synthetic.report",
    "Posterior": "questions.posterior",
    "Explanation": "questions.explanation",
    "MostProbable": "questions.likeliest",
}


def show_models_in_notebooks() -> None:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is not None:
        for name, module in _SHOWN.items():
            shell.display_formatter.mimebundle_formatter.for_type_by_name(f"aitools_viz.core.{module}", name, _view)
        # pandas 3 moved its classes.
        for module in "pandas", "pandas.core.series":
            shell.display_formatter.mimebundle_formatter.for_type_by_name(module, "Series", _series_view)


def _series_view(series: Any) -> dict[str, str] | None:
    """Any Series but a model's own answer shows as it always does."""
    answers = sys.modules.get("aitools_viz.core.questions.posterior")
    if answers is not None and answers.caption_of(series):
        return _view(series)
    return series._repr_mimebundle_() if hasattr(type(series), "_repr_mimebundle_") else None


def _view(subject: Any) -> dict[str, str]:
    from aitools_viz.figures.display import compact_view

    return compact_view(subject)
