"""What the Search lab offers for a model that it was given: rows drawn from it, and its use as the truth."""

from dataclasses import replace
from pathlib import Path

from markupsafe import Markup

from aitools_viz.core.compositional.model import CompositionalModel
from aitools_viz.core.storage.networks import NETWORK_ENDINGS
from aitools_viz.core.wording import listing
from aitools_viz.labs.base.controls import field
from aitools_viz.labs.base.lab import Lab
from aitools_viz.labs.base.tables import Data, Reading
from aitools_viz.labs.base.views import Given
from aitools_viz.labs.html.markup import button, clipped, join, note, tag


def sampled_table(source: Given, model: CompositionalModel, rows: int) -> Data:
    """As if it had been uploaded in Parquet, which keeps a label such as None or TRUE as it is."""
    sample, is_file = model.sample(rows, random_state=0), source.name.lower().endswith((*NETWORK_ENDINGS, ".avz"))
    name = f"{Path(source.name).stem if is_file else 'model'}-sample.parquet"
    reading = Reading(name, sample, sample.rename(columns=str).to_parquet(), format="parquet")
    data = Data.of(reading, replace(reading.usual_choices, left_out=frozenset()))
    drawing = f"table = av.load({source.name!r}).sample({rows}, random_state=0)"
    return replace(data, loading=drawing) if is_file else data


def truth_controls(lab: Lab) -> Markup:
    """For a lab whose model was given, and has the field `sample_rows`."""
    source = lab.source
    assert isinstance(source, Given)
    parts = [
        tag("h4", "Use it as the truth"),
        note("Draw rows from it, search them, and see which of its edges the search finds."),
        field(lab, "sample_rows"),
        button("Sample and search", "search_sample", style=""),
    ]
    if source.beside is None:
        return join(parts)
    ours, theirs = set(lab.model.variables), set(source.beside.table.columns)
    if ours == theirs:
        use = button(join("Compare with ", clipped(source.beside.name, 90)), "use_as_truth", style="")
        return join(parts, tag("div", use, style="margin-top:8px"))
    if ours & theirs and 2 * len(ours & theirs) >= len(ours):
        odd = listing(sorted(ours ^ theirs, key=str))
        return join(parts, note(f"To compare it with {source.beside.name}, one of them lacks {odd}."))
    return join(parts)
