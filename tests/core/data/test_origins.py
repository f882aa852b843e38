"""Whole numbers beyond 2⁵³ give the answers of the same numbers counted from 0."""

import io

import numpy as np
import pandas as pd
import pytest

import aitools_viz as av
from tests.core.data.test_rereading import reloaded

STEPS = np.arange(120) % 40
SIDE = pd.Series(np.where(STEPS < 17, "early", "late"), name="side")
WIDE = [(2**60, "int64"), (-(2**62), "Int64"), (2**63 + 5, "uint64"), (2**70, "object"), (2**60, "int64[pyarrow]")]


def ticks(start, dtype, steps=STEPS):
    return pd.DataFrame({"tick": pd.Series([None if s is None else start + int(s) for s in steps], dtype=dtype)})


@pytest.mark.parametrize(("start", "dtype"), WIDE)
def test_a_tree_splits_between_neighbours(start, dtype):
    X = ticks(start, dtype)
    fitted = av.DecisionTree().fit(X, SIDE)
    for tree in fitted, reloaded(fitted):
        assert tree.score(X, SIDE) == tree.score(X.to_numpy(), SIDE) == 1
        graph = av.to_networkx(tree)
        assert graph.nodes[0]["threshold"] == start + 17 and graph.edges[0, 1]["condition"] == f"tick < {start + 17}"


@pytest.mark.filterwarnings("ignore::aitools_viz.DataWarning")
@pytest.mark.parametrize(("start", "dtype"), WIDE)
@pytest.mark.parametrize(
    "learn",
    [
        lambda X: av.GenerativeForest(n_estimators=5, random_state=0).fit(X, SIDE),
        lambda X: av.learn_spn(X.assign(side=SIDE), random_state=0),
        lambda X: av.learn_compositional(X.assign(side=SIDE)),
    ],
)
def test_density_models_keep_every_digit(learn, start, dtype):
    model, small = reloaded(learn(ticks(start, dtype))), learn(ticks(0, "int64"))
    np.testing.assert_allclose(model.log_likelihood(ticks(start, dtype)), small.log_likelihood(ticks(0, "int64")))
    assert np.allclose(model.query("side", {"tick": (start + 3, start + 20)}), small.query("side", {"tick": (3, 20)}))
    drawn = [own.sample(50, random_state=0)["tick"].tolist() for own in (model, small)]
    assert drawn[0] == [start + step for step in drawn[1]]
    holed = (ticks(*own, [3, None]).assign(side="late") for own in ((start, "object"), (0, "Int64")))
    filled = [own.impute(rows)["tick"].tolist() for own, rows in zip((model, small), holed, strict=True)]
    assert filled[0] == [start + step for step in filled[1]]
    if not isinstance(model, av.CompositionalModel):
        wide, plain = model.query("tick"), small.query("tick")
        assert wide.mean == start + round(plain.mean) and wide.cdf(start + 9) == pytest.approx(plain.cdf(9))


def test_numbers_that_no_origin_keeps_apart_are_labels():
    X, y = pd.DataFrame({"code": [0, 1, 2**62, 2**62 + 1] * 5}), list("abcd") * 5
    with pytest.warns(av.DataWarning, match="taken as labels"):
        assert av.DecisionTree().fit(X, y).score(X, y) == 1


def test_a_file_is_filled_with_every_digit():
    lines = "".join(f"{2**60 + 1 + 2 * step},{side}\n" for step, side in zip(STEPS, SIDE, strict=True))
    av.fill_file(io.BytesIO(f"tick,side\n{lines},late\n".encode()), file := io.BytesIO())
    filled = int(file.getvalue().split()[-1].split(b",")[0]) - 2**60
    assert filled % 2 and 40 < filled < 80
