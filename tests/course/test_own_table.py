"""Notebook 8 on tables other than its example."""

import re

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell

from aitools_viz.course import course_files
from tests.course.running import printed_by


@pytest.fixture
def cells(tmp_path):
    """By id. Beside them lies a Parquet file with every awkward type, tiny values and an empty column."""
    rng = np.random.default_rng(0)
    x = rng.random(60)
    table = pd.DataFrame(
        {
            "visits": pd.array((50 * x).astype(int), dtype="Int64"),
            "dose": (1 + x).round(2) / 1e9,
            "is_late": pd.array(x > 0.5, dtype="boolean"),
            "ward": pd.Categorical(np.where(x > 0.3, "<b>", "$a$"), ["<b>", "$a$", "unused"]),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta((300 * x).astype(int), "D"),
        }
    )
    table = table.mask(rng.random(table.shape) < 0.1).assign(empty=np.nan, user_id=range(100, 160), remarks="none")
    table.to_parquet(tmp_path / "own.parquet")
    return {cell.id: cell for cell in nbformat.read(course_files()[7], as_version=4).cells}


def choose(cells, target, ignore):
    cells["choose"].source = f"file, target, ignore, options = 'own.parquet', {target!r}, {ignore!r}, {{}}"


def shown(cell):
    return cell.outputs[-1].data["text/html"]


def test_it_runs_on_an_awkward_table_with_a_number_to_predict_or_nothing(client, cells, tmp_path):
    choose(cells, "visits", "remarks")
    solution = re.search(r"```python\n(.*?)```", cells["synthetic-solution"].source, re.DOTALL)[1]
    cells["solved"] = new_code_cell(f"{solution}\n{cells['synthetic-check'].source}", id="solved")
    cells["removed"] = new_code_cell("assert len(removed) == 5 and removed.min() > 0.3, removed")
    cells["no target"] = new_code_cell(f"target = None\n{cells['read-code'].source}\n{cells['predict-code'].source}")
    printed = printed_by(client, cells.values(), tmp_path)

    assert re.search(r"GenerativeForestRegressor scores 0\.[89]", printed["predict-code"])
    assert "scores" not in printed[cells["no target"].id]
    assert printed["solved"] == "✓ Right.\n"
    assert shown(cells["fill-code"]).count("e-09<") == 8 and "<b>" not in shown(cells["fill-code"])
    assert shown(cells["draw-code"]).count("e-09<") == 5
    before, after = (pd.read_parquet(tmp_path / name) for name in ["own.parquet", "results/filled-own.parquet"])
    assert after.dtypes.equals(before.dtypes) and after.columns[after.isna().any()].tolist() == ["empty"]


def test_a_wrong_choice_gets_one_message_and_no_traceback(client, cells, tmp_path):
    messages = {
        "'vists', []": "Change target: there is no column 'vists'. The columns are ['visits', 'dose'",
        "None, ['remark']": "Change ignore: there is no column 'remark'",
        "'ward', ['ward']": "'ward' is the target, so take it out of ignore",
        "'empty', []": "nothing to predict",
    }
    choose(cells, None, [])
    tries = [
        new_code_cell(
            f"target, ignore = {choice}\n{cells['read-code'].source}", metadata={"tags": ["raises-exception"]}
        )
        for choice in messages
    ]
    printed_by(client, [cells["setup"], cells["helpers"], cells["choose"], *tries], tmp_path)
    for cell, message in zip(tries, messages.values(), strict=True):
        (line,) = cell.outputs[-1].traceback
        assert message in line
