"""The Search lab's inspector for a row, a structure or one of its sets."""

from markupsafe import Markup

from aitools_viz.core.compositional import model as models
from aitools_viz.core.compositional.cells import Cells
from aitools_viz.core.compositional.factors import composed_marginal
from aitools_viz.core.compositional.marginals import NeedsTableError
from aitools_viz.core.compositional.scores import score
from aitools_viz.core.compositional.structure import (
    Set,
    format_independence,
    format_names,
    has_rip,
    independences,
    rip_order,
    rip_violation,
    trivial,
)
from aitools_viz.core.memory import TooLargeError
from aitools_viz.labs.html.controls import entry
from aitools_viz.labs.html.markup import bold, button, clipped, join, note, tag
from aitools_viz.labs.search import panels
from aitools_viz.labs.search.learning import WITHHELD
from aitools_viz.labs.search.paper import departure_note
from aitools_viz.labs.search.state import SearchState


def details(lab: SearchState) -> Markup:
    members = lab.chosen_set() or (None if lab.rows else lab.sets()[lab.at])
    if members is None:
        return _step_details(lab)
    close = button("Close", "set", "part", "") if lab.part else None
    title = tag("h3", "The table of ", clipped(lab.naming.structure([members]), 110), " ", close)
    return join(None if lab.rows else join(_proof(lab), _order_note(lab)), title, _set_table(lab, members))


def violation_text(lab: SearchState) -> Markup | None:
    """Which set breaks the running intersection property, and how."""
    if (found := rip_violation(sets := lab.sets())) is None:
        return None
    shared = clipped(format_names(found[1], lab.naming.short), 120)
    return join(
        bold(clipped(lab.naming.structure([sets[found[0]]]), 150)),
        " breaks the running intersection property: it shares ", shared,
        " with the sets before it, and no one of them holds all that.",
    )  # fmt: skip


def _order_note(lab: SearchState) -> Markup | None:
    sets, naming = lab.sets(), lab.naming
    if has_rip(sets):
        return None
    if lab.is_network:
        why = "No order makes them decomposable." * (not has_rip(rip_order(sets)))
        return note(f"A Bayesian network: each set is a variable with its parents. {why}")
    idle = clipped(naming.structure([sets[index] for index in trivial(sets)]), 200)
    parts = [] if lab.structure else [violation_text(lab)]
    parts += [join("Trivial, and so without effect or edge: ", bold(idle), ".")] * bool(trivial(sets))
    source = models.state_of(lab.model).source
    if not has_rip(order := rip_order(sets)):
        parts.append(join("No order of these sets has that property."))
    else:
        fit = f": KL {score(source, order).kl:.5f}" if isinstance(source, Cells) else ""
        mend = button("Take this order", "mend") if source is None or lab.has_table else None
        parts.append(join("The order ", bold(clipped(naming.structure(order), 520)), f" mends it{fit}. ", mend))
    return tag("div.doubt", [tag("div", part) for part in parts], style="margin:4px 0")


def _proof(lab: SearchState) -> Markup | None:
    if not lab.model.is_optimal:
        return None
    return note("Proven best among the decomposable models within the search's constraints. Others may score better.")


def _step_details(lab: SearchState) -> Markup:
    row, naming = lab.row, lab.naming
    text = lab.structure or naming.structure(lab.sets())
    typed = entry(("type_structure",), text, "Structure", spellcheck="false", readonly=not lab.has_table)
    tools = [button("Open as a circuit", "open_circuit")] if lab.data is not None else []
    if lab.turns:
        tools.append(button("Back to the search's path", "set", "turns", []))
    label = tag("span", "Structure" + ": edit it to score your own" * lab.has_table)
    head = join(
        tag("label.field", label, typed, style="margin:0"),
        panels.score_facts(lab.scores()),
        tag("div.row", tools),
        departure_note(lab) or _order_note(lab),
    )
    if row is None:
        relations = [tag("div", format_independence(*own, naming.short)) for own in independences(lab.sets())[:30]]
        return join(head, tag("h4", "Its independences") if relations else None, relations)
    formula = panels.move_formula(row.move, naming) if row.move else None
    if not lab.choices() and not lab.knows_splits():
        return join(head, formula, note("Listing this model's splits needs the table, which was not saved."))
    taken = lab.rows[lab.at + 1].move if lab.at < lab.last else None
    return join(head, formula, panels.candidate_table(lab.choices(), taken, row, naming, lab.stamp(lab.at)))


def _set_table(lab: SearchState, members: Set) -> Markup:
    state = models.state_of(lab.model)
    try:
        factor = composed_marginal(state.tables, members) if state.source is None else state.source.marginal(members)
    except NeedsTableError:
        return note(WITHHELD)
    except TooLargeError as problem:
        return note(str(problem))
    return panels.probability_table(factor, lab.naming)
