import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import aitools_viz as av
from aitools_viz.core.compositional import greedy, moves, scores
from aitools_viz.core.compositional.search import state_of
from aitools_viz.core.reporting import listening
from tests.reference import compositional as reference

REINIS, ASIA = av.load_dataset("reinis"), av.load_dataset("asia")


@pytest.mark.parametrize("name", ["reinis", "asia"])
def test_the_chordal_paths(shared_data, name):
    expected = pd.read_csv(shared_data / "expected" / f"{name}-chordal-greedy.csv")
    search = av.greedy_search(av.load_dataset(name))
    assert search.table.kl.tolist() == pytest.approx(expected.kl.tolist(), abs=1e-8)
    assert search.table.df.tolist() == expected.df.tolist()
    for row, text in enumerate(expected.structure):
        model = search.model(row)
        assert model.is_decomposable() and "".join(f"({','.join(s)})" for s in sorted(model.structure)) == text


@pytest.mark.parametrize(("table", "number", "kl_rows", "df_rows"), [(REINIS, 1, 15, 14), (ASIA, 3, 13, 13)])
def test_the_published_paths(shared_data, table, number, kl_rows, df_rows):
    printed = pd.read_csv(shared_data / "expected" / f"paper-table-{number}.csv")
    found = av.greedy_search(table, rule="published").table
    assert found.kl[:kl_rows].tolist() == pytest.approx(printed.kl[:kl_rows].tolist(), abs=1e-5)
    assert found.df[:df_rows].tolist() == printed.df[:df_rows].tolist()


def test_the_jump_in_row_9_and_why_the_chordal_rule_has_none():
    search = av.greedy_search(ASIA, rule="published")
    state, move = state_of(search), state_of(search).steps[8].beam[0].move
    assert search.table.loc[8, ["independence", "set"]].tolist() == ["A ⊥ L | D,T,X", "(A,D,L,T,X)"]
    assert (move.cost, move.change, move.scores.kl) == pytest.approx((0.0001, 0.2258, 0.22641), abs=5e-5)
    assert [[ASIA.columns[j] for j in members] for members in move.dropped] == [list("DLTX")]
    before = state.cells, state_of(search).steps[7].beam[0].sets, move.pair
    assert moves.obstacle(*before, "published", state.constraints) is None
    assert "A–L lies in 2 sets" in moves.obstacle(*before, "chordal", state.constraints).reason
    assert av.greedy_search(ASIA).table.set_index("df").kl[29] == pytest.approx(0.01479, abs=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_algorithms_1_and_2_against_the_pseudocode(seed):
    table = reference.random_table(seed, rows=300)
    models = reference.decomposable_models(table)
    for criterion, k in ("kl", 1), ("kl", 3), ("bic", 1), ("aic", 4):
        search = av.greedy_search(table, criterion=criterion, k=k)
        beams = reference.k_best(models, criterion, k)
        assert [[reference.edges(visit.sets) for visit in step.beam] for step in state_of(search).steps] == beams
        assert ("would raise" in search.stop_reason) == bool(beams[-1][0])
        measure = "aic" if criterion == "aic" else "bic"
        assert getattr(search.best, measure) == pytest.approx(min(models[m][measure] for beam in beams for m in beam))
        for beam, step in zip(beams, state_of(search).steps[1:], strict=False):
            assert len(step.candidates) == sum(model - {edge} in models for model in beam for edge in model)
            for move in step.candidates:
                expected = models[beam[move.parent] - {move.pair}]
                assert all(getattr(move.scores, s) == pytest.approx(expected[s]) for s in ("kl", "df", "bic", "aic"))


def test_the_likelihood_ratio_test_matches_scipy():
    table = reference.random_table(5, columns=2, rows=40)
    expected = stats.chi2_contingency(pd.crosstab(table.A, table.B), correction=False, lambda_="log-likelihood")
    found = av.greedy_search(table).table.loc[1, ["statistic", "test_df", "p_value"]].tolist()
    assert found == pytest.approx([expected.statistic, expected.dof, expected.pvalue])


def test_an_edge_that_may_not_go_leaves_a_chordless_cycle():
    search = av.greedy_search(ASIA)
    state, cycles = state_of(search), 0
    for row, step in enumerate(state_of(search).steps):
        sets = step.beam[0].sets
        offered = {move.pair for move in greedy.ranked_moves(state, row)}
        for pair in reference.edges(sets):
            graph = reference.graph(reference.edges(sets) - {pair}, 8)
            found = moves.obstacle(state.cells, sets, pair, "chordal", state.constraints)
            assert (found is None) == nx.is_chordal(graph) == (pair in offered)
            if found:
                cycles += 1
                assert nx.is_path(graph, found.cycle) and nx.is_isomorphic(
                    graph.subgraph(found.cycle), nx.cycle_graph(4)
                )
    assert cycles > 50


def test_stepping_and_branching():
    whole, stepped = av.greedy_search(REINIS), av.greedy_search(REINIS, run=False)
    while stepped.step():
        assert not stepped.stop_reason
    pd.testing.assert_frame_equal(stepped.table, whole.table)
    assert "single variable" in stepped.stop_reason
    worst = greedy.ranked_moves(state_of(whole), 3)[-1]
    own = greedy.branch(whole, 3, worst).run()
    assert state_of(own).steps[:4] == state_of(whole).steps[:4] and own.model(4).kl == pytest.approx(worst.scores.kl)
    assert own.table.kl[4] > whole.table.kl[4] and own.table.df.iloc[-1] == 6


def test_a_typed_structure_must_be_comparable():
    cells = state_of(av.greedy_search(REINIS, run=False)).cells
    assert scores.score(cells, scores.read_sets(cells, "(C,A,E)(B,C)(D)(F)")).kl == pytest.approx(0.03582, abs=1e-5)
    with pytest.raises(ValueError, match="leaves out 'D', 'F'"):
        scores.read_sets(cells, "(A,C,E)(B,C)")


def test_the_published_rule_skips_what_is_undefined():
    skipped = 0
    for seed in range(12):
        table = reference.random_table(seed, columns=5, rows=25)
        search, joint = av.greedy_search(table, rule="published", start="full"), reference.frequencies(table)
        for step in state_of(search).steps:
            composed = reference.composition(joint, step.beam[0].sets)
            assert step.beam[0].scores.kl == pytest.approx(reference.kl(joint, composed), abs=1e-10)
            skipped += sum("undefined" in move.skipped for move in step.candidates)
        assert ("undefined" in search.stop_reason) == (max(map(len, search.model(-1).structure)) > 1)
    assert skipped


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": "best"}, "'chordal', 'published'"),
        ({"criterion": "mdl"}, "'kl', 'bic', 'aic'"),
        ({"start": "tree"}, "'auto', 'full'"),
        ({"k": 1000, "rule": "published"}, "k can be at most 637"),
        ({"k": 0}, "at least 1"),
        ({"k": 10**6}, "k can be at most"),
        ({"pseudo_count": -1}, "pseudo_count"),
        ({"required": ["A", "B"]}, "no pair"),
        ({"required": [("A", "Z")]}, "no variable 'Z'"),
        ({"required": [("A", "B")], "forbidden": [("B", "A")]}, r"\(A,B\) cannot be both"),
        ({"max_set_size": 0}, "at least 1"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        av.greedy_search(ASIA, **options)


def test_a_search_that_is_too_large_is_refused():
    table = np.eye(41, dtype=int)
    for search in av.greedy_search, av.exhaustive_search:
        with pytest.raises(ValueError, match=r"has 41.*learn_compositional"):
            search(table)
    with pytest.raises(ValueError, match="method='stepwise'"):
        av.learn_compositional(table, method="exact")


@pytest.mark.parametrize(("seed", "columns", "labels", "rows"), [(0, 12, 4, 300), (1, 7, 6, 400), (2, 20, 3, 150)])
@pytest.mark.parametrize("options", [{}, {"criterion": "bic"}, {"criterion": "aic", "k": 2}])
def test_a_sparse_table_starts_from_what_its_rows_support(seed, columns, labels, rows, options):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.integers(labels, size=(rows, columns)))
    table[3] = table[5].where(rng.random(rows) < 0.9, table[3])
    search = av.greedy_search(table, **options)
    assert not search.best.implies(3, 5)
    assert search.model(0).free_parameters < rows
    assert f"{rows} records can support" in search.table.move[0]
    assert av.greedy_search(table, start="full", run=False).model(0).structure == (tuple(table),)


@pytest.mark.parametrize("seed", range(6))
def test_the_supported_start_never_costs_the_best_model(seed):
    table = reference.random_table(seed, columns=8, rows=100)
    assert av.greedy_search(table).best.bic == pytest.approx(av.learn_compositional(table).bic)


def test_the_supported_start_meets_the_constraints():
    limits = {"required": [("A", "H")], "forbidden": [("A", "B")], "max_set_size": 2}
    first = av.greedy_search(reference.random_table(0, columns=8, rows=100), **limits).model(0).structure
    assert ("A", "H") in first and ("A", "B") not in first and max(map(len, first)) == 2


@pytest.mark.parametrize("rule", ["chordal", "published"])
def test_a_search_tells_how_much_is_left(rule):
    heard = []

    class Listener:
        def progress(self, task, done, total):
            heard.append((done, total))

    with listening(Listener()):
        av.greedy_search(REINIS, rule, k=3)
    assert heard[-16:] == [(done, 15) for done in range(16)]
