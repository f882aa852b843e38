"""Dates typed as 20240131 are days to a model, and those integers to everyone else."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

import aitools_viz as av
from aitools_viz.core.questions.applying import answers

DAYS = pd.date_range("2023-11-01", "2024-03-31")
X = pd.DataFrame({"day": DAYS.strftime("%Y%m%d").astype(int)})
Y = pd.Series(np.where(DAYS < "2024-02-01", "before", "after"), name="when")


@pytest.mark.parametrize("kind", [RandomForestClassifier, ExtraTreesClassifier])
def test_a_converted_forest_agrees_with_its_source_on_every_day(kind):
    y = np.random.default_rng(0).integers(2, size=len(X))
    source = kind(10, max_depth=5, random_state=0).fit(X[::3], y[::3])
    model = av.GenerativeForest.from_forest(source, X[::3], y[::3], alpha=0)
    np.testing.assert_allclose(model.predict_proba(X), source.predict_proba(X), atol=1e-9)


def test_graphs_show_the_integers():
    assert av.to_networkx(av.DecisionTree().fit(X, Y)).nodes[0]["threshold"] == 20240201
    circuit = av.GenerativeForest(n_estimators=1, bootstrap=False).fit(X, Y).to_circuit()
    for own in circuit, circuit.expand():
        nodes = [node for _, node in av.to_networkx(own).nodes(data=True) if node.get("variable") == "day"]
        assert len(nodes) > 2 and all(20240201 in json.loads(node["parameters"]) for node in nodes)


@pytest.mark.filterwarnings("ignore::aitools_viz.DataWarning")
@pytest.mark.parametrize(
    "days",
    [[20240131, 20240201], ["20240131", "20240201"], ["31/01/2024", "01/02/2024"], DAYS[91:93], [20240131, None]],
)
def test_a_second_table_may_write_them_as_dates(days):
    model = av.DecisionTree().fit(X, Y)
    shares = answers(model, pd.DataFrame({"day": days}), "when")["P(when = before)"]
    assert shares.tolist() == [1, pytest.approx(92 / 152) if days[1] is None else 0]


@pytest.mark.parametrize(
    ("learned", "known", "form"), [(X["day"], "2023-12-05", "%Y-%m-%d"), (DAYS, "20231205", "%Y%m%d")]
)
def test_a_file_is_filled_in_its_own_way(learned, known, form):
    model, file = av.learn_spn(pd.DataFrame({"day": learned, "when": Y}), random_state=0), io.BytesIO()
    av.fill_file(io.BytesIO(f"day,when\n{known},before\n,after\n".encode()), file, model=model)
    assert pd.to_datetime(file.getvalue().decode().split()[-1].split(",")[0], format=form) in DAYS[92:]
