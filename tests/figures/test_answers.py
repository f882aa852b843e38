"""Figures and notebook displays of answers."""

import numpy as np
import pandas as pd
import pytest
from IPython.core.formatters import DisplayFormatter

import aitools_viz as av
from aitools_viz import notebook_views
from aitools_viz.figures.answers import answer_picture
from aitools_viz.graphs.chart import Boxes, Line

TABLE = av.load_dataset("penguins").rename(columns={"island": "<i>$land$"})
TABLE = TABLE.assign(
    eggs=(TABLE.body_mass_g - 3900).clip(0), day=pd.Timestamp("2024-01-01") + pd.to_timedelta(TABLE.index, "D")
)
EVIDENCE = {"<i>$land$": "Dream", "bill_length_mm": (47, None), "sex": "male"}


@pytest.fixture(scope="module")
def spn():
    return av.learn_spn(TABLE, min_rows=80, random_state=0)


def test_the_waterfall_runs_from_the_prior_to_the_posterior(spn):
    found = spn.explain("species", EVIDENCE)
    for label, shown in (None, "Chinstrap"), ("Adelie", "Adelie"):
        chart, caption = answer_picture(found, label)
        bars, parts = chart.columns(Boxes), found.contributions[shown].sort_values(key=abs, ascending=False)
        np.testing.assert_allclose(bars["right"] - bars["left"], parts)
        assert (bars["left"][0], bars["right"][-1]) == pytest.approx((found.prior[shown], found.posterior[shown]))
        assert f"species = {shown} from {found.prior[shown]:.1%} to {found.posterior[shown]:.1%}" in caption
    assert "<i>$land$ = Dream" in [tick.get_text() for tick in av.plot(found).axes[0].get_yticklabels()]
    with pytest.raises(ValueError, match="no label 'Emu'"):
        av.plot(found, label="Emu")
    with pytest.raises(ValueError, match="leave 'evidence' out"):
        av.plot(found, evidence=EVIDENCE)


def test_bars_have_the_answers_numbers(spn):
    for answer in spn.query(["species", "year"], EVIDENCE), spn.ask_next("species", EVIDENCE):
        chart, caption = answer_picture(answer)
        assert chart.columns(Boxes)["right"].tolist() == answer.tolist() and "bill_length_mm ≥ 47" in caption
    year = spn.query("year", EVIDENCE)
    assert answer_picture(year)[0].columns(Boxes)["right"] == pytest.approx(year.pmf([2007, 2008, 2009]))


@pytest.mark.parametrize("name", ["bill_depth_mm", "day", "eggs"])
def test_a_numbers_picture_holds_its_mass(spn, name):
    chart = answer_picture(spn.query(name, {"sex": "male"}))[0]
    lines = [layer for layer in chart.layers if isinstance(layer, Line) and not layer.dashed]
    if chart.y.percent:
        total = chart.columns(Boxes)["top"].sum() + sum(line.y[1] for line in lines)
    else:
        total = np.trapezoid(lines[0].y, lines[0].x)
    assert total == pytest.approx(1, abs=0.04)


def test_notebooks_show_answers_and_leave_other_series_alone(spn, monkeypatch):
    formatter = DisplayFormatter()
    monkeypatch.setattr("IPython.get_ipython", lambda: type("Shell", (), {"display_formatter": formatter}))
    notebook_views.show_models_in_notebooks()
    shares = spn.query("species", EVIDENCE)
    for answer in shares, spn.ask_next("species", EVIDENCE), spn.most_probable(EVIDENCE), spn.explain("day", EVIDENCE):
        shown = formatter.format(answer)[0]
        assert "&lt;i&gt;$land$" in shown["text/html"] or "<img" in shown["text/html"]
        assert "<i>" not in shown["text/html"] and shown["text/plain"] == repr(answer)
    assert "<img" in formatter.format(spn.query("day"))[0]["text/html"]
    for other in 100 * shares, shares.cumsum(), TABLE.sex:
        assert list(formatter.format(other)[0]) == ["text/plain"]
    pairs = formatter.format(av.learn_compositional(TABLE.iloc[:, :4]).pairs())[0]["text/html"]
    assert "<img" in pairs and "unexplained_bits" in pairs
