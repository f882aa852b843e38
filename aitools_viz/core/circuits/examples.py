"""Small hand-built circuits to teach from: two sound ones, and one that fails each property."""

from typing import NamedTuple

from aitools_viz.core.circuits.circuit import Circuit
from aitools_viz.core.circuits.nodes import (
    Categorical,
    Equal,
    GreaterEqual,
    Less,
    Node,
    Normal,
    Product,
    Sum,
    TruncatedNormal,
    Uniform,
)


class Example(NamedTuple):
    title: str
    lesson: str
    root: Node
    fails: tuple[str, ...] = ()
    """The keys of `PROPERTIES` that it lacks."""

    @property
    def circuit(self) -> Circuit:
        return Circuit(self.root)


def _rain(p: float) -> Node:
    return Categorical("rain", {"no": 1 - p, "yes": p})


def _bus(late: float) -> Node:
    return Categorical("bus", {"on time": 1 - late, "late": late})


def _weather() -> Node:
    breeze = TruncatedNormal("wind", 12, 6, low=0)
    summer = Product([Normal("temperature", 22, 4), _rain(0.2), breeze])
    calm, storm = Product([_rain(0.4), breeze]), Product([_rain(0.9), TruncatedNormal("wind", 45, 12, low=0)])
    winter = Product([Normal("temperature", 4, 5), Sum([calm, storm], [0.7, 0.3])])
    return Sum([summer, winter], [0.55, 0.45])


def _commute(weights: list[float]) -> Node:
    return Sum([Product([Equal("rain", "no"), _bus(0.1)]), Product([Equal("rain", "yes"), _bus(0.4)])], weights)


def _guarded() -> Node:
    child = Product([Less("age", 18), Uniform("age", 0, 18), Categorical("drives", {"no": 0.98, "yes": 0.02})])
    adult = Product([GreaterEqual("age", 18), Uniform("age", 18, 90), Categorical("drives", {"no": 0.2, "yes": 0.8})])
    return Sum([child, adult], [0.2, 0.8])


EXAMPLES = {
    "weather": Example(
        "Weather: a sound mixed circuit",
        "Smooth and decomposable, so any variable can be summed out in one pass. Both seasons share the breeze leaf.",
        _weather(),
        ("deterministic",),
    ),
    "commute": Example(
        "Commute: a deterministic circuit",
        "The indicators of rain leave one branch open for any complete row. It has all five properties.",
        _commute([0.7, 0.3]),
    ),
    "not smooth": Example(
        "Not smooth",
        "The dry branch says nothing of the bus. Summing the bus out in one pass would count that branch once, "
        "instead of once for each label.",
        Sum([Equal("rain", "no"), Product([Equal("rain", "yes"), _bus(0.4)])], [0.7, 0.3]),
        ("smooth",),
    ),
    "not decomposable": Example(
        "Not decomposable, yet consistent",
        "Each product has age twice. The indicator is 1 wherever its sibling is not 0, so the answers stay exact, "
        "as in an expanded tree.",
        _guarded(),
        ("decomposable",),
    ),
    "not consistent": Example(
        "Not consistent",
        "Two children of the product weigh rain. The sum of their product is not the product of their sums, so rain "
        "cannot be summed out in one pass.",
        Product([_rain(0.3), _commute([0.7, 0.3])]),
        ("decomposable", "consistent"),
    ),
    "not deterministic": Example(
        "Not deterministic",
        "A trip of 20 to 30 minutes can come from either child. Likelihoods and marginals stay exact.",
        Sum([Uniform("minutes", 10, 30), Uniform("minutes", 20, 60)], [0.6, 0.4]),
        ("deterministic",),
    ),
    "not normalized": Example(
        "Not normalised",
        "The weights are counts of days, so every value must be divided by the normalising constant, 10.",
        _commute([7, 3]),
        ("normalized",),
    ),
}
