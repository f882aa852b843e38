import numpy as np
import pandas as pd
import pytest

import aitools_viz as av
from aitools_viz.core.reporting import collecting
from tests.core.compositional.test_searches import LEARNERS
from tests.reference import compositional as reference

RECORDS = reference.random_table(0, 4, 900)
RNG = np.random.default_rng(0)


def counted(name, records=RECORDS):
    return records.value_counts().rename(name).reset_index()


@pytest.mark.parametrize("learn", [*LEARNERS, lambda table, **options: av.CompositionalModel(table, "(A,B)(C,D)")])
def test_frequencies_give_the_model_of_their_records(learn):
    with pytest.warns(av.DataWarning, match="'count' counts 900 records.*counts=False") as heard:
        model = learn(counted("count"))
    assert len(heard) == 1 and (str(model), model.bic) == (str(learn(RECORDS)), learn(RECORDS).bic)


@pytest.mark.parametrize("name", ["Freq", "n", "N", "row_count", "Number of cases", "n_obs", "patients", "Anzahl"])
@pytest.mark.parametrize("records", [RECORDS, RECORDS[["A"]], reference.random_table(1, 8, 500)])
def test_the_column_may_have_any_usual_name_and_place(name, records):
    table = counted(name, records).astype({name: float})
    with collecting():
        found = av.Distribution.from_table(table[[name, *records]])
    assert found.kl(av.Distribution.from_table(records)) == pytest.approx(0)


@pytest.mark.parametrize("options", [{"counts": False}, {"categorical": ["count"]}, {"bins": {"count": 2}}])
def test_the_reading_can_be_undone(options):
    with collecting() as heard:
        assert "count" in av.stepwise_search(counted("count"), **options).best.variables
        assert av.CompositionalModel(counted("count"), "(A,B,count)(C,D)").variables[-1] == "count"
    assert not heard


def test_false_is_not_the_column_named_0():
    assert av.CompositionalModel(pd.DataFrame([["x", "y"]]), [[0, 1]], counts=False).variables == (0, 1)


@pytest.mark.parametrize(
    "table",
    [
        RECORDS.assign(count=RNG.poisson(3, 900)),
        pd.DataFrame({"warmth": RNG.random(50), "day": RNG.choice(["work", "rest"], 50), "count": range(2, 52)}),
        counted("count").assign(count=lambda t: t["count"] + 0.5),
        counted("count").assign(count=lambda t: t["count"] - 5),
        counted("count").assign(count=lambda t: t["count"] % 2),
        counted("rating").assign(rating=lambda t: t.rating % 5),
    ],
)
def test_an_ordinary_column_stays_a_variable(table):
    with collecting() as heard:
        assert av.stepwise_search(table).best.variables == tuple(table)
    assert not heard


@pytest.mark.parametrize(
    "table",
    [
        counted("yield").assign(**{"yield": lambda t: 40 + 3 * t.index}),
        pd.DataFrame(RNG.choice(list("xyz"), (60, 25))).assign(n=RNG.poisson(2, 60)),
    ],
)
def test_a_name_or_a_shape_alone_gets_a_question(table):
    with pytest.warns(av.DataWarning, match=f"use counts={table.columns[-1]!r}"):
        assert av.stepwise_search(table).best.variables == tuple(table)
