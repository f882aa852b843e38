"""The exhaustive, exact and stepwise searches, and what all searches have in common."""

from collections import Counter
from functools import cache, partial
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aitools_viz as av
from aitools_viz.core.compositional import chordal, exact, exhaustive, scores
from aitools_viz.core.compositional.cells import tabulate
from aitools_viz.core.compositional.constraints import Constraints
from aitools_viz.core.compositional.search import sets_at, state_of
from tests.reference import compositional as reference

PAIRS = st.sets(st.sampled_from(list(combinations(range(5), 2))), max_size=4)
LEARNERS = [
    av.learn_compositional,
    partial(av.learn_compositional, method="stepwise"),
    lambda table, **options: av.exhaustive_search(table, **options).best,
    lambda table, **options: av.greedy_search(table, **options).best,
    lambda table, **options: av.stepwise_search(table, start="independence", **options).best,
]


@cache
def small_world():
    table = reference.random_table(2, columns=5, rows=400).set_axis(range(5), axis="columns")
    return table, reference.decomposable_models(table)


@pytest.mark.parametrize(("name", "count", "bic"), [("reinis", 18_154, 167.33), ("asia", 30_888_596, 242.11)])
def test_the_best_model_for_each_df(shared_data, name, count, bic):
    expected = pd.read_csv(shared_data / "expected" / f"{name}-best-per-df.csv")
    search = av.exhaustive_search(av.load_dataset(name))
    assert (search.examined, round(search.best.bic, 2)) == (count, bic)
    assert search.table.df.tolist() == expected.df.tolist()
    assert search.table.kl.tolist() == pytest.approx(expected.kl.tolist(), abs=1e-8)


@pytest.mark.parametrize(
    ("name", "structure", "bic"),
    [("reinis", "(A,C,E)(A,D,E)(B,C)(F)", 167.33), ("asia", "(A)(B,D,E)(B,E,L)(B,L,S)(E,L,T)(E,X)", 242.11)],
)
def test_the_bic_optima(name, structure, bic):
    model = av.learn_compositional(av.load_dataset(name))
    assert (str(model), round(model.bic, 2), model.method, model.is_optimal) == (structure, bic, "exact", True)


@given(PAIRS, PAIRS, st.sampled_from([None, 1, 2, 3]), st.sampled_from(["bic", "aic"]))
def test_constraints_against_brute_force(required, forbidden, largest, criterion):
    table, models = small_world()
    forbidden -= required
    options = {"required": required, "forbidden": forbidden, "max_set_size": largest, "criterion": criterion}
    allowed = {
        e: s for e, s in models.items() if required <= e and not forbidden & e and s["largest"] <= (largest or 5)
    }
    if not allowed:
        for learn in LEARNERS:
            with pytest.raises(ValueError, match="no decomposable model"):
                learn(table, **options)
        return
    for learn in LEARNERS:
        model = learn(table, **options)
        found = allowed[reference.edges(model.structure)][criterion]
        assert getattr(model, criterion) == pytest.approx(found)
        assert not model.is_optimal or found == pytest.approx(min(s[criterion] for s in allowed.values()))
    search = av.exhaustive_search(table, **options)
    assert search.examined == len(allowed)
    least = pd.DataFrame(allowed.values()).groupby("df").kl.min()
    assert search.table.set_index("df").kl.to_dict() == pytest.approx(least.to_dict())


@pytest.mark.parametrize("learn", LEARNERS)
def test_a_required_cycle_gets_the_chord_that_is_allowed(learn):
    table, cycle = small_world()[0], [(0, 1), (1, 2), (2, 3), (0, 3)]
    for banned, chord in ((0, 2), (1, 3)), ((1, 3), (0, 2)):
        assert {*cycle, chord} <= reference.edges(learn(table, required=cycle, forbidden=[banned]).structure)
    with pytest.raises(ValueError, match="needs chords"):
        learn(table, required=cycle, max_set_size=2)


@given(st.integers(0, 999))
def test_dynamic_programming_agrees_with_enumeration(seed):
    table = reference.random_table(seed, columns=6, rows=500)
    assert av.learn_compositional(table).bic == pytest.approx(av.exhaustive_search(table).best.bic)


def test_too_many_values_of_df_leave_the_front(monkeypatch):
    table = small_world()[0]
    whole = av.exhaustive_search(table)
    monkeypatch.setattr(exhaustive, "_MOST_ROWS", 10)
    with pytest.warns(av.DataWarning, match="values of df"):
        front = av.exhaustive_search(table)
    assert front.table.df.tolist() == whole.table.df[whole.table.kl == whole.table.kl.cummin()].tolist()
    assert front.best.structure == whole.best.structure


@pytest.mark.parametrize("start", ["chow-liu", "independence"])
@pytest.mark.parametrize("seed", range(5))
def test_each_stepwise_move_is_the_best_there_is(seed, start):
    search = av.stepwise_search(reference.random_table(seed, columns=9, rows=600), "aic", start)
    state = state_of(search)

    def aic(pairs):
        sets = chordal.cliques(chordal.graph_of(pairs, 9))
        return scores.score(state.cells, sets).aic

    for row, step in enumerate(state_of(search).steps):
        pairs = reference.edges(sets_at(state, row))
        assert (step.beam[0].scores.aic, step.beam[0].scores.df) == (pytest.approx(aic(pairs)), search.model(row).df)
        neighbours = [pairs ^ {pair} for pair in combinations(range(9), 2)]
        best = min(aic(other) for other in [pairs, *neighbours] if reference.is_chordal(other, 9))
        assert state_of(search).steps[min(row + 1, len(state_of(search).steps) - 1)].beam[
            0
        ].scores.aic == pytest.approx(best)


def test_the_chow_liu_start_is_the_best_tree():
    table, models = small_world()
    best = min(model["kl"] for model in models.values() if model["largest"] <= 2)
    assert av.stepwise_search(table).model(0).kl == pytest.approx(best)


def test_alarm(shared_data):
    table = pd.read_csv(shared_data / "discrete" / "alarm.csv.gz", dtype=str)
    model = av.learn_compositional(table[:16_000])
    assert (model.method, model.is_optimal, model.is_decomposable()) == ("stepwise", False, True)
    assert model.log_likelihood(table[16_000:]).mean() > -11.01


@pytest.mark.parametrize("learn", LEARNERS)
def test_names_and_the_order_of_rows_do_not_matter(learn):
    table = reference.random_table(1).assign(twin=lambda t: t.A)
    names = dict(zip(table.columns, ["z", 3, "a, b", ("t", 1), "<b>"], strict=True))
    renamed = learn(table[::-1].rename(columns=names))
    assert renamed.structure == tuple(tuple(map(names.get, members)) for members in learn(table).structure)


@pytest.mark.parametrize("learn", LEARNERS)
@pytest.mark.parametrize("rows", [[["x"]], [["x", 1, True]], [["x", 1], ["x", 2]]])
def test_tiny_and_constant_tables(learn, rows):
    table = pd.DataFrame(rows)
    model = learn(table)
    assert model.kl == 0 and np.exp(model.log_likelihood(table)) == pytest.approx(1 / len(table))
    assert model.to_circuit().sample(2)[0].tolist() == ["x", "x"]


def test_chords_are_found_whenever_the_exact_search_finds_some():
    cells, rng, outcomes = tabulate(reference.random_table(0, 7, 50)), np.random.default_rng(0), Counter()
    for _ in range(300):
        pairs = [tuple(pair) for pair in rng.permutation(list(combinations(range(7), 2))).tolist()]
        limits = Constraints(tuple(pairs[:10]), tuple(pairs[10:15]), int(rng.integers(3, 6)))
        try:
            exact.best_structure(cells, "bic", limits)
        except ValueError:
            with pytest.raises(ValueError, match="no decomposable model"):
                limits.smallest(7)
            continue
        sets = limits.smallest(7)
        assert reference.has_rip(sets) and all(map(limits.allows, sets)) and {*pairs[:10]} <= reference.edges(sets)
        fewest = chordal.cliques(chordal.triangulate(chordal.graph_of(limits.required, 7), limits.banned))
        outcomes[sets == fewest] += 1
    assert outcomes[False], "no case needed other chords than the fewest"


@pytest.mark.parametrize("learn", LEARNERS)
def test_nothing_is_linked_to_a_column_of_one_value(learn):
    pairs = learn(av.load_dataset("reinis").assign(k="same")).pairs().reset_index()
    assert not pairs.query("second == 'k'")["linked"].any() and pairs["linked"].any()
