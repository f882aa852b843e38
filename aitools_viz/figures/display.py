"""How a model, a search or an answer shows as the last line of a notebook's cell."""

from base64 import b64encode
from collections.abc import Iterable
from html import escape
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from aitools_viz.core.compositional.distribution import Distribution, operands_of
from aitools_viz.core.compositional.pairs import PairTable
from aitools_viz.core.compositional.search import Search, state_of
from aitools_viz.core.questions.explanation import Explanation, waterfall_of
from aitools_viz.core.questions.likeliest import MostProbable, cells_of, verdict_of
from aitools_viz.core.questions.posterior import Posterior, caption_of
from aitools_viz.core.synthetic.report import TableComparison, sentences_of
from aitools_viz.core.trees.estimators import TreeModel
from aitools_viz.figures.charts import chart_figure
from aitools_viz.figures.files import figure_bytes
from aitools_viz.figures.likeness import likeness_charts
from aitools_viz.figures.plot import plot
from aitools_viz.graphs.answers import bar_rows
from aitools_viz.graphs.palette import fixed

_PIXELS_AN_INCH = 92
_BAR_PIXELS = 160
_NO_MATHS = "tex2jax_ignore mathjax_ignore"


def compact_view(subject: Any) -> dict[str, str]:
    """A small picture or table, by MIME type. An estimator that is not fitted has none."""
    if isinstance(subject, TreeModel) and not hasattr(subject, "n_features_in_"):
        return {}
    if isinstance(subject, PairTable):
        picture = _image(plot(subject)) if len(subject) else ""
        return {"text/html": picture + subject.to_html(max_rows=12, classes=_NO_MATHS, float_format="{:.4g}".format)}
    if isinstance(subject, pd.Series):
        return {"text/html": _bars(subject)}
    if isinstance(subject, MostProbable):
        rows = ((name, escape(value), "given" * is_given) for name, value, is_given in cells_of(subject))
        return {"text/html": _table(verdict_of(subject), rows)}
    if isinstance(subject, Explanation):
        return {"text/html": _image(plot(subject), waterfall_of(subject).sentence())}
    if isinstance(subject, TableComparison):
        findings = "".join(f"<li>{escape(sentence)}</li>" for sentence in sentences_of(subject))
        charts = (_image(chart_figure(chart), words) for chart, words in likeness_charts(subject))
        return {"text/html": f'<div class="{_NO_MATHS}"><ul>{findings}</ul>{"".join(charts)}</div>'}
    if isinstance(subject, Search):
        decider = state_of(subject).decider
        formats = {"kl": "{:.5f}".format, decider: "{:.2f}".format}
        table = subject.table.filter(["structure", "kl", "df", decider, "independence", "set"]).fillna("")
        view = table.to_html(max_rows=40, formatters=formats, classes=_NO_MATHS)
        if reason := state_of(subject).start_reason:
            view = f"<p>Row 0 is {escape(reason)}.</p>{view}"
    elif isinstance(subject, Distribution) and len(operands_of(subject)) == 1:
        view = subject.to_series().to_frame().to_html(max_rows=32, classes=_NO_MATHS)
    else:
        view = _image(plot(subject) if isinstance(subject, Posterior) else plot(subject, max_leaves=8))
    return {"text/html": f"<div><code>{escape(repr(subject))}</code></div>{view}"}


def _image(figure: Figure, words: str = "") -> str:
    picture, width = b64encode(figure_bytes(figure, "png", dpi=140)).decode(), figure.get_figwidth() * _PIXELS_AN_INCH
    source = f"data:image/png;base64,{picture}"
    return f'<img src="{source}" alt="{escape(words)}" style="max-width:100%" width="{width:.0f}">'


def _bars(answer: pd.Series) -> str:
    """A table keeps the numbers at hand, and appears at once."""
    (names, values, rest), is_share = bar_rows(answer), answer.name == "probability"
    pixels = _BAR_PIXELS * values / (1 if is_share else values.max(initial=0) or 1)
    bars = (f'<div style="width:{width:.0f}px;height:11px;background:{fixed("accent")}"></div>' for width in pixels)
    texts = (f"{value:.3g}" if 0 < value < 1e-4 else f"{value:.6f}" for value in values)
    caption = f"Probabilities of {caption_of(answer)}" if is_share else f"{caption_of(answer)}, in bits"
    return _table(caption + f". The {rest:,} smallest are left out." * bool(rest), zip(names, texts, bars, strict=True))


def _table(caption: str, rows: Iterable[tuple[str, str, str]]) -> str:
    """Each row is a name, and two cells of HTML."""
    lines = "".join(f"<tr><th>{escape(name)}</th><td>{one}</td><td>{other}</td></tr>" for name, one, other in rows)
    return f'<div class="{_NO_MATHS}"><p>{escape(caption)}</p><table><tbody>{lines}</tbody></table></div>'
