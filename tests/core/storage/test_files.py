import gzip
import io
import os
import stat
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier

import aitools_viz as av
from aitools_viz.core.compositional.search import state_of
from aitools_viz.core.data.writing.downloads import to_xlsx
from aitools_viz.core.questions.density import schema_of
from aitools_viz.core.reporting import listening
from aitools_viz.core.storage.files import is_model_file
from aitools_viz.core.trees.estimators import fit_of
from aitools_viz.core.trees.parameters import SPLIT_FAMILIES
from tests.core.storage.examples import NAMES, answers, example, loaded, saved

pytestmark = pytest.mark.filterwarnings("ignore::aitools_viz.DataWarning")


@pytest.mark.parametrize("name", NAMES)
def test_answers_are_identical_to_the_last_bit(name):
    model = example(name)
    back = loaded(saved(model))
    assert type(back) is type(model)
    assert answers(back) == answers(model)
    assert saved(back) == saved(model)
    if hasattr(model, "sample"):
        assert schema_of(back) == schema_of(model)
        rows = model.sample(20, random_state=1)
        pd.testing.assert_frame_equal(back.sample(20, random_state=1), rows, check_exact=True)
        holed = rows.mask(np.eye(*rows.shape, dtype=bool))
        pd.testing.assert_frame_equal(back.impute(holed), model.impute(holed), check_exact=True)
    if isinstance(model, av.Search):
        ours, theirs = vars(back._state), vars(model._state)
        assert {**ours, "source": None} == {**theirs, "source": None}


@pytest.mark.parametrize("name", NAMES[:4])
def test_every_parameter_and_fitted_attribute_survives(name):
    model = example(name)
    back = loaded(saved(model))
    assert back.get_params() == model.get_params()
    assert vars(back).keys() == vars(model).keys()
    assert fit_of(back).training is None
    for attribute in "seed_", "classes_", "feature_names_in_", "oob_score_", "oob_decision_function_":
        np.testing.assert_array_equal(getattr(back, attribute, 0), getattr(model, attribute, 0))


def test_no_parameter_is_left_at_its_default():
    X, y = np.random.RandomState(0).rand(40, 2).round(1), np.arange(40) % 2
    changed = {
        **{"leaves": "learnspn", "shrinkage": 1, "bounds": {"x1": (None, 2.0)}, "alpha": 0.5, "n_estimators": 2},
        **{"max_features": 1.0, "n_jobs": None, "criterion": "entropy", "split_family": "threshold", "max_depth": 4},
        **{"min_samples_leaf": 0.1, "min_samples_split": 3, "min_impurity_decrease": 1e-9, "bootstrap": False},
        **{"min_misclassification": 0.01, "max_samples": 30, "stratify": True, "oob_score": True},
        **{"categorical": (0,), "random_state": 2**70, "numbers": "ranks"},
        **{"class_weight": {0: 2.5}, "min_weight_fraction_leaf": 0.01, "ccp_alpha": 1e-3, "holes": "random"},
    }
    assert changed.keys() == av.GenerativeForest().get_params().keys()
    back = loaded(saved(av.GenerativeForest(**changed).fit(X, y))).get_params()
    assert {name: repr(value) for name, value in back.items()} == {name: repr(v) for name, v in changed.items()}


@pytest.mark.parametrize("generator", [np.random.default_rng(3), np.random.RandomState(3)])
def test_a_generator_becomes_the_seed_that_grows_the_same_forest(generator):
    iris = av.load_dataset("iris")
    X, y = iris.iloc[:, :-1], iris.iloc[:, -1]
    model = av.RandomForest(3, random_state=generator, categorical=X.columns[:1]).fit(X, y)
    back = loaded(saved(model))
    assert (back.random_state, back.categorical) == (model.seed_, [X.columns[0]])
    np.testing.assert_array_equal(back.fit(X, y).predict_proba(X), model.predict_proba(X))


def test_a_loaded_forest_converts_as_the_original_does():
    penguins, forest = av.load_dataset("penguins"), example("forest")
    X, y = penguins.drop(columns="species"), penguins["species"]
    ours, theirs = (av.GenerativeForest.from_forest(model, X, y) for model in (loaded(saved(forest)), forest))
    assert answers(ours) == answers(theirs)


def test_a_forest_from_scikit_learn_survives():
    iris = av.load_dataset("iris")
    X, y = iris.iloc[:, :-1], iris.iloc[:, -1]
    theirs = RandomForestClassifier(3, class_weight="balanced", random_state=np.random.RandomState(0)).fit(X, y)
    model = av.GenerativeForest.from_forest(theirs, X, y)
    np.testing.assert_array_equal(loaded(saved(model)).log_likelihood(iris), model.log_likelihood(iris))


def test_a_tree_does_not_hold_its_rows():
    X = np.random.RandomState(0).rand(5000, 3)
    content = saved(av.DecisionTree(max_depth=1).fit(X, X[:, 0] > 0.5))
    assert len(content) < 2500


def test_an_unfinished_search_goes_on_as_the_original_does():
    search = av.greedy_search(av.load_dataset("reinis"), k=2, run=False)
    search.step()
    assert state_of(loaded(saved(search, rows=True)).run()).steps == state_of(search.run()).steps


def test_a_df_beyond_64_bits_survives():
    table = pd.DataFrame({f"v{j}": [f"{(i + j) % 30}" for i in range(30)] for j in range(16)})
    search = av.greedy_search(table, start="full", run=False)
    search.step()
    back = loaded(saved(search, rows=True))
    assert state_of(back).steps == state_of(search).steps
    assert state_of(back).steps[0].beam[0].scores.df == 30**16 - 1


DAYS = pd.to_datetime(["2024-03-30 12:00:00.000000001", "2024-03-31 12:00:00.000000000"])
LABELS = {
    "int": [1, 2],
    "huge": [2**53 + 1, -(10**30)],
    "float": [1.0, float("inf")],
    "bool": [False, True],
    "text": ["1", "<b>年龄</b>\n\x00=1+1"],
    "mixed": np.array([1, "1"], object),
    "tuple": [(1, "a"), (2.5, (None, True))],
    "frozenset": [frozenset({1, "a"}), frozenset()],
    "bytes": [b"\xff", b""],
    "decimal": [Decimal("1.10"), Decimal("2")],
    "uuid": [UUID(int=1), UUID(int=2)],
    "date": [date(1, 1, 1), date(2024, 2, 29)],
    "time": [time(1, 2, 3, 4), time(23)],
    "timestamp": DAYS,
    "zoned": DAYS.tz_localize("Europe/Amsterdam"),
    "duration": pd.to_timedelta([1, 2], "D"),
    "period": pd.period_range("2024-01", periods=2, freq="M"),
    "interval": pd.cut([1, 5], [0, 2.5, 9]),
    "category": pd.Categorical(["low", "high"], ["low", "high"]),
    "nullable": pd.array([3, 4], "Int64"),
    "narrow": np.array([3, 4], np.uint8),
}


@pytest.mark.parametrize("kind", LABELS)
def test_labels_keep_their_types(kind):
    table = pd.DataFrame({"v": pd.Series(LABELS[kind])})
    model = av.CompositionalModel(table, [["v"]], categorical=["v"])
    back = loaded(saved(model))
    # The order in which a set prints depends on the hash seed.
    assert (
        schema_of(back) == schema_of(model) if kind == "frozenset" else repr(schema_of(back)) == repr(schema_of(model))
    )
    assert back.log_likelihood(table) == pytest.approx(np.log([0.5, 0.5]))


@pytest.mark.parametrize(
    "name",
    [
        *(0, 1.5, True, None, "", "\ud800", ("a", 1), date(2024, 1, 1), DAYS[0], timedelta(1, 2, 3)),
        *(datetime(2024, 7, 1), datetime(2024, 7, 1, tzinfo=UTC), datetime(2024, 7, 1, tzinfo=ZoneInfo("Asia/Tokyo"))),
    ],
    ids=ascii,
)
def test_names_keep_their_types(name):
    (back,) = loaded(saved(av.Circuit(av.Normal(name, 0, 1)))).variables
    assert repr(back) == repr(name)


def test_dates_holes_and_empty_columns_survive():
    when = pd.date_range("2024-01-01", periods=30, tz="Europe/Amsterdam")
    X = pd.DataFrame({"when": when, "span": when - when[0], 7: np.nan, "none": pd.Series([None] * 30, dtype="str")})
    y = pd.Series(np.arange(30) > 10, name=("is", "late"))
    for model in av.GenerativeForest(n_estimators=2).fit(X, y), av.learn_spn(X), av.learn_compositional(X):
        back = loaded(saved(model))
        assert schema_of(back) == schema_of(model)
        pd.testing.assert_frame_equal(back.sample(5, random_state=0), model.sample(5, random_state=0))


def test_what_cannot_be_saved_is_named_and_writes_nothing(tmp_path):
    colour = Enum("Colour", "RED")
    refused = {
        "Column 'c'.*holds no Colour": av.Distribution({"c": [colour.RED]}, [1]),
        "not fitted": av.RandomForest(),
        r"grower\.model": av.grow_tree([[1], [2]], ["a", "b"]),
        "This str cannot be saved": "model.avz",
        "criterion must be": loaded(saved(example("tree"))).set_params(criterion="best"),
    }
    for message, model in refused.items():
        with pytest.raises(ValueError, match=message):
            av.save(model, tmp_path / "model.avz")
    assert not list(tmp_path.iterdir())


def test_content_decides_and_not_the_name(tmp_path):
    (tmp_path / "table.csv").write_bytes(saved(example("tree")))
    assert answers(av.load(tmp_path / "table.csv")) == answers(example("tree"))
    content = saved(example("tree"))
    models = content, content[:100], b"random_forest: 1.0\n", b"\xef\xbb\xbf\r\nprobabilistic_circuit: 1.0"
    tables = b"", b"a,b\n1,2\n", b"random_forest,boosting\n1,2", b"dataset: 1.0\n", to_xlsx(pd.DataFrame({"a": [1]}))
    assert all(map(is_model_file, models))
    assert not any(map(is_model_file, tables))
    with pytest.raises(ValueError, match="use read_table"):
        loaded(tables[-1])


def test_an_interrupted_save_leaves_the_old_file(tmp_path):
    class Cancelling:
        def progress(self, task, done, total):
            if done == 2:
                raise KeyboardInterrupt

    path = tmp_path / "model.avz"
    path.write_bytes(old := saved(example("forest")))
    with listening(Cancelling()), pytest.raises(KeyboardInterrupt):
        av.save(example("tree"), path)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], old)


def test_only_a_writable_model_is_replaced_and_no_other_ending_is_taken(tmp_path):
    before = {
        "mine": b"a,b\n1,2\n",
        "book.avz": to_xlsx(pd.DataFrame({"a": [1]})),
        "kept.avz": saved(example("forest")),
    }
    for name, content in before.items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "kept.avz").chmod(0o444)
    refused = {"mine": "something else", "book.avz": "something else", "kept.avz": "read-only"}
    for name, said in (refused | dict.fromkeys(["new.CSV", "out.bif", "tree.html", "m.pkl"], r"in \.avz")).items():
        with pytest.raises(ValueError, match=said):
            av.save(example("tree"), tmp_path / name)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before
    for kind in ("forest", "tree"):
        av.save(example(kind), tmp_path / "model.v2")
    assert (tmp_path / "model.v2").read_bytes() == saved(example("tree"))


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_saving_over_a_file_keeps_its_links_and_its_mode(tmp_path):
    path, link = tmp_path / "model.avz", tmp_path / "latest"
    path.touch(0o600)
    link.symlink_to(path)
    av.save(example("tree"), link)
    assert link.is_symlink()
    assert (stat.S_IMODE(path.stat().st_mode), path.read_bytes()) == (0o600, saved(example("tree")))


def test_bad_places_are_named(tmp_path):
    for place, message in (tmp_path / "no" / "m", "No such file"), (tmp_path, "folder"), (io.StringIO(), "'wb'"):
        with pytest.raises(ValueError, match=message):
            av.save(example("tree"), place)
    for place, message in (tmp_path / "m", "No such file"), (io.StringIO(), "'rb'"), (io.BytesIO(), "empty"):
        with pytest.raises(ValueError, match=message):
            av.load(place)


def test_a_stream_that_cannot_seek_serves_too(tmp_path):
    with gzip.open(tmp_path / "model.avz.gz", "wb") as file:
        av.save(example("forest"), file)
    with gzip.open(tmp_path / "model.avz.gz") as file:
        assert answers(av.load(file)) == answers(example("forest"))


@given(st.integers(0, 2**32), st.sampled_from([2, 5, 70]), st.sampled_from(SPLIT_FAMILIES), st.sampled_from([0, 0.3]))
def test_no_sound_model_is_refused(seed, rows, family, holes):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"n": rng.normal(size=rows), "few": rng.integers(4, size=rows), "same": 3.0})
    X = X.assign(label=rng.choice(list("abcdefg"), rows)).mask(rng.random((rows, 4)) < holes).assign(flag=True)
    y, leaves = rng.integers(1 + seed % 3, size=rows), ("factorized", "learnspn")[seed % 2]
    forest = av.GenerativeForest(leaves, n_estimators=2, split_family=family, max_depth=seed % 5, random_state=seed)
    grower, search = av.grow_tree(X, y, random_state=seed), av.stepwise_search(X, "aic")
    for _ in range(4):
        grower.step()
    grower.prune(len(fit_of(grower.model).tree) // 2)
    models = forest.fit(X, y), forest.to_circuit().expand(), grower.model, av.learn_spn(X, random_state=seed)
    for model in *models, search, search.best.to_circuit(), av.greedy_search(X, "published", k=2):
        assert saved(loaded(saved(model))) == saved(model)
