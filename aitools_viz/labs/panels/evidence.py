"""Evidence on a density model, and what the model answers under it."""

import math
import re
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import pandas as pd
from markupsafe import Markup

from aitools_viz.core.data.evidence import Evidence, Given
from aitools_viz.core.data.facts import DOTS, Fact, as_printed, facts_of, in_words
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import ContinuousVariable, Variable
from aitools_viz.core.questions.density import DensityModel, posteriors, schema_of
from aitools_viz.graphs.lettering import text_width
from aitools_viz.labs.base.fields import place, work
from aitools_viz.labs.base.lab import Panel, action, discard
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.tables import Data
from aitools_viz.labs.base.views import Visit
from aitools_viz.labs.html.markup import clipped, tag

MOST_VARIABLES = 16
_YEAR_OR_MONTH = re.compile(r"\d{4}(-\d\d)?")
_QUESTIONS = {"posteriors": "Posteriors", "why": "Why", "ask": "Ask next", "likeliest": "Likeliest"}
_DIAGNOSES = {"asia": ("L", frozenset("TLBE"))}
"""For a built-in table: the variable to ask about, and those that nobody could be asked for."""
_MOST_EXAMPLE_CELLS = 6


class Conditioned(Protocol):
    @property
    def conditioning(self) -> "EvidencePanel": ...
    @property
    def density(self) -> DensityModel: ...
    @property
    def can_answer(self) -> bool: ...
    @property
    def target_name(self) -> Hashable:
        """The class, which stands first in the panel and in the class colours."""

    @property
    def data(self) -> Data | None: ...
    def variable_title(self, position: int) -> str: ...


class Checked(Conditioned, Protocol):
    def real_rows(self) -> pd.DataFrame | None: ...


@dataclass(frozen=True)
class EvidencePanel(Panel):
    evidence: tuple[Fact, ...] = work((), "Evidence")
    question: str = place("posteriors", "The question", options=_QUESTIONS)
    about: str | None = place(None, "The variable asked about")
    outcome: str | None = place(None, "The label that is explained")
    passed: frozenset[str] = place(frozenset(), "The questions passed over")
    offered: str | None = place(None, "The chosen question")

    def __bool__(self) -> bool:
        return any(fact.value for fact in self.evidence)

    @property
    def is_asking(self) -> bool:
        return self.question != "posteriors"

    def words(self) -> str:
        return in_words(self.evidence)

    def briefly(self, width: float) -> Markup:
        """In about `width` pixels. Whole conditions are left out, since parts of two would read as one."""
        given = [own for own in self.evidence if own.value]
        for count in range(len(given), 0, -1):
            rest = f" and {len(given) - count:,} more" * (count < len(given))
            if text_width(words := in_words(tuple(given[:count])) + rest) <= width:
                break
        return tag("b", clipped(words, width), title=self.words()) if given else Markup("")

    def caption(self) -> str:
        return f"Given {self.words()}" if self else ""

    def on(self, schema: Schema) -> dict[Hashable, Any]:
        """The evidence as `query` takes it."""
        variables = {str(variable.name): variable for variable in schema}
        return {
            variables[own.variable].name: _value(variables[own.variable], own) for own in self.evidence if own.value
        }

    def settled(self, lab: Conditioned) -> Self:
        if not self.evidence:
            return self
        variables, kept = {str(variable.name): variable for variable in schema_of(lab.density)}, []
        for fact in self.evidence:
            try:
                _value(variables.get(fact.variable), fact)
                kept.append(fact)
            except ValueError as problem:
                if fact.value:
                    discard(f"The evidence {fact.phrase()} is gone.", str(problem), "evidence")
        panel = replace(self, evidence=tuple(kept))
        try:
            if panel and lab.can_answer:
                answers(replace(lab, conditioning=panel))  # type: ignore[type-var]
        except ValueError as problem:
            discard(f"The evidence {panel.words()} is gone.", str(problem), "evidence")
            return replace(self, evidence=())
        return panel

    @action
    def toggle_label(self, lab: Conditioned, position: int, code: int) -> Self:
        variable, chosen = _variable_at(lab, position), entries_of(lab).get(position) or ()
        texts = map(variable.text, range(variable.size))
        return self._put(lab, position, tuple(text for k, text in enumerate(texts) if (text in chosen) != (k == code)))

    @action
    def enter_value(self, lab: Conditioned, position: int, text: str) -> Self:
        return self._put(lab, position, text.strip())

    @action
    def watch_variable(self, lab: Conditioned, position: int) -> Self:
        return self if position in entries_of(lab) else self._put(lab, position, "")

    @action
    def clear_evidence(self, lab: Conditioned) -> Self:
        return replace(self, evidence=(), passed=frozenset(), offered=None)

    @action
    def forget(self, lab: Conditioned, position: int) -> Self:
        return self._put(lab, position, "")

    @action
    def ask_about(self, lab: Conditioned, name: str) -> Self:
        return replace(self, about=str(name), outcome=None, offered=None)

    @action
    def pass_question(self, lab: Conditioned, position: int) -> Self:
        return replace(self, passed=self.passed | {str(_variable_at(lab, position).name)}, offered=None)

    @action
    def take_example(self, lab: Checked) -> Self:
        """Some cells of a built-in table's first row, or else of a drawn row: evidence goes into exported pages."""
        schema, rows = schema_of(lab.density), lab.real_rows() if lab.data and lab.data.builtin else None
        rows = lab.density.sample(1, given(lab), random_state=0) if rows is None or self else rows
        left_out = {schema[target_of(lab)].name, *unobservable(lab), *given(lab)}
        names = [name for name in schema.names if name not in left_out][:_MOST_EXAMPLE_CELLS]
        cells = {name: rows[name].iloc[0] for name in names}
        drawn = facts_of(schema, {name: _as_typed(schema[schema.position(name)], own) for name, own in cells.items()})
        return replace(self, evidence=tuple(map(Fact._make, (dict(self.evidence) | dict(drawn)).items())))

    def _put(self, lab: Conditioned, position: int, value: str | tuple[str, ...]) -> Self:
        name = str(_variable_at(lab, position).name)
        facts = dict(self.evidence) | {name: value}
        if not value and position < MOST_VARIABLES:
            del facts[name]
        return replace(self, evidence=tuple(map(Fact._make, facts.items())), offered=None)


def evidence_visit(lab: Any, evidence: Given) -> Visit:
    """The way to a lab's evidence panel, with evidence as `query` takes it. What the model cannot take raises."""
    if not hasattr(lab, "conditioning") or not lab.can_answer:
        raise ValueError("This model takes no evidence. GenerativeForest.from_forest gives a tree or forest that does.")
    posteriors(lab.density, evidence, [])
    facts = {
        name: own if isinstance(own, str) else list(own) for name, own in facts_of(schema_of(lab.density), evidence)
    }
    return Visit(lab.title, None, {"panel": "evidence", "evidence": facts})


def entries_of(lab: Conditioned) -> dict[int, str | tuple[str, ...]]:
    """The facts by the positions of their variables. Without any, the model is not needed."""
    facts = lab.conditioning.evidence
    positions = {str(name): j for j, name in enumerate(schema_of(lab.density).names)} if facts else {}
    return {positions[fact.variable]: fact.value for fact in facts}


@derived()
def given(lab: Conditioned) -> dict[Hashable, Any]:
    """Without any evidence, the model is not needed."""
    return lab.conditioning.on(schema_of(lab.density)) if lab.conditioning else {}


@derived()
def encoded(lab: Conditioned) -> Evidence:
    return Evidence.encode(schema_of(lab.density), given(lab))


def target_of(lab: Conditioned) -> int:
    """The position of the variable that is explained or sought: the user's choice, or else the class or the last.

    Unless it is chosen, a variable that the evidence gives is not sought.
    """
    schema, data = schema_of(lab.density), lab.data
    positions = {str(v.name): j for j, v in enumerate(schema) if not getattr(v, "empty", not v.size)}
    if lab.conditioning.question == "ask" and lab.conditioning.about not in positions:
        points = encoded(lab).points
        positions = {name: j for name, j in positions.items() if math.isnan(points[j])} or positions
    marked = (v.name for v in schema if getattr(v, "is_target", False))
    wanted = lab.conditioning.about, _diagnosis(lab)[0], lab.target_name, data and data.target, *marked
    found = (positions[str(name)] for name in wanted if name is not None and str(name) in positions)
    return next(found, max(positions.values(), default=0))


def unobservable(lab: Conditioned) -> frozenset[str]:
    """While a disease is sought, the others are as hidden as it is."""
    hidden = _diagnosis(lab)[1]
    return hidden if schema_of(lab.density)[target_of(lab)].name in hidden else frozenset()


def meaning(lab: Conditioned, name: Hashable) -> str:
    """A variable in plain words, where its name is only a letter."""
    return str(name if lab.data is None else lab.data.meanings.get(name, name))


def _diagnosis(lab: Conditioned) -> tuple[str | None, frozenset[str]]:
    return _DIAGNOSES.get((lab.data and lab.data.builtin) or "", (None, frozenset()))


@derived()
def answers(lab: Conditioned) -> dict[int, Any]:
    """What `query` gives under the evidence, for the variables in the panel, by position."""
    schema = schema_of(lab.density)
    target = [schema.position(lab.target_name)] if lab.target_name in schema.names else []
    shown = list(dict.fromkeys([*target, *range(min(len(schema), MOST_VARIABLES)), *entries_of(lab)]))
    found = posteriors(lab.density, given(lab), [schema[j].name for j in shown]) if given(lab) else priors(lab, shown)
    return dict(zip(shown, found, strict=True))


def priors(lab: Conditioned, positions: list[int]) -> list[Any]:
    """What `query` gives for these variables without evidence."""
    density, known = _known_priors(lab)
    if new := [position for position in positions if position not in known]:
        known |= zip(new, posteriors(density, None, [schema_of(density)[j].name for j in new]), strict=True)
    return [known[position] for position in positions]


@derived()
def _known_priors(lab: Conditioned) -> tuple[DensityModel, dict[int, Any]]:
    return lab.density, {}


def _as_typed(variable: Variable, cell: Any) -> Any:
    return as_printed(cell) if isinstance(variable, ContinuousVariable) and isinstance(cell, float) else cell


def _variable_at(lab: Conditioned, position: int) -> Variable:
    if not 0 <= position < len(schema := schema_of(lab.density)):
        raise ValueError("The model no longer has that variable.")
    return schema[position]


def _value(variable: Variable | None, fact: Fact) -> Any:
    if variable is None:
        raise ValueError(f"The model has no variable “{fact.variable}”.")
    if not fact.value:
        return None
    if isinstance(variable, ContinuousVariable):
        return _parsed(variable, fact.value if isinstance(fact.value, str) else " or ".join(fact.value))
    labels = {variable.text(code): label for code, label in enumerate(variable.labels)}
    if isinstance(fact.value, str) or not set(fact.value) <= set(labels):
        raise ValueError(f"“{fact.variable}” has no such label in this model.")
    return labels[fact.value[0]] if len(fact.value) == 1 else [labels[text] for text in fact.value]


def _parsed(variable: ContinuousVariable, text: str) -> Any:
    ends = [end.strip().replace("−", "-") or None for end in DOTS.split(text)]
    try:
        values = ends if variable.is_coded else [None if end is None else float(end) for end in ends]
        is_sound = len(ends) < 3 and all(math.isfinite(variable.number(end)) for end in values if end is not None)
    except ValueError:
        is_sound = False
    if not is_sound:
        example = "a date such as 2024-01-31, or a range with .." if variable.is_date else "a value, or a range: 3..5"
        raise ValueError(f"“{text}” is no value of “{variable.name}”. Type {example}.")
    if variable.is_date and isinstance(last := values[-1], str) and _YEAR_OR_MONTH.fullmatch(last):
        period = pd.Period(last)
        return values[0], str(period.end_time.date() if variable.whole else period.end_time.floor("s"))
    return values[0] if len(values) == 1 else tuple(values)
