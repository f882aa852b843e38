"""Each kernel against its twin. Those of the exact and exhaustive searches are in test_searches.py."""

from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aitools_viz as av
from aitools_viz.core.compositional import texts
from aitools_viz.core.compositional.cells import tabulate
from aitools_viz.core.compositional.entropy import entropy, observed_pair_information
from tests.reference import compositional as reference

SEEDS = st.integers(0, 999)


@given(SEEDS, st.sets(st.integers(0, 5)), st.sampled_from([5, 200]))
def test_entropies(seed, members, rows):
    table = reference.random_table(seed, 6, rows)
    cells, joint = tabulate(table), reference.frequencies(table)
    arrays = cells.codes, cells.counts, cells.levels
    assert entropy(*arrays, np.array(list(members), np.int64)) == pytest.approx(reference.entropy(joint, members))
    assert cells.pair_information(2) == pytest.approx(
        [reference.information(joint, [2], [j], []) for j in (3, 4, 5)], abs=1e-12
    )


@given(SEEDS, st.sampled_from([0.1, 0.7]))
def test_the_information_in_observed_pairs(seed, share):
    table = reference.random_table(seed, 4, 60).mask(np.random.default_rng(seed).random((60, 4)) < share)
    cells = tabulate(table)
    found = observed_pair_information(cells.codes, cells.counts, cells.schema.sizes.astype(np.int64), 1)
    assert found == pytest.approx([reference.observed_information(table, 1, j) for j in (2, 3)], abs=1e-9)


@given(SEEDS, st.dictionaries(st.integers(1, 3), st.sampled_from("xy")))
def test_propagating_and_drawing(seed, known):
    table, sets = reference.random_table(seed, 4, 200), [[0, 1], [1, 2], [1, 3]]
    model = av.CompositionalModel(table, [table.columns[members] for members in sets])
    joint = reference.composition(reference.frequencies(table, 1), sets)
    chance, posterior = reference.conditioned(joint, {j: [label] for j, label in known.items()})
    evidence = {table.columns[j]: label for j, label in known.items()}
    assert np.exp(model.log_likelihood(pd.DataFrame([{"A": None, **evidence}]))) == pytest.approx(chance)
    expected = {label: share for (label,), share in reference.marginal(posterior, [0]).items()}
    assert model.query("A", evidence).to_dict() == pytest.approx(expected)
    drawn = model.sample(4000, evidence, random_state=0).value_counts(normalize=True).to_dict()
    assert dict.fromkeys(posterior, 0) | drawn == pytest.approx(posterior, abs=0.035)


@given(
    st.lists(st.tuples(st.sampled_from(["", "1234567", "12345678" * 2]), st.text("a\0é😀", max_size=3)), min_size=1),
    st.integers(0, 9),
)
def test_numbering_texts_that_differ_in_any_word_or_only_in_length(parts, skipped):
    column = (["".join(own) for own in parts] * 10)[skipped:]
    places, distinct = texts._of_few(pa.array([*"xyz", *column], pa.large_string())[3:])
    assert (places.tolist(), distinct) == reference.numbered(column)


@pytest.mark.parametrize("distinct", [1, 256, 257])
@pytest.mark.parametrize("holes", [0, 2])
def test_a_long_column_of_texts_is_counted(distinct, holes):
    labels = [f"a label, number {row * 7 % distinct}" for row in range(8200)]
    cells = tabulate(pd.DataFrame({"a": pd.Series(labels + [None] * holes, dtype="string[pyarrow]")}), ["a"])
    names = [*cells.schema[0].labels, None]
    found = {names[code]: count for code, count in zip(cells.codes[0], cells.counts, strict=True)}
    assert found == Counter(labels + [None] * holes)
