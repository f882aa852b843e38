"""Why a forest's prediction for a row is not its posterior given the same cells."""

import numpy as np
from markupsafe import Markup

from aitools_viz.core.reporting import collecting
from aitools_viz.graphs.tones import Tones
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.forest.state import ForestState
from aitools_viz.labs.html.markup import bold, clipped, join, note
from aitools_viz.labs.panels.evidence import answers, encoded


def why_they_differ(lab: ForestState) -> Markup:
    method = "predict_proba" if lab.task == "class" else "predict"
    return note(
        f"The tab's answers ({method}) give each tree the same say. These (query) give more to a tree that finds the "
        "evidence likely, so the two can differ, most of all for a row with holes."
    )


def verdict(lab: ForestState, beside_prediction: bool) -> tuple[Markup, Markup | None]:
    """The target's posterior in brief, and if that is wanted and differs, what a prediction makes of the same cells."""
    target = lab.density.variables.index(lab.target_name)
    # Of a wide table the panel may not have the target in sight.
    posterior = answers(lab).get(target)
    posterior = lab.density._posteriors([target], encoded(lab))[0] if posterior is None else posterior
    predicted = _predicted(lab) if beside_prediction else None
    if lab.task == "number":
        text = Tones.of(lab.fit).text
        own, other = text(posterior.mean), None if predicted is None else text(predicted[0])
        words = join(clipped(lab.target_name, 150), " has a mean of ", bold(own))
    else:
        code = posterior.argmax()
        own, other = f"{posterior.max():.1%}", None if predicted is None else f"{predicted[code]:.1%}"
        words = bold(f"{lab.fit.target.text(code)} {own}")
    if other in (None, own):
        return words, None
    return words, join("A row with just these cells is predicted ", bold(other), ", since then all trees count alike.")


@derived()
def _predicted(lab: ForestState) -> np.ndarray | None:
    """None unless the evidence is a row: single values, and none of the target."""
    evidence, features = encoded(lab), lab.fit.schema
    if evidence.known.sum() != np.count_nonzero(~np.isnan(row := evidence.points[: len(features)])):
        return None
    with collecting():
        return lab.density._predictions(features.decode(row[None]))[0]
