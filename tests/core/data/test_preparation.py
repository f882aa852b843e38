import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from aitools_viz import load_dataset
from aitools_viz.core.data.preparation import Choices, expand_counts, prepare, usual_class, with_kind
from aitools_viz.core.data.profile import KINDS, kind_of

TABLE = pd.DataFrame(
    {
        "it's {}": [1, 2, 2, 1],
        'a "b"\\': ["1", "2.5", None, "007"],
        "年龄": [20240131.0, None, 20230505.0, 20230505.0],
        "=1+1": ["31.01.2024", "01.02.2024", None, "05.06.2024"],
        "line\nbreak": pd.Categorical([3, 4, 3, 5]),
        "n": [2.0, 0.0, 3.0, 1.0],
    }
)
names = st.sampled_from(TABLE.columns.tolist())


@pytest.mark.parametrize("kind", KINDS)
@given(target=names, changed=st.sets(names, max_size=1), left_out=st.sets(names, max_size=2), has_counts=st.booleans())
def test_the_code_does_what_was_done(kind, target, changed, left_out, has_counts):
    choices = Choices(target, frozenset(left_out), dict.fromkeys(changed, kind), "n" if has_counts else None)
    before = TABLE.copy()
    try:
        prepared, lines = prepare(TABLE, choices)
    except ValueError:
        assume(False)
    scope = {"pd": pd, "table": TABLE.copy()}
    exec("\n".join(lines), scope)
    pd.testing.assert_frame_equal(scope["table"], prepared)
    pd.testing.assert_frame_equal(TABLE, before)


@pytest.mark.parametrize(
    ("name", "kind", "first"),
    [
        ("it's {}", "categorical", 1),
        ('a "b"\\', "continuous", 1.0),
        ("line\nbreak", "continuous", 3),
        ("年龄", "date", pd.Timestamp("2024-01-31")),
        ("=1+1", "date", pd.Timestamp("2024-01-31")),
    ],
)
def test_a_kind_changes(name, kind, first):
    column, code = with_kind(TABLE[name], kind, "column")
    assert (kind_of(column), column[0], column.count()) == (kind, first, TABLE[name].count())
    pd.testing.assert_series_equal(eval(code, {"pd": pd, "column": TABLE[name]}), column)


@pytest.mark.parametrize(
    ("cells", "kind", "said"),
    [
        (["1", "ten"], "continuous", "row 2 holds 'ten'"),
        (["0", "1"], "continuous", "only 0 and 1"),
        (pd.to_datetime(["2024"]), "continuous", "2024-01-01"),
        ([3.5], "date", "row 1 holds '3.5'"),
        (["01/02/2024"], "date", "day_first"),
        (["2024-01-01T10:00+01:00", "2024-01-01T10:00+02:00"], "date", "time zones"),
        ([1], "ordinal", "'categorical'"),
    ],
)
def test_a_conversion_loses_no_cell(cells, kind, said):
    with pytest.raises(ValueError, match=said):
        with_kind(pd.Series(cells, name="v"), kind)


def test_the_usual_class_is_the_last_column_that_can_be_one():
    rows = range(60)
    table = pd.DataFrame({"kind": list("ab") * 30, "grade": [1, 2, 3] * 20, "note": [f"n{i}" for i in rows]})
    table = table.assign(age=[20 + i for i in rows], mass=[1.5, 2.5] * 30, site="x", day=pd.Timestamp("2024-01-01"))
    assert usual_class(table, Choices(None)) == "grade"
    assert usual_class(table, Choices(None, counts="grade")) == "kind"
    assert usual_class(table, Choices(None, kinds={"mass": "categorical"})) == "mass"
    assert usual_class(table, Choices(None, frozenset({"kind", "grade"}))) == "site"
    assert usual_class(table[["age", "mass"]], Choices(None)) is None
    assert prepare(table, Choices("day"))[0]["day"].equals(table["day"])
    with pytest.raises(ValueError, match="'mass' cannot be predicted"):
        prepare(table.assign(mass=[1.5, float("inf")] * 30), Choices("mass"))


def test_among_many_columns_of_labels_only_a_name_or_the_last_place_makes_a_class():
    survey = pd.DataFrame({name: [1, 2, 3] * 10 for name in "abc"}).assign(age=range(30))
    assert usual_class(survey, Choices(None)) is None
    assert usual_class(survey, Choices(None, frozenset({"age"}))) == "c"
    assert usual_class(survey.rename(columns={"a": "Outcome"}), Choices(None)) == "Outcome"


def test_counts_expand_to_the_records():
    records = load_dataset("reinis")
    assert expand_counts(records.value_counts().reset_index(), "count").value_counts().to_dict() == (
        records.value_counts().to_dict()
    )


@pytest.mark.parametrize(
    ("count", "said"),
    [(-1, "row 1"), (0.5, "0.5"), (float("nan"), "row 1"), ("x", "'x'"), (0, "0 rows"), (1e12, "5,000,000")],
)
def test_bad_counts_are_named(count, said):
    with pytest.raises(ValueError, match=said):
        expand_counts(pd.DataFrame({"v": ["a"], "n": [count]}), "n")
