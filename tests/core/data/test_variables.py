import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aitools_viz.core.data.inference import infer_variable
from aitools_viz.core.data.variables import ContinuousVariable
from tests.core.data.columns import AWKWARD, CONTINUOUS


@pytest.mark.parametrize("name", AWKWARD)
def test_a_column_has_its_kind_and_survives_encoding(name):
    column = AWKWARD[name]
    variable = infer_variable(name, column)
    assert isinstance(variable, ContinuousVariable) == (name in CONTINUOUS)
    back = variable.decode(variable.encode(column))
    assert back.isna().tolist() == [False, True, False]
    assert back.dropna().tolist() == column.dropna().tolist()


@pytest.mark.parametrize("name", CONTINUOUS)
def test_a_value_can_be_typed_as_it_is_shown(name):
    variable = infer_variable(name, CONTINUOUS[name])
    value = variable.encode(CONTINUOUS[name])[2]
    assert variable.number(variable.text(value)) == value


@pytest.mark.parametrize("dtype", [object, "date32[pyarrow]"])
def test_calendar_days_are_days_since_1970(dtype):
    column = pd.Series([datetime.date(1970, 1, 3), None], dtype=dtype)
    variable = infer_variable("day", column)
    assert variable.is_date and variable.whole
    np.testing.assert_array_equal(variable.encode(column), [2, np.nan])


@pytest.mark.parametrize("dtype", [object, float, "Int64", "string", "boolean", "category", "datetime64[s]"])
@pytest.mark.parametrize("length", [0, 2])
def test_an_empty_column_is_all_holes_for_any_variable(dtype, length):
    empty = pd.Series([None] * length, dtype=dtype)
    for column in [empty, *AWKWARD.values()]:
        np.testing.assert_array_equal(infer_variable("v", column).encode(empty), [np.nan] * length)


def test_a_time_without_a_zone_is_in_the_zone_of_its_variable():
    variable = infer_variable("at", CONTINUOUS["dates in a zone"])
    assert variable.number("2020-03-01 10:00") == variable.number("2020-03-01 09:00Z")
    twice_that_night = variable.number("2020-10-25 00:30Z")
    assert variable.text(twice_that_night) == "2020-10-25 02:30:00+02:00"


@pytest.mark.parametrize(
    ("trained_on", "cells", "said"),
    [
        ("dates", ["01/02/2020"], "01/02/2020"),
        ("dates", [2020], "2020"),
        ("decimals", ["ten"], "ten"),
        ("decimals", [1, np.inf], "row 1"),
        ("decimals", [pd.Timedelta("1D")], "timedelta"),
        ("text", [["a"]], "list"),
    ],
)
def test_a_wrong_cell_is_named(trained_on, cells, said):
    with pytest.raises(ValueError, match=f"'v'.*{said}"):
        infer_variable("v", AWKWARD[trained_on]).encode(pd.Series(cells))


@given(st.lists(st.one_of(st.text(max_size=2), st.integers(2, 9)), min_size=1))
def test_labels_do_not_depend_on_the_order_of_rows(cells):
    forwards, backwards = (infer_variable("v", pd.Series(c, dtype=object), True) for c in (cells, cells[::-1]))
    assert forwards.labels == backwards.labels
    assert set(forwards.labels) == set(cells)
