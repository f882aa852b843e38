"""The search of Bayesian networks, and the exchanges of both stepwise searches."""

import io
import pickle
from collections import defaultdict
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aitools_viz as av
from aitools_viz.core.compositional import soundness
from aitools_viz.core.compositional.equivalence import Pattern
from aitools_viz.core.compositional.search import sets_at, state_of
from aitools_viz.core.compositional.structure import families
from tests.reference import compositional as reference

PAIRS = st.sets(st.sampled_from(list(combinations(range(5), 2))), max_size=2)


@cache
def classes():
    """The 543 networks on four variables by their 185 classes, and the classes that are one arrow from each."""
    members, near = defaultdict(list), defaultdict(set)
    by_arrows = {reference.arrows(parents): parents for parents in reference.networks(4)}
    for arrows, parents in by_arrows.items():
        members[own := reference.pattern(parents)].append(parents)
        for arrow in arrows:
            near[own].add(other := reference.pattern(by_arrows[arrows - {arrow}]))
            near[other].add(own)
    return members, near


def test_a_class_has_one_sequence_and_the_neighbours_of_all_its_networks():
    members, near = classes()
    assert len(members) == 185
    for key, networks in members.items():
        (sets,) = {Pattern(parents).sets for parents in networks}
        assert reference.pattern(families(sets)) == key and reference.has_rip(sets) == (not key[1])
        pattern = Pattern(networks[0])
        reached = {
            reference.pattern(pattern.toggled(child, parents, [other]).parents)
            for child in range(4)
            for parents in pattern.parent_sets(child)
            for other in range(4)
            if not pattern.below(child, parents) >> other & 1
        }
        assert reached == near[key]


@pytest.mark.parametrize(("seed", "start"), [(0, "auto"), (2, "auto"), (5, "chow-liu")])
def test_each_move_is_the_best_there_is(seed, start):
    table, (members, near) = reference.random_table(seed, 4, 3000), classes()
    joint = reference.frequencies(table)
    bic = cache(lambda key: reference.network_bic(joint, len(table), members[key][0]))
    search = av.stepwise_search(table, start=start, decomposable=False)
    keys = [reference.pattern(families(sets_at(state_of(search), row))) for row in search.table.index]
    assert search.table.bic.tolist() == pytest.approx([bic(key) for key in keys])
    for row, key in enumerate(keys):
        best = min(map(bic, near[key]))
        if row + 1 < len(keys) and search.table.move[row + 1] != "exchange":
            assert keys[row + 1] in near[key] and bic(keys[row + 1]) == pytest.approx(best)
            assert search.candidates(row + 1).bic.round(6).is_monotonic_increasing
        else:
            assert best > bic(key)


def test_asia_beats_its_true_network():
    table = av.load_dataset("asia")
    best, truth = av.stepwise_search(table, decomposable=False).best, av.load_network("asia")
    assert best.bic < av.CompositionalModel(table, truth.structure).bic == pytest.approx(210.81, abs=0.01)
    comparison = av.compare_structures(best, truth)
    assert (comparison.missing, comparison.extra, best.is_decomposable()) == ((("A", "T"),), (), False)


@given(st.integers(0, 999), PAIRS, PAIRS, st.sampled_from([None, 3]))
def test_every_row_is_defined_and_within_the_constraints(seed, required, forbidden, largest):
    table = reference.random_table(seed, 5, 120).set_axis(range(5), axis="columns")
    table[0] = table[0].where(np.arange(120) % 30 == 0, "x")
    limits = {"required": required, "forbidden": forbidden - required, "max_set_size": largest}
    search = av.stepwise_search(table, "aic", decomposable=False, **limits)
    assert search.table.aic.round(6).is_monotonic_decreasing
    for row in search.table.index:
        sets = search.model(row).structure
        assert required <= (edges := reference.edges(sets)) and not edges & limits["forbidden"]
        assert max(map(len, sets)) <= (largest or 5)
        assert av.CompositionalModel(table, sets).aic == pytest.approx(search.table.aic[row])


def test_parents_that_lack_a_cell_are_joined():
    counts = pd.DataFrame([(0, 0, 0, 900), (0, 1, 1, 20), (1, 0, 1, 20)], columns=[*"abc", "n"])
    assert str(av.stepwise_search(counts, counts="n", decomposable=False).best) == "(a,b,c)"
    counts.loc[3] = 1, 1, 1, 1
    assert str(av.stepwise_search(counts, counts="n", decomposable=False).best) == "(a)(b)(a,b,c)"


def test_a_network_stays_small_enough_to_answer(monkeypatch):
    table = reference.random_table(3, 9, 2000)
    free = av.stepwise_search(table, decomposable=False)
    monkeypatch.setattr(soundness, "MOST_COVER_CELLS", most := free.best.to_decomposable().df // 2)
    monkeypatch.setattr(soundness, "_SURELY_SMALL", 0)
    held = av.stepwise_search(table, decomposable=False)
    assert "small enough" in held.stop_reason and "small enough" not in free.stop_reason
    assert held.best.is_decomposable() or held.best.to_decomposable().df < most


def two_ways_round(rows=30_000):
    """p–s is the strongest pair between two groups, and t's links to q and r are worth more together."""
    rng = np.random.default_rng(0)
    a, b, e, g, h, k = rng.random((6, rows)) < 0.5
    c, d, f = (own ^ (rng.random(rows) < noise) for own, noise in ((a, 0.22), (b, 0.22), (e, 0.2)))
    return pd.DataFrame(
        {"p": 2 * e + g, "q": 4 * g + 2 * k + a, "r": 2 * k + b, "s": 2 * f + h, "t": 4 * h + 2 * c + d}
    )


def test_an_exchange_reaches_the_optimum_that_single_edges_cannot():
    search = av.stepwise_search(table := two_ways_round())
    assert str(search.model(0)) == "(p,q)(p,s)(q,r)(s,t)" and search.table.move[1] == "exchange"
    assert search.table.bic.is_monotonic_decreasing
    # The first exchange cuts p–s, and a later one brings it back with the chords that it needs.
    assert [("p", "s") in reference.edges(search.model(row).structure) for row in (1, -1)] == [False, True]
    assert search.best.bic == pytest.approx(av.learn_compositional(table, method="exact").bic)
    assert search.best.bic == pytest.approx(av.CompositionalModel(table, search.best.structure).bic)
    for limits in {"required": [("p", "s")]}, {"forbidden": [("q", "t"), ("r", "t")]}:
        search = av.stepwise_search(table, **limits)
        for edges in (reference.edges(search.model(row).structure) for row in search.table.index):
            assert edges.issuperset(limits.get("required", ())) and edges.isdisjoint(limits.get("forbidden", ()))


@pytest.mark.parametrize("decomposable", [True, False])
def test_exchanges_and_networks_are_saved(decomposable):
    table = two_ways_round().assign(u=lambda t: t.p // 2) if decomposable else reference.random_table(6, 7, 800)
    search, copies = av.stepwise_search(table, decomposable=decomposable), []
    assert "exchange" in search.table.move.tolist()
    for rows in True, False:
        av.save(search, file := io.BytesIO(), rows=rows)
        copies.append(av.load(io.BytesIO(file.getvalue())))
    pickled = pickle.dumps(search)
    assert b"Cells" not in pickled
    for copy in *copies, pickle.loads(pickled):
        pd.testing.assert_frame_equal(copy.table, search.table)
        pd.testing.assert_frame_equal(copy.candidates(1), search.candidates(1))
        assert copy.best.log_likelihood(table[:9]).tolist() == search.best.log_likelihood(table[:9]).tolist()


def test_the_default_sees_that_the_young_drive_badly(shared_data):
    table = pd.read_csv(shared_data / "discrete" / "insurance.csv.gz", dtype=str, keep_default_na=False)
    found = av.learn_compositional(table).query("DrivingSkill", {"Age": "Adolescent"})["SubStandard"]
    assert found == pytest.approx((table.DrivingSkill[table.Age == "Adolescent"] == "SubStandard").mean(), abs=0.01)


def test_alarm(shared_data):
    table = pd.read_csv(shared_data / "discrete" / "alarm.csv.gz", dtype=str)
    best = av.stepwise_search(table[:16_000], decomposable=False).best
    assert best.log_likelihood(table[16_000:]).mean() > -10.93
    assert av.CompositionalModel(table[:16_000], best.structure).bic == pytest.approx(best.bic)
