"""The model on the screen against a known one: the edges that it found, missed and added."""

from functools import cache
from math import inf

from markupsafe import Markup

from aitools_viz.core.compositional.model import CompositionalModel
from aitools_viz.core.compositional.truth import StructureComparison, compare_structures, compared, load_network
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.questions.density import schema_of
from aitools_viz.core.wording import counted, rounded
from aitools_viz.graphs.arrows import arrow_scene
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.views import Picture, Tile
from aitools_viz.labs.html.controls import entry
from aitools_viz.labs.html.markup import bold, button, clipped, facts, join, note, tag
from aitools_viz.labs.search.composing import BACK
from aitools_viz.labs.search.state import SearchState

_asia = cache(lambda: load_network("asia"))


def _labels(schema: Schema) -> dict[object, set[str]]:
    return {own.name: set(map(own.text, range(own.size))) for own in schema}


def known_model(lab: SearchState) -> CompositionalModel | None:
    """The one that was opened as the truth, or for a table like ASIA its network."""
    if lab.known is not None:
        return lab.known.model
    return _asia() if _labels(lab.naming.schema) == _labels(schema_of(_asia())) else None


@derived()
def _comparison(lab: SearchState) -> StructureComparison | None:
    if own := lab.typed_truth() or lab.comparison:
        return own
    return None if (known := known_model(lab)) is None else compare_structures(lab.model, known)


def tiles(lab: SearchState) -> list[Tile]:
    if (comparison := _comparison(lab)) is None:
        return []
    graph, truth, click = lab.graph(), compared(comparison)[1], ("select", lab.stamp(lab.at))
    scene = graph.against(lab.sets(), truth)
    network = arrow_scene(lab.naming, truth, graph.places, scene.key, lab.enlarged == 1)
    return [
        Tile(graph.part_shown or "Edges", Picture(scene, on_click=click), share=1.5),
        Tile("The truth", Picture(network, on_click=click), BACK),
    ]


def sentence(lab: SearchState) -> Markup | None:
    if (own := _comparison(lab)) is None:
        return None
    if refusal := lab.refusal():
        return tag("span.bad", refusal.reason)
    if own.equivalent:
        verdict = join("The two are ", bold("equivalent"), ": they imply the same independences.")
    else:
        why = "" if own.distance else ", since one has parents that are independent until their child is known"
        verdict = join("The two are ", bold("not equivalent"), f"{why}.")
    found = f"{len(own.found):,} of the {counted(len(own.found) + len(own.missing), 'true edge')}"
    return join(
        "This model has ", bold(found), f". It misses {len(own.missing):,} and has {len(own.extra):,} extra. ", verdict
    )


def inspector(lab: SearchState) -> Markup:
    own, naming = _comparison(lab), lab.naming
    text = lab.truth or (naming.structure(compared(own)[1]) if own else "")
    typed = entry(("set", "truth"), text, "Known structure", spellcheck="false")
    head = tag("label.field", tag("span", "Known structure: type it to compare"), typed)
    if own is None:
        example = button("See it on ASIA", "open_paper", "asia", {"panel": "truth"}) if lab.data is not None else None
        how = "Write a Bayesian network as its families, parents first. (A)(B)(A,B,C) makes A and B the parents of C."
        file = note("Or upload a network's BIF, XMLBIF or NET file.") if lab.data is not None else None
        return join(head, note(how), file, example)
    short = dict(zip(naming.schema.names, naming.short, strict=True))
    lists = [
        join(
            tag("h4", f"{title}: {len(pairs):,}"), clipped(", ".join(f"{short[a]}–{short[b]}" for a, b in pairs), 1500)
        )
        for title, pairs in (("Missed", own.missing), ("Extra", own.extra), ("Found", own.found))
    ]
    kl = {} if own.kl is None else {"KL from the truth, bits": rounded(own.kl)}
    is_asia = compared(own)[2] is _asia()
    return join(
        head,
        note("The network of Lauritzen and Spiegelhalter (1988).") if is_asia else None,
        note(f"From {lab.known.name}.") if lab.known and not lab.truth else None,
        facts({"Wrong edges": own.distance, "Equivalent": "yes" if own.equivalent else "no", **kl}),
        note("KL is infinite: the truth allows a label or a cell that the model does not.") if own.kl == inf else None,
        lists,
        tag("h4", "What counts as an edge"),
        note(
            "A pair in one set, so two parents of a variable have one. Where the true edges form a cycle without a "
            "chord, no decomposable model can match them."
        ),
    )
