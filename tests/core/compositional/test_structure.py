from itertools import combinations, permutations

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aitools_viz.core.compositional import chordal, structure
from tests.reference import compositional as reference

SETS = st.lists(
    st.frozensets(st.integers(0, 5), min_size=1, max_size=4).map(lambda s: tuple(sorted(s))),
    min_size=1,
    max_size=5,
    unique=True,
).map(tuple)


@given(SETS)
def test_an_order_with_rip_is_found_whenever_there_is_one(sets):
    assert structure.has_rip(sets) == reference.has_rip(sets)
    order = structure.rip_order(sets)
    assert sorted(order) == sorted(sets)
    assert reference.has_rip(order) == any(map(reference.has_rip, permutations(sets)))


@given(SETS, st.data())
def test_lemma_1(sets, data):
    index = data.draw(st.integers(0, len(sets) - 1))
    place = data.draw(st.integers(index + 1, len(sets)))
    longer = (*sets[:place], sets[index][:2], *sets[place:])
    assert place in structure.trivial(longer)
    assert structure.has_rip(longer) == structure.has_rip(sets)


@given(st.sets(st.sampled_from(list(combinations(range(8), 2))), min_size=6, max_size=16))
def test_triangulation_and_cliques(pairs):
    sets = chordal.cliques(chordal.triangulate(chordal.graph_of(pairs, 8)))
    filled = reference.graph(reference.edges(sets), 8)
    assert nx.is_chordal(filled) and reference.has_rip(sets) and pairs <= reference.edges(sets)
    assert sorted(sets) == sorted(tuple(sorted(clique)) for clique in nx.find_cliques(filled))
    assert (reference.edges(sets) == pairs) == nx.is_chordal(reference.graph(pairs, 8))


@given(st.lists(st.text() | st.sampled_from(["a, b", "(x)", '"', " a", "年龄"]), min_size=3, max_size=3, unique=True))
def test_any_names_print_and_parse(names):
    sets = ((0, 2), (1, 2))
    assert structure.parse_structure(structure.format_structure(sets, names), names) == sets


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(A,B", "character 1"),
        ("(A)()", "character 4"),
        ("(A,Z)", "no variable 'Z'"),
        ("(A,A)", "twice"),
        ("", "Write a structure"),
        (["A", "B"], "Write a structure"),
        ([["A"], []], "Set 2"),
    ],
)
def test_bad_structures(text, message):
    with pytest.raises(ValueError, match=message):
        structure.parse_structure(text, ["A", "B"])
