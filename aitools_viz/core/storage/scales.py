"""A numeric variable's scale and possible values in our format."""

from dataclasses import asdict, replace
from itertools import pairwise

from aitools_viz.core.data.possible import PossibleValues, Precision
from aitools_viz.core.data.scales import Scale
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.storage.archive import FINITE, Document, Section
from aitools_viz.core.storage.values import encode

_MOST_SCORE = 1e3


def write_scale(variable: ContinuousVariable) -> Document:
    scale, possible = variable.scale, variable.possible
    return {
        "scale": None if scale.is_plain else asdict(scale),
        "possible": possible and asdict(possible) | {"usual": encode(list(possible.usual))},
    }


def with_scale(variable: ContinuousVariable, section: Section) -> ContinuousVariable:
    if section.has("possible"):
        variable = replace(variable, possible=_read_possible(section.section("possible")))
    if not section.has("scale"):
        return variable
    section.require(variable.possible, "possible", "be there beside a scale")
    line = section.section("scale")
    knots = ascending(line, "knots", line.items("knots", float))
    scores = line.items("scores", float, len(knots))
    is_open = len(knots) > 3 and knots[0] < knots[1] and knots[-2] < knots[-1]
    line.require(is_open, "knots", "be four or more, with no atom at either end")
    line.require(all(a < b for a, b in pairwise([-_MOST_SCORE, *scores, _MOST_SCORE])), "scores", "rise")
    return replace(variable, scale=Scale(knots, tuple(scores)))


def ascending(section: Section, key: str, numbers: list) -> tuple[float, ...]:
    is_sound = all(type(number) is float for number in numbers)
    section.require(is_sound and all(a <= b for a, b in pairwise([-FINITE, *numbers, FINITE])), key, "be ascending")
    return tuple(numbers)


def _read_possible(section: Section) -> PossibleValues:
    least = section.items("least", float)
    greatest, usual = section.items("greatest", float, len(least)), section.items("usual", float, 2)
    section.require(least, "least", "have a value")
    ascending(section, "greatest", [end for stretch in zip(least, greatest, strict=True) for end in stretch])
    section.require(usual[0] < usual[1], "usual", "be a range")
    about = section.section("precision")
    precision = Precision(
        about.number("per", float, 0, 1e22),
        about.number("stride", int, 1, 2**55),
        about.number("offset", int, -1, 2**55),
        about.value("monthly", bool),
        about.value("single", bool),
        about.number("phase", int, 0, 2**55),
    )
    return PossibleValues(tuple(least), tuple(greatest), precision, (usual[0], usual[1]))
