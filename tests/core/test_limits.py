"""Past a limit, a quick refusal in words. Within it, work that can be stopped."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import aitools_viz as av
from aitools_viz.core import threads
from aitools_viz.core.generative.forest import generative_of
from aitools_viz.core.memory import TooLargeError, budget
from aitools_viz.core.reporting import listening
from aitools_viz.core.trees.estimators import Predictor, forest_bytes, prepare
from aitools_viz.core.trees.growth import Growth

pytestmark = pytest.mark.filterwarnings("ignore:.*Is it the right class column")

IRIS = av.load_dataset("iris")
X, Y = IRIS.drop(columns="species"), IRIS["species"]
NOISE = pd.DataFrame(np.random.default_rng(0).normal(size=(40_000, 3)), columns=list("abc"))
LABELS = pd.Series([f"k{row % 20_000}" for row in range(40_000)], name="kind")


@pytest.mark.parametrize(
    "make",
    [
        lambda: av.GenerativeForest(n_estimators=2).fit(X, Y),
        lambda: av.learn_spn(IRIS),
        lambda: av.CompositionalModel(IRIS[["species"]], [["species"]]),
        av.distributions.normal,
        lambda: av.distributions.bernoulli(0.5),
        lambda: av.distributions.multinomial(3, [0.5, 0.5]),
    ],
)
def test_too_many_draws_are_refused(make):
    model = make()
    with budget(2e9), pytest.raises(TooLargeError, match=r"10,000,000,000 rows .* GB .* Draw fewer"):
        model.sample(10**10)


def test_a_sample_that_is_drawn_in_parts_is_whole(monkeypatch):
    monkeypatch.setattr("aitools_viz.core.questions.density._CELLS_A_DRAW", 35)
    rows = av.learn_spn(IRIS, random_state=0).sample(30, {"species": "setosa"}, random_state=0)
    assert (rows["species"] == "setosa").all() and len(rows.drop_duplicates()) > 25


@pytest.mark.parametrize("kind", [av.DecisionTree, av.RandomForest, av.GenerativeForest])
def test_a_class_of_very_many_labels_is_refused_before_a_tree_is_grown(kind, monkeypatch):
    monkeypatch.delattr(Growth, "chunks")
    with budget(2e9), pytest.raises(TooLargeError, match="20,000 labels of 'kind'"):
        kind().fit(NOISE, LABELS)


def test_other_ways_to_very_many_labels_are_refused():
    shallow = av.DecisionTree(max_depth=2).fit(NOISE.round(), LABELS)
    few = av.RandomForest(3, random_state=0).fit(X, Y)
    with budget(2e9):
        with pytest.raises(TooLargeError, match="20,000 labels for 40,000 rows"):
            shallow.predict_proba(NOISE)
        with pytest.raises(TooLargeError, match="20,000 classes"):
            av.grow_tree(NOISE, LABELS)
    with budget(100), pytest.raises(TooLargeError, match=r"Fitting \d+ leaves"):
        generative_of(few)


def test_a_circuit_with_many_labels_in_many_leaves_is_refused():
    table = pd.DataFrame({"a": NOISE["a"][:600], "kind": NOISE["a"][:600].round(2)})
    with budget(100_000), pytest.raises(TooLargeError, match="labels of 'kind'"):
        av.learn_spn(table, categorical=["kind"], random_state=0)


def test_a_forest_that_fits_may_have_no_room_for_its_circuit():
    forest = av.GenerativeForest(n_estimators=20, random_state=0).fit(X, Y)
    with budget(10_000):
        assert forest.score(X, Y) > 0.9
        with pytest.raises(TooLargeError, match="The circuit of"):
            forest.query("species")


@pytest.mark.parametrize("kind", [av.RandomForest, av.GenerativeForest])
def test_too_many_trees_are_refused_on_any_machine(kind):
    with pytest.raises(TooLargeError, match="n_estimators is 10,000,000, and the limit is 100,000"):
        kind(n_estimators=10**7).fit(X, Y)


def test_too_many_clusters_are_refused_and_too_many_jobs_are_fewer():
    for clustering in "kmeans", "gmm":
        with pytest.raises(TooLargeError, match="n_clusters can be at most"):
            av.learn_spn(NOISE.assign(b=NOISE["a"])[["a", "b"]], clustering=clustering, n_clusters=20_000)
    assert av.RandomForest(3, n_jobs=10**7, random_state=0).fit(X, Y).score(X, Y) > 0.9


@pytest.mark.parametrize("kind", [av.RandomForest, av.GenerativeForest])
def test_the_estimate_is_near_what_a_forest_takes(kind):
    rows, classes = NOISE[["a", "b"]][:3000], NOISE["c"][:3000] > 0
    kind(n_estimators=2).fit(rows, classes).predict(rows[:5])
    forest = kind(n_estimators=30, n_jobs=1, random_state=0)
    tracemalloc.start()
    forest.fit(rows, classes).predict(rows[:5])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    with budget(1.5 * peak):
        assert 0.7 * peak < forest_bytes(prepare(forest, rows, classes)) < 1.5 * peak
    with budget(0.5 * peak), pytest.raises(TooLargeError, match="Growing 30 trees"):
        forest.fit(rows, classes)


def test_small_trees_are_not_refused_for_what_they_might_have_been():
    with budget(1e7):
        assert av.RandomForest(10, random_state=0).fit(NOISE, NOISE["a"] > 0).score(NOISE, NOISE["a"] > 0) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces this limit.")
def test_a_cap_on_the_process_counts():
    code = (
        "import resource; from aitools_viz.core.memory import fits; "
        "resource.setrlimit(resource.RLIMIT_AS, (5 * 10**8, -1)); print(fits(10**8), fits(5 * 10**8))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["True", "False"]


@pytest.mark.parametrize(("seconds_a_row", "largest"), [(1e-6, 512), (0.009, 80)])
def test_blocks_are_as_large_as_the_time_allows(seconds_a_row, largest, monkeypatch):
    done = []
    monkeypatch.setattr(threads, "perf_counter", lambda: seconds_a_row * sum(map(len, done)))
    threads.in_blocks(lambda block: done.append(range(5001)[block]), 5001, 512, "Counting", 1)
    assert [row for block in done for row in block] == list(range(5001))
    assert (len(done[0]), max(map(len, done))) == (16, largest)


def test_threads_do_every_row_once_and_hand_an_error_over():
    visits = np.zeros(5001)

    def job(block):
        visits[block] += 1

    threads.in_blocks(job, len(visits), 64, "Counting", 2)
    assert (visits == 1).all()
    with pytest.raises(ZeroDivisionError):
        threads.in_blocks(lambda block: 1 / (block.start < 4000), len(visits), 64, "Counting", 2)


def test_the_emptiest_rows_go_first():
    rows, done = np.array([[1, 1], [np.nan, 1], [1, 1], [np.nan, np.nan]]), []
    threads.by_holes(done.extend, rows, 1, "Counting", 1)
    assert done == [3, 1, 0, 2]


class Impatient:
    """Cancels as soon as the task has made any progress."""

    def __init__(self, task):
        self.task, self.share = task, 1.0

    def progress(self, task, done, total):
        if task == self.task and done:
            self.share = done / total
            raise KeyboardInterrupt

    def notice(self, message):
        pass


@pytest.mark.parametrize(
    ("task", "call"),
    [
        ("Weighing the rows", lambda model, rows: model.impute(rows)),
        ("Weighing the rows", lambda model, rows: model.to_circuit().impute(rows)),
        ("Filling holes", lambda model, rows: model.impute(rows, "draw")),
        ("Predicting rows", lambda model, rows: model.predict(rows)),
        ("Predicting rows", Predictor._predictions),
        ("Scoring rows", lambda model, rows: model.log_likelihood(rows)),
    ],
)
def test_a_call_on_rows_with_holes_can_be_stopped_early(task, call, monkeypatch):
    monkeypatch.setattr("aitools_viz.core.trees.prediction._NODES_A_BLOCK", 1000)
    model = av.GenerativeForest(n_estimators=3, n_jobs=1, random_state=0).fit(X, Y)
    with pytest.raises(KeyboardInterrupt), listening(listener := Impatient(task)):
        call(model, X.mask(X > 3))
    assert listener.share <= 0.2
