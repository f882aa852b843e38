import zipfile
from contextlib import suppress
from copy import deepcopy
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aitools_viz as av
from aitools_viz.core.storage.archive import ModelFileError
from tests.core.storage.examples import NAMES, answers, example, exercise, loaded, packed, saved, unpacked

pytestmark = pytest.mark.filterwarnings("ignore")

JUNK = [
    *(
        None,
        True,
        -1,
        0,
        1,
        2,
        3,
        7,
        2**31,
        2**63,
        10**400,
        0.5,
        1e308,
        float("nan"),
        "",
        "object",
        "int8",
        "U999999999",
    ),
    *("greedy", "stepwise", "published", "binned", "categorical", "circuit", "random-forest", "datetime64[us, x]"),
    *([], [[]], [0], [[0]], [1, 0], [None], {}, {"float": "inf"}, {"tuple": [[]]}, {"date": 3}, {"decimal": "sNaN"}),
]
NUMBERS = [-1, 0, 1, 2, 3, 4, 5, 6, 7, 9, 11, 40, 2**31 - 1, -(2**31), 2**40]
FLOATS = [*NUMBERS, 0.5, 1e-320, 1e308, -1e308, np.inf, -np.inf, np.nan]


@cache
def content_of(name):
    if name == "version 1":
        return (Path(__file__).with_name("version1") / "generative-forest.avz").read_bytes()
    name, with_rows, _ = name.partition(" with rows")
    return saved(example(name), rows=bool(with_rows))


def places(part):
    """Every (container, key) below a part of a document."""
    for key in part if isinstance(part, dict) else range(len(part)) if isinstance(part, list) else ():
        yield part, key
        yield from places(part[key])


def damage(document, rng):
    """Change one field or one entry, keeping the zip and its checksums sound."""

    def pick(items):
        return items[rng.integers(len(items))]

    spots = list(places(document))
    arrays = [spot for spot in spots if isinstance(spot[0][spot[1]], np.ndarray)]
    part, key = pick(arrays if arrays and rng.random() < 0.6 else spots)
    array, way = part[key], rng.integers(10)
    if way == 0:
        del part[key]
    elif way == 1 or not isinstance(array, np.ndarray) or not array.size:
        others = [holder[at] for holder, at in spots if not isinstance(holder[at], dict | list | np.ndarray)]
        part[key] = deepcopy(pick(pick([JUNK, others])))
    elif way == 2:
        part[key] = pick([array[1:], array[:0], array[::-1], array.ravel(), array.astype(pick(["f4", "f8", "i8"]))])
    else:
        part[key] = array = array.astype(np.int64 if array.dtype.kind == "i" else array.dtype)
        a, b = rng.integers(array.size, size=2)
        if way < 6:
            array.flat[[a, b]] = array.flat[[b, a]]
        else:
            array.flat[a] = pick(FLOATS if array.dtype.kind == "f" else NUMBERS)


def try_damaged(name, seed):
    document, rng = unpacked(content_of(name)), np.random.default_rng(seed)
    for _ in range(1 + seed % 2):
        damage(document, rng)
    try:
        model = loaded(packed(document))
    except ModelFileError:
        return False
    exercise(model)
    assert type(loaded(saved(model))) is type(model)
    return True


@pytest.mark.parametrize("name", [*NAMES, "model-of-table with rows", "search-unfinished with rows", "version 1"])
def test_an_inconsistent_file_is_refused_or_answers(name):
    was_opened = [try_damaged(name, seed) for seed in range(24)]
    assert 5 <= was_opened.count(False) < 24


@settings(max_examples=300)
@given(st.sampled_from(["tree", "distribution"]), st.floats(0, 1, exclude_max=True), st.integers(1, 255))
def test_a_changed_byte_is_refused_or_changes_nothing(name, where, flip):
    content = bytearray(content_of(name))
    content[int(where * len(content))] ^= flip
    with suppress(ModelFileError):
        assert answers(loaded(content)) == answers(example(name))


def test_a_file_cut_short_anywhere_is_refused():
    content = content_of("distribution")
    for length in range(len(content)):
        with pytest.raises(ModelFileError, match="cut short" if length >= 46 else "empty|no model"):
            loaded(content[:length])


def test_a_file_written_from_the_description_loads():
    for name in NAMES:
        assert saved(loaded(packed(unpacked(content_of(name))))) == content_of(name)


def test_a_file_that_would_unpack_beyond_the_limit_is_refused_unread(monkeypatch):
    document = unpacked(content_of("tree"))
    document["trees"]["flags"] = np.zeros(2_000_000, bool)
    content = packed(document, zipfile.ZIP_DEFLATED)
    monkeypatch.setattr("aitools_viz.core.storage.archive.MOST_GROWTH", 1_000_000)
    monkeypatch.setattr(zipfile.ZipFile, "open", lambda *_: pytest.fail("a member was read"))
    with pytest.raises(ModelFileError, match=r"would unpack to over 0\.001 GB"):
        loaded(content)


def test_what_is_saved_stays_within_the_limit(monkeypatch):
    circuit = av.Circuit(av.Sum([av.Normal("x", 0.5, 1) for _ in range(5000)], [1] * 5000))
    small = len(saved(circuit))
    monkeypatch.setattr("aitools_viz.core.storage.archive.MOST_GROWTH", 20_000)
    assert len(saved(circuit)) > 10 * small
    assert loaded(saved(circuit)).query("x").mean == 0.5


def test_another_compression_is_refused():
    with pytest.raises(ModelFileError, match="another method than deflate"):
        loaded(packed(unpacked(content_of("tree")), zipfile.ZIP_LZMA))


@pytest.mark.parametrize(
    ("name", "path", "value", "message"),
    [
        ("tree", ["version"], 3, "newer.*version 3.*Upgrade"),
        ("tree", ["kind"], "boosted-trees", "newer.*kind 'boosted-trees'.*Upgrade"),
        ("tree", ["kind"], 7, "damaged: kind must be text"),
        ("tree", ["parameters", "criterion"], "best", "criterion must be"),
        ("tree", ["features", 1, "name"], "island", "different names"),
        ("tree", ["target", "labels"], ["a", "a", "b"], "labels must all differ"),
        ("tree", ["target", "labels"], ["a", "b"], "trees/counts must have the shape"),
        ("tree", ["trees", "left", 0], 0, "trees/left"),
        ("tree", ["trees", "left", 1], 5, "trees/left"),
        ("tree", ["trees", "variable", 0], 99, "trees/variable"),
        ("tree", ["trees", "variable", 0], 0, "trees/split"),
        ("tree", ["trees", "counts"], lambda counts: counts * np.nan, "trees/counts"),
        ("forest", ["trees", "value"], lambda value: value + 100, "trees/value"),
        ("forest", ["trees", "counts"], lambda _: {"dtype": "float64", "shape": [2**30, 3]}, "trees/counts"),
        ("version 1", ["circuit", "proper"], False, "nodes must be proper"),
        ("version 1", ["circuit", "nodes", "tree_node", 0], 30, "splits of the trees"),
        ("version 1", ["circuit", "nodes", "tree_node", 0], -1, "tree_node"),
        ("version 1", ["circuit", "nodes", "weights", 0], 3, "proper must be false"),
        ("version 1", ["circuit", "variables", 0, "name"], "x", "be the features"),
        ("version 1", ["circuit", "nodes", "parameters", -1], 1, "splits of the trees"),
        ("generative-forest", ["leaves", "row", 0], 40, "row of its tree's table"),
        ("generative-forest", ["leaves", "row", 0], -1, "leaves/circuits"),
        ("generative-forest", ["leaves", "table", 0, 0], 2.0, "add up to 1"),
        ("generative-forest", ["leaves", "table", 4, 0], 0.0, "σ above 0"),
        ("generative-forest", ["leaves", "variables", 1, "name"], "x", "be the features"),
        ("generative-forest", ["leaves", "variables", -1, "scale", "scores", 2], -9.0, "scores must rise"),
        ("generative-forest", ["leaves", "variables", -1, "scale", "knots", 0], 3000.0, "knots must be ascending"),
        ("generative-forest", ["leaves", "variables", -1, "possible"], None, "beside a scale"),
        ("generative-forest-learnspn", ["leaves", "circuits", "weights", 0], 3.0, "a proper circuit"),
        ("circuit-by-hand", ["proper"], True, "proper must be false"),
        ("circuit-by-hand", ["nodes", "children", 0], 12, "come after its children"),
        ("circuit-by-hand", ["nodes", "weights", 0], -1, "finite weights"),
        ("circuit-by-hand", ["nodes", "parameters", 0], 3, "node 0 must have a label"),
        ("circuit-by-hand", ["nodes", "variable", 0], 1, "node 0 must suit its variable"),
        ("distribution", ["table", "values", 0], 0.9, "add up to 1"),
        ("distribution", ["table", "cells", 0], 9, "codes of labels"),
        ("distribution", ["table", "cells", 0], lambda cell: np.add(cell, [0, 1]), "all differ"),
        ("distribution", ["variables", 1, "quantiles", 0, 0], 1e9, "ascending"),
        ("model-of-table", ["sets"], [[0, 1]], "hold every variable"),
        ("model-of-table with rows", ["table", "values", 0], 0, "table/values"),
        ("model-of-table with rows", ["completed", "cells", 0, 1], 2, "completed must have no holes"),
        ("model-of-table", ["marginals", "cells", 0], 3, "codes of levels"),
        ("model-of-table", ["fits", "0", "frequencies", 0], 0.9, "add up to 1"),
        ("model-of-table", ["fitted", 0], [[0], [1], [2]], "nontrivial sets"),
        ("model-converted", ["marginals", "values", 0], 7, "count one table"),
        ("model-converted", ["marginals", "hole_level", 0], True, "hole_level"),
        ("model-converted", ["sets"], [[0, 1, 2, 3]], "a table for every set"),
        ("model-of-distributions", ["distributions", "2", "cells"], lambda cells: np.add(cells, [0, 1]), "undefined"),
        ("search-greedy", ["models", 1, "sets"], [[0, 1], [2, 3], [1, 2]], "decomposable"),
        ("search-greedy", ["moves", "parent", 0], 1, "in the beam"),
        ("search-greedy", ["steps", 1, "models"], 2, "more than there are"),
        ("search-stepwise", ["steps", 1, "moves"], 0, "follow from moves"),
    ],
)
def test_each_fault_is_named(name, path, value, message):
    part = document = unpacked(content_of(name))
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value(part[path[-1]]) if callable(value) else value
    with pytest.raises(ModelFileError, match=message):
        loaded(packed(document))


def test_a_fault_far_into_a_large_circuit_is_found():
    document = unpacked(saved(av.Circuit(av.Sum([av.Normal("x", i, 1) for i in range(40_000)], [1] * 40_000))))
    document["nodes"]["parameters"][2 * 39_000 + 1] = 0
    with pytest.raises(ModelFileError, match="node 39000 must have a finite mean, and σ above 0"):
        loaded(packed(document))
