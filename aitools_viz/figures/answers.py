"""What `plot` draws of the answers of `query`, `explain`, `ask_next` and `most_probable`."""

from typing import Any

import pandas as pd
from pandas.api import types

from aitools_viz.core.questions.explanation import Explanation, code_of, waterfall_of
from aitools_viz.core.questions.likeliest import MostProbable, verdict_of
from aitools_viz.core.questions.posterior import Posterior, caption_of, parts_of
from aitools_viz.graphs.answers import bars_chart, posterior_chart, row_scene, waterfall_chart
from aitools_viz.graphs.chart import Chart
from aitools_viz.graphs.scene import Scene


def answer_picture(subject: Any, label: Any = None) -> tuple[Scene | Chart, str] | None:
    """The picture and its caption, and None for anything that is no answer."""
    if isinstance(subject, Explanation):
        fall = waterfall_of(subject, None if label is None else code_of(subject, label))
        return waterfall_chart(fall), fall.sentence()
    if label is not None:
        raise ValueError(f"Only an explanation takes a label, and this is a {type(subject).__name__}.")
    if isinstance(subject, MostProbable):
        return row_scene(subject), verdict_of(subject)
    if isinstance(subject, Posterior):
        variable, encoded, caption = parts_of(subject)
        return posterior_chart(variable, encoded), caption
    if isinstance(subject, pd.Series) and subject.name in ("probability", "bits") and types.is_float_dtype(subject):
        return bars_chart(subject), caption_of(subject) or ""
    return None
