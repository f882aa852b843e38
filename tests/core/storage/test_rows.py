"""A saved or pickled compositional model or search answers as before, and does not give its table's rows away."""

import copy
import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import aitools_viz as av
from aitools_viz.core.compositional import estimation
from aitools_viz.core.compositional.cells import tabulate
from aitools_viz.core.compositional.disclosure import readable_records
from aitools_viz.core.compositional.model import can_answer
from aitools_viz.core.compositional.search import state_of
from aitools_viz.core.reporting import collecting
from tests.core.compositional.test_model import STRUCTURES, named
from tests.core.storage.examples import loaded, packed, saved, unpacked
from tests.reference import compositional as reference

pytestmark = pytest.mark.filterwarnings("ignore::aitools_viz.DataWarning")

WIDE = reference.random_table(0, 12, 400)
ROUND_TRIPS = [lambda model: loaded(saved(model)), lambda model: pickle.loads(pickle.dumps(model))]


def everything(model, table):
    holed = table[:12].mask(np.eye(12, table.shape[1], dtype=bool))
    return [
        (str(model), model.kl, model.df, model.free_parameters, model.bic, model.aic, model.code_length),
        [repr(own.to_series().to_dict()) for own in model.distributions],
        model.log_likelihood(holed).tolist(),
        model.query("A", {"E": model.query("E").idxmax()}).tolist(),
        model.sample(9, random_state=0).to_dict(),
        [model.impute(holed, method, random_state=0).to_dict() for method in ("expected", "draw")],
    ]


@given(
    st.integers(0, 999),
    STRUCTURES,
    st.sampled_from([None, "observed", "level"]),
    st.sampled_from([0, 1.5]),
    st.booleans(),
    st.sampled_from([*ROUND_TRIPS, lambda model: loaded(saved(model, rows=True))]),
)
def test_a_model_comes_back_the_same_to_the_last_bit(seed, sets, missing, pseudo_count, is_sparse, round_trip):
    rng, complete = np.random.default_rng(seed), reference.random_table(seed, 5, 200)
    table = complete.mask(rng.random(complete.shape) < (0.1 if missing else 0)).assign(weight=1 + rng.random(200))
    with pytest.MonkeyPatch.context() as patch:
        if is_sparse and reference.has_rip(sets):
            patch.setattr(estimation, "MOST_DENSE_CELLS", 0)
        try:
            options = {"counts": "weight", "missing": missing or "drop", "pseudo_count": pseudo_count}
            model = av.CompositionalModel(table, named(sets), **options).to_decomposable()
        except av.UndefinedCompositionError:
            assume(False)
        assert everything(round_trip(model), complete) == everything(model, complete)


@pytest.mark.parametrize("round_trip", ROUND_TRIPS)
@pytest.mark.parametrize("holes", [0, 0.05])
@pytest.mark.parametrize(
    "search",
    [
        lambda table: av.greedy_search(table, start="full", k=2),
        lambda table: av.greedy_search(table, "published", start="full"),
        lambda table: av.stepwise_search(table.assign(G=table.A.to_numpy()[::-1])),
        av.exhaustive_search,
    ],
)
def test_every_row_keeps_its_scores_and_either_answers_alike_or_says_why_not(search, holes, round_trip):
    complete = reference.random_table(4, 6, 600)
    original = search(complete.mask(np.random.default_rng(0).random(complete.shape) < holes))
    back = round_trip(original)
    pd.testing.assert_frame_equal(back.table, original.table, check_exact=True)
    assert everything(back.best, complete) == everything(original.best, complete)
    rows, answering = range(0, len(back.table), 1 + len(back.table) // 6), 0
    for row in rows:
        pd.testing.assert_frame_equal(back.candidates(row), original.candidates(row), check_exact=True)
        assert repr(back.model(row)) == repr(original.model(row))
        if can_answer(back.model(row)):
            answering += 1
            assert back.model(row).query("C", {"A": "x"}).equals(original.model(row).query("C", {"A": "x"}))
        else:
            with pytest.raises(ValueError, match=r"needs the table.*rows=True"):
                back.model(row).query("A")
    assert answering


@pytest.mark.parametrize(
    "table", [WIDE, reference.random_table(1, 8, 3000), reference.random_table(1, 6, 5000)], ids=len
)
def test_the_tables_in_a_file_leave_the_rows_open(table):
    """Even to someone who knows which rows occur: most of their counts could be other numbers."""
    search = av.exhaustive_search(table) if table.shape[1] < 7 else av.greedy_search(table, start="full", k=2)
    document, rows = unpacked(saved(search)), table.drop_duplicates()
    assert "table" not in document
    equations = np.hstack(
        [pd.get_dummies(rows.iloc[:, members].sum(axis=1), dtype=float) for members in document["marginals"]["sets"]]
    )
    assert np.linalg.matrix_rank(equations) <= len(rows) / 2 + 1
    assert len(document["marginals"]["sets"]) > len(search.best.structure)


def test_a_pickle_holds_no_rows_and_a_copy_does():
    search = av.greedy_search(WIDE, run=False)
    rows = state_of(search).cells.codes.tobytes()
    assert rows in pickle.dumps(state_of(search))
    assert rows not in pickle.dumps(search) and rows not in pickle.dumps(search.best)
    for twin in copy.copy(search), copy.deepcopy(search), loaded(saved(search, rows=True)):
        assert twin.step() and len(search.table) == 1
    assert "table" in unpacked(saved(copy.deepcopy(search.best), rows=True))
    for round_trip in ROUND_TRIPS:
        with pytest.raises(ValueError, match="Searching on needs the table"):
            round_trip(search).step()


NAMES = list(WIDE)


@pytest.mark.parametrize("write", [saved, pickle.dumps])
@pytest.mark.parametrize(
    "sets", [[NAMES], [NAMES[:-1], NAMES[-1:]], [NAMES[j : j + 7] for j in range(6)]], ids=["full", "nearly", "chain"]
)
def test_a_model_that_is_its_table_is_saved_only_with_it(write, sets):
    model = av.CompositionalModel(WIDE, sets)
    with pytest.raises(ValueError, match=r"of the 400 records can be read off.*rows=True"):
        write(model)
    assert loaded(saved(model, rows=True)).kl == model.kl


def test_a_full_table_of_many_records_is_saved_and_its_rare_rows_are_told_of():
    table = av.load_dataset("reinis")
    counts = table.value_counts()
    with pytest.warns(av.DataWarning, match=f"^{counts[counts < 3].sum()} of the 1,841 records can be read off"):
        saved(av.CompositionalModel(table, [list(table)]))
    with collecting() as heard:
        saved(av.learn_compositional(table)), saved(av.greedy_search(table)), saved(av.learn_compositional(WIDE))
    assert not heard


@given(st.integers(0, 999), st.integers(2, 7), st.sampled_from([10, 60]))
def test_readable_records_against_a_walk_along_a_chain(seed, width, rows):
    table = reference.random_table(seed, 8, rows)
    records = list(table.itertuples(index=False, name=None))

    def is_rare(record, start, stop):
        return Counter(other[start:stop] for other in records)[record[start:stop]] < 3

    def is_readable(record):
        run = 0
        for start in range(9 - width):
            is_joined = run and is_rare(record, start, start + width - 1)
            run = run + 1 if is_joined else width * is_rare(record, start, start + width)
            if run >= 6:
                return True
        return False

    sets = tuple(tuple(range(start, start + width)) for start in range(9 - width))
    assert readable_records(tabulate(table), sets) == sum(map(is_readable, records))


def test_a_table_that_is_not_there_cannot_be_kept():
    with pytest.warns(av.DataWarning, match="no table to keep"):
        assert "table" not in unpacked(saved(loaded(saved(av.learn_compositional(WIDE.iloc[:, :4]))), rows=True))


def test_the_steps_of_a_stepwise_search_need_not_be_decomposable():
    document = unpacked(saved(av.stepwise_search(av.load_dataset("reinis").iloc[:, :3], start="independence")))
    for model in document["models"]:
        model["sets"] = [[0], [1], [0, 1, 2]]
    assert not loaded(packed(document)).model(1).is_decomposable()
