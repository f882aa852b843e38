from itertools import product

import numpy as np
import pytest
from scipy.special import softmax

import aitools_viz as av
from aitools_viz.core.circuits import solver
from aitools_viz.core.circuits.halves import mixture_means


@pytest.mark.parametrize("cells", [1, 2, 5])
def test_each_subset_has_the_mean_of_its_own_posterior(cells):
    rng = np.random.default_rng(0)
    weights, gains, outcomes = rng.normal(size=40), rng.normal(0, 9, (40, cells)), rng.normal(size=(40, 3))
    subsets = rng.permutation(list(product([False, True], repeat=cells)))
    expected = [softmax(weights + gains[:, own].sum(axis=1)) @ outcomes for own in subsets]
    assert mixture_means(weights, gains, outcomes, subsets) == pytest.approx(np.array(expected))


def test_cells_that_no_component_fits_together_are_weighed_the_slow_way(monkeypatch):
    gains = np.array([[0.0, -900], [-901, 0]])
    assert np.isnan(mixture_means(np.zeros(2), gains, np.eye(2), np.ones((1, 2), bool))).all()
    iris = av.load_dataset("iris")
    forest = av.GenerativeForest(n_estimators=3, numbers="normal", random_state=0).fit(
        iris.iloc[:, :4], iris["species"]
    )
    evidence = dict(zip(iris.columns, [40.0, -30.0, 1.0, 25.0], strict=False))
    quick = forest.explain("species", evidence).contributions
    monkeypatch.setattr(solver, "pays_off", lambda *_: False)
    assert quick.to_numpy() == pytest.approx(forest.explain("species", evidence).contributions.to_numpy(), abs=1e-9)
