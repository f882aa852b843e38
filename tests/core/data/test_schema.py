import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from aitools_viz import DataWarning
from aitools_viz.core.data.evidence import Evidence, ImpossibleEvidenceError
from aitools_viz.core.data.inference import infer_variable
from aitools_viz.core.data.notation import TARGET, Notation, attach
from aitools_viz.core.data.schema import Schema, as_table
from aitools_viz.core.data.variables import UNSEEN

TABLE = pd.DataFrame({"mass": [1.5, 4.0, np.nan], "kind": ["b", "a", "c"], "legs": [2, 4, 6]})
SCHEMA = Schema.infer(TABLE, categorical=["legs"])


def test_columns_are_matched_by_name_and_arrays_by_position():
    expected = [[1.5, 1, 0], [4, 0, 1], [np.nan, 2, 2]]
    for data in [TABLE, TABLE.iloc[:, ::-1].assign(extra=1), TABLE.to_numpy(), TABLE.to_numpy().tolist()]:
        np.testing.assert_array_equal(SCHEMA.encode(data), expected)
    assert np.isnan(SCHEMA.encode(TABLE[["kind"]])[:, [0, 2]]).all()
    pd.testing.assert_frame_equal(SCHEMA.decode(SCHEMA.encode(TABLE)), TABLE)


def test_an_integer_is_a_name_before_it_is_a_position():
    table = pd.DataFrame([[2, 3, 4], [5, 6, 7]], columns=[1, 0, 9])
    schema = Schema.infer(table, categorical=[0, -1])
    assert schema.sizes.tolist() == [0, 2, 2]
    pd.testing.assert_frame_equal(schema.decode(schema.encode(table)), table)


@pytest.mark.parametrize(("keep", "code"), [(False, np.nan), (True, UNSEEN)])
def test_unseen_labels_are_reported(keep, code):
    with pytest.warns(DataWarning, match="'z' in 'kind'"):
        rows = SCHEMA.encode(pd.DataFrame({"kind": ["z", "a"]}, index=[0, 0]), keep_unseen=keep)
    np.testing.assert_array_equal(rows[:, 1], [code, 0])


def test_bounds():
    assert (SCHEMA[0].low, SCHEMA[0].high) == (-np.inf, np.inf)
    bounded = SCHEMA.with_bounds({"mass": (None, 9)})[0]
    assert (bounded.low, bounded.high) == (-np.inf, 9)


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: as_table([1, 2]), "2D"),
        (lambda: as_table(sparse.eye(2)), "toarray"),
        (lambda: as_table(TABLE[["mass", "mass"]]), "'mass'"),
        (lambda: Schema.infer(TABLE, "kind"), "list"),
        (lambda: Schema.infer(TABLE, [7]), "7 is neither"),
        (lambda: Schema.infer(pd.DataFrame({"z": [1j]})), "Complex"),
        (lambda: SCHEMA.encode(np.ones((1, 2))), "2 columns"),
        (lambda: SCHEMA.with_bounds({"kind": (0, 1)}), "categorical"),
        (lambda: SCHEMA.with_bounds({"mass": (1, 1)}), "no room"),
    ],
)
def test_bad_input_is_named(call, said):
    with pytest.raises(ValueError, match=said):
        call()


def test_evidence_is_encoded():
    evidence = Evidence.encode(SCHEMA, {"mass": (np.float32("-inf"), 3), "kind": {"a", "c"}, "legs": (3, None)})
    assert (evidence.low[0], evidence.high[0]) == (-np.inf, 3)
    assert [mask.tolist() for mask in evidence.allowed[1:]] == [[True, False, True], [False, True, True]]
    assert Evidence.encode(SCHEMA, TABLE.iloc[2]).known.tolist() == [False, True, True]
    assert not Evidence.encode(SCHEMA, None).known.any()


@pytest.mark.parametrize("given", [{"mass": (3, 1)}, {"mass": np.inf}, {"kind": []}, {"legs": (7, 9)}])
def test_impossible_evidence(given):
    with pytest.raises(ImpossibleEvidenceError, match=next(iter(given))):
        Evidence.encode(SCHEMA, given)


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (["kind"], "dict"),
        ({"size": 1}, "no variable 'size'"),
        ({"kind": "z"}, "no label 'z'"),
        ({"kind": ("a", "b")}, "give a list"),
        ({"mass": [1, 2]}, "range"),
        ({"mass": (1, 2, 3)}, "low, high"),
        *(({"mass": value}, "takes numbers") for value in ["heavy", "nan", 10**400, pd.Timestamp("2020")]),
    ],
)
def test_bad_evidence_is_named(given, said):
    with pytest.raises(ValueError, match=said):
        Evidence.encode(SCHEMA, given)


@pytest.mark.parametrize("dtype", ["float64", "float32", "int64", "uint8", "bool"])
def test_many_flags_found_together_are_those_found_one_by_one(dtype, monkeypatch):
    monkeypatch.setattr("aitools_viz.core.data.inference._CELLS_AT_ONCE", 200)
    cells = (np.random.default_rng(0).random((30, 24)) < 0.4).astype(float)
    cells[:, 0], cells[:, 1], cells[-1, 2], cells[0, 3], cells[-1, 4] = 0, 1, 2, 7, 0.5
    if dtype.startswith("float"):
        cells[::3, 5], cells[:, 6] = np.nan, np.nan
    table = pd.DataFrame(cells.astype(dtype)).add_prefix("v").assign(kind="a")
    attach(table, {"v7": Notation("numbers", missing=("1", "?")), "v8": Notation("numbers", unit="kg")})
    table.attrs[TARGET] = "v9"
    expected = [infer_variable(name, table[name], name == "v10") for name in table]
    assert repr(list(Schema.infer(table, ["v10"]))) == repr(expected)
