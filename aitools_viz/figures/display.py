"""How a model or a search shows as the last line of a notebook's cell."""

from base64 import b64encode
from html import escape
from typing import Any

from aitools_viz.core.compositional.distribution import Distribution, operands_of
from aitools_viz.core.compositional.search import Search, state_of
from aitools_viz.core.trees.estimators import TreeClassifier
from aitools_viz.figures.files import figure_bytes
from aitools_viz.figures.plot import plot

_PIXELS_AN_INCH = 92


def compact_view(subject: Any) -> dict[str, str]:
    """A small picture or table, by MIME type. An estimator that is not fitted has none."""
    if isinstance(subject, TreeClassifier) and not hasattr(subject, "classes_"):
        return {}
    if isinstance(subject, Search):
        decider = state_of(subject).decider
        formats = {"kl": "{:.5f}".format, decider: "{:.2f}".format}
        table = subject.table.filter(["structure", "kl", "df", decider, "independence", "set"]).fillna("")
        view = table.to_html(max_rows=40, formatters=formats, classes="tex2jax_ignore mathjax_ignore")
        if reason := state_of(subject).start_reason:
            view = f"<p>Row 0 is {escape(reason)}.</p>{view}"
    elif isinstance(subject, Distribution) and len(operands_of(subject)) == 1:
        view = subject.to_series().to_frame().to_html(max_rows=32, classes="tex2jax_ignore mathjax_ignore")
    else:
        figure = plot(subject, max_leaves=8)
        picture, width = (
            b64encode(figure_bytes(figure, "png", dpi=140)).decode(),
            figure.get_figwidth() * _PIXELS_AN_INCH,
        )
        view = f'<img src="data:image/png;base64,{picture}" alt="" style="max-width:100%" width="{width:.0f}">'
    return {"text/html": f"<div><code>{escape(repr(subject))}</code></div>{view}"}
