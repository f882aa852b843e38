"""The drawn density, against SciPy, the models' own likelihoods, and counts of draws."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import aitools_viz as av
from aitools_viz.core.data.evidence import Evidence
from aitools_viz.core.generative.model import joint_of
from aitools_viz.core.questions.density import schema_of
from aitools_viz.graphs.chart import Line
from aitools_viz.graphs.density import DensityView
from aitools_viz.graphs.density_parts import leaves_of

PENGUINS = av.load_dataset("penguins").dropna()
BILL, FLIPPER = "bill_length_mm", "flipper_length_mm"


def two_bumps():
    def bump(x, y, kind):
        return av.Product([av.Normal("x", x, 1), av.Normal("y", y, 2), av.Categorical("kind", {kind: 1.0})])

    return av.Circuit(av.Sum([bump(0, 0, "a"), bump(3, 0, "b")], [1, 3]))


def forest(trees=4, **options):
    model = av.GenerativeForest(n_estimators=trees, min_samples_leaf=8, random_state=0, **options)
    return model.fit(PENGUINS.drop(columns="species"), PENGUINS["species"])


def view_of(model, table, x, y, target=None, evidence=None):
    schema = schema_of(model)
    positions = [None if name is None else schema.position(name) for name in (x, y, target)]
    return DensityView(model.to_circuit(), *positions, Evidence.encode(schema, evidence), schema.encode(table))


def drawn_masses(view, trees=None):
    """Classes by pixels across by pixels up: the height of what is drawn, times its area."""
    chart = view.chart(view.shading(trees), [])
    heights = chart.shading.heights
    return heights * np.ptp(chart.x.limits) / heights.shape[1] * np.ptp(chart.y.limits) / heights.shape[2]


@pytest.mark.parametrize("least", [-np.inf, 1.0])
def test_the_drawn_density_integrates_to_the_probability_of_its_window(least):
    corners = pd.DataFrame({"x": [-1.0, 3.0], "y": [-1.0, 2.0]})
    view = view_of(two_bumps(), corners, "x", "y", "kind", {"x": (least, None)} if least > 0 else None)
    (left, right), up = (side.limits for side in view.sides)
    bumps, weights = stats.norm([0, 3]), np.array([0.25, 0.75])
    inside = weights * (bumps.cdf(right) - bumps.cdf(max(left, least))) * np.ptp(stats.norm(0, 2).cdf(up))
    expected = inside / (weights @ bumps.sf(least))
    assert 0.2 < expected.sum() < 0.5
    np.testing.assert_allclose(drawn_masses(view).sum(axis=(1, 2)), expected, rtol=1e-9)
    assert view.share_shown(view.shading()) == pytest.approx(expected.sum())


def test_the_figure_has_the_classes_on_their_sides_of_the_boundary():
    corners = pd.DataFrame({"x": [-2.0, 5.0], "y": [-1.0, 9.0]})
    axes = Figure().add_subplot()
    av.plot_density(two_bumps(), "x", "y", corners, target="kind", ax=axes)
    boundary = axes.lines[0].get_xdata()
    np.testing.assert_allclose(boundary[~np.isnan(boundary)], 1.5 - np.log(3) / 3, atol=0.01)
    pixels = axes.images[0].get_array()
    assert pixels[-20, 30, :3].tolist() == [0x00, 0x72, 0xB2] and pixels[-20, -30, :3].tolist() == [0xE6, 0x9F, 0x00]
    assert pixels[0, 170, 3] < 5 and pixels[-20, 170, 3] > 190


@pytest.mark.parametrize(
    "make",
    [
        forest,
        lambda: forest(2, leaves="learnspn", numbers="ranks"),
        lambda: forest(2).to_circuit().expand(),
        lambda: av.learn_spn(PENGUINS, random_state=0),
        lambda: av.CompositionalModel(PENGUINS, [["species", "island"], ["species", BILL], [BILL, "sex"], ["year"]]),
    ],
    ids=["forest", "LearnSPN in the leaves", "expanded", "LearnSPN", "compositional"],
)
def test_labels_ratings_and_the_class_have_the_probabilities_of_the_likelihood(make):
    model = make()
    cases = [("island", "sex", {}), ("year", "island", {"sex": "male"}), ("sex", "species", {"island": "Dream"})]
    for x, y, evidence in [*cases, ("sex", "island", {"sex": "male", "species": "Adelie"})]:
        view = view_of(model, PENGUINS[list(model.variables)], x, y, "species", evidence)
        values = {name: sorted(PENGUINS[name].dropna().unique()) for name in ("species", x, y)}
        cells = pd.MultiIndex.from_product(values.values(), names=list(values)).to_frame(index=False)
        expected = np.exp(model.log_likelihood(cells.assign(**evidence)))
        for name in evidence.keys() & values.keys():
            expected *= (cells[name] == evidence[name]).to_numpy()
        starts = [np.append(0, side.spans.cumsum()[:-1]) for side in view.sides]
        masses = np.add.reduceat(np.add.reduceat(drawn_masses(view), starts[0], 1), starts[1], 2)
        masses = np.einsum("kxk->kx", masses) if y == "species" else masses
        # A rating's cell also has the little that lies between the ratings.
        np.testing.assert_allclose(masses.ravel(), expected / expected.sum(), atol=2e-3 if x == "year" else 1e-9)


def test_a_forests_first_trees_match_counts_of_its_draws_under_evidence(monkeypatch):
    monkeypatch.setattr("aitools_viz.core.circuits.planes._BLOCK", 8)
    evidence = {"island": ["Dream", "Biscoe"], "body_mass_g": (3500, 5000), FLIPPER: (None, 215)}
    whole, first = (forest(trees, numbers="normal") for trees in (12, 10))
    view = view_of(whole, PENGUINS[PENGUINS[BILL] < 46], BILL, FLIPPER, "species", evidence)
    drawn_masses(view, 12)
    masses = drawn_masses(view, 10)
    np.testing.assert_allclose(
        masses,
        drawn_masses(view_of(first, PENGUINS[PENGUINS[BILL] < 46], BILL, FLIPPER, "species", evidence)),
        atol=1e-12,
    )
    rows = first.sample(40_000, evidence, random_state=0)
    counts = [np.histogram(rows[BILL][rows["species"] == name], 6, view.sides[0].limits)[0] for name in first.classes_]
    assert 0.5 < masses.sum() < 0.9
    np.testing.assert_allclose(
        masses.sum(axis=2).reshape(3, 6, -1).sum(axis=2), np.divide(counts, len(rows)), atol=0.007
    )


def test_a_spike_gets_a_band_with_its_probability_on_an_axis_of_dates():
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=400), unit="D")
    table = pd.DataFrame({"claim": np.where(rng.random(400) < 0.6, 0, rng.uniform(10, 90, 400)), "day": days})
    model = av.learn_spn(table, random_state=0)
    view = view_of(model, table, "claim", "day")
    across = drawn_masses(view).sum(axis=(0, 2))
    assert across[np.abs(view.sides[0].centres) < 1].sum() == pytest.approx((table["claim"] == 0).mean(), abs=0.03)
    assert np.count_nonzero(across > 0.1) == 3
    assert "2024-" in av.plot_density(model, "claim", "day").axes[0].get_yticklabels()[0].get_text()


def test_a_leafs_box_holds_the_rows_that_reach_it():
    moons = av.load_dataset("moons")
    (x, y, target), options = moons.columns, {"n_estimators": 3, "bootstrap": False, "random_state": 0}
    model = av.GenerativeForest(**options).fit(moons[[x, y]], moons[target])
    view, tree = view_of(model, moons, x, y, target), joint_of(model).trees[1]
    parts = leaves_of(view, joint_of(model), 1)
    np.testing.assert_allclose(view.plane.weights(parts.edges), tree.counts[parts.nodes].sum(axis=1) / len(moons))
    for leaf, [(across, up)] in zip(parts.nodes, parts.outlines(parts.nodes), strict=True):
        inside = np.flatnonzero(moons[x].between(*across, "left") & moons[y].between(*up, "left"))
        assert inside.tolist() == sorted(tree.rows[tree.first[leaf] : tree.last[leaf]])
    assert any(isinstance(layer, Line) for layer in view.chart(view.shading(), []).layers)


def test_a_forest_of_arrays_takes_its_features_as_the_table():
    X = PENGUINS[[BILL, FLIPPER]].to_numpy()
    model = av.GenerativeForest(n_estimators=2).fit(X, PENGUINS["species"].to_numpy())
    np.testing.assert_array_equal(av.plot_density(model, "x0", "x1", X).axes[0].collections[-1].get_offsets(), X)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"y": "x"}, "two different columns"),
        ({"y": "z"}, "'z'"),
        ({"target": "x"}, "holds numbers"),
        ({"table": pd.DataFrame({"x": [1.0]})}, "no column 'y'"),
        ({"evidence": {"kind": "c"}}, "no label 'c'"),
        ({"model": av.RandomForest()}, "has no density"),
        ({"model": av.Circuit(av.Sum([av.Normal("x", 0, 1), av.Normal("y", 0, 1)], [1, 1]))}, "not smooth"),
    ],
)
def test_what_cannot_be_drawn_is_refused_in_words(arguments, words):
    with pytest.raises(ValueError, match=words):
        av.plot_density(**{"model": two_bumps(), "x": "x", "y": "y"} | arguments)
